"""The one table where a system's outputs meet the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.metrics import mean_absolute_error

from paraling.corpus.dataset import Dataset, Task
from paraling.evaluation import metrics, statistics
from paraling.evaluation.statistics import Difference, Estimate


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each labelled clip that a fold scored. A clip may occur in several folds.

    Rows keep the order in which they were given, in every method but `in_clip_order`.
    """

    classes: list[str]  # the task's, sorted; empty for regression
    clips: np.ndarray  # (n,) positions in Dataset.clips
    folds: np.ndarray  # (n,) fold names
    speakers: np.ndarray  # (n,) one number for each (corpus, speaker)
    truth: np.ndarray  # (n,) positions in `classes`, or the values for regression
    outputs: np.ndarray  # (n, classes), highest for the predicted class; (n, 1) for regression
    probabilities: np.ndarray | None = None  # (n, classes)

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        task: Task,
        clips: Sequence[int] | np.ndarray,
        folds: Sequence[str] | np.ndarray,
        outputs: np.ndarray,
        probabilities: np.ndarray | None = None,
    ) -> Self:
        """Look up each row's label and speaker. Rows whose clip has no label are left out."""
        clips = np.asarray(clips, int)
        labelled = np.array([clip in task.labels for clip in clips.tolist()], bool)
        positions = clips[labelled].tolist()
        classes, labels = task.classes, [task.labels[clip] for clip in positions]
        voices = [(dataset.clips[clip].corpus, dataset.clips[clip].speaker) for clip in positions]
        return cls(
            classes,
            clips[labelled],
            np.asarray(folds, str)[labelled],
            _positions(voices, sorted(set(voices))),
            _positions(labels, classes) if classes else np.array(labels, float),
            outputs[labelled],
            None if probabilities is None else probabilities[labelled],
        )

    def with_outputs(self, outputs: np.ndarray) -> Self:
        """The same rows with another setting's outputs. Nothing is copied or looked up."""
        if len(outputs) != len(self):
            raise ValueError(f"Expected outputs for {len(self)} rows, got {len(outputs)}.")
        return replace(self, outputs=outputs, probabilities=None)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The rows that a mask, a slice or an array of row numbers selects."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: column[rows] for name, column in columns.items() if isinstance(column, np.ndarray)
        }
        return replace(self, **arrays)

    def fold(self, name: str) -> Self:
        return self.take(self.folds == name)

    def in_clip_order(self) -> Self:
        """Sorted by clip and then fold, so that the rows of two systems pair up."""
        return self.take(np.lexsort((self.folds, self.clips)))

    def split_by(self, keys: np.ndarray) -> Iterator[tuple[Any, Self]]:
        """Each distinct key, in sorted order, with its rows. `keys` has one for each row."""
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, rows in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            yield key, self if len(distinct) == 1 else self.take(rows)  # keeps cached scores

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def regression(self) -> bool:
        return not self.classes

    @cached_property
    def predicted(self) -> np.ndarray:
        """(n,), in the terms of `truth`."""
        return self.outputs[:, 0] if self.regression else self.outputs.argmax(axis=1)

    @property
    def correct(self) -> np.ndarray:
        return self.truth == self.predicted

    @property
    def speaker_count(self) -> int:
        return len(np.unique(self.speakers))

    @property
    def missing_classes(self) -> list[str]:
        """The task's classes that no row has as its label."""
        present = set(np.unique(self.truth).tolist())
        return [name for number, name in enumerate(self.classes) if number not in present]

    @property
    def scorable(self) -> bool:
        """False where all rows have one label. The main score and all about it are then NaN."""
        return metrics.varies(self.truth)

    @property
    def score(self) -> float:
        """The main score: UAR from 0 to 1, or CCC for regression."""
        if self.regression:
            return metrics.ccc(self.truth, self.predicted) if self.scorable else np.nan
        return self._class_scores["uar"]

    @cached_property
    def _class_scores(self) -> dict[str, float]:
        return metrics.class_scores(self.truth, self.predicted)

    @property
    def chance(self) -> float:
        """The main score of a constant prediction."""
        if not self.scorable:
            return np.nan
        return 0.0 if self.regression else 1 / len(np.unique(self.truth))

    @cached_property
    def other_scores(self) -> dict[str, float]:
        """The scores beside the main one, by their columns in scores.csv and in its units."""
        truth, predicted = self.truth, self.predicted
        if self.regression:
            return {
                "spearman": metrics.spearman(truth, predicted),
                "mae": float(mean_absolute_error(truth, predicted)),
            }
        shares = {name: self._class_scores[name] for name in ("wa", "macro_f1")}
        if len(self.classes) == 2:
            # Outputs that only name the predicted class do not rank the clips.
            ranks = not np.isin(self.outputs, (-np.inf, 0, 1)).all()
            margins = self.outputs[:, 1] - self.outputs[:, 0]
            shares["auc"] = metrics.auc(truth == 1, margins) if ranks else np.nan
        return {name: 100 * share for name, share in shares.items()}

    @cached_property
    def estimate(self) -> Estimate:
        """The main score with its 95 % interval over speakers."""
        if not self.scorable:
            return Estimate(np.nan)
        return statistics.estimate(
            self.truth, self.predicted, self.speakers, regression=self.regression
        )

    def difference(self, reference: "Scores") -> Difference:
        """The gain in the main score over a table of the same rows, with a paired test."""
        if not np.array_equal(self.clips, reference.clips):
            raise ValueError("A paired test needs the same clips in the same order.")
        if not self.scorable:
            return Difference(np.nan)
        return statistics.difference(
            self.truth,
            self.predicted,
            reference.predicted,
            self.speakers,
            regression=self.regression,
        )


def main_scores(tables: Sequence[Scores]) -> np.ndarray:
    """The main score of each of several tables of the same rows, faster than one by one."""
    truth, regression = tables[0].truth, tables[0].regression
    if not tables[0].scorable:
        return np.full(len(tables), np.nan)
    return np.array(
        [metrics.quick_score(truth, t.predicted, regression=regression) for t in tables]
    )


def _positions(values: Sequence[Any], distinct: Sequence[Any]) -> np.ndarray:
    position = {value: number for number, value in enumerate(distinct)}
    return np.array([position[value] for value in values], int)
