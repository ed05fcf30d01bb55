"""The audio that a model is given: files, stretches of files, and signals in memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, TypeGuard

import numpy as np

from paraling.audio.conversion import resample
from paraling.audio.decoding import Decoder, mix_down
from paraling.audio.facts import AudioFacts
from paraling.audio.limits import AudioError
from paraling.audio.probe import clip_fault
from paraling.audio.reading import Segment, read_segments
from paraling.errors import ParalingError

_SAMPLE_RATES = (1_000, 768_000)
_MOST_CHANNELS = 64


@dataclass(frozen=True, eq=False)
class Signal:
    """Audio that was given as an array, in place of a file."""

    samples: np.ndarray  # (samples, channels)
    sample_rate: int

    @classmethod
    def checked(cls, samples: np.ndarray, sample_rate: int | None) -> "Signal":
        """Make a signal of (samples,) or (samples, channels) floats, or raise ParalingError."""
        if sample_rate is None or not _SAMPLE_RATES[0] <= sample_rate <= _SAMPLE_RATES[1]:
            raise ParalingError(
                f"`sample_rate` is {sample_rate}; a signal needs its rate, "
                f"from {_SAMPLE_RATES[0]} to {_SAMPLE_RATES[1]} Hz"
            )
        columns = samples[:, None] if samples.ndim == 1 else samples
        if columns.ndim != 2 or not 0 < columns.shape[1] <= _MOST_CHANNELS:
            raise ParalingError(f"the shape is {samples.shape}, not (samples[, channels])")
        if samples.dtype.kind != "f":
            raise ParalingError(f"the samples are {samples.dtype}, not floats between -1 and 1")
        if fault := clip_fault(AudioFacts(seconds=len(samples) / sample_rate), None, None):
            raise ParalingError(fault)
        return cls(columns, sample_rate)

    def mono_at(self, sample_rate: int) -> np.ndarray:
        """Return what `read_audio` would give for a file that holds these samples."""
        position = 0

        def read(count: int) -> np.ndarray:
            nonlocal position
            position += count
            return self.samples[position - count : position].astype(np.float32)

        blocks = Decoder(self.sample_rate, self.samples.shape[1], None, read).blocks()
        return resample(map(mix_down, blocks), self.sample_rate, sample_rate)


ClipAudio = Segment | Signal
# Returns one clip's mono samples at each wanted rate, or raises the clip's fault.
Reader = Callable[[], Sequence[np.ndarray]]


def as_clip(given: object, sample_rate: int | None) -> ClipAudio:
    """Turn a path, a (path, start, end[, channel]) or an array at `sample_rate` Hz into a clip."""
    if isinstance(given, np.ndarray):
        return Signal.checked(given, sample_rate)
    if isinstance(given, str | os.PathLike):
        return Segment(os.fspath(given))
    if is_segment(given):
        return Segment(os.fspath(given[0]), *given[1:])
    raise ParalingError(
        f"got a {type(given).__name__}; a clip is a path, (path, start, end), "
        "(path, start, end, channel) or a numpy array"
    )


def is_segment(given: object) -> TypeGuard[Sequence[Any]]:
    """Tell one (path, start, end[, channel]) from a sequence of several clips."""
    match given:
        case (str() | os.PathLike(), start, end, *channel) if len(channel) <= 1:
            has_times = all(isinstance(t, int | float | np.number | None) for t in (start, end))
            return has_times and all(isinstance(c, int | np.integer | None) for c in channel)
    return False


def origin(clip: ClipAudio) -> object:
    """Return a key that is equal for clips of one file, and unique for each signal."""
    return clip if isinstance(clip, Signal) else clip[0]


def readers(clips: Iterable[ClipAudio], rates: Sequence[int]) -> Iterator[Reader]:
    """Yield a reader for each clip, which may be called on any thread. `rates` are in Hz.

    Neighbouring clips of one file are decoded in one pass while this iterator advances, so their
    readers only hand over the result. Any other clip is decoded when its reader is called.
    """
    for _, run in groupby(clips, key=origin):
        first, *others = run
        if isinstance(first, Signal) or not others:
            yield from (partial(_read_alone, clip, rates) for clip in (first, *others))
        else:
            yield from _read_together([first, *others], rates)  # type: ignore[list-item]


def _read_alone(clip: ClipAudio, rates: Sequence[int]) -> Sequence[np.ndarray]:
    if isinstance(clip, Signal):
        return [clip.mono_at(rate) for rate in rates]
    (signals,) = _at_each_rate([clip], rates)
    return signals


def _read_together(segments: list[Segment], rates: Sequence[int]) -> Iterator[Reader]:
    """A fault belongs to the segment that met it, and reading starts again at the next one."""
    done = 0
    while done < len(segments):
        try:
            for signals in _at_each_rate(segments[done:], rates):
                done += 1
                yield signals.copy
        except ParalingError as fault:
            done += 1
            yield partial(_raise, fault)


def _at_each_rate(segments: list[Segment], rates: Sequence[int]) -> Iterator[list[np.ndarray]]:
    try:
        yield from map(list, zip(*(read_segments(segments, r) for r in rates), strict=True))
    except ParalingError as error:
        # Callers name the clip themselves, so the file's name is taken off the message.
        raise error.__cause__ if isinstance(error.__cause__, AudioError) else error from None


def _raise(fault: ParalingError) -> Sequence[np.ndarray]:
    raise fault
