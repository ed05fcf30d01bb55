"""Features and scores that another tool has made."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from paraling.corpus.dataset import Clip
from paraling.corpus.readers.clip_values import read_features
from paraling.errors import ParalingError
from paraling.features.stateless import Stateless
from paraling.files import file_digest


class FeatureTable(Stateless):
    """Looks each clip's vector up in a table, which must still have the `digest` of the check."""

    def __init__(self, *, path: str, digest: str, reserved: dict[str, list[str]]) -> None:
        self.path = path
        self.digest = digest
        self.reserved = reserved  # the corpus's own columns, which are never features

    def transform(self, clips: Sequence[Clip]) -> np.ndarray:
        features = read_features(Path(self.path), clips, **self.reserved)
        if features.faults or file_digest(Path(self.path)) != self.digest:
            raise ParalingError(f"{self.path} changed during the run. Run again.")
        return features.values

    def get_feature_names_out(self, input_features: object = None) -> list[str]:
        return read_features(Path(self.path), [], **self.reserved).columns


class ImportedScores(Stateless):
    """Gives each clip its `scores`, by `Clip.key`, or NaN where the other tool gave none."""

    def __init__(self, *, scores: dict[str, list[float]]) -> None:
        self.scores = scores

    def class_scores(self, clips: Sequence[Clip]) -> np.ndarray:
        absent = [np.nan] * len(next(iter(self.scores.values())))
        return np.array([self.scores.get(clip.key, absent) for clip in clips])
