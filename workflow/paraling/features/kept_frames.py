"""The frames that pruning left. A clip whose mask keeps no frame is taken whole."""

from dataclasses import replace

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import non_empty_clips


def kept_frames(X: FramesLike, masks: FramesLike | None) -> Frames:
    """Each clip's frames where its mask is true. They are selected when the clip is read."""
    frames = non_empty_clips(X)
    if masks is None:
        return frames
    lengths = np.array(
        [len(kept_rows(frames, masks, clip)) for clip in range(len(frames))], np.int64
    )

    def read(clip: int) -> np.ndarray:
        whole = lengths[clip] == frames.lengths[clip]
        matrix = frames.read(clip)
        return matrix if whole else matrix[kept_rows(frames, masks, clip)]

    return replace(frames, read=read, lengths=lengths)


def kept_rows(frames: Frames, masks: FramesLike | None, clip: int) -> np.ndarray:
    """The positions of one clip's kept frames."""
    length = frames.lengths[clip]
    if masks is None:
        return np.arange(length)
    if len(masks) != len(frames):
        raise ParalingError(f"There are {len(masks)} masks for {len(frames)} clips.")
    mask = np.asarray(masks[clip])
    if mask.dtype != bool or mask.shape != (length,):
        raise ParalingError(
            f"The mask of clip {clip} is {mask.dtype} of shape {mask.shape}; "
            f"it needs a bool for each of the {length} frames."
        )
    kept = np.flatnonzero(mask)
    return kept if len(kept) else np.arange(length)
