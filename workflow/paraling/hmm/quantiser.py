"""The codebook that all HMM states share, and top-N quantisation with it (section 2.2.1)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import Labels, encoded_labels
from paraling.hmm.codebook import Codebook, affordable_codewords
from paraling.hmm.codes import packed
from paraling.hmm.inputs import checked_frames
from paraling.hmm.silence import energy_column, quiet_frames
from paraling.parameters import check_count

MOST_TOP = 32

_FRAMES_PER_CODEWORD = 250
_LEAST_CODEWORDS = 16


class Quantiser(BaseEstimator):
    """Turns frames into codes. `llds`, the same clips before projection, supply the energy.

    `codewords=None` gives one for every 250 training frames, from 16 to 2000. `energy` is the
    position of the RMS energy column in `llds`, for matrices without openSMILE's names.
    """

    def __init__(
        self,
        *,
        codewords: int | None = None,
        top: int = 6,
        energy: int | None = None,
        seed: int = 0,
    ) -> None:
        self.codewords = codewords
        self.top = top
        self.energy = energy
        self.seed = seed

    def fit(self, X: FramesLike, y: Labels, *, llds: FramesLike | None = None) -> Self:
        check_count("top", self.top, 1, MOST_TOP)
        frames = checked_frames(X)
        _, labels = encoded_labels(y, len(frames))
        self.energy_ = None if llds is None else energy_column(Frames.of(llds), self.energy)
        size = self.codewords
        if size is None:
            size = affordable_codewords(
                frames.lengths.sum(), frames_each=_FRAMES_PER_CODEWORD, least=_LEAST_CODEWORDS
            )
        self.codebook_ = Codebook(codewords=size, seed=self.seed)
        self.codebook_.fit(self._clips(frames, llds), labels, lengths=frames.lengths)
        self.curves_ = self.codebook_.curves("Codebook")
        return self

    def transform(self, X: FramesLike, *, llds: FramesLike | None = None) -> Frames:
        """A structured array for each clip, held in memory; see `paraling.hmm.codes`."""
        frames = checked_frames(X, width=self.codebook_.means_.shape[1])
        codes = [
            packed(*self.codebook_.best(matrix, self.top), quiet)
            for matrix, quiet in self._clips(frames, llds)
        ]
        return replace(frames, read=codes.__getitem__, names=None)

    def _clips(
        self, frames: Frames, llds: FramesLike | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if llds is None or self.energy_ is None:
            return ((matrix, quiet_frames(matrix, None)) for matrix in frames.arrays())
        energies = Frames.of(llds)
        if not np.array_equal(energies.lengths, frames.lengths):
            raise ParalingError("llds must have the same clips and frames as X.")
        quiet = (quiet_frames(matrix, self.energy_) for matrix in energies.arrays())
        return zip(frames.arrays(), quiet, strict=True)
