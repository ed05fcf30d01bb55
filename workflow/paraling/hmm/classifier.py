"""The whole semi-continuous HMM system as one estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels
from paraling.hmm.background import BackgroundModel
from paraling.hmm.class_models import ClassModels
from paraling.hmm.first_codebook import FirstCodebook
from paraling.hmm.inputs import checked_frames
from paraling.hmm.projection import StackedProjection
from paraling.hmm.quantiser import Quantiser


class HmmClassifier(ClassifierMixin, BaseEstimator):
    """Classifies clips, each a (frames, columns) matrix: first codebook, projection, quantiser,
    background model and class models in a row. The stages document the parameters.

    Without openSMILE's column names every column is used, and silence is modelled only if
    `energy` gives the position of a column of RMS energy.
    """

    def __init__(
        self,
        *,
        first_codewords: int | None = None,
        compress: bool = True,
        energy: int | None = None,
        dimensions: int = 64,
        context: int = 11,
        codewords: int | None = None,
        top: int = 6,
        states: int = 32,
        silence: str = "edges",
        background_iterations: int = 15,
        training: str = "minimum_confusability",
        path: str = "shared",
        iterations: int = 30,
        eta: float = 3.0,
        seed: int = 0,
    ) -> None:
        self.first_codewords = first_codewords
        self.compress = compress
        self.energy = energy
        self.dimensions = dimensions
        self.context = context
        self.codewords = codewords
        self.top = top
        self.states = states
        self.silence = silence
        self.background_iterations = background_iterations
        self.training = training
        self.path = path
        self.iterations = iterations
        self.eta = eta
        self.seed = seed

    def fit(self, X: FramesLike, y: Labels) -> Self:
        llds = checked_frames(X)
        first = FirstCodebook(
            codewords=self.first_codewords,
            compress=self.compress,
            energy=self.energy,
            seed=self.seed,
        ).fit(llds, y)
        self.projection_ = StackedProjection(dimensions=self.dimensions, context=self.context)
        self.projection_.fit(llds, codebook=first)
        self.quantiser_ = Quantiser(
            codewords=self.codewords, top=self.top, energy=self.energy, seed=self.seed
        ).fit(self.projection_.transform(llds), y, llds=llds)
        codes = self._codes(llds)
        background = BackgroundModel(
            states=self.states,
            silence=self.silence,
            iterations=self.background_iterations,
            seed=self.seed,
        ).fit(codes, quantiser=self.quantiser_)
        self.models_ = ClassModels(
            training=self.training, path=self.path, iterations=self.iterations, eta=self.eta
        ).fit(codes, y, background=background)
        self.classes_ = self.models_.classes_
        self.curves_ = (
            first.curves_ | self.quantiser_.curves_ | background.curves_ | self.models_.curves_
        )
        return self

    def class_scores(self, X: FramesLike) -> np.ndarray:
        """Each class's log-likelihood ratio to the background, per frame, as (clips, classes)."""
        check_is_fitted(self, "models_")
        return self.models_.class_scores(self._codes(X))

    def predict(self, X: FramesLike) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def describe(self, X: FramesLike) -> dict[str, Any]:
        """See `ClassModels.describe`."""
        check_is_fitted(self, "models_")
        return self.models_.describe(self._codes(X))

    def _codes(self, X: FramesLike) -> Frames:
        return self.quantiser_.transform(self.projection_.transform(X), llds=X)
