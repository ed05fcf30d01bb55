"""Which clusters are homogeneous (section 2.2), and the masks that follow (section 2.3)."""

from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, as_frames
from paraling.parameters import check_amount, check_choice
from paraling.pruning.checks import class_codes
from paraling.pruning.drop_rate import threshold_for_rate
from paraling.pruning.masks import MaskRule
from paraling.pruning.voicing import pitch_column

MAX_SECONDS = 3600


class HomogeneityMask(BaseEstimator):
    """Turn frames' cluster ids into masks that keep the frames of homogeneous clusters.

    Args:
        threshold: T, the share of a cluster's frames that its leading class must have.
        drop_rate: Instead of `threshold`, the share of the training frames to drop.
        balanced: Divide each class's counts by its total, so that priors do not matter.
        min_gap: M, the seconds that an inhomogeneous run must last to be dropped.
        smooth: N, the seconds of the majority vote. True is N = M.
        order: Whether the vote or the minimum length applies first.
        unit: "chunk" keeps or drops whole voiced and unvoiced chunks, by the F0 in `llds`.
        rest_class: A class whose homogeneous clusters are dropped too.
        only_class: Keep this class's homogeneous clusters alone. It does not move the threshold.

    Fitted: `threshold_`, `classes_`, `dropped_` (the share of the training frames) and
    `cluster_class_` (each kept cluster's class, else "").
    """

    array_shapes = "cluster_class_:k"

    def __init__(
        self,
        *,
        threshold: float | None = None,
        drop_rate: float | None = None,
        balanced: bool = False,
        min_gap: float = 0.25,
        smooth: bool | float = False,
        order: Literal["vote_first", "gap_first"] = "vote_first",
        unit: Literal["frame", "chunk"] = "frame",
        rest_class: str | None = None,
        only_class: str | None = None,
    ) -> None:
        self.threshold = threshold
        self.drop_rate = drop_rate
        self.balanced = balanced
        self.min_gap = min_gap
        self.smooth = smooth
        self.order = order
        self.unit = unit
        self.rest_class = rest_class
        self.only_class = only_class

    def fit(self, X: FramesLike, y: Labels, llds: FramesLike | None = None) -> Self:
        frames = as_frames(X)
        classes, codes = class_codes(frames, y)
        self._check_parameters(classes.tolist())
        ids, rule = _joined_ids(frames), self._rule(frames, llds)
        purity, leader = self._purity(ids, np.repeat(codes, frames.lengths), classes)
        eligible = purity > 0
        if self.rest_class is not None:
            eligible &= leader != str(self.rest_class)
        if self.drop_rate is not None:
            self.threshold_ = threshold_for_rate(
                self.drop_rate,
                np.unique(purity[purity > 0]),
                frames.lengths,
                lambda threshold: rule.apply((eligible & (purity >= threshold)).take(ids))[1],
            )
        elif self.threshold is not None:
            self.threshold_ = float(self.threshold)
        if self.only_class is not None:
            eligible &= leader == str(self.only_class)
        self.classes_ = classes
        self.cluster_class_ = np.where(eligible & (purity >= self.threshold_), leader, "")
        keep, _ = rule.masks(self._homogeneous(ids))
        self.dropped_ = float(1 - np.count_nonzero(keep) / len(keep))
        return self

    def transform(self, X: FramesLike, llds: FramesLike | None = None) -> Frames:
        """A bool for each frame, true to keep it. A clip that would keep too few stays whole."""
        frames = as_frames(X)
        return frames.like(self._masks(frames, llds)[0])

    def describe(self, X: FramesLike, llds: FramesLike | None = None) -> dict[str, np.ndarray]:
        """`emptied`: the clips that stay whole because pruning left too little of them."""
        return {"emptied": self._masks(as_frames(X), llds)[1]}

    def _masks(self, frames: Frames, llds: FramesLike | None) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        return self._rule(frames, llds).masks(self._homogeneous(_joined_ids(frames)))

    def _homogeneous(self, ids: np.ndarray) -> np.ndarray:
        # Ids past the last one seen in training land on the added empty cluster.
        return np.append(self.cluster_class_ != "", False).take(ids, mode="clip")

    def _purity(
        self, ids: np.ndarray, codes: np.ndarray, classes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster, the share of its leading class (0 if it is empty), and that class."""
        cells = (ids.max() + 1) * len(classes)
        counts = np.bincount(ids * len(classes) + codes, minlength=cells).reshape(-1, len(classes))
        weights = counts / counts.sum(axis=0) if self.balanced else counts
        totals = weights.sum(axis=1)
        purity = weights.max(axis=1) / np.where(totals > 0, totals, 1)
        return purity, classes[weights.argmax(axis=1)]

    def _rule(self, frames: Frames, llds: FramesLike | None) -> MaskRule:
        window = self.min_gap if self.smooth is True or self.smooth is np.True_ else self.smooth
        return MaskRule(
            frames.lengths,
            window=round(float(window) / frames.hop) | 1,
            gap=round(self.min_gap / frames.hop),
            voiced=_voiced(frames, llds) if self.unit == "chunk" else None,
            gap_first=self.order == "gap_first",
        )

    def _check_parameters(self, classes: list[str]) -> None:
        if (self.threshold is None) == (self.drop_rate is None):
            raise ParalingError("Give exactly one of threshold and drop_rate.")
        for name, share in (("threshold", self.threshold), ("drop_rate", self.drop_rate)):
            if share is not None:
                check_amount(name, share, most=1, meaning="a share")
        check_amount("min_gap", self.min_gap, most=MAX_SECONDS, meaning="seconds")
        if not isinstance(self.smooth, np.bool_):
            check_amount("smooth", self.smooth, most=MAX_SECONDS, meaning="true, false or seconds")
        check_choice("order", self.order, ("vote_first", "gap_first"))
        check_choice("unit", self.unit, ("frame", "chunk"))
        for name, label in (("rest_class", self.rest_class), ("only_class", self.only_class)):
            if label is not None and str(label) not in classes:
                raise ParalingError(f"{name} is {label!r}; the training classes are {classes}.")


def _joined_ids(frames: Frames) -> np.ndarray:
    ids = frames.joined()
    if ids.ndim != 1 or ids.dtype.kind not in "iu" or ids.min(initial=0) < 0:
        raise ParalingError("X must hold one cluster id per frame: a whole number, 0 or more.")
    return ids.astype(np.intp)


def _voiced(frames: Frames, llds: FramesLike | None) -> np.ndarray:
    if not isinstance(llds, Frames) or (pitch := pitch_column(llds.names)) is None:
        raise ParalingError(
            "unit 'chunk' needs frames with a column named as openSMILE's F0, such as F0final_sma. "
            "Use unit 'frame' with other frames."
        )
    if not np.array_equal(frames.lengths, llds.lengths):
        raise ParalingError("llds must have the same clips as X, with as many frames in each.")
    return np.concatenate([matrix[:, pitch] > 0 for matrix in llds.arrays()])
