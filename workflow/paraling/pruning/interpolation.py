"""Smoothing of the sharp edges where frames were cut out (section 4)."""

from dataclasses import replace

import numpy as np

from paraling.features.frames import Frames, FramesLike
from paraling.features.kept_frames import kept_frames
from paraling.features.stateless import Stateless
from paraling.pruning.voicing import pitch_column, voiced_only_columns

REACH = 2  # frames on each side of a cut


class InterpolateCuts(Stateless):
    """Keep the masked frames, and turn the step at each cut into a linear ramp.

    Each frame within `REACH` of a cut becomes the mean of the kept frames within `REACH` of it.
    Pitch, and what is measured from it, is averaged among voiced frames only.
    """

    def transform(self, X: FramesLike, masks: FramesLike) -> Frames:
        keep = Frames.of(masks)
        kept = kept_frames(X, keep)
        pitch, voiced_only = pitch_column(kept.names), voiced_only_columns(kept.names)
        return replace(
            kept,
            read=lambda clip: _smoothed_at_cuts(
                kept.read(clip), keep.read(clip), pitch, voiced_only
            ),
        )


def _smoothed_at_cuts(
    kept: np.ndarray, mask: np.ndarray, pitch: int | None, voiced_only: np.ndarray
) -> np.ndarray:
    after_cuts = np.flatnonzero(np.diff(np.flatnonzero(mask)) > 1) + 1
    if not len(after_cuts):
        return kept
    last = len(kept) - 1
    rows = np.unique((after_cuts[:, None] + np.arange(-REACH, REACH)).clip(0, last))
    neighbours = (np.arange(-REACH, REACH + 1)[:, None] + rows).clip(0, last)
    bridged = kept.astype(np.result_type(kept, np.float32))
    bridged[rows] = kept[neighbours].mean(axis=0, dtype=np.float64)
    if pitch is not None:
        voiced, values = kept[:, pitch] > 0, kept[:, voiced_only]
        counted = voiced[neighbours][..., None]
        sums = (values[neighbours] * counted).sum(axis=0, dtype=np.float64)
        means = sums / np.maximum(counted.sum(axis=0), 1)
        bridged[np.ix_(rows, voiced_only)] = np.where(voiced[rows, None], means, values[rows])
    return bridged
