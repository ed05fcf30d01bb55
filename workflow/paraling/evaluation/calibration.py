"""Class probabilities from scores, by temperature scaling (Guo et al. 2017)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

# The slope's bounds, for scores with a spread of one. The lower one keeps the classes in order.
_SLOPES = (1e-3, 1e3)


class Calibration(BaseEstimator):
    """A softmax with one slope, which cannot change a clip's best class.

    Scores are (clips, classes), with -inf for a class that the model never saw.
    """

    def fit(self, scores: np.ndarray, y: np.ndarray) -> Self:
        """Learn from held-out speakers' scores. `y` holds the column of each clip's class."""
        from scipy.optimize import minimize_scalar

        scores, y = np.asarray(scores, np.float64), np.asarray(y, np.int64)
        known = np.isfinite(scores[np.arange(len(y)), y])
        if not known.any():
            self.slope_ = _SLOPES[0]
            return self
        scores, y = scores[known], y[known]
        targets, scale = smoothed_targets(scores, y), spread(scores)

        def loss(log_slope: float) -> float:
            return cross_entropy(scores * (np.exp(log_slope) / scale), targets).sum()

        best = minimize_scalar(loss, bounds=np.log(_SLOPES), method="bounded")
        self.slope_ = float(np.exp(best.x) / scale)
        return self

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Turn (clips, classes) scores into probabilities that sum to 1 for each clip."""
        scores = np.asarray(scores, np.float64)
        shares = np.exp(log_softmax(scores * self.slope_))
        best = scores.argmax(axis=1)
        tied = np.flatnonzero(shares.argmax(axis=1) != best)  # by rounding alone
        shares[tied, best[tied]] = np.nextafter(shares[tied].max(axis=1), 1)
        return shares


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def cross_entropy(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each clip's cross-entropy between `targets` and the softmax of its scores."""
    return -(targets * np.where(targets > 0, log_softmax(scores), 0)).sum(axis=1)


def smoothed_targets(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One-hot targets with Laplace smoothing, since n correct clips do not prove certainty."""
    targets = np.isfinite(scores).astype(np.float64)
    targets /= targets.sum(axis=1, keepdims=True) * (len(y) + 2) / 2
    targets[np.arange(len(y)), y] += len(y) / (len(y) + 2)
    return targets


def spread(scores: np.ndarray) -> float:
    """The mean gap between a clip's best score and its finite ones; 1 where all are equal."""
    gaps = (scores.max(axis=1, keepdims=True) - scores)[np.isfinite(scores)]
    return float(gaps.mean()) if gaps.any() else 1.0
