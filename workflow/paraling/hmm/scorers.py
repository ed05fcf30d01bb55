"""Two ways to score a clip under every class model, and to count the codewords that it used.

Class weights are (classes, codewords, speech states). Silence and transitions are the
background's. A scorer serves one set of weights, and `count` follows `score` on the same clip.
"""

from typing import NamedTuple

import numpy as np

from paraling.compiled import kernel
from paraling.hmm.background import BackgroundModel
from paraling.hmm.codes import Utterance

OWN, RIVAL = 0, 1
SILENT = -1

_NEGLIGIBLE_WEIGHT = 1e-6


class Aligned(NamedTuple):
    """A clip, and the background's speech state for each frame, or SILENT."""

    clip: Utterance
    path: np.ndarray

    @property
    def frames(self) -> int:
        return len(self.path)


class SharedPath:
    """All classes follow the background's best path, so transitions and silence cancel."""

    def __init__(self, background: BackgroundModel, weights: np.ndarray) -> None:
        reference = background.weights_[None, :, : background.states]
        # Models innermost, the background last: a frame reads neighbouring numbers.
        self._weights = np.concatenate([weights, reference]).T.copy()
        self._totals = np.zeros((*self._weights.shape[:2], 2 * len(weights)))

    def ratios(self, aligned: Aligned) -> np.ndarray:
        """log b_class(x_t) - log b_background(x_t) as (frames, classes); zero in silence."""
        clip, path = aligned
        self._emitted = _emit_on_path(clip.codewords, clip.densities, path, self._weights)
        logs = np.log(self._emitted)
        return logs[:, :-1] - logs[:, -1:]

    def score(self, aligned: Aligned) -> np.ndarray:
        """Each class's log-likelihood ratio to the background, per frame."""
        return np.einsum("tc->c", self.ratios(aligned)) / aligned.frames

    def count(self, aligned: Aligned, label: int, clip_weights: np.ndarray) -> None:
        clip, path = aligned
        if clip_weights.max() > _NEGLIGIBLE_WEIGHT:
            shares = clip_weights / self._emitted[:, :-1]
            _count_on_path(clip.codewords, clip.densities, path, shares, label, self._totals)

    def counts(self) -> np.ndarray:
        """The codeword counts so far, as (OWN or RIVAL, classes, codewords, speech states)."""
        weights = self._weights.T[:-1]
        return self._totals.T.reshape(2, *weights.shape) * weights


class FreePaths:
    """Each class sums over all of its own paths, as in the paper."""

    def __init__(self, background: BackgroundModel, weights: np.ndarray) -> None:
        self._states = background.states
        silence = background.weights_[:, self._states :]
        self._networks = [background.network(np.hstack([own, silence])) for own in weights]
        self._totals = [(network.new_totals(), network.new_totals()) for network in self._networks]

    def score(self, clip: Utterance) -> np.ndarray:
        """Each class's log-likelihood per frame."""
        self._trellises = [network.forward(clip) for network in self._networks]
        return np.array([trellis.log_likelihood for trellis in self._trellises]) / clip.frames

    def count(self, clip: Utterance, label: int, clip_weights: np.ndarray) -> None:
        for model in np.flatnonzero(clip_weights > _NEGLIGIBLE_WEIGHT):
            totals = self._totals[model][OWN if model == label else RIVAL]
            self._networks[model].add_to_totals(
                clip, self._trellises[model], clip_weights[model], totals
            )

    def counts(self) -> np.ndarray:
        """The codeword counts so far, as (OWN or RIVAL, classes, codewords, speech states)."""
        counts = [
            [network.codeword_counts(side) for side in totals]
            for network, totals in zip(self._networks, self._totals, strict=True)
        ]
        return np.swapaxes(counts, 0, 1)[..., : self._states]


@kernel(fastmath=True)
def _emit_on_path(
    codewords: np.ndarray, densities: np.ndarray, path: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    emitted = np.ones((len(path), weights.shape[2]))
    for t in range(len(path)):
        if path[t] != SILENT:
            state = np.uint8(path[t])
            for model in range(weights.shape[2]):
                total = 0.0
                for rank in range(codewords.shape[1]):
                    total += densities[t, rank] * weights[state, codewords[t, rank], model]
                emitted[t, model] = total
    return emitted


@kernel(fastmath=True)
def _count_on_path(
    codewords: np.ndarray,
    densities: np.ndarray,
    path: np.ndarray,
    shares: np.ndarray,
    label: int,
    totals: np.ndarray,
) -> None:
    classes = shares.shape[1]
    for t in range(len(path)):
        if path[t] != SILENT:
            state = np.uint8(path[t])
            for model in range(classes):
                column = np.uint64((OWN if model == label else RIVAL) * classes + model)
                for rank in range(codewords.shape[1]):
                    totals[state, codewords[t, rank], column] += (
                        shares[t, model] * densities[t, rank]
                    )
