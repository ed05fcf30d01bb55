"""The HMM's frame log-likelihood ratios as new LLDs (section 4)."""

from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, encoded_labels
from paraling.hmm.classifier import HmmClassifier
from paraling.hmm.inputs import checked_frames
from paraling.parameters import check_count

MOST_FOLDS = 20


class FrameRatios(BaseEstimator):
    """One column per class: each frame's log-likelihood ratio to the background model.

    The HMM all but memorises its training clips, so a classifier that reads the ratios must be
    trained on the result of `fit_transform`, and not on `fit(...).transform(...)`.
    """

    def __init__(self, *, folds: int = 3, energy: int | None = None, seed: int = 0) -> None:
        self.folds = folds
        self.energy = energy
        self.seed = seed

    def fit(self, X: FramesLike, y: Labels) -> Self:
        self.hmm_ = self._new_hmm().fit(X, y)
        self.curves_ = self.hmm_.curves_
        return self

    def transform(self, X: FramesLike) -> Frames:
        """Ratios from the model of all training clips."""
        check_is_fitted(self, "hmm_")
        ratios = self.hmm_.describe(X)["ratios"]
        return self._as_ratio_frames(Frames.of(X), ratios)

    def fit_transform(self, X: FramesLike, y: Labels) -> Frames:
        """Fit, and give each clip the ratios of a whole chain trained without its speaker.

        A class that the other speakers lack gets zeros, the background's own ratio. Without
        `X.speakers`, each clip counts as a speaker.
        """
        llds = checked_frames(X)
        classes, labels = encoded_labels(y, len(llds))
        folds = self._folds(llds, labels)
        self.fit(llds, y)
        ratios = [np.zeros((frames, len(classes)), np.float32) for frames in llds.lengths]
        for fold in np.unique(folds):
            held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            if len(np.unique(labels[rest])) > 1:
                hmm = self._new_hmm().fit(llds.take(rest), labels[rest])
                for clip, own in zip(held, hmm.describe(llds.take(held))["ratios"], strict=True):
                    ratios[clip][:, hmm.classes_] = own
        return self._as_ratio_frames(llds, ratios)

    def _folds(self, llds: Frames, labels: np.ndarray) -> np.ndarray:
        """Give each clip a fold. Speakers are dealt out by their commonest class, to spread it."""
        check_count("folds", self.folds, 2, MOST_FOLDS)
        names = np.arange(len(llds)) if llds.speakers is None else llds.speakers
        speakers, speaker_of = np.unique(names, return_inverse=True)
        if len(speakers) < 2:
            raise ParalingError("Frame ratios need at least two training speakers; X has one.")
        clips = np.zeros((len(speakers), labels.max() + 1), int)
        np.add.at(clips, (speaker_of, labels), 1)
        shuffled = np.random.default_rng(self.seed).permutation(len(speakers))
        order = np.lexsort((shuffled, clips.argmax(axis=1)))
        return (np.argsort(order) % self.folds)[speaker_of]

    def _new_hmm(self) -> HmmClassifier:
        return HmmClassifier(energy=self.energy, seed=self.seed)

    def _as_ratio_frames(self, llds: Frames, ratios: list[np.ndarray]) -> Frames:
        names = tuple(f"hmm_ratio[{name}]" for name in self.hmm_.classes_)
        return replace(llds, read=ratios.__getitem__, names=names)
