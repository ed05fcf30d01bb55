"""The plain baseline: one of hmmlearn's Gaussian HMMs per class."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, encoded_labels
from paraling.hmm.background import MOST_ITERATIONS
from paraling.hmm.grouping import ordered_centres
from paraling.hmm.inputs import checked_frames
from paraling.hmm.scaling import Scaler, typical_rows
from paraling.hmm.topology import MOST_STATES
from paraling.parameters import check_count
from paraling.threads import one_blas_thread

MOST_CLASS_FRAMES = 250_000

_CLUSTERED_FRAMES = 2000
_FITTED = ("startprob_", "transmat_", "means_", "covars_")


class GaussianHmm(ClassifierMixin, BaseEstimator):
    """Fully connected states with one diagonal Gaussian each, trained by Baum-Welch.

    A class with more than 250,000 frames is trained on a seeded sample of its clips.
    """

    array_shapes = "startprob_:S transmat_:SS means_:Sd covars_:Sd"

    def __init__(self, *, states: int = 8, iterations: int = 6, seed: int = 0) -> None:
        self.states = states
        self.iterations = iterations
        self.seed = seed

    @one_blas_thread()
    def fit(self, X: FramesLike, y: Labels) -> Self:
        check_count("states", self.states, 1, MOST_STATES)
        check_count("iterations", self.iterations, 1, MOST_ITERATIONS)
        frames = checked_frames(X)
        self.classes_, labels = encoded_labels(y, len(frames))
        self.scaler_ = Scaler().fit(typical_rows(frames))
        random = np.random.default_rng(self.seed)
        self.models_, curves = [], []
        for label in range(len(self.classes_)):
            members = random.permutation(np.flatnonzero(labels == label))
            lengths = frames.lengths[members]
            chosen = np.sort(members[np.cumsum(lengths) - lengths < MOST_CLASS_FRAMES])
            parameters, curve = self._trained(frames.take(chosen))
            self.models_.append(parameters)
            curves.append(curve)
        self.curves_ = {"Gaussian HMMs: log-likelihood per frame": np.mean(curves, axis=0).tolist()}
        return self

    @one_blas_thread()
    def class_scores(self, X: FramesLike) -> np.ndarray:
        """Each class's log-likelihood per frame, less the mean over classes."""
        check_is_fitted(self, "models_")
        frames = checked_frames(X, width=len(self.scaler_.mean_))
        models = [self._hmmlearn_model(parameters) for parameters in self.models_]
        scores = np.empty((len(frames), len(models)))
        for clip, rows in enumerate(frames.map(self.scaler_.transform).arrays()):
            scores[clip] = [model.score(rows) / len(rows) for model in models]
        return scores - scores.mean(axis=1, keepdims=True)

    def predict(self, X: FramesLike) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def _trained(self, clips: Frames) -> tuple[dict[str, np.ndarray], list[float]]:
        rows = self.scaler_.transform(clips.joined()).astype(np.float64)
        # No more parameters than numbers to fit them to.
        width = rows.shape[1]
        states = max(1, min(self.states, rows.size // (2 * width + self.states)))
        means = ordered_centres(rows[:: -(-len(rows) // _CLUSTERED_FRAMES)], states, self.seed)
        uniform = np.full(states, 1 / states)
        first = (uniform, (np.eye(states) + uniform) / 2, means, np.ones_like(means))
        model = self._hmmlearn_model(dict(zip(_FITTED, first, strict=True)))
        # One pass a call: hmmlearn would otherwise warn whenever the priors cost likelihood.
        curve = [
            model.fit(rows, clips.lengths).monitor_.history[-1] / len(rows)
            for _ in range(self.iterations)
        ]
        variances = np.diagonal(model.covars_, axis1=1, axis2=2).copy()
        fitted = (model.startprob_, model.transmat_, model.means_, variances)
        return dict(zip(_FITTED, map(np.ascontiguousarray, fitted), strict=True)), curve

    @staticmethod
    def _hmmlearn_model(parameters: dict[str, np.ndarray]) -> Any:
        from hmmlearn.hmm import GaussianHMM

        # The priors, worth about one frame, keep unvisited states and constant columns finite.
        model = GaussianHMM(
            len(parameters["means_"]),
            startprob_prior=1.1,
            transmat_prior=1.1,
            means_weight=0.01,
            covars_prior=1.0,
            covars_weight=2.0,
            n_iter=1,
            init_params="",
        )
        for name, value in parameters.items():
            setattr(model, name, value)
        return model
