"""Predict a label from a few columns alone, with no setting to choose. See docs/controls.md."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_STEPS = 16  # the pieces of each column's curve


@dataclass(frozen=True)
class Control:
    """What one covariate or one property of the recordings gave, on the rows that systems score."""

    name: str
    kind: str  # "covariate" or "recording"
    columns: Sequence[str]
    clips: np.ndarray  # (n,) positions in Dataset.clips
    folds: np.ndarray  # (n,) fold names
    values: np.ndarray  # (n, columns) floats, or (n,) names of categories
    outputs: np.ndarray  # (n, classes), or (n, 1) for regression


def predict_alone(
    known: np.ndarray, truth: np.ndarray, speakers: np.ndarray, new: np.ndarray, classes: int
) -> np.ndarray:
    """Fit on the rows `known`, and return the outputs for the rows `new`.

    Rows are (n, columns) floats with NaN for a missing value, or (n,) numbers of categories.
    `truth` has a class number for each known row, or a value if `classes` is 0. The outputs are
    (n, classes), or (n, 1) for regression.
    """
    targets = np.eye(classes)[truth] if classes else truth[:, None]
    weights = 1 / np.bincount(truth)[truth] if classes else np.ones(len(truth))
    # A speaker's age counts once, however many clips repeat it.
    first_column = known.reshape(len(known), -1)[:, 0]
    distinct = len(np.unique(speakers + 1j * np.nan_to_num(first_column)))
    weights *= distinct / weights.sum()
    centre = np.average(targets, axis=0, weights=weights)
    fit = _category_means if known.ndim == 1 else _curves
    outputs = fit(known, targets - centre, weights, np.concatenate([known, new]))
    if not classes and (spread := outputs[: len(known)].std()) > 1e-9 * truth.std():
        outputs *= truth.std() / spread  # shrunk predictions would lose CCC
    outputs = centre + outputs[len(known) :]
    # Rounding errors follow the fold's class counts, and must not decide between tied classes.
    return outputs.round(9) if classes else outputs


def _category_means(
    known: np.ndarray, targets: np.ndarray, weights: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Each category's mean, shrunk towards zero as if it had one more row."""
    sums = np.zeros((wanted.max() + 1, targets.shape[1]))
    np.add.at(sums, known, weights[:, None] * targets)
    return (sums / (1 + np.bincount(known, weights, len(sums)))[:, None])[wanted]


def _curves(
    known: np.ndarray, targets: np.ndarray, weights: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Ridge regression on a curve for each column. `wanted` starts with the known rows."""
    basis = np.hstack([*map(_ramps, known.T, wanted.T)])
    basis -= np.average(basis[: len(known)], axis=0, weights=weights)
    weighted = basis[: len(known)].T * weights
    gram = weighted @ basis[: len(known)] + np.eye(basis.shape[1])
    return basis @ np.linalg.solve(gram, weighted @ targets)


def _ramps(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A column that says where the value is missing, and ramps between the known quantiles.

    Each ramp stays up once it has risen, so a penalty on their weights favours a smooth curve.
    """
    present, missing = np.sort(known[~np.isnan(known)]), np.isnan(wanted)
    if not len(present):
        return np.zeros((len(wanted), 0))
    knots = np.unique(present[np.linspace(0, len(present) - 1, _STEPS + 1).round().astype(int)])
    place = np.interp(wanted, knots, np.arange(len(knots)))
    place[missing] = (len(knots) - 1) / 2
    ramps = np.clip(place[:, None] - np.arange(len(knots) - 1), 0, 1) / np.sqrt(len(knots))
    return np.column_stack([missing, ramps])
