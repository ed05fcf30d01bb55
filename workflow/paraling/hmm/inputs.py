"""Checks on what the HMM's estimators are given."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike

Labels = Sequence[str] | np.ndarray

_LARGEST_VALUE = 1e30


def checked_frames(X: FramesLike, *, width: int | None = None) -> Frames:
    """Float32 matrices of one width, checked as they are read. `width` defaults to the first's."""
    try:
        frames = Frames.of(X)
    except (TypeError, ValueError) as error:
        raise ParalingError("X must hold one (frames, columns) matrix for each clip.") from error
    if not frames.lengths.all():
        raise ParalingError(f"Clip {frames.lengths.argmin()} has no frames; it needs at least one.")
    columns = frames[0].shape[-1] if width is None and len(frames) else width

    def read(clip: int) -> np.ndarray:
        matrix = frames[clip]
        if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.size:
            raise ParalingError(
                f"Clip {clip} has shape {matrix.shape} and type {matrix.dtype}; "
                "X must hold one (frames, columns) matrix of numbers for each clip."
            )
        if matrix.shape[1] != columns:
            raise ParalingError(f"Clip {clip} has {matrix.shape[1]} columns; expected {columns}.")
        if not -_LARGEST_VALUE < float(matrix.min()) <= float(matrix.max()) < _LARGEST_VALUE:
            raise ParalingError(
                f"Clip {clip} holds NaN, infinity or a value beyond {_LARGEST_VALUE:g}."
            )
        return matrix.astype(np.float32, copy=False)

    return replace(frames, read=read)


def encoded_labels(y: Labels, clips: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each clip's position among them."""
    labels = np.asarray(y)
    if labels.shape != (clips,):
        raise ParalingError(f"y has shape {labels.shape}; expected a label for {clips} clips.")
    classes, positions = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )
    if len(classes) < 2:
        raise ParalingError(f"y has the classes {classes.tolist()}; training needs at least two.")
    return classes, positions


def check_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ParalingError(f"{name} is {value!r}; give a whole number from {least} to {most}.")


def check_choice(name: str, value: object, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise ParalingError(f"{name} is {value!r}; choose from {', '.join(allowed)}.")
