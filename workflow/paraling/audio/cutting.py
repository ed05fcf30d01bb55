"""Cut recordings into windows or pieces while they are decoded, holding only the latest audio."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from paraling.audio.limits import LONGEST_CLIP_SECONDS, SHORTEST_CLIP_SECONDS
from paraling.errors import ParalingError

SHORTEST_HOP = 0.01  # one frame

Span = tuple[float, float]  # start and end, in seconds of the file


class Tape:
    """The mono blocks of a stretch, of which the last `reach` seconds can be read again."""

    def __init__(
        self, blocks: Iterable[np.ndarray], rate: int, stretch: Span, reach: float
    ) -> None:
        """The end of `stretch` may lie beyond the last block."""
        self.rate, (self.start, self._end) = rate, stretch
        self._blocks, self._reach = blocks, math.ceil(reach * rate) + 1
        self._kept: deque[np.ndarray] = deque()
        self._first = self._stop = round(self.start * rate)  # of the kept samples, in the file

    @property
    def now(self) -> float:
        """The second of the file up to which blocks have been given."""
        seconds = self._stop / self.rate
        return self._end if abs(seconds - self._end) < 0.6 / self.rate else seconds

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._blocks:
            while self._kept and self._first + len(self._kept[0]) <= self._stop - self._reach:
                self._first += len(self._kept.popleft())
            self._kept.append(block)
            self._stop += len(block)
            yield block

    def between(self, start: float, end: float) -> list[np.ndarray]:
        """The samples of a span, as views of the blocks."""
        first, stop = (round(second * self.rate) - self._first for second in (start, end))
        assert first >= 0, "the span starts beyond the cutter's reach"
        parts = []
        for block in self._kept:
            parts.append(block[max(first, 0) : max(stop, 0)])
            first, stop = first - len(block), stop - len(block)
        return [part for part in parts if len(part)]


class Cutter(Protocol):
    @property
    def reach(self) -> float:
        """How many seconds before the latest block a span may start."""

    def spans(self, tape: Tape) -> Iterator[Span]:
        """Read the whole tape, and yield each span as soon as it is known."""


@dataclass(frozen=True)
class Windows:
    length: float
    hop: float

    @classmethod
    def asked_for(cls, length: float, hop: float | None, dashes: str = "") -> "Windows":
        hop = length / 2 if hop is None else hop
        for name, value, least in (
            ("window", length, SHORTEST_CLIP_SECONDS),
            ("hop", hop, SHORTEST_HOP),
        ):
            if not least <= value <= LONGEST_CLIP_SECONDS:
                raise ParalingError(
                    f"{dashes}{name} is {value:g}. "
                    f"Allowed: {least} to {LONGEST_CLIP_SECONDS} seconds."
                )
        return cls(length, hop)

    @property
    def reach(self) -> float:
        return self.length + 0.01

    def spans(self, tape: Tape) -> Iterator[Span]:
        """The last window is moved back to stop at the end. A shorter stretch is one window."""
        step = 0
        for _ in tape:
            while step < round((tape.now - self.length - tape.start) / self.hop, 6):
                start = tape.start + step * self.hop
                yield start, start + self.length
                step += 1
        yield max(tape.start, tape.now - self.length), tape.now
