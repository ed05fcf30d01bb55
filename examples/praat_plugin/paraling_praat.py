"""Praat's voice measures as a front end: `features: praat`, or `{praat: {pitch_floor: 60}}`."""

from collections.abc import Iterable

import numpy as np
import parselmouth
from parselmouth.praat import call
from pydantic import Field
from sklearn.base import BaseEstimator

from paraling import Part, Settings

NAMES = ("pitch_median", "pitch_spread", "voiced", "jitter", "shimmer", "hnr", "intensity_spread")


class PraatSettings(Settings):
    pitch_floor: float = Field(default=75, ge=50, le=200, description="The lowest pitch, in Hz.")


class VoiceMeasures(BaseEstimator):
    def __init__(self, *, pitch_floor: float = 75, sample_rate: int = 16000) -> None:
        self.pitch_floor = pitch_floor
        self.sample_rate = sample_rate

    def transform(self, signals: Iterable[np.ndarray]) -> np.ndarray:
        """(clips, measures). A measure that needs voicing is 0 in a clip that has none."""
        return np.nan_to_num([self._measures(signal) for signal in signals])

    def get_feature_names_out(self, input_features: object = None) -> tuple[str, ...]:
        return NAMES

    def _measures(self, signal: np.ndarray) -> list[float]:
        shortest = int(7 / self.pitch_floor * self.sample_rate)  # Praat's longest window fits
        padded = np.pad(signal.astype(float), (0, max(0, shortest - len(signal))))
        sound = parselmouth.Sound(padded, self.sample_rate)
        pitch = sound.to_pitch(pitch_floor=self.pitch_floor)
        pulses = call([sound, pitch], "To PointProcess (cc)")
        periods = (0, 0, 0.0001, 0.02, 1.3)  # the whole clip, with Praat's usual limits
        return [
            call(pitch, "Get quantile", 0, 0, 0.5, "semitones re 100 Hz"),
            call(pitch, "Get standard deviation", 0, 0, "semitones"),
            pitch.count_voiced_frames() / pitch.n_frames,
            call(pulses, "Get jitter (local)", *periods),
            call([sound, pulses], "Get shimmer (local)", *periods, 1.6),
            call(sound.to_harmonicity(minimum_pitch=self.pitch_floor), "Get mean", 0, 0),
            call(sound.to_intensity(self.pitch_floor), "Get standard deviation", 0, 0),
        ]


PRAAT = Part(
    "praat",
    f"{__name__}:VoiceMeasures",
    takes="audio",
    gives="vectors",
    settings=PraatSettings,
    given=("sample_rate",),
    sentence="Praat measured pitch (from {pitch_floor} Hz), jitter, shimmer, harmonicity and "
    "intensity, through Parselmouth",
    citation="Jadoul, Thompson and de Boer 2018",
    libraries=("praat-parselmouth",),
)
