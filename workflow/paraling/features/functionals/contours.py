"""Columns of a frame matrix, laid out for the kernels.

Sums that may be reordered run along one contour, so they want it contiguous. Recursions that must
keep openSMILE's order in time run on all contours side by side, so they want frames contiguous.
"""

from dataclasses import dataclass

import numpy as np

from paraling.compiled import kernel

_CACHE_LINE = 16  # float32 values


@dataclass(frozen=True, eq=False)
class Contours:
    """Three float32 copies of the same values. Contours that end early are padded."""

    by_time: np.ndarray  # (frames, contours), padded with 0
    by_contour: np.ndarray  # (contours, frames), padded with infinity
    ascending: np.ndarray  # by_contour with each row sorted
    lengths: np.ndarray


def whole_columns(matrix: np.ndarray, kept: np.ndarray, first: int, stop: int) -> Contours:
    """The kept frames of a run of columns."""
    contours = _allocate(len(kept), stop - first)
    _copy_columns(matrix, kept, first, contours.by_time, contours.by_contour)
    return _sorted(contours)


def non_zero_columns(matrix: np.ndarray, kept: np.ndarray, columns: np.ndarray) -> Contours:
    """The kept frames of these columns, each closed up over its zeros."""
    contours = _allocate(len(kept), len(columns))
    _copy_non_zero(matrix, kept, columns, contours.by_time, contours.by_contour, contours.lengths)
    return _sorted(contours)


def _allocate(frames: int, count: int) -> Contours:
    # As one block, the allocator hands the same pages to the next clip. Loads that straddle
    # cache lines are slow, so the block starts on one.
    size = 3 * count * frames
    block = np.empty(size + _CACHE_LINE, np.float32)
    start = -(block.ctypes.data // block.itemsize) % _CACHE_LINE
    by_time, by_contour, ascending = block[start : start + size].reshape(3, count, frames)
    return Contours(by_time.reshape(frames, count), by_contour, ascending, np.full(count, frames))


def _sorted(contours: Contours) -> Contours:
    contours.ascending[:] = contours.by_contour
    contours.ascending.sort()  # numpy's SIMD sort is many times faster than numba's
    return contours


@kernel()
def _copy_columns(
    matrix: np.ndarray, kept: np.ndarray, first: int, by_time: np.ndarray, by_contour: np.ndarray
) -> None:
    frames, count = by_time.shape
    for t in range(frames):
        frame = matrix[kept[t], first:]
        for contour in range(count):
            by_time[t, contour] = frame[contour]
    # Tiles keep the strided side of the transposition in the cache.
    for tile in range(frames // _CACHE_LINE):
        for contour in range(count):
            for step in range(_CACHE_LINE):
                row = np.uint64(tile * _CACHE_LINE + step)
                by_contour[contour, row] = by_time[row, contour]
    for t in range(frames - frames % _CACHE_LINE, frames):
        for contour in range(count):
            by_contour[contour, t] = by_time[t, contour]


@kernel()
def _copy_non_zero(
    matrix: np.ndarray,
    kept: np.ndarray,
    columns: np.ndarray,
    by_time: np.ndarray,
    by_contour: np.ndarray,
    lengths: np.ndarray,
) -> None:
    for contour in range(len(columns)):
        length = 0
        for t in range(len(kept)):
            value = matrix[kept[t], columns[contour]]
            by_time[length, contour] = by_contour[contour, length] = value
            length += value != 0
        for t in range(length, len(kept)):
            by_time[t, contour] = 0
            by_contour[contour, t] = np.inf
        lengths[contour] = length
