"""A first guess at silence from energy, which seeds the silence model."""

import numpy as np

from paraling.features.frames import Frames
from paraling.parameters import check_count

ENERGY = "pcm_RMSenergy_sma"

_LEAST_SPEECH_FRAMES = 11
_LEAST_RANGE_DB = 6.0
_MOST_RANGE_DB = 50.0  # else digital silence drags the threshold below the noise floor


def energy_column(llds: Frames, given: int | None) -> int | None:
    """The column of RMS energy: the one given, else openSMILE's, else none."""
    if given is not None:
        check_count("energy", given, 0, llds[0].shape[1] - 1)
        return int(given)
    return llds.names.index(ENERGY) if llds.names and ENERGY in llds.names else None


def quiet_frames(matrix: np.ndarray, column: int | None) -> np.ndarray:
    """Frames under a quarter of the way from the clip's 2nd to its 95th percentile in dB."""
    if column is None or (peak := float(matrix[:, column].max())) <= 0:
        return np.zeros(len(matrix), bool)
    level = 20 * np.log10(np.maximum(matrix[:, column] / peak, 10 ** (-_MOST_RANGE_DB / 20)))
    low, high = np.sort(level)[[len(level) * 2 // 100, len(level) * 95 // 100]]
    return (level < low + (high - low) / 4) & (high - low >= _LEAST_RANGE_DB)


def at_edges(quiet: np.ndarray) -> np.ndarray:
    """The quiet frames before the first loud one and after the last, if enough speech is left."""
    edges = np.logical_and.accumulate(quiet) | np.logical_and.accumulate(quiet[::-1])[::-1]
    return edges & (np.count_nonzero(~edges) >= _LEAST_SPEECH_FRAMES)
