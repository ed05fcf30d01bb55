"""Find a clip's quiet edges, and fix its level. docs/preparation.md gives the method.

Both measure frames on a grid through the clip's highest sample, and compare them with its loudest
sound. So neither the length of a leading pause nor the gain of the recording moves the result.

`paraling export` traces this code, so it keeps to the numpy that `features/onnx_trace.py` knows.
"""

import math
from typing import Any

import numpy as np

from paraling.audio.limits import FULL_SCALE, SHORTEST_CLIP_SECONDS
from paraling.audio.traceable import either, repeat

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


def sound_span(signal: np.ndarray, sample_rate: int, margin: float = 0) -> tuple[int, int]:
    """The start and stop, in samples, of a mono clip without its leading and trailing pauses.

    Up to `margin` seconds of each pause stay, but no digital silence at the clip's ends.
    The span lasts at least 0.1 s if the clip does. A clip with no sound is kept whole.
    """
    start, stop = _extent(signal != 0)
    clip = signal[start:stop]
    frames, origin = _frames(clip, sample_rate)
    pauses = either(
        frames.shape[0] >= _SOUND_FRAMES,
        lambda: _pauses(clip, frames, origin, sample_rate),
        lambda: np.zeros(2, np.int64),
    )
    pauses = np.maximum(pauses - round(margin * sample_rate), 0)
    shortest = math.ceil(SHORTEST_CLIP_SECONDS * sample_rate)
    length = np.minimum(np.maximum(clip.size - pauses.sum(), shortest), signal.size)
    start = np.minimum(start + pauses[0], signal.size - length)
    return start, start + length


def at_fixed_level(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """A float32 copy of a mono clip with no DC offset, whose sound has an RMS of `TARGET_LEVEL`.

    Pauses and clicks are not measured, and a click that would pass full scale is clipped.
    A clip with next to no signal is not amplified, and digital silence stays zero.
    """
    start, stop = _extent(signal != 0)
    clip = signal[start:stop]
    whole, _ = _frames(clip, sample_rate)
    frames = either(
        whole.shape[0] >= _SOUND_FRAMES, lambda: whole, lambda: np.stack([clip] * _SOUND_FRAMES)
    )
    raw = _amplitudes(frames)
    amplitudes = _lasting(raw)
    loudest = amplitudes.max()
    sound = (amplitudes >= _QUIET * loudest) & (raw * _LOUDEST_NOISE <= amplitudes)

    # In float64, the order of the sums does not move the gain, and an exported model finds it too.
    means = frames.mean(axis=1, dtype=np.float64)[sound]
    powers = np.einsum("ij,ij->i", frames, frames, dtype=np.float64)[sound] / frames.shape[1]
    level = np.sqrt(np.maximum((powers - means * means).mean(), 0))
    gain = either(
        (level > _NOTHING) & (loudest > 0),
        lambda: np.minimum(TARGET_LEVEL / level, _HIGHEST_AMPLITUDE / loudest.astype(np.float64)),
        lambda: np.float64(1),
    )
    result = signal - means.mean().astype(np.float32)
    result *= gain.astype(np.float32)
    zero = np.pad(signal == 0, 2)
    silent = zero[:-2] & zero[1:-1] & zero[2:]  # a wave that passes through zero is not silent
    result[silent[:-2] | silent[1:-1] | silent[2:]] = 0
    return np.clip(result, -1, FULL_SCALE, out=result)


def _pauses(clip: np.ndarray, frames: np.ndarray, origin: int, sample_rate: int) -> np.ndarray:
    """The numbers of samples before and after the sound. The frames start at sample `origin`."""
    amplitudes = _lasting(_amplitudes(frames))
    quiet = _QUIET * amplitudes.max()
    noise = either(
        frames.shape[0] >= _NOISE_FRAMES,
        lambda: _is_noise(frames, amplitudes, sample_rate),
        lambda: np.zeros_like(amplitudes, bool),
    )
    sound = _lasting((amplitudes >= quiet) & ~noise)
    centre = frames.mean(axis=1)[sound].mean()
    size = frames.shape[1]
    begin, end = (origin + frame * size for frame in _extent(sound))
    before = _onset(clip, begin, size, centre, quiet)
    return np.stack([before, _onset(clip[::-1], clip.size - end, size, centre, quiet)])


def _onset(signal: np.ndarray, frame_start: int, size: int, centre: float, quiet: float) -> Any:
    """The sample at which to cut, given the start and size of the first frame of sound.

    The sound begins with the first sample above `quiet` in that frame or the one before. A soft
    onset is moved on to the next step of the grid, or else rounding errors would move it.
    """
    low, step = np.maximum(0, frame_start - size), size // _STEPS_IN_FRAME
    heights = np.abs(signal[low : frame_start + size] - centre)
    first = (heights >= quiet).argmax()
    on_grid = first + (frame_start - low - first) % step
    cut = low + np.where(heights[first] > _ABRUPT * quiet, first, on_grid)
    return np.where(low + first < 2 * step, 0, cut)


def _extent(marks: np.ndarray) -> tuple[Any, Any]:
    """The start and stop of the span that holds all true values, or else of the whole array."""
    return marks.argmax(), marks.size - marks[::-1].argmax()


def _frames(signal: np.ndarray, sample_rate: int) -> tuple[np.ndarray, Any]:
    """A (frames, samples) view in which a frame starts at the highest sample, and its start."""
    size = round(_FRAME_SECONDS * sample_rate)
    origin = signal.argmax() % size
    count = (signal.size - origin) // size
    return signal[origin : origin + count * size].reshape(count, size), origin


def _amplitudes(frames: np.ndarray) -> np.ndarray:
    """Half of each frame's range, which a DC offset does not change."""
    return (frames.max(axis=1) - frames.min(axis=1)) / 2


def _lasting(values: np.ndarray) -> np.ndarray:
    """Lower each peak that is narrower than `_SOUND_FRAMES` to its surroundings."""
    return _spread(_windows(values, _SOUND_FRAMES).min(axis=0), _SOUND_FRAMES)


def _spread(of_windows: np.ndarray, width: int) -> np.ndarray:
    """For each frame, the highest value of the sliding windows that hold it."""
    return _windows(np.pad(of_windows, width - 1), width).max(axis=0)


def _windows(values: np.ndarray, width: int) -> np.ndarray:
    """The sliding windows of a vector, as columns."""
    return values[np.arange(width)[:, None] + np.arange(values.size - width + 1, like=values)]


def _is_noise(frames: np.ndarray, amplitudes: np.ndarray, sample_rate: int) -> np.ndarray:
    """Mark the frames of steady noise. At the edges, a held vowel's soft part is not marked."""
    windows, loudest = _windows(amplitudes, _NOISE_FRAMES), amplitudes.max()
    highest, lowest = windows.max(axis=0), windows.min(axis=0)
    steady = (highest < _LOUDEST_NOISE * loudest) & (highest < _NOISE_SPREAD * lowest)
    noise = _spread(steady, _NOISE_FRAMES)

    # Voicing takes the most time to test, and only matters outside the outermost sounds.
    audible = amplitudes >= _QUIET * loudest
    start, stop = _extent(_lasting(audible & ~noise))
    doubtful = np.flatnonzero(noise & audible)
    doubtful = doubtful[(doubtful < start) | (doubtful >= stop)]

    def mark_voiced(batch: int, voiced: np.ndarray) -> np.ndarray:
        some = doubtful[batch * _FRAMES_AT_ONCE : (batch + 1) * _FRAMES_AT_ONCE]
        pairs = frames[np.minimum(some, frames.shape[0] - 2)[:, None] + np.arange(2)]
        found = aperiodicity(pairs.reshape(some.size, -1), sample_rate // _LOWEST_PITCH_HZ)
        voiced[some] = found < _VOICED
        return voiced

    batches = (doubtful.size + _FRAMES_AT_ONCE - 1) // _FRAMES_AT_ONCE
    voiced = repeat(batches, mark_voiced, np.zeros_like(noise))
    mostly_voiced = _windows(voiced, _NOISE_FRAMES).mean(axis=0) >= 0.5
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
    energy = (centred**2).cumsum(axis=1)
    squares = energy[:, size - 1 - lags] + energy[:, -1:] - energy[:, lags - 1]
    differences = (squares - 2 * products) / (size - lags)
    return (differences * lags / np.maximum(differences.cumsum(axis=1), 1e-30)).min(axis=1)
