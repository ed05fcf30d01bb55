"""Support vector regression, on the SVM's kernel."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from paraling.classifiers.inputs import Blocks, feature_blocks, finite_targets, one_per_clip
from paraling.classifiers.kernel_machine import KernelMachine


class Svr(RegressorMixin, KernelMachine):
    """Support vector regression that scales its features and standardises its target.

    X is (clips, features), or a tuple of such blocks, whose kernels are normalised and averaged.

    Parameters
    ----------
    complexity : float
        The cost C of a training error. Larger values fit the training clips more closely.
    epsilon : float
        Errors up to this size cost nothing. It is in standard deviations of the target.
    degree, scaling, normalise
        The kernel and the scaling of features, as for `Svm`.
    """

    def __init__(
        self,
        *,
        complexity: float = 0.01,
        epsilon: float = 0.1,
        degree: int = 1,
        scaling: str | Sequence[str] = "minmax",
        normalise: bool = False,
    ) -> None:
        self.complexity = complexity
        self.epsilon = epsilon
        self.degree = degree
        self.scaling = scaling
        self.normalise = normalise

    def fit(self, X: Blocks, y: np.ndarray | Sequence[float]) -> Self:
        """Learn from a number for each clip."""
        from sklearn.svm import SVR, LinearSVR

        blocks = tuple(feature_blocks(X))
        target = finite_targets(one_per_clip(y, len(blocks[0])))
        rows = self._fit_rows(blocks)
        self.target_mean_, self.target_deviation_ = float(target.mean()), float(target.std()) or 1.0
        self.target_range_ = [float(target.min()), float(target.max())]
        target = (target - self.target_mean_) / self.target_deviation_
        if self.degree == 1 and not self._may_hold_gram(rows):
            machine = LinearSVR(epsilon=self.epsilon, **self._liblinear_options(rows))
            machine.fit(rows, target)
            self._keep_weights(machine.coef_[None], machine.intercept_)
        else:
            machine = self._run_libsvm(SVR(epsilon=self.epsilon), rows, target)
            self._keep_support(rows[machine.support_], machine.dual_coef_, machine.intercept_)
        return self

    def predict(self, X: Blocks) -> np.ndarray:
        """A number for each clip, in the target's unit.

        It is held within the training targets' range, since one wild feature could give any value.
        """
        predicted = self._margins(X)[:, 0] * self.target_deviation_ + self.target_mean_
        return np.clip(predicted, self.target_range_[0], self.target_range_[1])

    def __sklearn_tags__(self) -> Tags:
        """The default `complexity` suits thousands of features, and underfits a handful."""
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
