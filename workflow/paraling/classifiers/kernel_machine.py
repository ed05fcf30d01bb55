"""What the SVM and the SVR share: the kernel, the call to libsvm, and the fitted margins."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from paraling.classifiers.inputs import Blocks, check_width, feature_blocks
from paraling.classifiers.scaling import Scaling
from paraling.errors import ParalingError
from paraling.threads import one_blas_thread

GRAM_CLIPS = 16_000  # the largest Gram matrix that is held: 2 GB
_SHARED_CLIPS = 5000  # the most whose products are kept for the next setting: 100 MB
_CACHE_MB = 1024
_BAND = 1024  # rows of the Gram matrix computed at a time


class KernelMachine(BaseEstimator):
    """Margins `sum_i a_i k(x_i, x) + b`, where k is `(x . y) ** degree` on scaled features.

    Normalised rows are centred, and an even power would confuse x with -x, so above degree 1
    their kernel is `(1 + x . y) ** degree`.
    """

    complexity: float
    degree: int
    scaling: str | Sequence[str]
    normalise: bool

    @property
    def n_features_in_(self) -> int:
        """The number of features in all blocks of the training clips."""
        return sum(self.scaling_.widths_)

    @property
    def array_shapes(self) -> str:
        if self.duals_ is None:  # each margin has one vector
            return "vectors_:MF intercepts_:M"
        return "vectors_:VF intercepts_:M duals_:MV"

    def _fit_rows(self, X: Blocks) -> np.ndarray:
        """Fit the scaling, and return the scaled training clips."""
        if not (self.complexity > 0 and self.degree >= 1 and self.degree == int(self.degree)):
            raise ParalingError(
                "`complexity` must be above 0 and `degree` a whole number from 1; "
                f"got {self.complexity} and {self.degree}."
            )
        # A linear machine ignores the origin, and centred rows lose less to rounding.
        self.scaling_ = Scaling(
            method=self.scaling, normalise=self.normalise, centre=self.degree == 1
        )
        return self.scaling_.fit_transform(X)

    def _may_hold_gram(self, rows: np.ndarray) -> bool:
        return len(rows) <= GRAM_CLIPS

    def _liblinear_options(self, rows: np.ndarray) -> dict[str, Any]:
        # liblinear penalises the intercept; a constant as long as a row makes that negligible.
        length = float(np.sqrt(np.einsum("ij,ij->i", rows, rows).mean()))
        return {
            "C": self.complexity,
            "intercept_scaling": length or 1.0,
            "dual": True,
            "tol": 0.01,
            "max_iter": 10_000,
            "random_state": 0,
        }

    def _run_libsvm(
        self, machine: Any, rows: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> Any:
        """Fit an SVC or SVR: on the Gram matrix if it may be held, else on cached kernel rows."""
        machine.set_params(C=self.complexity, cache_size=_CACHE_MB)
        with one_blas_thread():
            if self._may_hold_gram(rows):
                return machine.set_params(kernel="precomputed").fit(self._gram(rows), y, weights)
            kernel = {"degree": int(self.degree), "gamma": 1.0, "coef0": self._kernel_offset()}
            return machine.set_params(kernel="poly", **kernel).fit(rows, y, weights)

    def recall(self, key: Hashable, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The workflow replaces this, to share the array among machines on the same clips."""
        return compute()

    def _gram(self, rows: np.ndarray) -> np.ndarray:
        """The kernel of all pairs of rows, in float64."""
        if len(rows) > _SHARED_CLIPS:
            return _of_all_pairs(rows, self._kernel, np.float64)
        products = self.recall(
            str(self.scaling_.get_params()), lambda: _of_all_pairs(rows, np.asarray, np.float32)
        )
        return self._kernel(products).astype(np.float64)

    def _kernel_offset(self) -> float:
        return float(self.scaling_.normalised_)

    def _kernel(self, products: np.ndarray) -> np.ndarray:
        if self.degree == 1:
            return products
        return (products.astype(np.float64) + self._kernel_offset()) ** self.degree

    def _keep_support(self, support: np.ndarray, duals: np.ndarray, intercepts: np.ndarray) -> None:
        """Store support vectors and their (margins, vectors) duals, as weights if linear."""
        if self.degree == 1:
            with one_blas_thread():
                self._keep_weights(duals.astype(np.float32) @ support, intercepts)
        else:
            self.vectors_, self.intercepts_ = support, np.array(intercepts)
            self.duals_: np.ndarray | None = duals
            self.feature_weights_: np.ndarray | None = None

    def _keep_weights(self, weights: np.ndarray, intercepts: np.ndarray) -> None:
        self.vectors_, self.intercepts_ = weights.astype(np.float32), np.array(intercepts)
        self.duals_ = None
        self.feature_weights_ = np.square(self.vectors_).sum(axis=0)

    def _margins(self, X: Blocks) -> np.ndarray:
        """The (clips, margins) values, computed clip by clip so that no batch changes a bit."""
        if not hasattr(self, "intercepts_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        blocks = tuple(feature_blocks(X))
        check_width(self, sum(block.shape[1] for block in blocks))
        rows = self.scaling_.transform(blocks)
        margins = np.empty((len(rows), len(self.intercepts_)))
        with one_blas_thread():
            for clip, row in enumerate(rows):
                values = self._kernel(self.vectors_ @ row)
                margins[clip] = values if self.duals_ is None else self.duals_ @ values
        return margins + self.intercepts_


def _of_all_pairs(rows: np.ndarray, kernel: Callable[..., np.ndarray], kind: type) -> np.ndarray:
    """A function of the rows' dot products, computed in bands to halve the work and the memory."""
    values: np.ndarray = np.empty((len(rows), len(rows)), kind)
    for start in range(0, len(rows), _BAND):
        band = slice(start, start + _BAND)
        values[band, band] = kernel(rows[band] @ rows[band].T)
        values[band, :start] = kernel(rows[band] @ rows[:start].T)
        values[:start, band] = values[band, :start].T
    return values
