"""A support vector classifier. The defaults are WEKA's SMO, with weighted classes."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from paraling.classifiers.kernel_machine import GRAM_CLIPS, KernelMachine
from paraling.classifiers.scaling import Blocks
from paraling.errors import ParalingError
from paraling.features.inputs import Labels, encoded_labels
from paraling.parameters import check_choice
from paraling.threads import one_blas_thread

_LEAD = 1e-3  # how far a vote's winner is lifted above a class with a better margin


class Svm(ClassifierMixin, KernelMachine):
    """Classifies (clips, features), or a tuple of such blocks, whose kernels are averaged.

    The `hinge` loss sets each class against each other. The `squared` loss is the least-squares
    SVM (Suykens and Vandewalle 1999), and sets each class against the rest.
    `scaling` and `normalise` are explained at `Scaling`. After a fit with `degree` 1,
    `feature_weights_` is each scaled feature's squared weight, summed over the margins.
    """

    def __init__(
        self,
        *,
        complexity: float = 0.01,
        degree: int = 1,
        class_weight: str = "balanced",
        scaling: str | Sequence[str] = "minmax",
        normalise: bool = False,
        loss: str = "hinge",
    ) -> None:
        self.complexity = complexity
        self.degree = degree
        self.class_weight = class_weight
        self.scaling = scaling
        self.normalise = normalise
        self.loss = loss

    def fit(self, X: Blocks, y: Labels) -> Self:
        from sklearn.svm import SVC

        check_choice("loss", self.loss, ("hinge", "squared"))
        check_choice("class_weight", self.class_weight, ("balanced", "none"))
        self.classes_, labels = encoded_labels(y, len(y))
        weights = self._class_weights(labels)
        rows = self._fit_rows(X, len(labels))
        if self.loss == "squared":
            self._fit_least_squares(rows, labels, weights)
        elif self.degree == 1 and not self._may_hold_gram(rows):
            self._fit_pairs_with_liblinear(rows, labels, weights)
        else:
            machine = self._run_libsvm(SVC(class_weight=weights), rows, labels)
            self._keep_support(rows[machine.support_], *_pairwise_duals(machine, labels))
        return self

    def class_scores(self, X: Blocks) -> np.ndarray:
        """(clips, classes). The highest score is the prediction."""
        margins = self._margins(X)
        return margins if self.loss == "squared" else self._smallest_margins(margins)

    def predict(self, X: Blocks) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def _smallest_margins(self, margins: np.ndarray) -> np.ndarray:
        """Each class's smallest margin against another.

        A class that wins all its pairs is the only one above zero. Where none does, the winner
        of libsvm's vote is lifted just above the rest, so the highest score is always its choice.
        """
        scores = np.full((len(margins), len(self.classes_)), np.inf)
        votes = np.zeros(scores.shape, int)
        for margin, (first, second) in zip(margins.T, _pairs(len(self.classes_)), strict=True):
            scores[:, first] = np.minimum(scores[:, first], margin)
            scores[:, second] = np.minimum(scores[:, second], -margin)
            votes[:, first] += margin > 0
            votes[:, second] += margin <= 0
        return with_winners(scores, votes.argmax(axis=1))

    def _class_weights(self, labels: np.ndarray) -> dict[int, float]:
        counts = np.bincount(labels)
        balanced = self.class_weight == "balanced"
        return dict(enumerate(counts.mean() / counts if balanced else np.ones(len(counts))))

    def _fit_least_squares(
        self, rows: np.ndarray, labels: np.ndarray, weights: dict[int, float]
    ) -> None:
        """Ridge regression onto one-hot targets, with an intercept that is not penalised."""
        from scipy.linalg import cho_factor, cho_solve

        targets = np.eye(len(self.classes_))[labels]
        costs = self.complexity * np.array([*weights.values()])[labels]
        if not self._may_hold_gram(rows):
            return self._fit_ridge_iteratively(rows, targets, costs)
        with one_blas_thread():
            system = self._gram(rows)
            # The second term outweighs the rounding of a float32 Gram matrix.
            system[np.diag_indices_from(system)] += np.maximum(1 / costs, 1e-5 * system.diagonal())
            factor = cho_factor(system.T, overwrite_a=True, check_finite=False)  # .T: no copy
            duals, of_ones = (
                cho_solve(factor, side, check_finite=False)
                for side in (targets, np.ones(len(rows)))
            )
        intercepts = duals.sum(axis=0) / of_ones.sum()
        self._keep_support(rows, (duals - np.outer(of_ones, intercepts)).T.copy(), intercepts)

    def _fit_ridge_iteratively(
        self, rows: np.ndarray, targets: np.ndarray, costs: np.ndarray
    ) -> None:
        from sklearn.linear_model import Ridge

        if self.degree > 1:
            raise ParalingError(
                f"`loss: squared` with a `degree` above 1 takes at most {GRAM_CLIPS}"
                f" training clips; got {len(rows)}. Use `loss: hinge` or `degree: 1`."
            )
        with one_blas_thread():
            ridge = Ridge(solver="lsqr", copy_X=False).fit(rows, targets, sample_weight=costs)
        self._keep_weights(ridge.coef_, ridge.intercept_)

    def _fit_pairs_with_liblinear(
        self, rows: np.ndarray, labels: np.ndarray, weights: dict[int, float]
    ) -> None:
        from sklearn.svm import LinearSVC

        options = self._liblinear_options(rows)
        machines = []
        for first, second in _pairs(len(self.classes_)):
            clips = (labels == first) | (labels == second)
            costs = {1: weights[first], 0: weights[second]}
            machine = LinearSVC(loss="hinge", class_weight=costs, **options)
            machines.append(machine.fit(rows[clips], (labels[clips] == first).astype(int)))
        self._keep_weights(
            np.concatenate([machine.coef_ for machine in machines]),
            np.concatenate([machine.intercept_ for machine in machines]),
        )


def with_winners(scores: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Lift each clip's winning class just above the others where it is not the highest already."""
    overruled = np.flatnonzero(winners != scores.argmax(axis=1))
    best = scores[overruled].max(axis=1)
    scores[overruled, winners[overruled]] = best + _LEAD * np.maximum(np.abs(best), _LEAD)
    return scores


def _pairs(classes: int) -> list[tuple[int, int]]:
    """In libsvm's order. A positive margin favours the first of a pair."""
    return list(combinations(range(classes), 2))


def _pairwise_duals(machine: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unpack libsvm's coefficients into (pairs, support vectors), and give the intercepts."""
    pairs, owners = _pairs(len(machine.classes_)), labels[machine.support_]
    duals = np.zeros((len(pairs), len(owners)))
    for row, (first, second) in zip(duals, pairs, strict=True):
        row[owners == first] = machine.dual_coef_[second - 1, owners == first]
        row[owners == second] = machine.dual_coef_[first, owners == second]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns a two-class machine round
    return sign * duals, sign * machine.intercept_
