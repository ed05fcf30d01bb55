"""Checks of the frames and labels that estimators are given. Clips are named by position."""

from collections.abc import Sequence

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike

Labels = Sequence[str] | np.ndarray

_ONE_MATRIX_EACH = "X must hold one (frames, columns) matrix of numbers for each clip."


def as_frames(X: FramesLike) -> Frames:
    """X as `Frames`, or an error that says what X must be."""
    try:
        return Frames.of(X)
    except ParalingError:
        raise
    except (TypeError, ValueError) as error:
        raise ParalingError(_ONE_MATRIX_EACH) from error


def non_empty_clips(X: FramesLike) -> Frames:
    frames = as_frames(X)
    if not frames.lengths.all():
        raise ParalingError(f"Clip {frames.lengths.argmin()} has no frames; it needs at least one.")
    return frames


def check_shape(matrix: np.ndarray, clip: int, width: int | None) -> None:
    """Refuse all but a matrix of numbers, with `width` columns if that is given."""
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ParalingError(
            f"Clip {clip} has shape {matrix.shape} and type {matrix.dtype}; {_ONE_MATRIX_EACH}"
        )
    if width is not None and matrix.shape[1] != width:
        raise ParalingError(f"Clip {clip} has {matrix.shape[1]} columns; expected {width}.")


def check_values(matrix: np.ndarray, clip: int, largest: float) -> None:
    """Refuse NaN, and any value beyond plus or minus `largest`."""
    if matrix.size and not max(-float(matrix.min()), float(matrix.max())) <= largest:
        row, column = np.argwhere(~(np.abs(matrix, dtype=float) <= largest))[0]
        raise ParalingError(
            f"Clip {clip} holds {matrix[row, column]} in frame {row}, column {column}; values "
            f"must be numbers within ±{largest:g}, without NaN or infinity."
        )


def for_kernels(matrix: np.ndarray) -> np.ndarray:
    """Contiguous, read-only float32: the one kind of array that kernels are compiled for."""
    view = np.ascontiguousarray(matrix, np.float32).view()
    view.flags.writeable = False
    return view


def encoded_labels(y: Labels, clips: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each clip's position among them."""
    labels = np.asarray(y, object)  # as text, a missing label would pass for the class "nan"
    if labels.shape != (clips,):
        raise ParalingError(
            f"y has shape {labels.shape}; give one label for each of the {clips} clips."
        )
    for clip, label in enumerate(labels):
        if label is None or label != label or label == "":
            raise ParalingError(f"Clip {clip} has no label; training needs one for each clip.")
    classes, positions = np.unique(np.array(list(y)), return_inverse=True)
    if len(classes) < 2:
        held = f"one class, {classes.tolist()}" if len(classes) else "none"
        raise ParalingError(f"Training needs at least two classes; y holds {held}.")
    return classes, positions
