"""Standardisation that copes with constant columns and outliers."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.features.frames import Frames

_MOST_DEVIATIONS = 50
_MOST_CLIPS = 1000
_MOST_FRAMES = 250_000


class Scaler(BaseEstimator):
    """Zero mean and unit variance for the columns of one matrix, cut off at 50 deviations."""

    array_shapes = "mean_:W scale_:W"

    def fit(self, rows: np.ndarray) -> Self:
        self.mean_ = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        deviation = rows.std(axis=0, dtype=np.float64)
        varies = deviation > np.maximum(1e-6 * np.abs(self.mean_), 1e-30)
        self.scale_ = np.where(varies, deviation, 1).astype(np.float32)
        return self

    def transform(self, rows: np.ndarray) -> np.ndarray:
        limit = _MOST_DEVIATIONS * self.scale_
        scaled = np.subtract(rows, self.mean_, order="C")
        np.minimum(scaled, limit, out=scaled)
        np.maximum(scaled, -limit, out=scaled)
        scaled /= self.scale_
        return scaled


def typical_rows(frames: Frames) -> np.ndarray:
    """Enough evenly spread frames to estimate the columns' scales, without reading every clip."""
    clips = frames.take(np.arange(0, len(frames), -(-len(frames) // _MOST_CLIPS)))
    step = -(-int(clips.lengths.sum()) // _MOST_FRAMES)
    return np.concatenate([matrix[::step].copy() for matrix in clips])
