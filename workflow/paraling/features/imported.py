"""Features and scores that another tool has made."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from paraling.corpus.dataset import Clip
from paraling.corpus.readers.clip_values import read_features
from paraling.errors import ParalingError
from paraling.features.stateless import Stateless
from paraling.files import file_digest

_LEAST_PROBABILITY = 1e-12


class FeatureTable(Stateless):
    """Looks each clip's vector up in a table, which must still have the `digest` of the check.

    `options` go to `read_features`. Clips whose keys are in `unused` need no row, and get zeros.
    """

    def __init__(
        self, *, path: str, digest: str, options: Any, columns: list[str], unused: list[str]
    ) -> None:
        self.path = path
        self.digest = digest
        self.options = options
        self.columns = columns
        self.unused = unused

    def transform(self, clips: Sequence[Clip]) -> np.ndarray:
        unused, values = set(self.unused), np.zeros((len(clips), len(self.columns)), np.float32)
        if rows := [row for row, clip in enumerate(clips) if clip.key not in unused]:
            found = read_features(Path(self.path), [clips[row] for row in rows], **self.options)
            if file_digest(Path(self.path)) != self.digest:
                raise ParalingError(f"{self.path} changed during the run. Run again.")
            if found.faults:
                raise ParalingError("\n".join(found.faults))
            position = {name: number for number, name in enumerate(found.columns)}
            values[rows] = found.values[:, [position[name] for name in self.columns]]
        return values

    def get_feature_names_out(self, input_features: object = None) -> list[str]:
        return self.columns


def as_scores(
    predictions: list[Any], probabilities: np.ndarray | None, classes: list[str]
) -> np.ndarray:
    """(clips, classes) with the highest for each prediction, or (clips, 1) for regression."""
    if not classes:
        return np.array(predictions, float)[:, None]
    decided = np.array(predictions)[:, None] == np.array(classes)
    if probabilities is None:
        return decided.astype(float)
    scores = np.log(np.maximum(probabilities, _LEAST_PROBABILITY, dtype=float))
    # The tool's decision stands. A threshold of its own is moved to zero, which keeps the ranks.
    if len(classes) == 2 and decided.any(axis=0).all():
        margins = scores[:, 1] - scores[:, 0]
        below, above = margins[decided[:, 0]].max(), margins[decided[:, 1]].min()
        scores[:, 1] -= (below + above) / 2 if below < above and not below < 0 < above else 0
    overruled = ~decided[np.arange(len(scores)), scores.argmax(axis=1)]
    scores[decided & overruled[:, None]] = scores[overruled].max(axis=1) + 1e-9
    return scores


class ImportedScores(Stateless):
    """Gives each clip its `scores`, by `Clip.key`, or NaN where the other tool gave none."""

    def __init__(self, *, scores: dict[str, list[float]]) -> None:
        self.scores = scores

    def class_scores(self, clips: Sequence[Clip]) -> np.ndarray:
        absent = [np.nan] * len(next(iter(self.scores.values())))
        return np.array([self.scores.get(clip.key, absent) for clip in clips])
