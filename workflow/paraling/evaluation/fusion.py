"""One decision from several systems' scores, with weights learnt on devel clips."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.errors import ParalingError
from paraling.evaluation.calibration import cross_entropy, log_softmax, smoothed_targets, spread
from paraling.parameters import check_choice

# The pull towards equal weights, against a loss that is summed over clips.
_PULL = 2.0


class Fusion(BaseEstimator):
    """Fuse members' (clips, classes) scores, or their (clips, 1) values in regression.

    `weights_` are not negative and sum to one. They apply to scores divided by `spreads_`.
    """

    array_shapes = "spreads_:M weights_:M"

    def __init__(self, *, method: str = "weighted") -> None:
        self.method = method

    def fit(self, member_scores: Sequence[np.ndarray], y: np.ndarray) -> Self:
        """`y` holds each devel clip's column, or its number in regression."""
        check_choice("method", self.method, ("weighted", "vote"))
        scores = _stacked(member_scores)
        regression = scores.shape[2] == 1
        self.spreads_ = np.array([1.0 if regression else spread(member) for member in scores])
        if self.method == "vote":
            weights = np.zeros(len(scores))
        elif regression:
            weights = _least_squares_weights(scores[:, :, 0] - np.asarray(y, np.float64))
        else:
            weights = _logistic_weights(*self._comparable(scores), np.asarray(y, np.int64))
        if not weights.any():
            weights = np.ones(len(scores))
        self.weights_ = weights / weights.sum()
        return self

    def class_scores(self, member_scores: Sequence[np.ndarray]) -> np.ndarray:
        """Shaped like a member's scores. A vote's are the counts, plus under one to break ties."""
        scores = _stacked(member_scores)
        if scores.shape[2] == 1:
            voting = self.method == "vote"
            return np.median(scores, axis=0) if voting else _weighted_sum(self.weights_, scores)
        comparable, unseen = self._comparable(scores)
        fused = _weighted_sum(self.weights_, comparable) + unseen
        if self.method == "weighted":
            return fused
        votes = (scores.argmax(axis=2)[:, :, None] == np.arange(scores.shape[2])).sum(axis=0)
        return votes + np.exp(log_softmax(fused)) / 2 + unseen

    def _comparable(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Finite scores on one scale, and (clips, classes) -inf where no member knows a class.

        A class that only some members know gets the others' lowest score.
        """
        known = np.isfinite(scores)
        lowest = np.where(known, scores, np.inf).min(axis=2, keepdims=True)
        gaps = np.maximum(scores, lowest) - scores.max(axis=2, keepdims=True)
        return gaps / self.spreads_[:, None, None], np.where(known.any(axis=0), 0, -np.inf)


def _stacked(member_scores: Sequence[np.ndarray]) -> np.ndarray:
    shapes = [np.shape(member) for member in member_scores]
    if len(set(shapes)) != 1 or len(shapes[0]) != 2:
        raise ParalingError(f"Members' scores must share one (clips, classes) shape; got {shapes}.")
    return np.array(member_scores, np.float64)


def _weighted_sum(weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.sum([w * member for w, member in zip(weights, scores, strict=True)], axis=0)


def _logistic_weights(scores: np.ndarray, unseen: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Logistic regression with one weight per member. Classes count equally, as in the UAR."""
    from scipy.optimize import minimize

    known = np.isfinite(unseen[np.arange(len(y)), y])
    if not known.any():
        return np.zeros(len(scores))
    scores, unseen, y = scores[:, known], unseen[known], y[known]
    targets = smoothed_targets(unseen, y)
    importance = len(y) / (len(np.unique(y)) * np.bincount(y)[y])

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        fused, uneven = _weighted_sum(weights, scores) + unseen, weights - weights.mean()
        loss = (importance * cross_entropy(fused, targets)).sum()
        errors = importance[:, None] * (np.exp(log_softmax(fused)) - targets)
        gradient = (scores * errors).sum(axis=(1, 2))
        return loss + _PULL / 2 * np.square(uneven).sum(), gradient + _PULL * uneven

    start, bounds = np.full(len(scores), 1 / len(scores)), [(0, None)] * len(scores)
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds, method="L-BFGS-B").x


def _least_squares_weights(errors: np.ndarray) -> np.ndarray:
    """Unnormalised weights of the mean with the least error. `errors` is (members, clips)."""
    from scipy.optimize import nnls

    members = len(errors)
    if not errors.any():
        return np.zeros(members)
    typical = np.sqrt(np.square(errors).mean(axis=1))
    unit = typical[typical > 0].min()
    # The last row keeps the weights from vanishing, and does not change their proportions.
    system = np.vstack([errors.T / unit, np.sqrt(_PULL) * np.eye(members), np.ones(members)])
    return nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]
