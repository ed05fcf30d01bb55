"""Find a clip's quiet edges, and fix its level. docs/preparation.md gives the method.

Both measure frames on a grid through the clip's highest sample, and compare them with its loudest
sound. So neither the length of a leading pause nor the gain of the recording moves the result.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paraling.audio.limits import FULL_SCALE, SHORTEST_CLIP_SECONDS

TARGET_LEVEL = 10 ** (-26 / 20)  # RMS; leaves 26 dB for peaks, and 70 dB above 16-bit rounding

_FRAME_SECONDS = 0.02
_SOUND_FRAMES = 3  # anything shorter is a click
_QUIET = 10 ** (-35 / 20)  # of the loudest sound's amplitude
_ABRUPT = 2  # an onset is abrupt if its first sample is this many times as high
_STEPS_IN_FRAME = 10  # the places at which a soft onset may be cut
_LOUDEST_NOISE = 10 ** (-12 / 20)  # of the loudest sound's amplitude
_NOISE_FRAMES = 15  # noise keeps its amplitude for this long,
_NOISE_SPREAD = 10 ** (6 / 20)  # within this ratio
_LOWEST_PITCH_HZ = 60
_VOICED = 0.4  # a frame is voiced if its aperiodicity is lower
_FRAMES_AT_ONCE = 1024  # bounds the memory of the test for voicing
_NOTHING = 10 ** (-85 / 20)  # RMS; two steps of 16-bit audio
_HIGHEST_AMPLITUDE = 0.5  # of the loudest sound; its single peaks are higher


def sound_span(signal: np.ndarray, sample_rate: int) -> tuple[int, int]:
    """The start and stop, in samples, of a mono clip without its leading and trailing pauses.

    The span lasts at least 0.1 s if the clip does. A clip with no sound is kept whole.
    """
    start, stop = _without_digital_silence(signal)
    frames, origin = _frames(signal[start:stop], sample_rate)
    if len(frames) >= _SOUND_FRAMES:
        amplitudes = _lasting(_amplitudes(frames))
        quiet = _QUIET * amplitudes.max()
        sound = _lasting((amplitudes >= quiet) & ~_is_noise(frames, amplitudes, sample_rate))
        first, last = np.flatnonzero(sound)[[0, -1]].tolist()
        centre = frames.mean(axis=1)[sound].mean()
        size, origin = frames.shape[1], origin + start
        begin, end = origin + first * size, origin + (last + 1) * size
        clip = signal[start:stop]
        start += _onset(clip, begin - start, size, centre, quiet)
        stop -= _onset(clip[::-1], stop - end, size, centre, quiet)
    length = min(max(stop - start, math.ceil(SHORTEST_CLIP_SECONDS * sample_rate)), len(signal))
    start = min(start, len(signal) - length)
    return start, start + length


def at_fixed_level(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """A float32 copy of a mono clip with no DC offset, whose sound has an RMS of `TARGET_LEVEL`.

    Pauses and clicks are not measured, and a click that would pass full scale is clipped.
    A clip with next to no signal is not amplified, and digital silence stays zero.
    """
    start, stop = _without_digital_silence(signal)
    frames, _ = _frames(signal[start:stop], sample_rate)
    if len(frames) < _SOUND_FRAMES:
        frames = np.tile(signal[start:stop], (_SOUND_FRAMES, 1))
    raw = _amplitudes(frames)
    amplitudes = _lasting(raw)
    loudest = float(amplitudes.max())
    sound = (amplitudes >= _QUIET * loudest) & (raw * _LOUDEST_NOISE <= amplitudes)

    centre = frames.mean(axis=1, dtype=np.float64)[sound].mean()
    level = math.sqrt(frames.var(axis=1)[sound].mean(dtype=np.float64))
    result = signal - np.float32(centre)
    if level > _NOTHING and loudest > 0:
        result *= np.float32(min(TARGET_LEVEL / level, _HIGHEST_AMPLITUDE / loudest))
    zero = signal == 0
    silent = zero[:-2] & zero[1:-1] & zero[2:]  # a wave that passes through zero is not silent
    for shifted in (result[:-2], result[1:-1], result[2:]):
        shifted[silent] = 0
    return np.clip(result, -1, FULL_SCALE, out=result)


def _onset(signal: np.ndarray, frame_start: int, size: int, centre: float, quiet: float) -> int:
    """The sample at which to cut, given the start and size of the first frame of sound.

    The sound begins with the first sample above `quiet` in that frame or the one before. A soft
    onset is moved on to the next step of the grid, or else rounding errors would move it.
    """
    low, step = max(0, frame_start - size), size // _STEPS_IN_FRAME
    heights = np.abs(signal[low : frame_start + size] - centre)
    first = int(np.argmax(heights >= quiet))
    if low + first < 2 * step:
        return 0
    on_grid = first + (frame_start - low - first) % step
    return low + (first if heights[first] > _ABRUPT * quiet else on_grid)


def _without_digital_silence(signal: np.ndarray) -> tuple[int, int]:
    """The span from the first to the last sample that is not zero, or else the whole clip."""
    present = signal != 0
    return int(present.argmax()), len(signal) - int(present[::-1].argmax())


def _frames(signal: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
    """A (frames, samples) view in which a frame starts at the highest sample, and its start."""
    size = round(_FRAME_SECONDS * sample_rate)
    origin = int(signal.argmax()) % size
    count = (len(signal) - origin) // size
    return signal[origin : origin + count * size].reshape(count, size), origin


def _amplitudes(frames: np.ndarray) -> np.ndarray:
    """Half of each frame's range, which a DC offset does not change."""
    return (frames.max(axis=1) - frames.min(axis=1)) / 2


def _lasting(values: np.ndarray) -> np.ndarray:
    """Lower each peak that is narrower than `_SOUND_FRAMES` to its surroundings."""
    return _spread(sliding_window_view(values, _SOUND_FRAMES).min(axis=1), _SOUND_FRAMES)


def _spread(of_windows: np.ndarray, width: int) -> np.ndarray:
    """For each frame, the highest value of the sliding windows that hold it."""
    return sliding_window_view(np.pad(of_windows, width - 1), width).max(axis=1)


def _is_noise(frames: np.ndarray, amplitudes: np.ndarray, sample_rate: int) -> np.ndarray:
    """Mark the frames of steady noise. At the edges, a held vowel's soft part is not marked."""
    if len(frames) < _NOISE_FRAMES:
        return np.zeros(len(frames), bool)
    windows, loudest = sliding_window_view(amplitudes, _NOISE_FRAMES), amplitudes.max()
    highest, lowest = windows.max(axis=1), windows.min(axis=1)
    steady = (highest < _LOUDEST_NOISE * loudest) & (highest < _NOISE_SPREAD * lowest)
    noise = _spread(steady, _NOISE_FRAMES)

    # Voicing takes the most time to test, and only matters outside the outermost sounds.
    audible = amplitudes >= _QUIET * loudest
    first, last = np.flatnonzero(_lasting(audible & ~noise))[[0, -1]]
    doubtful = np.flatnonzero(noise & audible)
    doubtful = doubtful[(doubtful < first) | (doubtful > last)]
    voiced = np.zeros(len(frames), bool)
    for at in range(0, len(doubtful), _FRAMES_AT_ONCE):
        some = doubtful[at : at + _FRAMES_AT_ONCE]
        pairs = frames[np.minimum(some, len(frames) - 2)[:, None] + [0, 1]].reshape(len(some), -1)
        voiced[some] = aperiodicity(pairs, sample_rate // _LOWEST_PITCH_HZ) < _VOICED
    mostly_voiced = sliding_window_view(voiced, _NOISE_FRAMES).mean(axis=1) >= 0.5
    return noise & ~_spread(mostly_voiced, _NOISE_FRAMES)


def aperiodicity(frames: np.ndarray, longest_period: int) -> np.ndarray:
    """For each row of (frames, samples), near 0 if it repeats and near 1 for noise of any colour.

    It is the minimum of YIN's normalised difference function (de Cheveigné and Kawahara 2002)
    over the periods from 1 to `longest_period` samples.
    """
    size, lags = frames.shape[1], np.arange(1, longest_period + 1)
    centred = frames - frames.mean(axis=1, keepdims=True)
    spectra = np.fft.rfft(centred, 2 * size)
    products = np.fft.irfft(spectra.real**2 + spectra.imag**2)[:, lags]
    energy = np.cumsum(centred**2, axis=1)
    squares = energy[:, size - 1 - lags] + energy[:, -1:] - energy[:, lags - 1]
    differences = (squares - 2 * products) / (size - lags)
    return (differences * lags / np.maximum(differences.cumsum(axis=1), 1e-30)).min(axis=1)
