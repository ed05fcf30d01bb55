"""Stages that merge the outputs of several others."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator


class JoinVectors(BaseEstimator):
    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        return np.hstack(X)


class MeanScores(BaseEstimator):
    """Fuses classifiers whose scores are on one scale."""

    def class_scores(self, X: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean(X, axis=0)
