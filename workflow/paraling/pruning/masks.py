"""From each frame's verdict to the frames that are kept (section 2.3)."""

from dataclasses import dataclass

import numpy as np

from paraling.compiled import kernel

MIN_KEPT = 10


@dataclass(frozen=True, eq=False)
class MaskRule:
    """The paper's smoothing and minimum length, over the joined frames of some clips."""

    lengths: np.ndarray
    window: int  # N in frames, odd
    gap: int  # M in frames
    voiced: np.ndarray | None = None  # per frame, to decide by chunks
    gap_first: bool = False  # whether short runs are filled before the vote, or after it

    def apply(self, homogeneous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which frames to keep, and how many per clip, before emptied clips are restored."""
        bounds = np.concatenate([[0], np.cumsum(self.lengths)])
        keep, kept = homogeneous.copy(), self.lengths.astype(np.int64)
        if self.gap_first:
            _fill_short_gaps(keep, bounds, self.gap, kept.copy())
        if self.window > 1:
            _vote_in_windows(keep.copy(), bounds, self.window // 2, keep)
        if self.voiced is not None:
            _vote_in_chunks(keep, bounds, self.voiced)
        _fill_short_gaps(keep, bounds, 0 if self.gap_first else self.gap, kept)
        return keep, kept

    def masks(self, homogeneous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which frames to keep, and which clips stay whole because too little was left of them."""
        keep, kept = self.apply(homogeneous)
        emptied = kept < np.minimum(self.lengths, MIN_KEPT)
        return keep | np.repeat(emptied, self.lengths), emptied


@kernel()
def _vote_in_windows(
    verdicts: np.ndarray, bounds: np.ndarray, reach: int, majority: np.ndarray
) -> None:
    """The majority among the frames within reach. A clip's first and last verdicts repeat."""
    for clip in range(len(bounds) - 1):
        first, last = bounds[clip], bounds[clip + 1] - 1
        if last < first:
            continue
        votes = 0
        for offset in range(-reach, reach + 1):
            votes += verdicts[min(max(first + offset, first), last)]
        for frame in range(first, last + 1):
            majority[frame] = votes > reach
            votes += verdicts[min(frame + reach + 1, last)]
            votes -= verdicts[max(frame - reach, first)]


@kernel()
def _vote_in_chunks(keep: np.ndarray, bounds: np.ndarray, voiced: np.ndarray) -> None:
    """Give each voiced or unvoiced chunk its frames' majority. A tie keeps it."""
    for clip in range(len(bounds) - 1):
        start, end = bounds[clip], bounds[clip + 1]
        while start < end:
            stop, votes = _run_end(voiced, start, end), 0
            for frame in range(start, stop):
                votes += keep[frame]
            for frame in range(start, stop):
                keep[frame] = 2 * votes >= stop - start
            start = stop


@kernel()
def _fill_short_gaps(keep: np.ndarray, bounds: np.ndarray, gap: int, kept: np.ndarray) -> None:
    """Keep the runs shorter than `gap` after all, and take the others off each clip's count."""
    for clip in range(len(bounds) - 1):
        start, end = bounds[clip], bounds[clip + 1]
        while start < end:
            stop = _run_end(keep, start, end)
            if not keep[start]:
                if stop - start >= gap:
                    kept[clip] -= stop - start
                else:
                    for frame in range(start, stop):
                        keep[frame] = True
            start = stop


@kernel()
def _run_end(flags: np.ndarray, start: int, end: int) -> int:
    stop = start + 1
    while stop < end and flags[stop] == flags[start]:
        stop += 1
    return stop
