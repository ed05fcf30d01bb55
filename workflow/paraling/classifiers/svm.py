"""A support vector classifier. The defaults are WEKA's SMO, with weighted classes."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from paraling.classifiers.inputs import Blocks, class_labels, feature_blocks, one_per_clip
from paraling.classifiers.kernel_machine import GRAM_CLIPS, KernelMachine
from paraling.errors import ParalingError
from paraling.features.inputs import Labels
from paraling.parameters import check_choice, check_positive
from paraling.threads import one_blas_thread

_LEAD = 1e-3  # how far a vote's winner is lifted above a class with a better margin


class Svm(ClassifierMixin, KernelMachine):
    """A support vector classifier that scales its features and weights its classes equally.

    X is (clips, features), or a tuple of such blocks, whose kernels are normalised and averaged.

    Parameters
    ----------
    complexity : float
        The cost C of a training error. Larger values fit the training clips more closely.
    degree : int
        The degree of the polynomial kernel; 1 is linear.
    class_weight : "balanced", None, "none" or dict
        "balanced" gives each class the same total weight, and None or "none" each clip. A dict
        gives the factor on each class's cost, which is 1 for a class that it leaves out.
    scaling : {"minmax", "standard", "none"}, or a list with one for each block
        Put each feature between 0 and 1, or give it mean 0 and deviation 1, on the training clips.
    normalise : bool
        Centre the kernel and give it a mean diagonal of 1, so that `complexity` means the same
        for any number of features.
    loss : {"hinge", "squared"}
        "hinge" sets each class against each other one. "squared" is the least-squares SVM
        (Suykens and Vandewalle 1999), and sets each class against the rest.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The sorted labels, which is the order of all scores' columns.
    feature_weights_ : array of shape (features,), or None above degree 1
        Each scaled feature's squared weight, summed over the margins.
    """

    def __init__(
        self,
        *,
        complexity: float = 0.01,
        degree: int = 1,
        class_weight: str | Mapping[Any, float] | None = "balanced",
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

    def fit(self, X: Blocks, y: Labels, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from a label for each clip.

        `sample_weight` multiplies each clip's cost, and "balanced" then evens out the classes'
        total weights. A clip of weight 0 is left out, also from the scaling.
        """
        from sklearn.svm import SVC

        check_choice("loss", self.loss, ("hinge", "squared"))
        blocks = tuple(feature_blocks(X))
        y = one_per_clip(y, len(blocks[0]))
        clip_weights = _checked_weights(sample_weight, len(y))
        if not (used := clip_weights > 0).all():
            blocks, y, clip_weights = tuple(b[used] for b in blocks), y[used], clip_weights[used]
        self.classes_, labels = class_labels(y)
        weights = self._class_weights(labels, clip_weights)
        rows = self._fit_rows(blocks)
        if self.loss == "squared":
            self._fit_least_squares(rows, labels, weights[labels] * clip_weights)
        elif self.degree == 1 and not self._may_hold_gram(rows):
            self._fit_pairs_with_liblinear(rows, labels, weights, clip_weights)
        else:
            machine = SVC(class_weight=dict(enumerate(weights)))
            self._run_libsvm(machine, rows, labels, clip_weights)
            self._keep_support(rows[machine.support_], *_pairwise_duals(machine, labels))
        return self

    def class_scores(self, X: Blocks) -> np.ndarray:
        """A margin for each class, as (clips, classes). The highest is the prediction."""
        margins = self._margins(X)
        return margins if self.loss == "squared" else self._smallest_margins(margins)

    def decision_function(self, X: Blocks) -> np.ndarray:
        """`class_scores`; but for two classes (clips,), above 0 where the second is predicted."""
        scores = self.class_scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Blocks) -> np.ndarray:
        """A softmax of `class_scores`, as (clips, classes), whose highest is the prediction.

        It is not calibrated, which takes speakers that the SVM has not heard. For that, wrap it in
        `CalibratedClassifierCV` with folds by speaker, or use a model from `paraling train`.
        """
        scores = self.class_scores(X)
        # Least squares estimates probabilities, which this slope keeps to first order.
        slope = len(self.classes_) if self.loss == "squared" else 1
        shares = np.exp(slope * (scores - scores.max(axis=1, keepdims=True)))
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: Blocks) -> np.ndarray:
        """A label for each clip."""
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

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

    def _class_weights(self, labels: np.ndarray, clip_weights: np.ndarray) -> np.ndarray:
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_positive(f"class_weight[{label!r}]", weight)
            return compute_class_weight(
                dict(self.class_weight), classes=self.classes_, y=self.classes_
            )
        if self.class_weight is not None:
            check_choice("class_weight", self.class_weight, ("balanced", "none"))
        totals = np.bincount(labels, clip_weights)
        return totals.mean() / totals if self.class_weight == "balanced" else np.ones(len(totals))

    def _fit_least_squares(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
        """Ridge regression onto one-hot targets, with an intercept that is not penalised."""
        from scipy.linalg import cho_factor, cho_solve

        targets = np.eye(len(self.classes_))[labels]
        costs = self.complexity * weights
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
        self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, clip_weights: np.ndarray
    ) -> None:
        from sklearn.svm import LinearSVC

        options = self._liblinear_options(rows)
        machines = []
        for first, second in _pairs(len(self.classes_)):
            clips = (labels == first) | (labels == second)
            costs = {1: weights[first], 0: weights[second]}
            machine = LinearSVC(loss="hinge", class_weight=costs, **options)
            is_first = (labels[clips] == first).astype(int)
            machines.append(machine.fit(rows[clips], is_first, clip_weights[clips]))
        self._keep_weights(
            np.concatenate([machine.coef_ for machine in machines]),
            np.concatenate([machine.intercept_ for machine in machines]),
        )


def _checked_weights(sample_weight: ArrayLike | None, clips: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(clips)
    weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.shape != (clips,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ParalingError(f"`sample_weight` needs a number from 0 for each of the {clips} clips.")
    if not weights.any():
        raise ParalingError("Every `sample_weight` is zero; some clips must weigh more.")
    return weights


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
