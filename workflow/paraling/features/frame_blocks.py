"""Clips whose frames are too many to hold, and are computed block by block when they are read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from paraling.features.frames import Frames


@dataclass(frozen=True)
class Blocks:
    """One clip's `length` frames. Each call of `compute` gives them anew, in blocks of rows."""

    length: int
    compute: Callable[[], Iterator[np.ndarray]]

    def __len__(self) -> int:
        return self.length

    def joined(self) -> np.ndarray:
        blocks = self.compute()
        if (done := len(first := next(blocks))) == self.length:
            return first
        whole = np.empty((self.length, first.shape[1]), first.dtype)
        whole[:done] = first
        for block in blocks:
            whole[done : done + len(block)] = block
            done += len(block)
        return whole


@dataclass(frozen=True, eq=False)
class BlockReader:
    """A `read` for `Frames`, whose clips are arrays or `Blocks`."""

    clips: Sequence[np.ndarray | Blocks]

    def __call__(self, clip: int) -> np.ndarray:
        rows = self.clips[clip]
        return rows.joined() if isinstance(rows, Blocks) else rows


def blocks_of(frames: Frames, clip: int) -> Iterator[np.ndarray]:
    """One clip's rows in order, without joining those that are computed in blocks."""
    if isinstance(frames.read, BlockReader) and isinstance(rows := frames.read.clips[clip], Blocks):
        return rows.compute()
    return iter([frames[clip]])
