"""Functionals over a sliding window, as extra inputs to the HMM (section 4)."""

from functools import partial

import numpy as np

from paraling.features.frames import Frames, FramesLike
from paraling.features.stateless import Stateless
from paraling.hmm.inputs import checked_frames
from paraling.parameters import check_positive

LONGEST_WINDOW = 10.0

_SUMMARISED = (
    "F0final_sma",
    "voicingFinalUnclipped_sma",
    "audspec_lengthL1norm_sma",
    "pcm_fftMag_spectralFlux_sma",
    "pcm_fftMag_mfcc_sma[1]",
)
_FUNCTIONALS = ("mean", "deviation", "range")


class WindowFunctionals(Stateless):
    """Appends the mean, deviation and range over `window` seconds around each frame.

    They are taken of pitch, voicing, loudness, flux and the first MFCC; of every column if none
    has one of those names. The window is mirrored at a clip's edges.
    """

    def __init__(self, *, window: float = 0.5) -> None:
        self.window = window

    def transform(self, X: FramesLike) -> Frames:
        """Each clip's matrix with the added columns, computed whenever the clip is read."""
        check_positive("window", self.window, most=LONGEST_WINDOW)
        llds = checked_frames(X)
        frames = 2 * max(1, round(self.window / llds.hop / 2)) + 1
        if llds.names is None:
            return llds.map(partial(_with_window_functionals, columns=slice(None), frames=frames))
        chosen = [name for name in llds.names if name in _SUMMARISED] or llds.names
        columns = [llds.names.index(name) for name in chosen]
        added = [f"{name}_window_{functional}" for functional in _FUNCTIONALS for name in chosen]
        return llds.map(
            partial(_with_window_functionals, columns=columns, frames=frames), [*llds.names, *added]
        )


def _with_window_functionals(
    matrix: np.ndarray, *, columns: list[int] | slice, frames: int
) -> np.ndarray:
    from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

    values = matrix[:, columns].astype(np.float64)
    mean = uniform_filter1d(values, frames, axis=0)
    deviation = np.sqrt(np.maximum(uniform_filter1d(values**2, frames, axis=0) - mean**2, 0))
    spread = maximum_filter1d(values, frames, axis=0) - minimum_filter1d(values, frames, axis=0)
    return np.hstack([matrix, mean, deviation, spread], dtype=np.float32)
