"""The whole semi-continuous HMM system as one estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, as_frames
from paraling.hmm.inputs import checked_frames
from paraling.parts.chain import GIVEN, chain_over
from paraling.parts.context import TaskContext
from paraling.parts.hmm import PROJECTION, QUANTISER, class_models_stage, projection_stage
from paraling.parts.stage import Stage, lineage


class HmmClassifier(ClassifierMixin, BaseEstimator):
    """Classify clips by their sequence of frames, with one semi-continuous HMM for each class.

    X has one (frames, columns) matrix for each clip. Windows of frames are reduced by linear
    discriminant analysis (LDA), and quantised with a codebook of Gaussians. A background HMM is
    trained on all clips, and each class gets its own codeword weights in that HMM's states.

    With openSMILE's column names, deltas are left out and the energy is found by name. Without
    names every column is used, and silence is modelled only if `energy` is given.

    Parameters
    ----------
    first_codewords : int or None
        The size of the first codebook, whose codewords are the LDA's classes. None gives one for
        every 450 training frames, from 128 to 2000.
    compress : bool
        Whether openSMILE's heavy-tailed columns, such as jitter, are compressed by asinh.
    energy : int or None
        The position of a column of RMS energy.
    dimensions : int
        The most columns that the LDA keeps.
    context : int
        The odd number of frames in the LDA's window.
    codewords : int or None
        The size of the HMM's codebook. None gives one for every 250 frames, from 16 to 2000.
    top : int
        How many of its best codewords each frame keeps.
    states : int
        The number of speech states.
    silence : {"edges", "anywhere", "none"}
        Where in a clip the silence model may be used.
    background_iterations : int
        The most Baum-Welch iterations for the background model.
    training : {"minimum_confusability", "map"}
        Train the classes' weights against each other, or adapt each to its own clips in one pass.
    path : {"shared", "free"}
        All classes follow the background model's best path, or each sums over its own paths.
    iterations : int
        The iterations of "minimum_confusability".
    eta : float
        The slope of that training's loss against a difference in log-likelihood per frame.
    seed : int
        Seeds the codebooks and the first states.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The sorted labels, which is the order of the scores' columns.
    curves_ : dict
        The training curves, by title.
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
        """Learn from one label for each clip."""
        last = self._graph()
        chain = chain_over(checked_frames(X), last, y)
        fitted = [chain.estimator(stage) for stage in lineage(last)[1:]]
        _, self.projection_, self.quantiser_, _, self.models_ = fitted
        self.classes_ = self.models_.classes_
        self.curves_ = {k: v for each in fitted for k, v in getattr(each, "curves_", {}).items()}
        return self

    def class_scores(self, X: FramesLike) -> np.ndarray:
        """Each class's log-likelihood ratio to the background, per frame, as (clips, classes)."""
        check_is_fitted(self, "models_")
        return self.models_.class_scores(self._codes(X))

    def predict(self, X: FramesLike) -> np.ndarray:
        """A label for each clip."""
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def describe(self, X: FramesLike) -> dict[str, Any]:
        """What the model sees in each clip, frame by frame.

        "ratios" has a (frames, classes) array of log-likelihood ratios for each clip, and "path"
        each frame's state, with -1 in silence. "too_short" says which clips had their frames
        repeated in order to pass through the model.
        """
        check_is_fitted(self, "models_")
        return self.models_.describe(self._codes(X))

    def _codes(self, X: FramesLike) -> Frames:
        codes, fitted = (
            self._graph().sources[0],
            {PROJECTION: self.projection_, QUANTISER: self.quantiser_},
        )
        return chain_over(as_frames(X), codes, fitted=fitted).output(codes)

    def _graph(self) -> Stage:
        parameters, context = self.get_params(), TaskContext("y", seed=self.seed)
        projected = projection_stage(GIVEN, parameters, context)
        return class_models_stage(GIVEN, projected, parameters, context)
