"""Centring of each corpus on its own mean."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator


class CorpusNormalisation(BaseEstimator):
    """Subtract from each (clips, features) vector the mean of its corpus. No label is read.

    New clips, whose corpus is not given, are taken to be like those of `corpus`.
    """

    def __init__(self, *, corpus: str = "") -> None:
        self.corpus = corpus

    def fit(self, X: np.ndarray, y: None, corpora: np.ndarray, is_copy: np.ndarray) -> Self:
        """Changed copies are left out of the means, since only training clips have them."""
        self.corpora_: list[str] = np.unique(corpora).tolist()
        means = [X[(corpora == name) & ~is_copy].mean(0, np.float64) for name in self.corpora_]
        self.means_ = np.array(means, np.float32)
        return self

    def transform(self, X: np.ndarray, corpora: np.ndarray | None = None) -> np.ndarray:
        names = [self.corpus] * len(X) if corpora is None else corpora
        return X - self.means_[[self.corpora_.index(name) for name in names]]
