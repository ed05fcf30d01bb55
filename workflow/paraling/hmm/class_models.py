"""One semi-continuous HMM per class, derived from the background model (section 2.2.3)."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, encoded_labels
from paraling.hmm.background import MOST_ITERATIONS, BackgroundModel
from paraling.hmm.scorers import SILENT, Aligned, FreePaths, SharedPath
from paraling.hmm.training import least_confusable, map_adapted
from paraling.parameters import check_choice, check_count, check_positive

TRAININGS = ("minimum_confusability", "map")
PATHS = ("shared", "free")


class ClassModels(ClassifierMixin, BaseEstimator):
    """Classify quantised clips with HMMs that differ only in their speech states' weights.

    `HmmClassifier` explains the parameters.
    """

    array_shapes = "classes_:C weights_:Cn."

    def __init__(
        self,
        *,
        training: str = "minimum_confusability",
        path: str = "shared",
        iterations: int = 30,
        eta: float = 3.0,
    ) -> None:
        self.training = training
        self.path = path
        self.iterations = iterations
        self.eta = eta

    def fit(self, X: FramesLike, y: Labels, *, background: BackgroundModel) -> Self:
        check_choice("training", self.training, TRAININGS)
        check_choice("path", self.path, PATHS)
        check_count("iterations", self.iterations, 0, MOST_ITERATIONS)
        check_positive("eta", self.eta)
        codes = Frames.of(X)
        self.classes_, labels = encoded_labels(y, len(codes))
        self.background_ = background
        clips = list(self._aligned(codes) if self.path == "shared" else self._utterances(codes))
        scorer_of = partial(SharedPath if self.path == "shared" else FreePaths, background)
        weights = np.tile(background.weights_[:, : background.states], (len(self.classes_), 1, 1))
        self.curves_: dict[str, list[float]] = {}
        if self.training == "map":
            self.weights_ = map_adapted(weights, scorer_of, clips, labels)
            return self
        self.weights_, history = least_confusable(
            weights, scorer_of, clips, labels, iterations=self.iterations, eta=self.eta
        )
        self.curves_["Class models: confusability"] = [loss for loss, _ in history]
        self.curves_["Class models: training UAR"] = [uar for _, uar in history]
        return self

    def class_scores(self, X: FramesLike) -> np.ndarray:
        """Each class's log-likelihood ratio to the background, per frame, as (clips, classes)."""
        codes = Frames.of(X)
        if self.path == "shared":
            scores = list(
                map(SharedPath(self.background_, self.weights_).score, self._aligned(codes))
            )
        else:
            scorer, reference = (
                FreePaths(self.background_, self.weights_),
                self.background_.network(),
            )
            scores = [
                scorer.score(clip) - reference.forward(clip).log_likelihood / clip.frames
                for clip in self._utterances(codes)
            ]
        return np.reshape(scores, (len(codes), len(self.classes_)))

    def predict(self, X: FramesLike) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def describe(self, X: FramesLike) -> dict[str, Any]:
        """Each frame's state on the shared path (-1 in silence), and its log-likelihood ratios.

        A clip's mean ratios are its shared-path scores.
        """
        codes = Frames.of(X)
        scorer = SharedPath(self.background_, self.weights_)
        ratios, paths = [], []
        for aligned, frames in zip(self._aligned(codes), codes.lengths, strict=True):
            # The middle axis holds the repeats of a frame of a clip that was too short.
            repeated = scorer.ratios(aligned).reshape(frames, -1, len(self.classes_))
            ratios.append(repeated.mean(axis=1).astype(np.float32))
            paths.append(aligned.path.reshape(frames, -1).max(axis=1))
        return {"ratios": ratios, "path": paths, "too_short": self.background_.too_short(codes)}

    def _utterances(self, codes: Frames) -> Iterator[Any]:
        return map(self.background_.utterance, codes.arrays())

    def _aligned(self, codes: Frames) -> Iterator[Aligned]:
        network = self.background_.network()
        for clip in self._utterances(codes):
            path = network.path(clip)
            path[path >= self.background_.states] = SILENT
            yield Aligned(clip, path)
