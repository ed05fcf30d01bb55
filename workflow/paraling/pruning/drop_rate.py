"""The search for the threshold that drops a wanted share of the frames."""

import heapq
from collections.abc import Callable
from functools import cache

import numpy as np

from paraling.pruning.masks import MIN_KEPT


def threshold_for_rate(
    rate: float,
    thresholds: np.ndarray,
    lengths: np.ndarray,
    count_kept: Callable[[float], np.ndarray],
) -> float:
    """Return the one of the ascending thresholds where the drop rate first comes closest to `rate`.

    `count_kept` gives each clip's kept frames, and never rises with the threshold. At high
    thresholds the drop rate falls again, because clips that would keep too few frames stay whole.
    A match there would prune a few clips hard and the others not at all, so it is never taken. If
    the rate is never reached, the result is the first threshold that drops the most.
    """
    wanted = rate * lengths.sum()
    kept = cache(lambda at: count_kept(thresholds[at]))

    def most_dropped(first: int, last: int) -> int:
        """An upper bound over a range of thresholds, exact for a single one."""
        return int((lengths - np.maximum(kept(last), MIN_KEPT))[kept(first) >= MIN_KEPT].sum())

    # Branch and bound: always halve the range that may come closest, the lowest among equals.
    ranges: list[tuple[float, int, int]] = []
    first, last = 0, len(thresholds) - 1
    while first < last:
        middle = (first + last) // 2
        for half in ((first, middle), (middle + 1, last)):
            heapq.heappush(ranges, (max(wanted - most_dropped(*half), 0), *half))
        _, first, last = heapq.heappop(ranges)
    nearest = min(max(first - 1, 0), first, key=lambda at: abs(most_dropped(at, at) - wanted))
    return float(thresholds[nearest])
