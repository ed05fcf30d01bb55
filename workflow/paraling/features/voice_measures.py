"""The front end whose vectors show what differs between the classes."""

from collections.abc import Iterable

import numpy as np

from paraling.features.recording import ABSENT
from paraling.features.smile import SmileFunctionals


class VoiceMeasures(SmileFunctionals):
    """The eGeMAPS functionals of 16 kHz signals, or of at most `seconds` from their middle."""

    def __init__(self, *, seconds: float | None = None) -> None:
        super().__init__(feature_set="eGeMAPSv02")
        self.seconds = seconds

    def transform(self, signals: Iterable[np.ndarray]) -> np.ndarray:
        """A (signals, 88) array. A measure of frames that a signal lacks is `ABSENT`, and not 0."""
        values, names = super().transform(map(self._excerpt, signals)), self._names()
        of_unvoiced = np.array(["UV" in name for name in names])
        of_voiced = np.array(["nz_" in name for name in names]) & ~of_unvoiced
        no_pitch = values[:, :1] == 0
        return np.where((no_pitch & of_voiced) | ((values == 0) & of_unvoiced), ABSENT, values)

    def _excerpt(self, signal: np.ndarray) -> np.ndarray:
        """The middle is where half of the energy has passed, so that it is not in a pause."""
        if self.seconds is None or len(signal) <= (size := round(self.seconds * self.sample_rate)):
            return signal
        energy = np.cumsum(signal**2, dtype=np.float64)
        start = np.clip(energy.searchsorted(energy[-1] / 2) - size // 2, 0, len(signal) - size)
        return signal[start : start + size]
