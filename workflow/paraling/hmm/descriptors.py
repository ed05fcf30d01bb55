"""The static LLDs that the HMM reads, compressed and standardised."""

import re
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.hmm.inputs import checked_frames
from paraling.hmm.scaling import Scaler, typical_rows

MOST_COLUMNS = 256

_DELTA = re.compile(r"_de(\[\d+\])?$")
_RASTA = re.compile(r"audSpec_Rfilt")
_HEAVY_TAILED = re.compile(
    r"jitter|shimmer|L1norm|RMSenergy|Rfilt|fband|spectral(Flux|Variance|Skewness|Kurtosis|Slope)"
)


class Descriptors(BaseEstimator):
    """Drops the delta columns, and tames heavy tails with asinh(x / knee).

    Columns are known by their openSMILE names. Unnamed columns are all kept, uncompressed.
    """

    array_shapes = "columns_:W compressed_:C knees_:C"

    def __init__(self, *, compress: bool = True) -> None:
        self.compress = compress

    def fit(self, llds: Frames) -> Self:
        self.width_ = int(llds[0].shape[1])
        self.names_ = None if llds.names is None else list(llds.names)
        names = self.names_ or [""] * self.width_
        if len(names) != self.width_:
            raise ParalingError(f"X has {self.width_} columns but {len(names)} names.")
        self.columns_ = np.flatnonzero([not _DELTA.search(name) for name in names])
        kept = [names[column] for column in self.columns_]
        self.not_rasta_ = np.flatnonzero([not _RASTA.search(name) for name in kept])
        if not len(self.not_rasta_) or len(kept) > MOST_COLUMNS:
            raise ParalingError(
                f"X has {len(kept)} columns besides deltas; the HMM takes up to {MOST_COLUMNS}, "
                "at least one of them not a RASTA band."
            )
        self.compressed_ = np.flatnonzero(
            [self.compress and bool(_HEAVY_TAILED.search(name)) for name in kept]
        )
        rows = typical_rows(llds)
        self.knees_ = np.array(
            [_knee(rows[:, column]) for column in self.columns_[self.compressed_]], np.float32
        )
        self.scaler_ = Scaler().fit(self._statics(rows))
        return self

    def checked(self, llds: FramesLike) -> Frames:
        """The clips, refused unless they have the columns seen in training."""
        frames = checked_frames(llds, width=self.width_)
        if self.names_ and frames.names and list(frames.names) != self.names_:
            raise ParalingError("The columns of X must have the names and order seen in training.")
        return frames

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """One clip's (frames, static columns) matrix."""
        return self.scaler_.transform(self._statics(matrix))

    def _statics(self, matrix: np.ndarray) -> np.ndarray:
        statics = matrix.take(self.columns_, axis=1)
        statics[:, self.compressed_] = np.arcsinh(statics[:, self.compressed_] / self.knees_)
        return statics


def _knee(values: np.ndarray) -> float:
    sizes = np.abs(values[values != 0])
    return max(0.1 * float(np.median(sizes)), 1e-20) if len(sizes) else 1.0
