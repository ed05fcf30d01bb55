"""A system's scores set beside the labels, which is what every table starts from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paraling.corpus.dataset import Dataset
from paraling.evaluation import metrics
from paraling.evaluation.jackknife import main_score
from paraling.evaluation.outcome import Scored, TaskOutcome
from paraling.report.text import fixed


@dataclass(frozen=True)
class Measure:
    """How a kind of task's main score is named and shown."""

    name: str
    heading: str
    scale: int
    digits: int
    unit: str  # of a difference

    def text(self, score: float, *, signed: bool = False) -> str:
        return fixed(self.scale * score, self.digits, signed=signed)

    def span(self, low: float, high: float, *, signed: bool = False) -> str:
        if np.isnan(low):
            return "n/a"
        return f"{self.text(low, signed=signed)} to {self.text(high, signed=signed)}"


UAR = Measure("UAR", "UAR %", scale=100, digits=1, unit="points")
CCC = Measure("CCC", "CCC", scale=1, digits=3, unit="CCC")


@dataclass(frozen=True)
class Labelled:
    """The rows of one partition that have a label, in the order of clip and fold."""

    regression: bool
    clips: np.ndarray
    folds: np.ndarray
    speakers: np.ndarray  # one number for each (corpus, speaker)
    truth: np.ndarray  # class numbers, or values for regression
    predicted: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def score(self) -> float:
        return main_score(self.truth, self.predicted, regression=self.regression)

    @property
    def correct(self) -> np.ndarray:
        return self.truth == self.predicted

    @property
    def speaker_count(self) -> int:
        return len(np.unique(self.speakers))

    @property
    def chance(self) -> float:
        """What a constant prediction scores."""
        return 0.0 if self.regression else 1 / len(np.unique(self.truth))

    def other_scores(self) -> dict[str, float]:
        """By their columns in scores.csv, and in its units."""
        truth, predicted = self.truth, self.predicted
        if self.regression:
            return {
                "spearman": metrics.spearman(truth, predicted),
                "mae": metrics.mae(truth, predicted),
            }
        shares = {
            "wa": metrics.wa(truth, predicted),
            "macro_f1": metrics.macro_f1(truth, predicted),
        }
        if self.scores.shape[1] == 2:
            shares["auc"] = metrics.auc(truth == 1, self.scores[:, 1] - self.scores[:, 0])
        return {name: 100 * share for name, share in shares.items()}

    def split_by(self, keys: np.ndarray) -> Iterator[tuple[Any, "Labelled"]]:
        """Each distinct key, in sorted order, with its rows."""
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, rows in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            arrays: dict[str, Any] = {
                k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
            }
            yield key, replace(self, **arrays)


class Labels:
    """One task's labels and the study's speakers, as arrays over all clips."""

    def __init__(self, dataset: Dataset, outcome: TaskOutcome) -> None:
        self.regression = outcome.task.kind == "regression"
        labels = outcome.task.labels
        self._known = np.zeros(len(dataset.clips), bool)
        self._known[list(labels)] = True
        self._truth = np.zeros(len(dataset.clips), float if self.regression else int)
        numbers = {name: number for number, name in enumerate(outcome.classes)}
        self._truth[list(labels)] = [
            label if self.regression else numbers[str(label)] for label in labels.values()
        ]
        seen: dict[tuple[str, str], int] = {}
        self._speakers = np.array(
            [seen.setdefault((clip.corpus, clip.speaker), len(seen)) for clip in dataset.clips]
        )

    def beside(self, scored: Scored) -> Labelled:
        clips, folds = scored.clips.astype(int), scored.folds.astype(str)
        rows = np.lexsort((folds, clips))
        rows = rows[self._known[clips[rows]]]
        scores = scored.scores[rows]
        return Labelled(
            self.regression,
            clips[rows],
            folds[rows],
            self._speakers[clips[rows]],
            self._truth[clips[rows]],
            scores[:, 0] if self.regression else scores.argmax(axis=1),
            scores,
            None if scored.probabilities is None else scored.probabilities[rows],
        )
