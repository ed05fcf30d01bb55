"""The universal background model, trained by Baum-Welch on all classes (section 2.2.3)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels
from paraling.hmm import topology
from paraling.hmm.codes import Utterance
from paraling.hmm.grouping import ordered_centres
from paraling.hmm.network import Network, Parameters
from paraling.hmm.quantiser import Quantiser
from paraling.hmm.silence import at_edges
from paraling.parameters import check_choice, check_count
from paraling.threads import one_blas_thread

MOST_ITERATIONS = 1000

_ARC_PRIOR = 0.1  # counts added to every allowed arc
_WEIGHT_PRIOR = 10.0  # frames of the global weights added to every state
_SPEECH_IN_SILENCE = 1e-3
_FIRST_SELF_LOOP = 0.6
_FIRST_GLOBAL_SHARE = 0.3


class BackgroundModel(BaseEstimator):
    """One HMM for the speech of all classes, with silence states if there are quiet frames."""

    array_shapes = "start_:S arcs_:SS end_:S weights_:nS"

    def __init__(
        self, *, states: int = 32, silence: str = "edges", iterations: int = 15, seed: int = 0
    ) -> None:
        self.states = states
        self.silence = silence
        self.iterations = iterations
        self.seed = seed

    @one_blas_thread()
    def fit(self, X: FramesLike, y: Labels | None = None, *, quantiser: Quantiser) -> Self:
        """Train on X, the codes that `quantiser` gave. No label is read."""
        check_count("states", self.states, 1, topology.MOST_STATES)
        check_choice("silence", self.silence, topology.SILENCES)
        check_count("iterations", self.iterations, 0, MOST_ITERATIONS)
        codes = Frames.of(X)
        means = quantiser.codebook_.means_
        clips = [
            self._with_silence_marked(self.utterance(clip), len(means)) for clip in codes.arrays()
        ]
        self.too_short_ = int(self.too_short(codes).sum())

        best = np.concatenate([clip.codewords[:, 0] for clip in clips])
        speech, silence = np.bincount(best, minlength=2 * len(means)).reshape(2, -1)
        overall = _normalised(speech + silence + 1)
        self.silence_ = self.silence if silence.any() else "none"
        allowed = topology.allowed(self.states, self.silence_)
        model = self._first_model(allowed, means, speech + 1, silence + _WEIGHT_PRIOR * overall)

        curve: list[float] = []
        for _ in range(self.iterations + 1):
            counts, log_likelihood = self._expected_counts(model, clips)
            if curve and log_likelihood / len(best) < curve[-1]:
                break  # near convergence, the priors can cost more than a step gains
            curve.append(log_likelihood / len(best))
            self.start_, self.arcs_, self.end_, self.weights_ = model
            model = self._reestimated(counts, allowed, overall)
        self.curves_ = {"Background model: log-likelihood per frame": curve}
        return self

    def network(self, weights: np.ndarray | None = None) -> Network:
        """This model, or its transitions with other (codewords, states) weights."""
        weights = self.weights_ if weights is None else weights
        return Network(Parameters(self.start_, self.arcs_, self.end_, weights), self.states)

    def utterance(self, codes: np.ndarray) -> Utterance:
        return Utterance.of(codes, topology.least_frames(self.states))

    def too_short(self, codes: Frames) -> np.ndarray:
        """Which clips have fewer frames than the shortest path through the model."""
        return codes.lengths < topology.least_frames(self.states)

    def _with_silence_marked(self, clip: Utterance, codewords: int) -> Utterance:
        """Mark the frames taken for silence, by adding the codebook's size to their codewords."""
        if self.silence != "none":
            seeded = clip.quiet if self.silence == "anywhere" else at_edges(clip.quiet)
            clip.codewords[seeded] += codewords
        return clip

    def _expected_counts(
        self, model: Parameters, clips: list[Utterance]
    ) -> tuple[Parameters, float]:
        """The expectation step, in which speech states are penalised for a frame marked as silent.

        Otherwise they would soon take the silence over, since many states fit it better than one.
        """
        price = np.where(np.arange(len(model.start)) < self.states, _SPEECH_IN_SILENCE, 1)
        doubled = model._replace(weights=np.vstack([model.weights, price * model.weights]))
        counts, log_likelihood = Network(doubled, self.states).expected_counts(clips)
        plain, marked = np.vsplit(counts.weights, 2)
        return counts._replace(weights=plain + marked), log_likelihood

    def _first_model(
        self,
        allowed: tuple[np.ndarray, ...],
        means: np.ndarray,
        speech: np.ndarray,
        silence: np.ndarray,
    ) -> Parameters:
        """The model to start from, whose speech states each favour one group of codewords."""
        centres = ordered_centres(means, self.states, self.seed)
        distances = np.array([((means - centre) ** 2).sum(axis=1) for centre in centres]).T
        near = (distances == distances.min(axis=1, keepdims=True)) | (
            distances == distances.min(axis=0)
        )
        start, arcs, end = allowed
        weights = np.tile(_normalised(silence)[:, None], len(start))
        weights[:, : self.states] = (1 - _FIRST_GLOBAL_SHARE) * _normalised(near * speech[:, None])
        weights[:, : self.states] += _FIRST_GLOBAL_SHARE * _normalised(speech)[:, None]
        loops = np.eye(len(start))
        leaving = (1 - _FIRST_SELF_LOOP) / (arcs.sum(axis=1) - 1 + end)
        arcs = _FIRST_SELF_LOOP * loops + (arcs - loops) * leaving[:, None]
        return Parameters(_normalised(start), arcs, end * leaving, weights)

    def _reestimated(
        self, counts: Parameters, allowed: tuple[np.ndarray, ...], overall: np.ndarray
    ) -> Parameters:
        start, arcs, end = (
            count + _ARC_PRIOR * mask for count, mask in zip(counts[:3], allowed, strict=True)
        )
        visits = arcs.sum(axis=1) + end
        weights = counts.weights.copy()
        weights[:, self.states :] = weights[:, self.states :].sum(axis=1, keepdims=True)  # tied
        weights += _WEIGHT_PRIOR * overall[:, None]
        return Parameters(
            _normalised(start), arcs / visits[:, None], end / visits, _normalised(weights)
        )


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=0)
