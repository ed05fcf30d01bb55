"""A codebook of diagonal Gaussians, grown on a bounded sample of labelled frames."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.hmm.densities import best_gaussians, density_table
from paraling.hmm.growth import frames_for, grow
from paraling.hmm.scaling import Scaler
from paraling.hmm.silence import at_edges
from paraling.parameters import check_count
from paraling.threads import one_blas_thread

_MOST_BY_DEFAULT = 2000
MOST_CODEWORDS = 16_384
MOST_GROWTH_FRAMES = 1_000_000


def affordable_codewords(frames: int, *, frames_each: int, least: int) -> int:
    """A codebook's default size: one codeword for every `frames_each` frames, within limits."""
    return min(max(int(frames) // frames_each, least), _MOST_BY_DEFAULT)


class Codebook(BaseEstimator):
    """Up to `codewords` Gaussians, placed to tell the classes and silence apart."""

    array_shapes = "means_:nW table_:.n"

    def __init__(self, *, codewords: int, seed: int = 0) -> None:
        self.codewords = codewords
        self.seed = seed

    @one_blas_thread()
    def fit(
        self,
        clips: Iterable[tuple[np.ndarray, np.ndarray]],
        labels: np.ndarray,
        *,
        lengths: np.ndarray,
    ) -> Self:
        """`clips` yields each clip's matrix and its quiet frames; `labels` count from 0."""
        check_count("codewords", self.codewords, 1, MOST_CODEWORDS)
        silence = int(labels.max()) + 1
        rows, classes = self._sample(clips, labels, lengths, silence)
        self.scaler_ = Scaler().fit(rows)
        rows = self.scaler_.transform(rows)

        frames = np.maximum(np.bincount(classes, minlength=silence + 1), 1)
        frames[silence] = frames[:silence].max()
        mixture, history = grow(rows, classes, 1 / frames, self.codewords)
        self.means_ = mixture.means.astype(np.float32)
        self.table_ = density_table(mixture.means, mixture.variances)
        self.sizes_ = [size for size, _ in history]
        self.log_likelihoods_ = [log_likelihood for _, log_likelihood in history]
        return self

    @one_blas_thread()
    def best(self, matrix: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's best codewords, at most `top`, and their densities divided by the best."""
        codewords, log_densities = best_gaussians(
            self.scaler_.transform(matrix), self.table_, min(top, len(self.means_))
        )
        return codewords, np.exp(log_densities - log_densities[:, :1])

    def curves(self, title: str) -> dict[str, list[float]]:
        return {
            f"{title}: log-likelihood per frame": self.log_likelihoods_,
            f"{title}: codewords": [float(size) for size in self.sizes_],
        }

    def _sample(
        self,
        clips: Iterable[tuple[np.ndarray, np.ndarray]],
        labels: np.ndarray,
        lengths: np.ndarray,
        silence: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same share of every clip's frames, with their classes, sorted by class."""
        share = min(MOST_GROWTH_FRAMES, frames_for(self.codewords)) / lengths.sum()
        random = np.random.default_rng(self.seed)
        parts: list[list[np.ndarray]] = [[] for _ in range(silence + 1)]
        for (matrix, quiet), label in zip(clips, labels, strict=True):
            chosen, silent = random.random(len(matrix)) < share, at_edges(quiet)
            parts[label].append(matrix[chosen & ~silent])
            parts[silence].append(matrix[chosen & silent])
        frames = [sum(map(len, part)) for part in parts]
        rows = np.concatenate([piece for part in parts for piece in part])
        return rows, np.repeat(np.arange(silence + 1), frames)
