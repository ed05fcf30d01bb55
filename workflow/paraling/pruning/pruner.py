"""The whole of frame pruning as one scikit-learn transformer."""

from typing import Literal, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, as_frames
from paraling.features.kept_frames import kept_frames
from paraling.parts.chain import GIVEN, chain_over
from paraling.parts.context import TaskContext
from paraling.parts.pruning import FISHER, KMEANS, MASKS, mask_stage
from paraling.parts.stage import Stage, lineage
from paraling.pruning.interpolation import InterpolateCuts


class FramePruner(TransformerMixin, BaseEstimator):
    """Learn which frames tell the classes apart, and drop the others.

    X has one (frames, columns) matrix for each clip, 10 ms apart unless `Frames` says otherwise.
    The frames are projected onto the axes that best separate the classes, and clustered. A cluster
    is homogeneous if one class leads in it clearly enough. Long runs of frames in other clusters
    are dropped. A clip that would keep fewer than 10 frames stays whole.

    Parameters
    ----------
    clusters : int
        The number of k-means clusters.
    threshold : float from 0 to 1, or None
        The share of a cluster's frames that its leading class must have. It overrides `drop_rate`.
    drop_rate : float from 0 to 1, or None
        The share of the training frames to drop. The threshold is chosen to come closest to it.
    balanced : bool or None
        Whether each class's frame counts are divided by its total. None means no for a `threshold`,
        as in the paper, and yes for a `drop_rate`.
    min_gap : float
        The seconds that a run of frames must last to be dropped.
    smooth : bool or float
        The seconds over which a majority vote smooths the frames' verdicts. True takes
        `min_gap`, and False holds no vote.
    order : {"vote_first", "gap_first"}
        Whether the vote or `min_gap` applies first. The second drops far fewer frames.
    unit : {"frame", "chunk"}
        "chunk" keeps or drops whole voiced and unvoiced stretches. It needs openSMILE's F0 column.
    rest_class : str or None
        A class, such as "neutral", whose homogeneous clusters are dropped too.
    interpolate : bool
        Whether to smooth the step that each cut leaves in the kept frames.
    seed : int
        Seeds the clustering.

    Attributes
    ----------
    projection_, clusters_, mask_
        The three fitted stages. `mask_.threshold_` is the threshold in use, and `mask_.dropped_`
        the share of the training frames that it drops.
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
        order: Literal["vote_first", "gap_first"] = "vote_first",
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
        self.order = order
        self.unit = unit
        self.rest_class = rest_class
        self.interpolate = interpolate
        self.seed = seed

    def fit(self, X: FramesLike, y: Labels) -> Self:
        """Learn from one label for each clip."""
        last = self._graph()
        chain = chain_over(as_frames(X), last, y)
        self.projection_, self.clusters_, self.mask_ = map(chain.estimator, lineage(last)[1:])
        return self

    def masks(self, X: FramesLike) -> Frames:
        """For each clip, a bool array of shape (frames,) that is true where a frame is kept."""
        check_is_fitted(self)
        fitted = {FISHER: self.projection_, KMEANS: self.clusters_, MASKS: self.mask_}
        return chain_over(as_frames(X), last := self._graph(), fitted=fitted).output(last)

    def transform(self, X: FramesLike) -> Frames:
        """For each clip, its (kept frames, columns) matrix."""
        frames = as_frames(X)
        cut = InterpolateCuts().transform if self.interpolate else kept_frames
        return cut(frames, self.masks(frames))

    def _graph(self) -> Stage:
        by_rate = self.threshold is None
        parameters = self.get_params() | {
            "drop_rate": self.drop_rate if by_rate else None,
            "balanced": by_rate if self.balanced is None else self.balanced,
        }
        return mask_stage(GIVEN, parameters, TaskContext("y", seed=self.seed))
