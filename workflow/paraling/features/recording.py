"""The front end whose vectors the controls and the pause timing read."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from paraling.audio.recording_measures import NAMES, measure_recording
from paraling.features.stateless import Stateless

ABSENT = -1000.0  # in place of NaN, since the engine refuses vectors that are not finite


class RecordingMeasures(Stateless):
    """The duration, level, bandwidth, background and pauses of mono signals at `sample_rate` Hz."""

    def __init__(self, *, sample_rate: int = 16000) -> None:
        self.sample_rate = sample_rate

    def transform(self, signals: Iterable[np.ndarray]) -> np.ndarray:
        """A (signals, measures) array, with `ABSENT` for what a signal does not have."""
        rows = [measure_recording(signal, self.sample_rate) for signal in signals]
        return np.nan_to_num(rows, nan=ABSENT)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(NAMES, object)
