"""Functionals of when and for how long: positions, shares of time, and segment lengths."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from paraling.compiled import kernel

_MOST_SEGMENTS = 100
_AVERAGED_FRAMES = 3
_WORD = 64
_SHORTEST_VOICING, _SHORTEST_PAUSE = 3, 2


@kernel()
def times(by_contour: np.ndarray, lengths: np.ndarray, records: np.ndarray) -> None:
    """Where the extremes lie, and the shares of time rising, falling and curving."""
    for contour in range(len(records)):
        x, out = by_contour[contour, : lengths[contour]], records[contour]
        if len(x) == 0:
            continue
        out["maxPos"] = _first_index(x, out["max"]) / len(x)
        out["minPos"] = _first_index(x, out["min"]) / len(x)
        if len(x) > 1:
            out["risetime"], out["falltime"] = _directions(x)
        if len(x) > 2:
            out["leftctime"], out["rightctime"] = _curvatures(x)


@kernel()
def _first_index(x: np.ndarray, value: np.float32) -> np.int32:
    # A minimum over all frames runs in SIMD, which a search that stops early does not.
    first = none = np.int32(len(x))
    for t in range(len(x)):
        first = min(first, np.int32(t) if x[t] == value else none)
    return first


@kernel()
def _directions(x: np.ndarray) -> tuple[float, float]:
    steps, rising, falling = len(x) - 1, 0, 0
    for t in range(steps):
        rising += x[t + 1] > x[t]
        falling += x[t + 1] < x[t]
    return rising / steps, falling / steps


@kernel()
def _curvatures(x: np.ndarray) -> tuple[float, float]:
    bends, left, right = len(x) - 2, 0, 0
    for t in range(bends):
        before, after = x[t + 1] - x[t], x[t + 2] - x[t + 1]
        left += after > before
        right += after < before
    return left / bends, right / bends


@kernel()
def level_segments(by_time: np.ndarray, needs: np.ndarray, hop: float, records: np.ndarray) -> None:
    """Lengths between the frames at which a moving average crosses one of two levels."""
    frames, count = by_time.shape
    lower, upper = np.empty(count, np.float32), np.empty(count, np.float32)
    for contour in range(count):
        out, levels = records[contour], needs[contour]["levels"]
        lower[contour] = out["min"] + out["range"] * levels[0]
        upper[contour] = out["min"] + out["range"] * levels[1]
    crossed = _crossings(by_time, lower, upper)
    shortest = max(2, frames // _MOST_SEGMENTS - 1)
    lengths = np.empty(_MOST_SEGMENTS, np.int64)
    for contour in range(count):
        found, boundary = 0, -(shortest // 2)
        for word in range(len(crossed)):
            bits = crossed[word, contour]
            while bits and found < _MOST_SEGMENTS:
                t = word * _WORD + int(np.int64(trailing_zeros(bits)))
                bits &= bits - np.uint64(1)
                lengths[found] = t - boundary
                long_enough = t - boundary > shortest
                found += long_enough
                boundary = t if long_enough else boundary
        _store_segment_lengths(lengths[:found], hop, records[contour])


@kernel()
def _crossings(by_time: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Where each contour crosses a level, as bits packed along time to skip quiet spans fast."""
    frames, count = by_time.shape
    crossed = np.zeros((frames // _WORD + 1, count), np.uint64)
    total, previous = np.zeros(count, np.float32), np.zeros(count, np.float32)
    nothing = np.zeros(count, np.float32)
    for t in range(frames):
        leaving = by_time[t - _AVERAGED_FRAMES] if t >= _AVERAGED_FRAMES else nothing
        averaged = np.float32(min(t + 1, _AVERAGED_FRAMES))
        word, bit = crossed[t // _WORD], np.uint64(1) << np.uint64(t % _WORD)
        for contour in range(count):
            total[contour] = total[contour] + by_time[t, contour] - leaving[contour]
            before, now = previous[contour], total[contour] / averaged
            passes = _crosses(before, now, lower[contour]) | _crosses(before, now, upper[contour])
            word[contour] |= bit if passes else np.uint64(0)
            previous[contour] = now
    return crossed


@kernel()
def _crosses(before: np.float32, now: np.float32, level: np.float32) -> np.bool_:
    return ((now > level) & (before <= level)) | ((now < level) & (before >= level))


@kernel()
def voiced_segments(
    by_contour: np.ndarray, needs: np.ndarray, hop: float, records: np.ndarray
) -> None:
    """The share of non-zero frames, and the lengths of their runs, which bridge single zeros."""
    lengths = np.empty(_MOST_SEGMENTS, np.int64)
    for contour in range(len(records)):
        if not needs[contour]["voiced_segments"]:
            continue
        x = by_contour[contour]
        found = first = last = in_run = in_all = 0
        for t in range(len(x) + _SHORTEST_PAUSE):
            if t < len(x) and x[t] != 0:
                first, last = first if in_run else t, t
                in_run += 1
                in_all += 1
            elif t - last >= _SHORTEST_PAUSE:
                if in_run >= _SHORTEST_VOICING and found < _MOST_SEGMENTS:
                    lengths[found] = last - first  # one short, as in openSMILE
                    found += 1
                in_run = 0
        records[contour]["nnz"] = in_all / len(x)
        _store_segment_lengths(lengths[:found], hop, records[contour])


@kernel()
def _store_segment_lengths(lengths: np.ndarray, hop: float, out: Any) -> None:
    total = squares = longest = 0
    shortest = lengths[0] if len(lengths) else 0
    for segment in range(len(lengths)):
        length = lengths[segment]
        total += length
        squares += length * length
        shortest, longest = min(shortest, length), max(longest, length)
    count = max(len(lengths), 1)
    out["meanSegLen"] = total / count * hop
    out["maxSegLen"] = longest * hop
    out["minSegLen"] = shortest * hop
    out["segLenStddev"] = math.sqrt(count * squares - total * total) / count * hop
