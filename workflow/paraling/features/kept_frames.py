"""The frames that pruning left, for the poolings."""

from dataclasses import replace

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike


def kept_frames(X: FramesLike, masks: FramesLike | None) -> Frames:
    """Each clip's rows where its mask is true, still unread. A mask that keeps none keeps all."""
    frames = Frames.of(X)
    if not frames.lengths.all():
        raise ParalingError(f"Clip {frames.lengths.argmin()} has no frames; it needs at least one.")
    if masks is None:
        return frames
    keep = Frames.of(masks)
    if not np.array_equal(keep.lengths, frames.lengths):
        raise ParalingError("`masks` must have one array per clip, with one value per frame.")
    counts = np.array([np.count_nonzero(mask) for mask in keep], np.int64)
    lengths = np.where(counts > 0, counts, frames.lengths)

    def read(clip: int) -> np.ndarray:
        whole = lengths[clip] == frames.lengths[clip]
        return frames[clip] if whole else frames[clip][keep[clip].astype(bool)]

    return replace(frames, read=read, lengths=lengths)
