"""Synthetic data for the HMM's tests and benchmark, and our model restated for hmmlearn."""

import numpy as np
from hmmlearn.base import BaseHMM

from paraling.features.frames import Frames
from paraling.hmm import topology
from paraling.hmm.codes import Utterance
from paraling.hmm.network import Parameters


def random_model(random, *, states=32, silence="none", codewords=50):
    start, arcs, end = (
        mask * random.uniform(0.1, 1, mask.shape) for mask in topology.allowed(states, silence)
    )
    visits = arcs.sum(axis=1) + end
    weights = random.dirichlet(np.full(codewords, 0.5), len(start)).T
    return Parameters(start / start.sum(), arcs / visits[:, None], end / visits, weights)


def random_utterance(random, frames, *, codewords=50, top=6):
    densities = -np.sort(-(random.random((frames, top), np.float32) ** 4))
    return Utterance(
        random.integers(codewords, size=(frames, top), dtype=np.uint16),
        densities / densities[:, :1],
        np.zeros(frames, bool),
    )


def rows_of(clip):
    """A clip as hmmlearn takes it: codewords, then densities."""
    return np.hstack([clip.codewords, clip.densities], dtype=np.float64)


class SemiContinuous(BaseHMM):
    """hmmlearn's recursions under our emissions.

    It has no exit probabilities, so a clip gains one last frame, which only an added absorbing
    state can emit.
    """

    @classmethod
    def of(cls, model, implementation):
        oracle = cls(len(model.start) + 1, implementation=implementation)
        oracle.startprob_ = np.append(model.start, 0)
        oracle.transmat_ = np.pad(np.column_stack([model.arcs, model.end]), ((0, 1), (0, 0)))
        oracle.transmat_[-1, -1] = 1
        oracle.weights_ = model.weights
        return oracle

    def _terms(self, X):
        codewords, densities = np.hsplit(X, 2)
        return codewords.astype(int), densities

    def _compute_likelihood(self, X):
        codewords, densities = self._terms(X)
        emitted = np.zeros((len(X) + 1, self.n_components))
        emitted[:-1, :-1] = (densities[:, None] @ self.weights_[codewords])[:, 0]
        emitted[-1, -1] = 1
        return emitted

    def _compute_log_likelihood(self, X):
        with np.errstate(divide="ignore"):
            return np.log(self._compute_likelihood(X))

    def _initialize_sufficient_statistics(self):
        return super()._initialize_sufficient_statistics() | {"weights": 0 * self.weights_}

    def _accumulate_sufficient_statistics(self, stats, X, lattice, posteriors, *lattices):
        super()._accumulate_sufficient_statistics(stats, X, lattice, posteriors, *lattices)
        codewords, densities = self._terms(X)
        terms = densities[:, :, None] * self.weights_[codewords]
        shares = posteriors[:-1, :-1] / terms.sum(axis=1)
        np.add.at(stats["weights"], codewords, terms * shares[:, None])


def voices(seed, *, clips=24, frames=80, classes=2, width=5, speakers=4):
    """Clips that wander over four sounds, shifted by their class. Column 0 is an energy."""
    sounds = np.random.default_rng(0).normal(0, 3, (4, width))
    random = np.random.default_rng(seed)
    labels = np.arange(clips) % classes
    matrices = []
    for label in labels:
        matrix = sounds[np.repeat(random.integers(4, size=frames), 5)[:frames]]
        matrix = matrix + random.normal(size=matrix.shape)
        matrix[:, 1 + label % (width - 1)] += 2
        matrix[:, 0] = random.uniform(0.1, 0.15, frames)
        matrices.append(matrix.astype(np.float32))
    speaker_of = np.arange(clips) // classes % speakers
    return Frames.of(matrices, speakers=speaker_of.astype(str)), np.array(list("abcdef"))[labels]


def orders(seed, *, clips, cycles=8, hold=4):
    """Three sounds in a cycle, "up" or "down". Every clip spends the same time in each sound."""
    random = np.random.default_rng(seed)
    labels = np.array(["up", "down"])[np.arange(clips) % 2]
    matrices = []
    for label in labels:
        steps = np.arange(3 * cycles) * (1 if label == "up" else -1) + random.integers(3)
        matrix = 6 * np.eye(3)[np.repeat(steps % 3, hold)]
        matrices.append((matrix + random.normal(size=matrix.shape)).astype(np.float32))
    return matrices, labels
