"""Standardisation of each corpus by its own mean and deviation."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.features.moments import mean_and_deviation

_CONSTANT = 1e-6  # a deviation below this share of the mean is rounding error


class CorpusNormalisation(BaseEstimator):
    """Give each feature mean 0 and deviation 1 within each corpus. A constant one becomes 0.

    No label is read. New clips, whose corpus is not given, count as those of `corpus`.
    """

    def __init__(self, *, corpus: str = "") -> None:
        self.corpus = corpus

    def fit(self, X: np.ndarray, y: None, corpora: np.ndarray, is_copy: np.ndarray) -> Self:
        """Changed copies are left out of the statistics, since only training clips have them."""
        self.corpora_: list[str] = np.unique(corpora).tolist()
        each = [mean_and_deviation(X[(corpora == name) & ~is_copy]) for name in self.corpora_]
        means, deviations = map(np.array, zip(*each, strict=True))
        varies = deviations > _CONSTANT * np.abs(means) + 1e-30
        self.means_ = means.astype(np.float32)
        self.factors_ = (1 / np.where(varies, deviations, np.inf)).astype(np.float32)
        return self

    def transform(self, X: np.ndarray, corpora: np.ndarray | None = None) -> np.ndarray:
        names = [self.corpus] * len(X) if corpora is None else corpora
        rows = [self.corpora_.index(name) for name in names]
        return (X - self.means_[rows]) * self.factors_[rows]
