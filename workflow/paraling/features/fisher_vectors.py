"""Fisher vectors (Sanchez et al. 2013): a clip's gradient under mixtures of Gaussians."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.kept_frames import kept_frames
from paraling.features.mixture import Mixture
from paraling.parameters import check_count
from paraling.threads import one_blas_thread

_SAMPLE_FRAMES = 40_000
_SAMPLE_VALUES = 2**26  # an encoder's frames are so wide that fewer of them are taken
_EXACT_PCA_WIDTH = 1024
_LEAST_VARIANCE = 1e-4  # of a principal axis of standardised columns


class FisherVectors(BaseEstimator):
    """Turn each clip's frames into one vector, by how they differ from the training frames.

    X has one (frames, columns) matrix for each clip. The frames are seen in several views: the
    whole frame with its context, and bands of neighbouring columns. Each view is whitened and
    modelled by a mixture of Gaussians. A clip's vector holds the signed square roots of its
    likelihood's gradients, and has unit length: the whole frame gets half of the squared length,
    and the bands share the rest. Few training frames give shorter vectors. No label is read.

    Parameters
    ----------
    components : int
        The most Gaussians in each view's mixture.
    dimensions : int
        The most principal axes that are kept of each view.
    context : int
        The frames this many steps before and after join each frame. 0 adds none.
    bands : int
        The number of bands. A band is a run of columns from the first half, with the same run from
        the second half, where openSMILE puts their deltas.
    seed : int
        Seeds the sample of training frames and the mixtures.
    """

    array_shapes = "knee_:W centre_:W weights:K. means:KD variances:KD"

    def __init__(
        self,
        *,
        components: int = 32,
        dimensions: int = 80,
        context: int = 5,
        bands: int = 4,
        seed: int = 0,
    ) -> None:
        self.components = components
        self.dimensions = dimensions
        self.context = context
        self.bands = bands
        self.seed = seed

    def fit(self, X: FramesLike, y: object = None, masks: FramesLike | None = None) -> Self:
        """Fit the mixtures. `masks` has a bool for each frame of each clip: true keeps it."""
        for name, least in (("components", 1), ("dimensions", 1), ("context", 0), ("bands", 0)):
            check_count(name, getattr(self, name), least)
        if not len(X):
            raise ParalingError("X holds no clips; Fisher vectors need at least one.")
        rng = np.random.default_rng(self.seed)
        sample = self._sample(kept_frames(X, masks), rng)
        if not np.isfinite(sample).all():
            raise ParalingError("The frames hold NaN or infinity; they must be finite.")
        self.knee_ = _typical_magnitudes(sample[:, 0])
        self.centre_ = np.arcsinh(sample[:, 0] / self.knee_).mean(axis=0)
        self.axes_, self.mixtures_ = [], []
        with one_blas_thread():
            for view in self._views(self._compressed(sample)):
                self.axes_.append(_whitening_axes(view, self.dimensions, self.seed))
                mixture = Mixture.fitted(view @ self.axes_[-1], self.components, rng)
                self.mixtures_.append(vars(mixture))
        return self

    def fit_transform(
        self, X: FramesLike, y: object = None, masks: FramesLike | None = None
    ) -> np.ndarray:
        """Fit and transform with the same masks, which a `Pipeline` gives only to this method."""
        return self.fit(X, y, masks).transform(X, masks)

    def transform(self, X: FramesLike, masks: FramesLike | None = None) -> np.ndarray:
        """A float32 (clips, features) array, from the frames that `masks` keeps."""
        mixtures = [Mixture(**saved) for saved in self.mixtures_]
        shares = np.array([max(1, len(mixtures) - 1)] + [1] * (len(mixtures) - 1))
        lengths = np.sqrt(shares / shares.sum())
        vectors = np.empty((len(X), sum(2 * m.means.size for m in mixtures)), np.float32)
        with one_blas_thread():
            for vector, clip in zip(vectors, kept_frames(X, masks).arrays(), strict=True):
                views = self._views(
                    self._with_context(self._compressed(clip), np.arange(len(clip)))
                )
                parts = zip(views, self.axes_, mixtures, lengths, strict=True)
                vector[:] = np.concatenate(
                    [
                        length * _signed_roots(m.gradients(view @ axes))
                        for view, axes, m, length in parts
                    ]
                )
        return vectors

    def _sample(self, frames: Frames, rng: np.random.Generator) -> np.ndarray:
        """A uniform sample of frames with their context, in one pass."""
        ends = np.cumsum(frames.lengths)
        values = len(self._context_offsets()) * frames[0].shape[1]
        size = min(ends[-1], _SAMPLE_FRAMES, _SAMPLE_VALUES // values)
        chosen = np.sort(rng.choice(ends[-1], size, replace=False))
        by_clip = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
        starts = ends - frames.lengths
        taken = [
            self._with_context(frames.read(clip), rows - starts[clip])
            for clip, rows in enumerate(by_clip)
            if len(rows)
        ]
        return np.concatenate(taken, dtype=np.float32)

    def _context_offsets(self) -> list[int]:
        return [0, -self.context, self.context] if self.context else [0]

    def _with_context(self, clip: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(rows, steps, columns). The clip's first and last frames repeat past its ends."""
        return clip.take(rows[:, None] + self._context_offsets(), axis=0, mode="clip")

    def _compressed(self, frames: np.ndarray) -> np.ndarray:
        """Linear below a column's knee and logarithmic above it, since LLDs have long tails."""
        if frames.shape[-1] != len(self.knee_):
            raise ParalingError(f"Frames must have {len(self.knee_)} columns; got {frames.shape}.")
        return np.arcsinh(frames.astype(np.float32, copy=False) / self.knee_) - self.centre_

    def _views(self, stacked: np.ndarray) -> list[np.ndarray]:
        columns = np.arange(stacked.shape[2])
        half = max(1, len(columns) // 2)
        bands = min(self.bands, half)
        band_of = columns % half * bands // half
        whole = stacked.reshape(len(stacked), -1)
        return [whole, *(stacked[:, 0, band_of == band] for band in range(bands))]


def _typical_magnitudes(sample: np.ndarray) -> np.ndarray:
    """Each column's median size, leaving out zeros such as the pitch of unvoiced frames."""
    sizes = [column[column > 1e-20] for column in np.abs(sample.T, order="C")]
    return np.array([np.median(column) if len(column) else 1 for column in sizes], np.float32)


def _whitening_axes(rows: np.ndarray, dimensions: int, seed: int) -> np.ndarray:
    """(columns, axes): the standardised columns' principal axes, scaled to unit variance."""
    standard = rows - rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard) / len(rows))
    scale = 1 / np.where(deviation > 1e-5, deviation, np.inf)
    standard *= scale
    if rows.shape[1] <= _EXACT_PCA_WIDTH:
        variances, axes = np.linalg.eigh((standard.T @ standard).astype(np.float64) / len(rows))
    else:
        from sklearn.utils.extmath import randomized_svd

        _, lengths, directions = randomized_svd(standard, dimensions, n_iter=2, random_state=seed)
        variances, axes = lengths**2 / len(rows), directions.T
    usable = np.clip(np.count_nonzero(variances > _LEAST_VARIANCE), 1, dimensions)
    leading = np.argsort(-variances)[:usable]
    deviations = np.sqrt(np.maximum(variances[leading], _LEAST_VARIANCE))
    return np.ascontiguousarray(scale[:, None] * axes[:, leading] / deviations, np.float32)


def _signed_roots(gradients: np.ndarray) -> np.ndarray:
    """The gradients' signed square roots, scaled to unit length."""
    sizes = np.abs(gradients)
    return np.copysign(np.sqrt(sizes / (sizes.sum() or 1)), gradients)
