"""A semi-continuous HMM with exit probabilities, ready for the recursions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from paraling.hmm import recursions
from paraling.hmm.codes import Utterance

# In a long pause the edge silences outrun every speech state. Held this far behind, the speech
# states do not underflow to zero, and take over again when the speech resumes.
_SPEECH_FLOOR = 1e-120


class Parameters(NamedTuple):
    """Probabilities, or the expected counts of the same events."""

    start: np.ndarray  # (states,)
    arcs: np.ndarray  # (from, to); a row and its entry in `end` sum to 1
    end: np.ndarray  # (states,)
    weights: np.ndarray  # (codewords, states)


class Trellis(NamedTuple):
    emitted: np.ndarray
    alpha: np.ndarray
    log_likelihood: float


class Network:
    """An HMM whose first `speech_states` states are speech, and any others silence."""

    def __init__(self, parameters: Parameters, speech_states: int) -> None:
        self._states = len(parameters.start)
        spare = -self._states % recursions.GROUP  # states that no arc reaches
        self._start = np.pad(parameters.start, (0, spare))
        self._arcs = np.pad(parameters.arcs, (0, spare))
        self._reversed_arcs = self._arcs.T.copy()
        self._end = np.pad(parameters.end, (0, spare))
        self._weights = np.ones((len(parameters.weights), len(self._start)))
        self._weights[:, : self._states] = parameters.weights
        self._floors = _SPEECH_FLOOR * (np.arange(len(self._start)) < speech_states)

    def path(self, clip: Utterance) -> np.ndarray:
        emitted = recursions.emissions(clip.codewords, clip.densities, self._weights)
        return recursions.viterbi(emitted, self._start, self._arcs, self._end, self._floors)

    def forward(self, clip: Utterance) -> Trellis:
        emitted = recursions.emissions(clip.codewords, clip.densities, self._weights)
        return Trellis(
            emitted, *recursions.forward(emitted, self._start, self._arcs, self._end, self._floors)
        )

    def expected_counts(self, clips: Iterable[Utterance]) -> tuple[Parameters, float]:
        """The expectation step of Baum-Welch, and the clips' total log-likelihood."""
        start, arcs, end = map(np.zeros_like, (self._start, self._arcs, self._end))
        totals, log_likelihood = self.new_totals(), 0.0
        for clip in clips:
            trellis = self.forward(clip)
            occupancy, ahead = self.add_to_totals(clip, trellis, 1.0, totals)
            start += occupancy[0] * trellis.emitted[0]
            arcs += trellis.alpha[:-1].T @ ahead[1:]
            end += occupancy[-1] * trellis.emitted[-1]
            log_likelihood += trellis.log_likelihood
        real = slice(self._states)
        arcs = (arcs * self._arcs)[real, real]
        counts = Parameters(start[real], arcs, end[real], self.codeword_counts(totals))
        return counts, log_likelihood

    def new_totals(self) -> np.ndarray:
        return np.zeros_like(self._weights)

    def add_to_totals(
        self, clip: Utterance, trellis: Trellis, weight: float, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the backward pass, whose results are returned, and add the clip to `totals`."""
        occupancy, ahead = recursions.backward(
            trellis.emitted, trellis.alpha, self._reversed_arcs, self._end, self._floors
        )
        recursions.add_codeword_counts(clip.codewords, clip.densities, occupancy, weight, totals)
        return occupancy, ahead

    def codeword_counts(self, totals: np.ndarray) -> np.ndarray:
        """How often each state used each codeword, as (codewords, states)."""
        return (totals * self._weights)[:, : self._states]
