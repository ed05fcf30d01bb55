"""Read audio as mono float32 at one sample rate. Light to import: decoders load on first use."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from paraling.audio.limits import AudioError
from paraling.errors import ParalingError

if TYPE_CHECKING:
    import numpy as np


class Segment(NamedTuple):
    """A stretch of a file, in seconds. Channels count from 0; with none, they are averaged."""

    path: str | Path
    start: float | None = None
    end: float | None = None
    channel: int | None = None


# For finding recordings, the likeliest first. A file is decoded by its content, not its name.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".opus", ".oga", ".aiff", ".aif", ".aifc", ".au", ".snd"),
    *(".caf", ".w64", ".rf64", ".sph", ".nist"),
    *(".m4a", ".aac", ".wma", ".amr", ".wv", ".webm", ".mka", ".3gp"),
    *(".mp4", ".mov", ".mkv", ".avi", ".flv"),
)


def read_audio(
    path: str | Path, sample_rate: int, start: float | None = None, end: float | None = None
) -> "np.ndarray":
    """Samples in [-1, 1) from `start` to `end` seconds, with the channels averaged."""
    (signal,) = read_segments([Segment(path, start, end)], sample_rate)
    return signal


def read_segments(segments: Iterable[Segment], sample_rate: int) -> Iterator["np.ndarray"]:
    """`read_audio` for each segment. A run of segments of one file decodes it at most once."""
    from paraling.audio.conversion import convert_spans

    for path, run in groupby(segments, key=lambda segment: segment[0]):
        try:
            yield from convert_spans(path, [(start, end) for _, start, end, *_ in run], sample_rate)
        except AudioError as error:
            raise ParalingError(f"{path}: {error}") from error
