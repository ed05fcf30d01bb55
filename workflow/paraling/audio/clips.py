"""The audio that a model is given: files, stretches of files, and signals in memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from paraling.audio.conversion import decode_segments, resample
from paraling.audio.cutting import Cutter, Span, Tape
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
        return resample(map(mix_down, self.decoder().blocks()), self.sample_rate, sample_rate)

    def decoder(self) -> Decoder:
        position = 0

        def read(count: int) -> np.ndarray:
            nonlocal position
            position += count
            return self.samples[position - count : position].astype(np.float32)

        return Decoder(self.sample_rate, self.samples.shape[1], None, read)


ClipAudio = Segment | Signal
# Returns one clip's mono samples at each wanted rate, or raises the clip's fault.
Reader = Callable[[], Sequence[np.ndarray]]


class Place(NamedTuple):
    """Where a piece of audio comes from."""

    clip: int  # a position among the given clips
    span: Span | None = None  # None for the whole clip
    file_seconds: float | None = None  # known if the clip was cut, and its file's header says it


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


def pieces(
    clips: Iterable[ClipAudio], rates: Sequence[int], cutter: Cutter | None = None
) -> Iterator[tuple[Place, Reader]]:
    """Yield each clip, or each piece that `cutter` makes of it. `rates` are in Hz.

    A reader may be called on any thread. A lone clip that is not cut is decoded by its reader.
    All others are decoded while this iterator advances, with neighbours from one file in one pass.
    """
    done = 0
    for _, run in groupby(clips, key=origin):
        group: list[Any] = [*run]
        if cutter:
            yield from _cut_together(group, done, rates, cutter)
        else:
            is_alone = len(group) == 1 or isinstance(group[0], Signal)
            alone = (partial(_read_alone, clip, rates) for clip in group)
            readers = alone if is_alone else _read_together(group, rates)
            yield from zip(map(Place, count(done)), readers, strict=False)
        done += len(group)


def _cut_together(
    clips: list[Any], first: int, rates: Sequence[int], cutter: Cutter
) -> Iterator[tuple[Place, Reader]]:
    """A fault ends the clip that met it.

    A clip that gives no piece, such as a held vowel with no pause to set it off, is one piece if
    it is still within reach. A longer one is taken for silence.
    """
    done = 0
    while done < len(clips):
        decoded = (
            ((decoder := clip.decoder(), map(mix_down, decoder.blocks())) for clip in clips[done:])
            if isinstance(clips[0], Signal)
            else decode_segments(clips[done:], any_length=True)
        )
        try:
            for recording, blocks in decoded:
                tape, span = tape_of(clips[done], recording, blocks, cutter), None
                place = partial(Place, first + done, file_seconds=recording.header_seconds)
                for start, end in cutter.spans(tape):
                    span = round(start, 6), round(end, 6)
                    yield place(span), partial(_resampled, tape.between(*span), tape.rate, rates)
                if not span:
                    span, silence = (tape.start, round(tape.now, 6)), np.zeros(tape.rate, "f4")
                    whole = tape.between(*span) if span[1] - span[0] < cutter.reach else [silence]
                    yield place(span), partial(_resampled, whole, tape.rate, rates)
                done += 1
        except AudioError as fault:
            yield Place(first + done), partial(_raise, fault)
            done += 1


def tape_of(
    clip: ClipAudio, recording: Decoder, blocks: Iterable[np.ndarray], cutter: Cutter
) -> Tape:
    start, end = (None, None) if isinstance(clip, Signal) else clip[1:3]
    return Tape(blocks, recording.sample_rate, (start or 0.0, end or np.inf), cutter.reach)


def _resampled(blocks: list[np.ndarray], rate: int, rates: Sequence[int]) -> list[np.ndarray]:
    return [resample(blocks, rate, wanted) for wanted in rates]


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
