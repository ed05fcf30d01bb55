"""Measure a clip's duration, level, bandwidth, background and pauses. See docs/controls.md."""

import numpy as np
from scipy.fft import rfft

from paraling.audio.preparation import aperiodicity

# The measures of each control, and those of timing, by names that the report shows.
CONTROLS = {
    "duration": (
        "duration (s)",
        "duration without leading and trailing pauses (s)",
        "leading and trailing pauses (s)",
        "level of the louder end, against the sound (dB)",  # high where a cut falls in speech
    ),
    "level": ("level of the sound (dBFS)", "peak level (dBFS)"),
    "bandwidth": (
        "highest frequency (Hz)",
        "lowest frequency (Hz)",
        "steepest fall of the spectrum (dB)",
        "frequency of the spectrum's steepest fall (Hz)",
    ),
    "background": (
        "level of the background (dBFS)",
        "signal-to-noise ratio (dB)",
        "share of the background below 250 Hz (dB)",
        "share of the background from 250 to 1000 Hz (dB)",
        "share of the background from 1 to 4 kHz (dB)",
        "share of the background above 4 kHz (dB)",
        "share of digital silence (%)",
    ),
}
TIMING = (
    "speaking time, with pauses (s)",
    "pauses per minute",
    "share of time in pauses (%)",
    "mean length of a pause (s)",
    "mean length of speech between pauses (s)",
)
NAMES = (*(name for names in CONTROLS.values() for name in names), *TIMING)

_FRAME_SECONDS = 0.032
_SOUND_FRAMES = 3  # anything shorter is a click
_QUIET_DB = 35  # below the loudest sound; a frame this quiet is never speech
_LOUDEST_BACKGROUND_DB = 12  # below the loudest sound
_ABOVE_BACKGROUND_DB = 6  # speech is at least this much louder than the background
_BACKGROUND_SHARE = 0.05  # of a clip's frames
_BACKGROUND_FRAMES = (4, 32)  # at least, and at most
_BACKGROUND_BANDS_HZ = (0, 250, 1000, 4000)
_LOWEST_PITCH_HZ = 60
_VOICED = 0.4  # a frame is voiced if its aperiodicity is lower
_SHORTEST_PAUSE_SECONDS = 0.2  # shorter silences are mostly the closures of stops
_UPPER_EDGE_DB, _LOWER_EDGE_DB = 60, 50  # below the spectrum's peak
_FALL_HZ = 500  # the width of the bands between which the spectrum's fall is measured
_SPECTRUM_FRAMES = 128  # at most, spread over the clip


def measure_recording(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """A value for each of `NAMES`, from mono samples at `sample_rate` Hz, which is above 8000.

    The background is NaN where someone speaks throughout, and so is the length of no pause.
    """
    size = round(_FRAME_SECONDS * sample_rate)
    frames = np.resize(signal, (max(len(signal) // size, 1), size))
    power = frames.var(axis=1)
    levels, by_level = _decibels(power), np.argsort(power, kind="stable")
    loudest = levels[by_level[-_SOUND_FRAMES:][0]]

    empty = np.count_nonzero(power == 0)  # padding would hide the background
    quiet = by_level[empty:][: int(np.clip(_BACKGROUND_SHARE * len(frames), *_BACKGROUND_FRAMES))]
    quiet = quiet[levels[quiet] < loudest - _LOUDEST_BACKGROUND_DB]
    unvoiced = aperiodicity(frames[quiet], sample_rate // _LOWEST_PITCH_HZ) >= _VOICED
    quiet = quiet[unvoiced | (levels[quiet] < loudest - _QUIET_DB)]
    noise = _decibels(power[quiet].mean()) if len(quiet) else np.nan
    threshold = np.fmax(loudest - _QUIET_DB, noise + _ABOVE_BACKGROUND_DB)
    sound = np.flatnonzero(levels >= threshold)
    level = _decibels(power[sound].mean())

    hertz = np.fft.rfftfreq(size, 1 / sample_rate)
    shares = np.full(len(_BACKGROUND_BANDS_HZ), np.nan)
    if len(quiet):
        bands = np.add.reduceat(_spectrum(frames[quiet]), hertz.searchsorted(_BACKGROUND_BANDS_HZ))
        shares = _decibels(bands) - _decibels(bands.sum())
    spread = sound[:: 1 + len(sound) // _SPECTRUM_FRAMES]
    timing, seconds = _timing(sound), len(signal) / sample_rate
    return np.array(
        [
            *(seconds, timing[0], seconds - timing[0], levels[[0, -1]].max() - level),
            *(level, _decibels(np.abs(signal).max() ** 2)),
            *_bandwidth(_decibels(_spectrum(frames[spread])), hertz),
            *(noise, level - noise, *shares, 100 * empty / len(frames)),
            *timing,
        ]
    )


def _decibels(power: np.ndarray) -> np.ndarray:
    """Digital silence is -140 dB."""
    return 10 * np.log10(power + 1e-14)


def _spectrum(frames: np.ndarray) -> np.ndarray:
    """The mean power at each frequency."""
    window = np.hanning(frames.shape[1]).astype(np.float32)
    spectra = rfft((frames - np.average(frames.mean(axis=0), weights=window)) * window)
    return np.mean(spectra.real**2 + spectra.imag**2, axis=0)


def _bandwidth(spectrum: np.ndarray, hertz: np.ndarray) -> list[float]:
    """The edges of a spectrum in dB, and its steepest fall above 2 kHz, as a filter leaves one."""
    highest = hertz[spectrum > spectrum.max() - _UPPER_EDGE_DB][-1]
    lowest = hertz[1:][np.argmax(spectrum[1:] > spectrum.max() - _LOWER_EDGE_DB)]
    width, first = hertz.searchsorted([_FALL_HZ, 2000])
    bands = np.convolve(spectrum[first:], np.full(width, 1 / width), "valid")
    falls = bands[:-width] - bands[width:]
    return [highest, lowest, falls.max(), hertz[first + width + falls.argmax()]]


def _timing(sound: np.ndarray) -> list[float]:
    """`TIMING`, from the numbers of the frames with sound. A click near an edge is not speech."""
    lasting = np.flatnonzero(
        sound[_SOUND_FRAMES - 1 :] - sound[: 1 - _SOUND_FRAMES] < _SOUND_FRAMES
    )
    if len(lasting):
        sound = sound[lasting[0] : lasting[-1] + _SOUND_FRAMES]
    gaps = (np.diff(sound) - 1) * _FRAME_SECONDS
    pauses = gaps[gaps >= _SHORTEST_PAUSE_SECONDS]
    seconds, paused = (sound[-1] + 1 - sound[0]) * _FRAME_SECONDS, pauses.sum()
    return [
        seconds,
        60 * len(pauses) / seconds,
        100 * paused / seconds,
        pauses.mean() if len(pauses) else np.nan,
        (seconds - paused) / (len(pauses) + 1),
    ]
