"""Cut segments out of one recording, as mono samples at the wanted rate."""

import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import IO

import numpy as np
import soxr

from paraling.audio.decoding import BLOCK, Decoder, mix_down, open_recording
from paraling.audio.limits import (
    FULL_SCALE,
    LONGEST_FILE_SECONDS,
    AudioError,
    channel_fault,
    length_fault,
    order_fault,
    span_fault,
)
from paraling.audio.reading import Segment

_SAMPLE_BYTES = 4
_SPOOL_MEMORY_BYTES = 128 << 20


def convert_segments(segments: Sequence[Segment], sample_rate: int) -> Iterator[np.ndarray]:
    """Yield (samples,) float32 at `sample_rate` Hz for each segment. All are of one file."""
    with closing(decode_segments(segments)) as decoded:
        for recording, blocks in decoded:
            yield resample(blocks, recording.sample_rate, sample_rate)


def decode_segments(
    segments: Sequence[Segment], *, any_length: bool = False
) -> Generator[tuple[Decoder, Iterator[np.ndarray]], None, None]:
    """Yield the open file and the mono blocks of each segment. All are of one file.

    Unless `any_length`, a segment that is too long for a clip is refused.
    """
    with (
        open_recording(segments[0].path) as recording,
        tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool,
    ):
        source = _Source(recording, segments, spool)
        for _, start, end, channel in segments:
            yield recording, source.stretch(start, end, channel, any_length)


class _Source:
    """Gives the mono samples of a recording's segments, in any order.

    It seeks where the format allows. Where it does not, or where one stretch is wanted on several
    channels, the file is decoded once into the spool, with a column for each wanted channel.
    """

    def __init__(self, recording: Decoder, segments: Sequence[Segment], spool: IO[bytes]) -> None:
        self._recording = recording
        self._spool = spool if len(segments) > 1 else None
        self._columns = list(
            {s.channel for s in segments if not channel_fault(recording.channels, s.channel)}
        )
        repeats = len({(s.start, s.end) for s in segments}) < len({s[1:] for s in segments})
        self._seek = None if repeats else recording.seek
        self._reached = 0  # the decoder's place in the file, in samples

    def stretch(
        self, start: float | None, end: float | None, channel: int | None, any_length: bool
    ) -> Iterator[np.ndarray]:
        rate, header_seconds = self._recording.sample_rate, self._recording.header_seconds
        _refuse(order_fault(start, end) or channel_fault(self._recording.channels, channel))
        if header_seconds is not None and not any_length:
            _refuse(length_fault(min(end or header_seconds, header_seconds) - (start or 0)))
        first = round((start or 0) * rate)
        last = None if end is None else round(min(end, LONGEST_FILE_SECONDS) * rate)
        count = 0
        for block in self._samples(first, last, channel):
            count += len(block)
            _refuse(None if any_length else length_fault(count / rate))
            yield block
        if first + count != last or not count:  # the file ended
            _refuse(span_fault(self._reached / rate, start, end))
        if not count:
            raise AudioError("it holds no samples")

    def _samples(self, first: int, last: int | None, channel: int | None) -> Iterator[np.ndarray]:
        recording = self._recording
        if self._seek is not None and recording.header_seconds is not None:
            self._reached = min(first, round(recording.header_seconds * recording.sample_rate))
            self._seek(self._reached)
        elif self._spool is not None:
            return self._spooled(self._spool, first, last, channel)
        else:
            for _ in self._decode_until(first):
                pass
        return (mix_down(block, channel) for block in self._decode_until(last))

    def _spooled(
        self, spool: IO[bytes], first: int, last: int | None, channel: int | None
    ) -> Iterator[np.ndarray]:
        columns = self._columns
        row_bytes = len(columns) * _SAMPLE_BYTES
        spool.seek(self._reached * row_bytes)
        for block in self._decode_until(last):
            spool.write(np.column_stack([mix_down(block, column) for column in columns]).tobytes())
        stop = self._reached if last is None else min(last, self._reached)
        spool.seek(first * row_bytes)
        for at in range(first, stop, BLOCK):
            rows = np.frombuffer(spool.read(min(BLOCK, stop - at) * row_bytes), np.float32)
            yield mix_down(rows.reshape(-1, len(columns)), columns.index(channel))

    def _decode_until(self, last: int | None) -> Iterator[np.ndarray]:
        for block in self._recording.blocks(None if last is None else max(0, last - self._reached)):
            self._reached += len(block)
            yield block


def resample(blocks: Iterable[np.ndarray], old_rate: int, new_rate: int) -> np.ndarray:
    """Join mono float32 blocks at `new_rate` Hz, limited to the 16-bit range."""
    joined = bytearray()  # grows in place, where concatenating would need the memory twice
    if old_rate == new_rate:
        for block in blocks:
            joined += block.data
    else:
        resampler = soxr.ResampleStream(old_rate, new_rate, 1, dtype="float32")
        for block in blocks:
            joined += resampler.resample_chunk(block).data
        joined += resampler.resample_chunk(np.empty(0, np.float32), last=True).data
    signal = np.frombuffer(joined, np.float32)
    return np.clip(signal, -1, FULL_SCALE, out=signal)


def _refuse(fault: str | None) -> None:
    if fault:
        raise AudioError(fault)
