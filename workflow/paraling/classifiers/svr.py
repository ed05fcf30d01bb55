"""Support vector regression, on the SVM's kernel."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import RegressorMixin

from paraling.classifiers.kernel_machine import KernelMachine
from paraling.classifiers.scaling import Blocks
from paraling.errors import ParalingError


class Svr(RegressorMixin, KernelMachine):
    """The target is standardised inside, so `epsilon` is in its standard deviations."""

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
        from sklearn.svm import SVR, LinearSVR

        target = np.asarray(y, np.float64)
        if not (len(target) and np.isfinite(target).all()):
            raise ParalingError("Regression needs training clips, each with a finite number.")
        rows = self._fit_rows(X, len(target))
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
        """Within the training targets' range, since one wild feature could give any value."""
        predicted = self._margins(X)[:, 0] * self.target_deviation_ + self.target_mean_
        return np.clip(predicted, self.target_range_[0], self.target_range_[1])
