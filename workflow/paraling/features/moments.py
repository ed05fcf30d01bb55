"""The plainest pooling: each column's mean and standard deviation over time."""

from collections.abc import Sequence

import numpy as np

from paraling.features.frames import FramesLike
from paraling.features.kept_frames import kept_frames
from paraling.features.stateless import Stateless


class Moments(Stateless):
    def transform(self, X: FramesLike, masks: FramesLike | None = None) -> np.ndarray:
        """(clips, 2 * columns) float32: all means, then all deviations."""
        vectors = [np.concatenate(mean_and_deviation(clip)) for clip in kept_frames(X, masks)]
        return np.array(vectors, np.float32) if vectors else np.empty((0, 0), np.float32)

    def get_feature_names_out(self, input_features: Sequence[str]) -> np.ndarray:
        return np.array([f"{name}_{kind}" for kind in ("mean", "std") for name in input_features])


def mean_and_deviation(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, in float64. A constant column's deviation is exactly zero."""
    centred = rows.astype(np.float64)
    mean = centred.mean(axis=0)
    centred -= mean
    return mean, np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(rows))
