"""The codebook whose codewords serve as the classes of the LDA (section 2.1.1)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paraling.features.frames import FramesLike
from paraling.features.inputs import Labels, encoded_labels
from paraling.hmm.codebook import Codebook, affordable_codewords
from paraling.hmm.descriptors import Descriptors
from paraling.hmm.inputs import checked_frames
from paraling.hmm.silence import energy_column, quiet_frames
from paraling.hmm.stack import padded_for

_FRAMES_PER_CODEWORD = 450
_LEAST_CODEWORDS = 128  # comfortably more than the dimensions that the LDA is to find


class FirstCodebook(BaseEstimator):
    """A codebook on the non-RASTA LLDs with their first and second deltas.

    `codewords=None` gives one for every 450 training frames, from 128 to 2000. `energy` is the
    position of the RMS energy column, for matrices without openSMILE's names.
    """

    def __init__(
        self,
        *,
        codewords: int | None = None,
        compress: bool = True,
        energy: int | None = None,
        seed: int = 0,
    ) -> None:
        self.codewords = codewords
        self.compress = compress
        self.energy = energy
        self.seed = seed

    def fit(self, X: FramesLike, y: Labels) -> Self:
        llds = checked_frames(X)
        _, labels = encoded_labels(y, len(llds))
        energy = energy_column(llds, self.energy)
        self.descriptors_ = Descriptors(compress=self.compress).fit(llds)
        size = self.codewords
        if size is None:
            size = affordable_codewords(
                llds.lengths.sum(), frames_each=_FRAMES_PER_CODEWORD, least=_LEAST_CODEWORDS
            )
        clips = (
            (self._with_deltas(self.descriptors_.transform(matrix)), quiet_frames(matrix, energy))
            for matrix in llds.arrays()
        )
        self.codebook_ = Codebook(codewords=size, seed=self.seed)
        self.codebook_.fit(clips, labels, lengths=llds.lengths)
        self.curves_ = self.codebook_.curves("First codebook")
        return self

    def nearest(self, statics: np.ndarray) -> np.ndarray:
        """The best codeword for each frame of one clip, as `descriptors_` has transformed it."""
        return self.codebook_.best(self._with_deltas(statics), 1)[0].ravel()

    def _with_deltas(self, statics: np.ndarray) -> np.ndarray:
        core = statics.take(self.descriptors_.not_rasta_, axis=1)
        slope = _delta(core)
        return np.hstack([core, slope, _delta(slope)])


def _delta(matrix: np.ndarray) -> np.ndarray:
    """The regression slope over five frames, with the edge frames repeated."""
    padded = padded_for(matrix, 5)
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
