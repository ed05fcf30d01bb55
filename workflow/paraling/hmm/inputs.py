"""What the HMM's estimators ask of their frames."""

from dataclasses import replace

import numpy as np

from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import check_shape, check_values, non_empty_clips

_LARGEST_VALUE = 1e30


def checked_frames(X: FramesLike, *, width: int | None = None) -> Frames:
    """Float32 matrices of one width, checked as they are read. `width` defaults to the first's."""
    frames = non_empty_clips(X)
    columns = frames[0].shape[-1] if width is None and len(frames) else width

    def read(clip: int) -> np.ndarray:
        matrix = frames.read(clip)
        check_shape(matrix, clip, columns)
        check_values(matrix, clip, _LARGEST_VALUE)
        return matrix.astype(np.float32, copy=False)

    return replace(frames, read=read)
