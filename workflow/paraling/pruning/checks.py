"""What the pruning estimators ask of their input. Unlike elsewhere, a clip may have no frames."""

from collections.abc import Iterator

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.features.inputs import Labels, check_shape, check_values, encoded_labels, for_kernels

# Sums of squares stay within float32 for values up to this size.
LARGEST_VALUE = 1e16


def matrices(frames: Frames, width: int | None = None) -> Iterator[np.ndarray]:
    """Each clip as a read-only float32 matrix, `width` wide or else as wide as the first."""
    if not len(frames):
        raise ParalingError("X holds no clips; give one (frames, columns) matrix for each.")
    for clip, matrix in enumerate(frames.arrays()):
        check_shape(matrix, clip, width)
        check_values(matrix, clip, LARGEST_VALUE)
        width = matrix.shape[1]
        yield for_kernels(matrix)


def class_codes(frames: Frames, y: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The classes as sorted text, and each clip's position among them."""
    given, positions = encoded_labels(y, len(frames))
    classes, places = np.unique(given.astype(str), return_inverse=True)
    codes = places[positions]
    frameless = classes[np.bincount(codes, frames.lengths) == 0]
    if len(frameless):
        raise ParalingError(f"Class '{frameless[0]}' has no frames; each needs at least one.")
    return classes, codes
