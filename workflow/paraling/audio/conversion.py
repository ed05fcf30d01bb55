"""Cut segments out of one recording, as mono samples at the wanted rate."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import soxr

from paraling.audio.decoding import BLOCK, Decoder, mix_down, open_recording
from paraling.audio.limits import (
    FULL_SCALE,
    LONGEST_FILE_SECONDS,
    AudioError,
    length_fault,
    order_fault,
    span_fault,
)

Span = tuple[float | None, float | None]

_SAMPLE_BYTES = 4
_SPOOL_MEMORY_BYTES = 128 << 20


def convert_spans(
    path: str | Path, spans: Sequence[Span], sample_rate: int
) -> Iterator[np.ndarray]:
    with (
        open_recording(path) as recording,
        tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool,
    ):
        source = _Source(recording, spool if len(spans) > 1 else None)
        for start, end in spans:
            yield resample(source.stretch(start, end), recording.sample_rate, sample_rate)


class _Source:
    """Mono samples by time. Where seeking is inexact, the spool keeps what has been decoded."""

    def __init__(self, recording: Decoder, spool: IO[bytes] | None) -> None:
        self._recording, self._spool = recording, spool
        self._reached = 0  # the decoder's place in the file, in samples

    def stretch(self, start: float | None, end: float | None) -> Iterator[np.ndarray]:
        rate, header_seconds = self._recording.sample_rate, self._recording.header_seconds
        _refuse(order_fault(start, end))
        if header_seconds is not None:
            _refuse(length_fault(min(end or header_seconds, header_seconds) - (start or 0)))
        first = round((start or 0) * rate)
        last = None if end is None else round(min(end, LONGEST_FILE_SECONDS) * rate)
        count = 0
        for block in self._samples(first, last):
            count += len(block)
            _refuse(length_fault(count / rate))
            yield block
        if first + count != last or not count:  # the file ended
            _refuse(span_fault(self._reached / rate, start, end))
        if not count:
            raise AudioError("it holds no samples")

    def _samples(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        recording, spool = self._recording, self._spool
        if recording.seek is not None and recording.header_seconds is not None:
            self._reached = min(first, round(recording.header_seconds * recording.sample_rate))
            recording.seek(self._reached)
            yield from self._decode_until(last)
        elif spool is None:
            for _ in self._decode_until(first):
                pass
            yield from self._decode_until(last)
        else:
            spool.seek(self._reached * _SAMPLE_BYTES)
            for block in self._decode_until(last):
                spool.write(block.tobytes())
            stop = self._reached if last is None else min(last, self._reached)
            spool.seek(first * _SAMPLE_BYTES)
            for at in range(first, stop, BLOCK):
                yield np.frombuffer(spool.read(min(BLOCK, stop - at) * _SAMPLE_BYTES), np.float32)

    def _decode_until(self, last: int | None) -> Iterator[np.ndarray]:
        for block in self._recording.blocks(None if last is None else max(0, last - self._reached)):
            self._reached += len(block)
            yield mix_down(block)


def resample(blocks: Iterable[np.ndarray], old_rate: int, new_rate: int) -> np.ndarray:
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
