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
    path: str | Path,
    sample_rate: int,
    start: float | None = None,
    end: float | None = None,
    channel: int | None = None,
) -> "np.ndarray":
    """Read a recording, or the stretch from `start` to `end` seconds, at `sample_rate` Hz.

    `channel` counts from 0; with none, the channels are averaged. The result is float32 in
    [-1, 1), shaped (samples,). A file that cannot be used raises ParalingError.
    """
    (signal,) = read_segments([Segment(path, start, end, channel)], sample_rate)
    return signal


def read_segments(segments: Iterable[Segment], sample_rate: int) -> Iterator["np.ndarray"]:
    """Yield what `read_audio` gives for each segment. Neighbours from one file share a decoder."""
    from paraling.audio.conversion import convert_segments

    for path, run in groupby(segments, key=lambda segment: segment[0]):
        try:
            yield from convert_segments([Segment(*segment) for segment in run], sample_rate)
        except AudioError as error:
            raise ParalingError(f"{path}: {error}") from error
