"""Checks of the vectors and targets that classifiers and regressors are given.

Some messages keep the phrases of scikit-learn's, which its users and its common checks look for.
"""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from paraling.errors import ParalingError
from paraling.features.inputs import encoded_labels

Blocks = np.ndarray | tuple[np.ndarray, ...]


def feature_blocks(X: Blocks) -> list[np.ndarray]:
    """The blocks of X as finite float32 matrices, each with a row for every clip."""
    blocks = [_as_float32(block) for block in (X if isinstance(X, tuple) else (X,))]
    if any(block.ndim != 2 or len(block) != len(blocks[0]) for block in blocks):
        shapes = ", ".join(str(block.shape) for block in blocks)
        raise ParalingError(
            f"Features must have one row per clip; got the shape {shapes}. "
            "Reshape your data to (clips, features)."
        )
    for block in blocks:
        if not np.isfinite(block).all():
            clip, feature = np.argwhere(~np.isfinite(block))[0]
            raise ParalingError(
                f"Feature {feature} of row {clip} is {block[clip, feature]}; "
                "it must be finite, and not NaN."
            )
    return blocks


def _as_float32(block: Any) -> np.ndarray:
    if isinstance(block, np.ndarray) and block.dtype.kind == "f" and block.size:
        return np.asarray(block, np.float32)
    lenient = {"ensure_2d": False, "allow_nd": True, "ensure_all_finite": False}
    try:
        return check_array(block, dtype=np.float32, ensure_min_samples=0, **lenient)
    except ValueError as error:
        raise ParalingError(f"Features must be a (clips, features) matrix: {error}") from None


def check_width(estimator: Any, features: int) -> None:
    if features != estimator.n_features_in_:
        raise ParalingError(
            f"X has {features} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def one_per_clip(y: Any, clips: int) -> np.ndarray:
    """The labels or targets as an array of shape (clips,)."""
    if y is None:
        raise ParalingError("Training requires y to be passed, but the target y is None.")
    # As text, a list's missing label would pass for the class "nan".
    values = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if values.shape == (clips, 1):
        values = column_or_1d(values, warn=True)
    if values.ndim != 1:
        raise ParalingError(f"y has shape {values.shape}; give one label for each clip.")
    if len(values) != clips:
        raise ParalingError(f"Got {clips} clips but {len(values)} labels.")
    return values


def class_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each clip's position among them. Fractions are no classes."""
    classes, positions = encoded_labels(y, len(y))
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ParalingError(
            "The labels are continuous numbers. Use a regressor, or give the classes as text."
        )
    return classes, positions


def finite_targets(y: np.ndarray) -> np.ndarray:
    """The targets of a regression as float64."""
    try:
        targets = np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ParalingError(f"Regression needs a number for each clip: {error}.") from None
    if not (len(targets) and np.isfinite(targets).all()):
        raise ParalingError("Regression needs training clips, each with a finite number.")
    return targets
