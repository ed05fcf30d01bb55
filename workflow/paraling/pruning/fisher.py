"""Fisher's projection of frames onto the few axes that separate the classes (section 2.1)."""

from itertools import chain
from typing import Self

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from paraling.compiled import kernel
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, as_frames
from paraling.pruning.checks import class_codes, matrices
from paraling.threads import one_blas_thread

# The ridge on the standardised scatter grows with the width, as rounding and overfitting do.
RIDGE_PER_FEATURE = 1e-4 / 128
LEAST_RIDGE = 1e-4
LEAST_VARIANCE = 1e-32  # float32 squares underflow below this, so the column counts as constant
BLOCK_ROWS = 4096
POWER_STEPS = 200


class FisherProjection(TransformerMixin, BaseEstimator):
    """Project frames onto max(2, classes - 1) axes, with unit variance within the classes.

    Two classes have one discriminant direction. The second axis is then the leading principal
    direction that is uncorrelated with it. Axes beyond the number of features are zero.

    Fitted: `mean_` (features,) and `axes_` (axes, features).
    """

    array_shapes = "mean_:W axes_:aW"

    def fit(self, X: FramesLike, y: Labels) -> Self:
        frames = as_frames(X)
        classes, codes = class_codes(frames, y)
        with one_blas_thread():
            counts, means, within = _class_statistics(frames, codes, len(classes))
            priors = counts / counts.sum()
            # In a constant column, offsets from one class are exactly zero.
            offsets = means - means[0]
            variance = within.diagonal() + priors @ (offsets - priors @ offsets) ** 2
            scale = np.where(variance > LEAST_VARIANCE, variance, np.inf) ** -0.5
            within *= scale
            within *= scale[:, None]
            axes = _fisher_axes(within, (offsets - offsets.mean(axis=0)) * scale)
            self.mean_ = (priors @ means).astype(np.float32)
        self.axes_ = np.ascontiguousarray(axes * scale, np.float32)
        return self

    def transform(self, X: FramesLike) -> Frames:
        """A float32 (frames, axes) matrix for each clip, held in memory."""
        check_is_fitted(self)
        frames = as_frames(X)
        points = frames.like(np.empty((frames.lengths.sum(), len(self.axes_)), np.float32))
        for clip, matrix in enumerate(matrices(frames, len(self.mean_))):
            _project(matrix, self.mean_, self.axes_, points.read(clip))
        return points


class _Scatter:
    """The lower triangle of the sum of rows' outer products: float32 in a block, then float64."""

    def __init__(self, width: int) -> None:
        self._sum = np.zeros((width, width), order="F")
        self._block = np.empty((BLOCK_ROWS, width), np.float32)
        self._filled = 0

    def add(self, rows: np.ndarray, origin: np.ndarray | float = 0.0) -> None:
        while len(rows):
            now, rows = rows[: BLOCK_ROWS - self._filled], rows[BLOCK_ROWS - self._filled :]
            np.subtract(now, origin, out=self._block[self._filled : self._filled + len(now)])
            self._filled += len(now)
            if self._filled == BLOCK_ROWS:
                self.total()

    def total(self) -> np.ndarray:
        if self._filled:
            self._sum += scipy.linalg.blas.ssyrk(1.0, self._block[: self._filled].T, lower=True)
            self._filled = 0
        return self._sum


def _class_statistics(
    frames: Frames, codes: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's frame count and mean, and the covariance within classes, in one pass.

    Only differences from a mean are ever squared (Chan's update), so float32 cancels nothing.
    """
    clips = matrices(frames)
    first = next(clips)
    counts, means = np.zeros(classes), np.zeros((classes, first.shape[1]))
    scatter = _Scatter(first.shape[1])
    for matrix, code in zip(chain([first], clips), codes, strict=True):
        if not len(matrix):
            continue
        clip_mean = matrix.mean(axis=0, dtype=np.float64)
        share = len(matrix) / (counts[code] + len(matrix))
        shift = clip_mean - means[code]
        scatter.add(matrix, clip_mean.astype(np.float32))
        scatter.add(np.sqrt(counts[code] * share) * shift[None])
        counts[code] += len(matrix)
        means[code] += share * shift
    within = scatter.total()
    within /= counts.sum()
    return counts, means, within


def _fisher_axes(within: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Axes as rows, from the covariance (overwritten) and the centred class means.

    Whitening turns the generalised eigenproblem into the SVD of a matrix with a column per class.
    """
    classes, width = spread.shape
    within[np.diag_indices(width)] += max(LEAST_RIDGE, RIDGE_PER_FEATURE * width)
    root = scipy.linalg.cholesky(within, lower=True, overwrite_a=True)
    whitened = scipy.linalg.solve_triangular(root, spread.T, lower=True)
    directions = np.linalg.svd(whitened, full_matrices=False).U[:, : classes - 1]
    if classes == 2 and width > 1:
        directions = np.column_stack([directions, _principal_direction(root, directions[:, 0])])
    axes = scipy.linalg.solve_triangular(root, directions, lower=True, trans="T").T
    # An axis's sign is arbitrary, and LAPACK builds differ in it.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return np.pad(axes, ((0, max(2, classes - 1) - len(axes)), (0, 0)))


def _principal_direction(root: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The whitened direction, orthogonal to `taken`, that explains most variance.

    Power iteration finds it at a fraction of the cost of decomposing a wide matrix.
    """
    direction = np.random.default_rng(0).standard_normal(len(root))
    for _ in range(POWER_STEPS):
        previous, direction = direction, root.T @ (root @ direction)
        direction -= (direction @ taken) * taken
        direction /= np.linalg.norm(direction)
        if np.linalg.norm(direction - previous) < 1e-6:
            break
    return direction


@kernel(fastmath={"reassoc", "contract"})
def _project(matrix: np.ndarray, mean: np.ndarray, axes: np.ndarray, points: np.ndarray) -> None:
    """Write each frame's projection. Unlike with BLAS, no bit depends on the thread count."""
    for frame in range(len(matrix)):
        for axis in range(len(axes)):
            total = np.float32(0)
            for feature in range(len(mean)):
                total += (matrix[frame, feature] - mean[feature]) * axes[axis, feature]
            points[frame, axis] = total
