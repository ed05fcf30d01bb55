"""Checks of the matrices, labels and parameters that the pruning estimators are given."""

from collections.abc import Iterator
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from paraling.errors import ParalingError
from paraling.features.frames import Frames

# Sums of squares stay within float32 for values up to this size.
LARGEST_VALUE = 1e16


def matrices(frames: Frames, width: int | None = None) -> Iterator[np.ndarray]:
    """Each clip as a read-only float32 matrix, `width` wide or else as wide as the first."""
    if not len(frames):
        raise ParalingError("X holds no clips; give one (frames, features) matrix per clip.")
    for clip, matrix in enumerate(frames):
        if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "biuf":
            raise ParalingError(
                f"Clip {clip} has shape {matrix.shape} and type {matrix.dtype}; "
                "X must hold one numeric (frames, features) matrix per clip."
            )
        width = width or matrix.shape[1]
        if matrix.shape[1] != width:
            raise ParalingError(
                f"Clip {clip} has {matrix.shape[1]} features per frame; every clip needs {width}."
            )
        if matrix.size and not max(-float(matrix.min()), float(matrix.max())) <= LARGEST_VALUE:
            row, column = np.argwhere(~(np.abs(matrix, dtype=float) <= LARGEST_VALUE))[0]
            raise ParalingError(
                f"Clip {clip} holds {matrix[row, column]} in frame {row}, column {column}; values "
                f"must be numbers within ±{LARGEST_VALUE:g}, without NaN or infinity."
            )
        view = np.ascontiguousarray(matrix, np.float32).view()
        view.flags.writeable = False
        yield view


def class_codes(frames: Frames, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The sorted class names, and each clip's position among them."""
    labels = np.asarray(y)
    if labels.shape != (len(frames),):
        raise ParalingError(
            f"y has shape {labels.shape}; give one label for each of the {len(frames)} clips."
        )
    for clip, label in enumerate(labels.tolist()):
        if label is None or label != label or label == "":
            raise ParalingError(f"Clip {clip} has no label; pruning learns from labelled clips.")
    classes, codes = np.unique(labels.astype(str), return_inverse=True)
    if len(classes) < 2:
        raise ParalingError(f"Pruning needs at least two classes; y holds {classes.tolist()}.")
    frameless = classes[np.bincount(codes, frames.lengths) == 0]
    if len(frameless):
        raise ParalingError(f"Class '{frameless[0]}' has no frames; each needs at least one.")
    return classes, codes


def check_number(name: str, value: object, *, most: float, meaning: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise ParalingError(f"{name} is {value!r}; it must be {meaning}, from 0 to {most:g}.")


def check_whole(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ParalingError(f"{name} is {value!r}; it must be a whole number, {least} or more.")
