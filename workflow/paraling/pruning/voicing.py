"""Which LLD columns describe pitch, by their openSMILE names."""

import re
from collections.abc import Sequence

import numpy as np

_PITCH = re.compile(r"F0(final|semitoneFrom27\.5Hz)?(_sma(3nz)?)?")
_VOICED_ONLY = re.compile(r"^(F0|jitter|shimmer|logHNR)|_sma3nz")


def pitch_column(names: Sequence[str] | None) -> int | None:
    """The column of F0, which is zero in unvoiced frames."""
    return next((at for at, name in enumerate(names or ()) if _PITCH.fullmatch(name)), None)


def voiced_only_columns(names: Sequence[str] | None) -> np.ndarray:
    """The columns that hold a placeholder in unvoiced frames, and their deltas."""
    return np.flatnonzero([bool(_VOICED_ONLY.search(name)) for name in names or ()])
