"""The whole of frame pruning as one scikit-learn transformer."""

from typing import Literal, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, as_frames
from paraling.features.kept_frames import kept_frames
from paraling.pruning.fisher import FisherProjection
from paraling.pruning.homogeneity import HomogeneityMask
from paraling.pruning.interpolation import InterpolateCuts
from paraling.pruning.kmeans import FrameClusters


class FramePruner(TransformerMixin, BaseEstimator):
    """Learn which frames tell the classes apart, and drop the others.

    X is one (frames, features) matrix per clip, 10 ms apart unless wrapped by `Frames.of` with
    another hop. y is one label per clip.

    A `threshold` takes the place of `drop_rate`. Unless `balanced` says otherwise, a threshold
    counts raw frames, as in the paper, and a drop rate counts class-balanced ones. `interpolate`
    smooths the cuts. `FrameClusters` and `HomogeneityMask` explain the other parameters.

    Fitted: the three stages, `projection_`, `clusters_` and `mask_`.
    """

    def __init__(
        self,
        *,
        clusters: int = 500,
        threshold: float | None = None,
        drop_rate: float | None = 0.08,
        balanced: bool | None = None,
        min_gap: float = 0.25,
        smooth: bool | float = True,
        unit: Literal["frame", "chunk"] = "frame",
        rest_class: str | None = None,
        interpolate: bool = False,
        seed: int = 0,
    ) -> None:
        self.clusters = clusters
        self.threshold = threshold
        self.drop_rate = drop_rate
        self.balanced = balanced
        self.min_gap = min_gap
        self.smooth = smooth
        self.unit = unit
        self.rest_class = rest_class
        self.interpolate = interpolate
        self.seed = seed

    def fit(self, X: FramesLike, y: Labels) -> Self:
        frames = as_frames(X)
        projection = FisherProjection().fit(frames, y)
        clusters = FrameClusters(clusters=self.clusters, seed=self.seed)
        by_rate = self.threshold is None
        self.mask_ = HomogeneityMask(
            threshold=self.threshold,
            drop_rate=self.drop_rate if by_rate else None,
            balanced=by_rate if self.balanced is None else self.balanced,
            min_gap=self.min_gap,
            smooth=self.smooth,
            unit=self.unit,
            rest_class=self.rest_class,
        ).fit(clusters.fit_transform(projection.transform(frames)), y, llds=frames)
        self.projection_, self.clusters_ = projection, clusters
        return self

    def masks(self, X: FramesLike) -> Frames:
        """A boolean per frame, true where it is kept."""
        check_is_fitted(self)
        frames = as_frames(X)
        ids = self.clusters_.transform(self.projection_.transform(frames))
        return self.mask_.transform(ids, llds=frames)

    def transform(self, X: FramesLike) -> Frames:
        """Each clip's kept frames, with all their features."""
        frames = as_frames(X)
        cut = InterpolateCuts().transform if self.interpolate else kept_frames
        return cut(frames, self.masks(frames))
