"""Seeded noise, for augmenting training clips and for testing under a noisy condition."""

import hashlib

import numpy as np

from paraling.audio.limits import FULL_SCALE
from paraling.audio.noise_kinds import NOISE_KINDS
from paraling.errors import ParalingError

_BURST_SECONDS = (0.3, 0.8)
_INNER_BURST_AT = (0.25, 0.75)  # as shares of the clip
_LOWEST_PINK_HZ = 20.0  # or a long clip would spend its noise power below hearing


def add_noise(
    signal: np.ndarray, sample_rate: int, *, kind: str, snr: float, seed: str
) -> np.ndarray:
    """A noisy float32 copy of a mono clip, with noise `snr` dB below the clip's mean power.

    "white" and "pink" cover the clip. "bursts" lengthens it, with a stretch of white noise alone
    before, within and after it. A result that would pass full scale is turned down as a whole.
    """
    if kind not in NOISE_KINDS:
        raise ParalingError(f"unknown kind of noise {kind!r}; use {', '.join(NOISE_KINDS)}")
    key = hashlib.sha256(seed.encode(errors="surrogatepass")).digest()
    rng = np.random.default_rng(int.from_bytes(key))
    signal = np.asarray(signal, np.float32)
    level = _rms(signal) * 10 ** (-snr / 20)
    if kind == "bursts":
        lengths = (rng.uniform(*_BURST_SECONDS, 3) * sample_rate).astype(int)
        before, within, after = (_at_level(_white(length, rng), level) for length in lengths)
        cut = int(rng.uniform(*_INNER_BURST_AT) * len(signal))
        noisy = np.concatenate([before, signal[:cut], within, signal[cut:], after])
    elif kind == "pink":
        noisy = signal + _at_level(_pink(len(signal), sample_rate, rng), level)
    else:
        noisy = signal + _at_level(_white(len(signal), rng), level)
    if (peak := max(noisy.max() / FULL_SCALE, -noisy.min())) > 1:
        noisy /= peak
    return np.clip(noisy, -1, FULL_SCALE, out=noisy)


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


def _at_level(noise: np.ndarray, level: float) -> np.ndarray:
    noise *= level / (_rms(noise) or 1.0)
    return noise


def _rms(signal: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(signal), dtype=np.float64)))
