"""Random noise at a level that is set by the clip."""

import numpy as np

from paraling.audio.change_kinds import NoiseKind

_BURST_SECONDS = (0.3, 0.8)
_INNER_BURST_AT = (0.25, 0.75)  # as shares of the clip
_LOWEST_PINK_HZ = 20.0  # or a long clip would spend its noise power below hearing


def with_noise(
    signal: np.ndarray, sample_rate: int, kind: NoiseKind, snr: float, rng: np.random.Generator
) -> np.ndarray:
    """A noisy copy of a mono float32 clip, with noise `snr` dB below the clip's mean power.

    "white" and "pink" cover the clip. "bursts" lengthens it, with a stretch of white noise alone
    before, within and after it.
    """
    if kind != "bursts":
        return signal + noise_below(signal, len(signal), sample_rate, kind, snr, rng)
    lengths = (rng.uniform(*_BURST_SECONDS, 3) * sample_rate).astype(int)
    before, within, after = (
        noise_below(signal, length, sample_rate, "white", snr, rng) for length in lengths
    )
    cut = int(rng.uniform(*_INNER_BURST_AT) * len(signal))
    return np.concatenate([before, signal[:cut], within, signal[cut:], after])


def noise_below(
    signal: np.ndarray,
    length: int,
    sample_rate: int,
    colour: str,
    snr: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """`length` float32 samples of "white" or "pink" noise, `snr` dB below the clip's mean power."""
    noise = _pink(length, sample_rate, rng) if colour == "pink" else _white(length, rng)
    noise *= _rms(signal) * 10 ** (-snr / 20) / (_rms(noise) or 1.0)
    return noise


def _white(length: int, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(length, np.float32)


def _pink(length: int, sample_rate: int, rng: np.random.Generator) -> np.ndarray:
    from scipy import fft

    padded = fft.next_fast_len(length, real=True)
    spectrum = fft.rfft(_white(padded, rng))
    lowest = int(np.ceil(_LOWEST_PINK_HZ * padded / sample_rate))
    spectrum[:lowest] = 0
    spectrum[lowest:] /= np.sqrt(np.arange(lowest, len(spectrum), dtype=np.float32))
    return fft.irfft(spectrum, padded, overwrite_x=True)[:length]


def _rms(signal: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(signal), dtype=np.float64)))
