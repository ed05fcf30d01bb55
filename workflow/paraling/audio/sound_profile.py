"""A few numbers that tell a voice from noise, hum and music, and examples of such other sounds."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paraling.audio.changes import apply_changes
from paraling.audio.preparation import sound_span

PROFILE_RATE = 16_000
# How much each of a profile's numbers counts. The bands also change with the microphone.
PROFILE_WEIGHTS = np.repeat([1, 0.7], 9)

_SILENT_SWING = 0.002  # from lowest to highest sample: a peak of -60 dB, whatever the offset
_MOST_SECONDS = 20  # of a longer clip, only the loudest seconds are measured
_FRAME, _HOP, _LAG = 1024, 384, 2  # samples, samples, and frames between those that are compared
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_HERTZ = np.fft.rfftfreq(_FRAME, 1 / PROFILE_RATE)
_BANDS = np.searchsorted(_HERTZ, [0, 90, 185, 390, 795, 1390, 2185, 3390, 5000])
_ABOVE_RUMBLE = slice(5, None)  # from 78 Hz
_PERIODS = slice(24, 320)  # samples, for 50 to 670 Hz
_EXAMPLES = 400


def is_silent(signal: np.ndarray) -> bool:
    return bool(np.ptp(signal) < _SILENT_SWING)


def sound_seconds(signal: np.ndarray) -> float:
    """A clip's length without its quiet edges."""
    start, stop = sound_span(signal, PROFILE_RATE)
    return (stop - start) / PROFILE_RATE


def _excerpt(signal: np.ndarray) -> np.ndarray:
    """What `sound_profile` measures of a clip: its loudest seconds, without the quiet edges."""
    if (count := len(signal) // PROFILE_RATE) > _MOST_SECONDS:
        seconds = signal[: count * PROFILE_RATE].reshape(count, -1)
        loudest = np.argsort([second.var() for second in seconds])[-_MOST_SECONDS:]
        signal = seconds[np.sort(loudest)].ravel()
    return signal[slice(*sound_span(signal, PROFILE_RATE))]


def sound_profile(signal: np.ndarray) -> np.ndarray:
    """18 numbers for a mono clip at 16 kHz, which do not depend on its gain.

    They say how fast the spectrum changes, how periodic it is, how much the level varies, and
    how the power is spread over nine bands. Frames count by their amplitude.
    """
    from scipy import fft  # unlike numpy's, it is fast in float32

    signal = _excerpt(signal)
    signal = np.pad(signal - signal.mean(), (0, max(0, 2 * _FRAME - len(signal))), "reflect")
    power = np.abs(fft.rfft(sliding_window_view(signal, _FRAME)[::_HOP] * _WINDOW)) ** 2
    power /= power.sum(axis=1).max() + 1e-20
    energy = power[:, _ABOVE_RUMBLE].sum(axis=1, keepdims=True) + 1e-9
    weights = np.sqrt(energy[:, 0]) / np.sqrt(energy).sum()
    of_pairs = np.minimum(weights[_LAG:], weights[:-_LAG])

    def change(spectra: np.ndarray, *quantiles: float) -> np.ndarray:
        unit = spectra / (np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-9)
        distances = np.maximum(1 - (unit[_LAG:] * unit[:-_LAG]).sum(axis=1), 0)
        return np.quantile(distances, quantiles, weights=of_pairs, method="inverted_cdf")

    spectra = np.sqrt(power[:, _ABOVE_RUMBLE] / energy) + 1e-6
    ripples = np.diff(np.log(spectra[:, :251:2] + 1e-3))  # the harmonics, without the envelope
    repeats = fft.irfft(np.sqrt(power))
    bands = np.add.reduceat(power, _BANDS, axis=1)
    shapes = np.log10(bands / (bands.sum(axis=1, keepdims=True) + 1e-12) + 1e-5)
    swings = [  # in bels
        np.log10(bands[:, 3:7].sum(axis=1) + 1e-4).std(),
        np.log10(bands[:, 3:] + 1e-5).std(axis=0).mean(),
        np.sqrt(weights @ (shapes - weights @ shapes) ** 2).mean(),
    ]
    return np.r_[
        np.log10(np.r_[change(spectra, 0.25, 0.75), change(np.sqrt(spectra), 0.25)] + 1e-3),
        change(ripples, 0.5),
        weights @ np.log10(spectra.sum(axis=1)),
        weights @ (repeats[:, _PERIODS].max(axis=1) / (repeats[:, 0] + 1e-12)),
        np.log10(np.add(swings, 0.03)),
        weights @ shapes,
    ]


def altered_profile(signal: np.ndarray, number: int) -> np.ndarray:
    """By turns of `number`, the profile of the clip degraded, cropped around its peak, or both."""
    signal = _excerpt(signal)
    if number % 2:
        peak = np.abs(signal).argmax()
        half = int(np.random.default_rng(number).uniform(0.2, 0.6) * PROFILE_RATE)
        signal = signal[max(0, peak - half) : peak + half]
    return sound_profile(signal if number % 4 == 1 else _degraded(signal, number))


@cache
def other_profiles() -> np.ndarray:
    """(examples, 18) for synthetic noise, hum, tones and music. Every third is degraded."""
    chance = np.random.default_rng(0)
    sounds = (_other_sound(chance).astype(np.float32) for _ in range(_EXAMPLES))
    return np.array([sound_profile(s if n % 3 else _degraded(s, n)) for n, s in enumerate(sounds)])


def _degraded(signal: np.ndarray, number: int) -> np.ndarray:
    return apply_changes(signal, PROFILE_RATE, ["degrade"], f"profile {number}")[0]


def _other_sound(chance: np.random.Generator) -> np.ndarray:
    time = np.arange(1 << 14) / PROFILE_RATE
    hertz = np.maximum(np.fft.rfftfreq(len(time), 1 / PROFILE_RATE), chance.uniform(20, 400))
    colour = hertz ** -chance.uniform(-0.3, 1.5)
    noise = np.fft.irfft(np.fft.rfft(chance.standard_normal(len(time))) * colour)
    kind = chance.choice(["noise", "hum", "tone", "music"], p=[0.25, 0.1, 0.15, 0.5])
    if kind == "noise":  # steady or swelling, and perhaps with clicks
        bels = chance.choice([0, 0.1, 0.5]) * chance.standard_normal(8)
        sound = noise * 10 ** np.interp(time, np.linspace(0, time[-1], len(bels)), bels)
        sound[chance.integers(len(time), size=chance.choice([0, 0, 3]))] += 30 * sound.std()
    elif kind == "hum":
        sound = _wave(chance.choice([50, 60, 100, 120]) * time, chance, partials=30)
    elif kind == "tone":  # steady or gliding, and perhaps in beeps
        pitch = 2 ** (chance.uniform(6.5, 11.5) + chance.choice([0, 0, 0, -1, 1]) * time)
        sound = _wave(pitch.cumsum() / PROFILE_RATE, chance, chance.choice([1, 1, 5]))
        sound *= time * chance.choice([0, 0, 2, 3]) % 1 < 0.6
    else:
        sound = _music(time, chance)
    return 0.05 * (sound / sound.std() + 10 ** chance.uniform(-4, -1) * noise / noise.std())


def _music(time: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    """Up to four voices in one timbre, struck or held, and perhaps with vibrato."""
    beats, within = np.divmod(time, chance.choice([0.15, 0.25, 0.4, 0.6, 2]))
    vibrato = 1 + chance.choice([0, 0, 0.006]) * np.sin(chance.uniform(28, 40) * time)
    steps = chance.integers(12, size=(chance.integers(1, 5), int(beats[-1]) + 1)) / 12
    pitches = 2 ** (chance.uniform(6.5, 9) + steps)[:, beats.astype(int)] * vibrato
    cycles = pitches.cumsum(axis=1) / PROFILE_RATE
    bright, dull = (_wave(cycles, chance, n).sum(axis=0) for n in (chance.choice([1, 5, 30]), 2))
    fading = np.exp(-chance.choice([0, 0, 5]) * within)
    loudness = np.exp(-chance.choice([0, 2, 6]) * within)
    loudness *= np.minimum(1, within / chance.choice([0.001, 0.02, 0.1]))
    return loudness * (fading * bright + (1 - fading) * dull)


def _wave(cycles: np.ndarray, chance: np.random.Generator, partials: int) -> np.ndarray:
    """A wave of a random timbre, after these numbers of cycles."""
    heights = chance.uniform(0.2, 1, partials) / np.arange(1, partials + 1) ** chance.uniform(0, 2)
    period = np.fft.irfft(np.r_[0, heights], 1 << 14)
    return period[(cycles * len(period)).astype(int) % len(period)]
