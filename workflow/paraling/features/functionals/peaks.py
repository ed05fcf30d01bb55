"""Functionals of a contour's prominent peaks and valleys (openSMILE's Peaks2).

Lists of extrema are arrays of frame numbers. Each step appends every item and advances only past
those that it keeps, because a branch on noisy contours would be mispredicted half the time.
"""

import math
from typing import Any

import numpy as np

from paraling.compiled import kernel
from paraling.features.functionals.regression import soft_limit

_PROMINENCE = np.float32(0.1)  # as a share of the contour's range
_OVERTAKING = 1.05
_RATIO_LIMIT = 10.0


@kernel()
def peaks(
    by_contour: np.ndarray, needs: np.ndarray, limited: bool, hop: float, records: np.ndarray
) -> None:
    """Spacing and heights of the peaks, and the slopes between peaks and valleys."""
    frames = by_contour.shape[1]
    at, is_peak = np.empty(frames, np.uint32), np.empty(frames, np.bool_)
    prominent = np.empty(frames + 1, np.bool_)
    for contour in range(len(records)):
        if not needs[contour]["peaks"]:
            continue
        x, out = by_contour[contour], records[contour]
        gap = _PROMINENCE * out["range"]
        count = _local_extrema(x, at, is_peak)
        _mark_prominent(x, at[:count], is_peak, gap, prominent)
        count = _alternate(x, at[:count], is_peak, gap, prominent)
        starts_with_peak = count > 0 and is_peak[0]
        _heights(x, at[:count], starts_with_peak, limited, out)
        _spacing(at[:count], starts_with_peak, hop, out)
        _slopes(x, at[:count], starts_with_peak, np.float32(hop), out)


@kernel()
def _local_extrema(x: np.ndarray, at: np.ndarray, is_peak: np.ndarray) -> int:
    """List the strict extrema that lie two or more frames from both ends."""
    inner = len(x) - 4
    for t in range(inner):
        before, value, after = x[t + 1], x[t + 2], x[t + 3]
        is_peak[t] = ((value > before) & (value > after)) | ((value < before) & (value < after))
    count = 0
    for t in range(inner):
        at[np.uint64(count)] = t + 2
        count += is_peak[t]
    for i in range(count):
        is_peak[i] = x[at[i]] > x[np.uint64(at[i] - 1)]
    return count


@kernel()
def _mark_prominent(
    x: np.ndarray, at: np.ndarray, is_peak: np.ndarray, gap: np.float32, prominent: np.ndarray
) -> None:
    """Mark the peaks that stand out from their neighbour or from the last deep valley.

    A peak that does only the latter must also overtake the last peak, and then replaces it, or
    follow a new deep valley.
    """
    previous, valley, to_overtake = x[0], x[0], x[0] * _OVERTAKING
    spare = last_peak = np.uint64(len(at))
    new_valley = False
    for i in range(len(at)):
        value, peak = x[at[i]], is_peak[i]
        clear = abs(value - previous) >= gap
        raised = peak & (not clear) & (value - valley >= gap)
        overtakes = raised & (value > to_overtake)
        accepted = (peak & clear) | overtakes | (raised & new_valley)
        deep = (not peak) & clear
        prominent[last_peak if overtakes else spare] = False
        prominent[i] = accepted
        last_peak = np.uint64(i) if accepted else last_peak
        to_overtake = value * _OVERTAKING if accepted else to_overtake
        valley = value if deep else valley
        new_valley = deep | (new_valley & (not (raised | (peak & clear))))
        previous = value


@kernel()
def _alternate(
    x: np.ndarray, at: np.ndarray, is_peak: np.ndarray, gap: np.float32, prominent: np.ndarray
) -> int:
    """Drop unmarked peaks and shallow valleys, then keep the most extreme of each run of a kind."""
    count, top = 0, x[0]
    for i in range(len(at)):
        t, peak = at[i], is_peak[i]
        value = x[t]
        keep = prominent[i] | ((not peak) & (top - value >= gap))
        top = value if prominent[i] else top
        at[np.uint64(count)], is_peak[np.uint64(count)] = t, peak
        count += keep
    if count == 0:
        return 0
    last, best_at, best, kind = 0, at[0], x[at[0]], is_peak[0]
    for i in range(1, count):
        t, peak = at[np.uint64(i)], is_peak[np.uint64(i)]
        value = x[t]
        turns = peak != kind
        better = turns | (peak & (value > best)) | ((not peak) & (value < best))
        last += turns
        best_at, best, kind = t if better else best_at, value if better else best, peak
        at[np.uint64(last)] = best_at
    return last + 1


@kernel()
def _heights(
    x: np.ndarray, at: np.ndarray, starts_with_peak: bool, limited: bool, out: Any
) -> None:
    peak_mean, peak_range = _mean_and_range(x, at, int(not starts_with_peak))
    _, valley_range = _mean_and_range(x, at, int(starts_with_peak))
    span, mean = out["range"], out["amean"]
    out["peakRangeAbs"] = peak_range
    out["peakRangeRel"] = peak_range / span if span else 0.0
    out["minRangeRel"] = valley_range / span if span else 0.0
    out["peakMeanAbs"] = peak_mean
    out["peakMeanMeanDist"] = peak_mean - mean
    if not limited:
        out["peakMeanRel"] = peak_mean / mean if mean else peak_mean
    elif mean:
        out["peakMeanRel"] = soft_limit(np.float64(peak_mean / mean), _RATIO_LIMIT, _RATIO_LIMIT)
    else:
        out["peakMeanRel"] = 2 * _RATIO_LIMIT


@kernel()
def _mean_and_range(x: np.ndarray, at: np.ndarray, first: int) -> tuple[np.float32, np.float32]:
    """The mean and range of every second extremum, starting with number `first`."""
    if first >= len(at):
        return np.float32(0), np.float32(0)
    total, low, high = np.float32(0), x[at[first]], x[at[first]]
    for i in range(first, len(at), 2):
        value = x[at[i]]
        total += value
        low, high = value if value < low else low, value if value > high else high
    return total / np.float32((len(at) - first + 1) // 2), high - low


@kernel()
def _spacing(at: np.ndarray, starts_with_peak: bool, hop: float, out: Any) -> None:
    first = int(not starts_with_peak)
    gaps = (len(at) - first - 1) // 2
    if gaps < 1:
        return
    mean = (at[first + 2 * gaps] - at[first]) / gaps
    squares = 0.0
    for i in range(first + 2, len(at), 2):
        # openSMILE measures from the valley before each peak, not from the peak before it.
        squares += (at[i] - at[i - 1] - mean) ** 2
    out["meanPeakDist"], out["peakDistStddev"] = mean * hop, math.sqrt(squares / gaps) * hop


@kernel()
def _slopes(
    x: np.ndarray, at: np.ndarray, starts_with_peak: bool, hop: np.float32, out: Any
) -> None:
    if len(at) == 0:
        overall = (x[-1] - x[0]) / len(x)  # per frame, and signed, as in openSMILE
        out["meanRisingSlope"], out["meanFallingSlope"] = max(overall, 0.0), min(overall, 0.0)
        return
    out["meanRisingSlope"], out["stddevRisingSlope"] = _slope_statistics(
        x, at, int(not starts_with_peak), np.float32(1), hop
    )
    out["meanFallingSlope"], out["stddevFallingSlope"] = _slope_statistics(
        x, at, int(starts_with_peak), np.float32(-1), hop
    )


@kernel()
def _slope_statistics(
    x: np.ndarray, at: np.ndarray, first: int, sign: np.float32, hop: np.float32
) -> tuple[np.float32, float]:
    """Mean and deviation of the slopes that end at every second extremum.

    As in openSMILE, the closing leg to the last frame keeps its sign, and counts towards the
    deviation's divisor but not its sum.
    """
    total, count = np.float32(0), 0
    for i in range(first, len(at), 2):
        total += sign * _slope(x, at[i - 1] if i else np.uint32(0), at[i], hop)
        count += 1
    if (len(at) - first) % 2 == 0:
        total += _slope(x, at[-1], np.uint32(len(x) - 1), hop)
        count += 1
    mean, squares = total / np.float32(count), np.float32(0)
    for i in range(first, len(at), 2):
        deviation = sign * _slope(x, at[i - 1] if i else np.uint32(0), at[i], hop) - mean
        squares += deviation * deviation
    return mean, math.sqrt(squares / count)


@kernel()
def _slope(x: np.ndarray, start: np.uint32, end: np.uint32, hop: np.float32) -> np.float32:
    return (x[end] - x[start]) / (np.float32(np.int32(end - start)) * hop)
