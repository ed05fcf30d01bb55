"""Fisher vectors (Sanchez et al. 2013): how a clip's frames pull on a mixture of Gaussians."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.kept_frames import kept_frames
from paraling.threads import one_blas_thread

_SAMPLE_FRAMES = 40_000
_SAMPLE_VALUES = 2**26  # an encoder's frames are so wide that fewer of them are taken
_FRAMES_PER_COMPONENT = 20
_EXACT_PCA_WIDTH = 1024
_SEEDING_FRAMES = 4000
_EM_ITERATIONS = 15
_VARIANCE_FLOOR = 0.01  # of a whitened axis
_LEAST_LOG_POSTERIOR = -30.0  # smaller posteriors lead to denormal numbers, which are slow


class FisherVectors(BaseEstimator):
    """Frames are compressed, whitened to `dimensions` axes, and matched to `components` Gaussians.

    A vector holds the gradients of the means and variances, signed-square-rooted and of unit
    length: 2 * components * dimensions values, or fewer where the training frames support fewer.
    """

    def __init__(self, *, components: int = 32, dimensions: int = 80, seed: int = 0) -> None:
        self.components = components
        self.dimensions = dimensions
        self.seed = seed

    def fit(self, X: FramesLike, y: object = None, masks: FramesLike | None = None) -> Self:
        if min(self.components, self.dimensions, len(X)) < 1:
            raise ParalingError(
                "Fisher vectors need at least one component, dimension and clip; "
                f"got {self.components}, {self.dimensions} and {len(X)}."
            )
        rng = np.random.default_rng(self.seed)
        sample = _sample(kept_frames(X, masks), rng)
        if not np.isfinite(sample).all():
            raise ParalingError("The frames hold NaN or infinity; they must be finite.")
        self.knee_ = _typical_magnitudes(sample)
        sample = self._compressed(sample)
        self.centre_ = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        sample -= self.centre_
        with one_blas_thread():
            self.axes_ = _whitening_axes(sample, self.dimensions, self.seed)
            self._fit_mixture(sample @ self.axes_, rng)
        return self

    def transform(self, X: FramesLike, masks: FramesLike | None = None) -> np.ndarray:
        vectors = np.empty((len(X), 2 * self.means_.size), np.float32)
        with one_blas_thread():
            density = self._log_density()
            for vector, clip in zip(vectors, kept_frames(X, masks), strict=True):
                points = (self._compressed(clip) - self.centre_) @ self.axes_
                vector[:] = self._gradients(_statistics(_powers(points), density) / len(clip))
        return vectors

    def _compressed(self, frames: np.ndarray) -> np.ndarray:
        """Linear below a column's knee and logarithmic above it, since LLDs have long tails."""
        if frames.shape[1:] != self.knee_.shape:
            raise ParalingError(f"Frames must have {len(self.knee_)} columns; got {frames.shape}.")
        return np.arcsinh(frames.astype(np.float32, copy=False) / self.knee_)

    def _fit_mixture(self, points: np.ndarray, rng: np.random.Generator) -> None:
        """Expectation maximisation, from frames that lie far apart."""
        components = int(np.clip(len(points) // _FRAMES_PER_COMPONENT, 1, self.components))
        self.means_ = _spread_out(points, components, rng)
        self.variances_ = np.ones_like(self.means_)
        self.weights_ = np.full(components, 1 / components)
        powers = _powers(points)
        for _ in range(_EM_ITERATIONS):
            counts, sums, squares = _split(_statistics(powers, self._log_density()))
            self.means_ = sums / counts
            self.variances_ = np.maximum(squares / counts - self.means_**2, _VARIANCE_FLOOR)
            self.weights_ = (counts[:, 0] + 1) / (counts + 1).sum()

    def _log_density(self) -> np.ndarray:
        """Each weighted Gaussian's log density, as coefficients of `_powers`."""
        linear = self.means_ / self.variances_
        constant = (
            np.log(self.weights_) - (np.log(self.variances_) + self.means_ * linear).sum(1) / 2
        )
        return np.column_stack([constant, linear, -0.5 / self.variances_]).astype(np.float32)

    def _gradients(self, statistics: np.ndarray) -> np.ndarray:
        counts, sums, squares = _split(statistics)
        means, variances = self.means_, self.variances_
        of_means = (sums - counts * means) / np.sqrt(variances)
        of_variances = (
            (squares - 2 * means * sums + counts * means**2) / variances - counts
        ) / 2**0.5
        gradients = (np.hstack([of_means, of_variances]) / np.sqrt(self.weights_)[:, None]).ravel()
        sizes = np.abs(gradients)
        return np.copysign(np.sqrt(sizes / (sizes.sum() or 1)), gradients)


def _sample(frames: Frames, rng: np.random.Generator) -> np.ndarray:
    """A uniform sample of frames, in one pass."""
    ends = np.cumsum(frames.lengths)
    size = min(ends[-1], _SAMPLE_FRAMES, _SAMPLE_VALUES // frames[0].shape[1])
    chosen = np.sort(rng.choice(ends[-1], size, replace=False))
    by_clip = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
    starts = ends - frames.lengths
    return np.concatenate(
        [frames[clip][rows - starts[clip]] for clip, rows in enumerate(by_clip) if len(rows)],
        dtype=np.float32,
    )


def _typical_magnitudes(sample: np.ndarray) -> np.ndarray:
    """Each column's median size, leaving out zeros such as the pitch of unvoiced frames."""
    sizes = [column[column > 1e-20] for column in np.abs(sample.T, order="C")]
    return np.array([np.median(column) if len(column) else 1 for column in sizes], np.float32)


def _whitening_axes(centred: np.ndarray, dimensions: int, seed: int) -> np.ndarray:
    """(columns, axes): the standardised columns' principal axes, scaled to unit variance."""
    deviation = centred.std(axis=0)
    scale = 1 / np.where(deviation > 1e-5, deviation, np.inf)
    standard = centred * scale
    if centred.shape[1] <= _EXACT_PCA_WIDTH:
        variances, axes = np.linalg.eigh((standard.T @ standard).astype(np.float64) / len(centred))
    else:
        from sklearn.utils.extmath import randomized_svd

        _, lengths, rows = randomized_svd(standard, dimensions, n_iter=2, random_state=seed)
        variances, axes = lengths**2 / len(centred), rows.T
    usable = np.clip(np.count_nonzero(variances > 1e-4), 1, dimensions)
    leading = np.argsort(-variances)[:usable]
    whitening = scale[:, None] * axes[:, leading] / np.sqrt(np.maximum(variances[leading], 1e-4))
    return np.ascontiguousarray(whitening, np.float32)


def _spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """K-means++ seeds from a sample: each is drawn by its squared distance to the earlier ones."""
    points = points[rng.permutation(len(points))[:_SEEDING_FRAMES]]
    seeds, nearest = [points[0]], np.full(len(points), np.inf)
    while len(seeds) < count:
        nearest = np.minimum(nearest, np.square(points - seeds[-1]).sum(axis=1) + 1e-12)
        seeds.append(points[rng.choice(len(points), p=nearest / nearest.sum())])
    return np.array(seeds, np.float64)


def _powers(points: np.ndarray) -> np.ndarray:
    """Rows of (1, x, x squared), so that each half of an EM step is one matrix product."""
    return np.hstack([np.ones((len(points), 1), np.float32), points, points**2])


def _statistics(powers: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    """The sum of the frames' powers per component, weighted by posterior."""
    posteriors = log_density @ powers.T
    posteriors -= posteriors.max(axis=0)
    np.exp(np.maximum(posteriors, _LEAST_LOG_POSTERIOR, out=posteriors), out=posteriors)
    posteriors /= posteriors.sum(axis=0)
    return (posteriors @ powers).astype(np.float64)


def _split(statistics: np.ndarray) -> list[np.ndarray]:
    """Counts (components, 1), then sums and sums of squares (components, axes)."""
    return [statistics[:, :1], *np.hsplit(statistics[:, 1:], 2)]
