"""Apply changes to a clip, whether they prepare it, augment a training set or test a model."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import soxr
from pydantic import ValidationError

from paraling.audio import change_kinds as kinds
from paraling.audio.limits import FULL_SCALE, SHORTEST_CLIP_SECONDS
from paraling.audio.noise import noise_below, with_noise
from paraling.audio.preparation import at_fixed_level, sound_span
from paraling.errors import ParalingError
from paraling.sections import faults

_FILTER_ORDER = 6  # of each side of a channel's Butterworth filter


def apply_changes(
    signal: np.ndarray,
    sample_rate: int,
    changes: Iterable[Mapping[str, Any] | str | kinds.ChangeSettings],
    seed: str,
) -> tuple[np.ndarray, float]:
    """Apply `changes`, such as `{"kind": "white", "snr": 10}`, in order to a mono clip.

    Returns float32 samples, and the time in the given clip, in seconds, at which they start.
    That offset is negative after an added pause. `speed` and `bursts` also move the times within
    the clip, which no offset can undo. All that is random comes from `seed`.
    The given array is never written to, but the result may be a view of it.
    """
    signal = _checked(signal)
    key = hashlib.sha256(seed.encode(errors="surrogatepass")).digest()
    rng = np.random.default_rng(int.from_bytes(key))
    offset, speed = 0.0, 1.0
    for given in map(_parsed, changes):
        for change in draw_degradation(rng) if isinstance(given, kinds.Degrade) else [given]:
            signal, cut = _changed(signal, sample_rate, change, rng)
            offset += speed * cut / sample_rate
            speed *= change.factor if isinstance(change, kinds.Speed) else 1
    return signal, offset


def draw_degradation(rng: np.random.Generator) -> list[kinds.ChangeSettings]:
    """The changes that `degrade` makes to one clip."""
    changes: list[kinds.ChangeSettings] = []
    if rng.random() < 0.5:
        changes.append(kinds.Room(seconds=rng.uniform(0.15, 0.8), direct=rng.uniform(-3, 10)))
    if rng.random() < 0.6:
        colour: kinds.NoiseKind = "pink" if rng.random() < 0.7 else "white"
        changes.append(kinds.Noise(kind=colour, snr=rng.uniform(8, 35)))
    if rng.random() < 0.4:
        changes.append(kinds.Channel(low=rng.uniform(50, 400), high=rng.uniform(3000, 7500)))
    return [*changes, kinds.Speed(factor=rng.uniform(0.92, 1.08))]


def _changed(
    signal: np.ndarray, rate: int, change: kinds.ChangeSettings, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """The changed clip, and the number of samples that it lost at its start."""
    cut = 0
    match change:
        case kinds.Edges(margin=margin):
            cut, stop = sound_span(signal, rate, margin)
            return signal[cut:stop], int(cut)
        case kinds.Level():
            return at_fixed_level(signal, rate), 0
        case kinds.Noise(kind=kind, snr=snr):
            signal = with_noise(signal, rate, kind, snr, rng)
        case kinds.Room(seconds=seconds, direct=direct):
            signal = _in_room(signal, round(seconds * rate), direct, rng)
        case kinds.Channel(low=low, high=high):
            signal = _in_band(signal, rate, low, high)
        case kinds.Speed(factor=factor):
            signal = _at_speed(signal, rate, factor)
        case kinds.Pause(seconds=seconds, snr=snr):
            pause = np.zeros(math.ceil(seconds * rate), np.float32)
            if snr is not None:
                pause = noise_below(signal, len(pause), rate, "pink", snr, rng)
            signal, cut = np.concatenate([pause, signal]), -len(pause)
        case kinds.Gain(db=db):
            signal = signal * np.float32(10 ** (db / 20))
        case _:
            raise NotImplementedError(change.kind)
    return _within_full_scale(signal), cut


def _in_room(
    signal: np.ndarray, length: int, direct_db: float, rng: np.random.Generator
) -> np.ndarray:
    """Convolve with an impulse and a tail of noise that decays by 60 dB in `length` samples."""
    from scipy.signal import oaconvolve

    response = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    response[0] = np.linalg.norm(response[1:]) * 10 ** (direct_db / 20)
    response /= np.linalg.norm(response)
    return oaconvolve(signal, response.astype(np.float32))[: len(signal)]


def _in_band(signal: np.ndarray, rate: int, low: float, high: float) -> np.ndarray:
    from scipy.signal import butter, sosfilt

    edges, shape = ([low, high], "bandpass") if high < rate / 2 else (low, "highpass")
    sections = butter(_FILTER_ORDER, edges, shape, fs=rate, output="sos")
    return sosfilt(sections, signal).astype(np.float32)


def _at_speed(signal: np.ndarray, rate: int, factor: float) -> np.ndarray:
    """A clip that would become too short to use is filled up with silence."""
    played = soxr.resample(signal, rate * factor, rate)
    shortest = min(math.ceil(SHORTEST_CLIP_SECONDS * rate), len(signal))
    return np.pad(played, (0, max(0, shortest - len(played))))


def _within_full_scale(signal: np.ndarray) -> np.ndarray:
    """Turn the clip down as a whole, in place, if it passes full scale."""
    if (peak := max(signal.max() / FULL_SCALE, -signal.min())) > 1:
        signal /= peak
    return np.clip(signal, -1, FULL_SCALE, out=signal)


def _parsed(change: Any) -> kinds.ChangeSettings:
    try:
        return kinds.parse_change(dict(change) if isinstance(change, Mapping) else change)
    except ValueError as error:
        causes = faults(error) if isinstance(error, ValidationError) else [str(error)]
        raise ParalingError(f"Cannot apply {change!r} to audio. {' '.join(causes)}") from error


def _checked(signal: np.ndarray) -> np.ndarray:
    samples = np.asarray(signal)
    if samples.ndim != 1 or samples.dtype.kind != "f" or not samples.size:
        raise ParalingError(
            "a signal must be a one-dimensional array of floats in [-1, 1], with at least one "
            f"sample, not {samples.dtype} of shape {samples.shape}"
        )
    if not np.isfinite([samples.min(), samples.max()]).all():
        raise ParalingError("a signal holds NaN or infinity; samples must lie in [-1, 1]")
    return np.ascontiguousarray(samples, np.float32)
