"""LDA of stacked frames, with the first codebook's codewords as classes (section 2.1.1)."""

from typing import Self

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels
from paraling.hmm.first_codebook import FirstCodebook
from paraling.hmm.stack import StackMoments, padded_for
from paraling.parameters import check_count
from paraling.threads import one_blas_thread

MOST_CONTEXT = 31
MOST_DIMENSIONS = 512


class StackedProjection(BaseEstimator):
    """Reduces `context` frames and the clip's mean to `dimensions` standardised columns.

    There are fewer columns if the window is narrower, or the codebook has too few codewords.
    """

    def __init__(self, *, dimensions: int = 64, context: int = 11) -> None:
        self.dimensions = dimensions
        self.context = context

    @property
    def array_shapes(self) -> str:
        return f"axes_:{self.context + 1}Wd offset_:d"

    @one_blas_thread()
    def fit(self, X: FramesLike, y: Labels | None = None, *, codebook: FirstCodebook) -> Self:
        check_count("dimensions", self.dimensions, 1, MOST_DIMENSIONS)
        check_count("context", self.context, 1, MOST_CONTEXT)
        if self.context % 2 == 0:
            raise ParalingError(f"context is {self.context}; a centred window needs an odd number.")
        self.descriptors_ = codebook.descriptors_
        width = len(self.descriptors_.columns_)
        moments = StackMoments(
            width=width, context=self.context, classes=len(codebook.codebook_.means_)
        )
        for matrix in self.descriptors_.checked(X).arrays():
            statics = self.descriptors_.transform(matrix)
            moments.add(statics, codebook.nearest(statics))
        # Axes beyond the window's own would be the clip's mean, which lets codewords learn clips.
        axes, mean = _discriminants(moments, min(self.dimensions, self.context * width))
        self.axes_ = np.ascontiguousarray(axes.reshape(self.context + 1, width, -1), np.float32)
        self.offset_ = (mean @ axes).astype(np.float32)
        return self

    def transform(self, X: FramesLike) -> Frames:
        """A (frames, dimensions) matrix for each clip, computed whenever the clip is read."""
        names = [f"lda_{axis}" for axis in range(len(self.offset_))]
        return self.descriptors_.checked(X).map(self._project, names)

    @one_blas_thread()
    def _project(self, matrix: np.ndarray) -> np.ndarray:
        statics = self.descriptors_.transform(matrix)
        padded = padded_for(statics, self.context)
        projected = np.tile(statics.mean(axis=0) @ self.axes_[-1] - self.offset_, (len(matrix), 1))
        for lag in range(self.context):
            projected += padded[lag : lag + len(matrix)] @ self.axes_[lag]
        return projected


def _discriminants(moments: StackMoments, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes as columns, scaled to unit variance, and the mean of the stacks."""
    frames, seen = moments.counts.sum(), moments.counts > 0
    mean = moments.sums.sum(axis=0) / frames
    total = moments.products() / frames - np.outer(mean, mean)
    counts = moments.counts[seen, None]
    offsets = (moments.sums[seen] / counts - mean) * np.sqrt(counts / frames)
    between = offsets.T @ offsets

    width = len(mean)
    ridge = max(1e-3, 0.1 * width / frames)  # few frames leave the within-class scatter singular
    kept = max(1, min(dimensions, len(counts) - 1))
    within = total - between + ridge * np.eye(width)
    axes = scipy.linalg.eigh(between, within, subset_by_index=(width - kept, width - 1))[1][:, ::-1]
    variances = (axes * (total @ axes)).sum(axis=0)
    return axes / np.sqrt(np.maximum(variances, 1e-6)), mean
