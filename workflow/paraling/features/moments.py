"""The plainest pooling: each column's mean and standard deviation over time."""

from collections.abc import Iterable, Sequence

import numpy as np

from paraling.features.frame_blocks import blocks_of
from paraling.features.frames import FramesLike
from paraling.features.kept_frames import kept_frames
from paraling.features.stateless import Stateless

_VALUES_AT_ONCE = 1 << 16  # as float64, they stay in the processor's cache


class Moments(Stateless):
    """Turn each clip's (frames, columns) matrix into its columns' means and deviations."""

    def transform(self, X: FramesLike, masks: FramesLike | None = None) -> np.ndarray:
        """(clips, 2 * columns) float32: all means, then all deviations."""
        frames = kept_frames(X, masks)
        vectors = [
            np.concatenate(_moments(blocks_of(frames, clip)), dtype=np.float32)
            for clip in range(len(frames))
        ]
        return np.array(vectors) if vectors else np.empty((0, 0), np.float32)

    def get_feature_names_out(self, input_features: Sequence[str]) -> np.ndarray:
        return np.array([f"{name}_{kind}" for kind in ("mean", "std") for name in input_features])


def mean_and_deviation(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation, in float64. A constant column's deviation is exactly 0."""
    return _moments([rows])


def _moments(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Sums are taken around the first row, so that a large mean costs the deviation no digits."""
    count = 0
    for block in blocks:
        if not count:
            origin = block[0].astype(np.float64)
            sums, squares = np.zeros((2, len(origin)))
        step = max(1, _VALUES_AT_ONCE // max(1, len(origin)))
        for start in range(0, len(block), step):
            more_sums, more_squares = sums_and_squares(block[start : start + step], origin)
            sums += more_sums
            squares += more_squares
        count += len(block)
    return moments_from_sums(sums, squares, count, origin)


def sums_and_squares(rows: np.ndarray, origin: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Each column's sum and sum of squares around `origin`, in float64."""
    rows = rows.astype(np.float64)
    rows -= origin
    return rows.sum(axis=0), np.einsum("ij,ij->j", rows, rows)


def moments_from_sums(
    sums: np.ndarray, squares: np.ndarray, count: int, origin: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The means and deviations of `count` rows, from their `sums_and_squares`."""
    shift = sums / count
    return origin + shift, np.sqrt(np.maximum(squares / count - shift**2, 0))
