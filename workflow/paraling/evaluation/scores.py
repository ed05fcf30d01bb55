"""The one table where a system's outputs meet the labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from paraling.corpus.dataset import Dataset, Label, Task
from paraling.evaluation import metrics, statistics
from paraling.evaluation.jackknife import Measure
from paraling.evaluation.outcome import Outputs
from paraling.evaluation.statistics import Difference, Estimate, Sample
from paraling.evaluation.units import linked_speakers, unit_means, unit_probabilities


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each labelled clip that a fold scored. A clip may occur in several folds.

    Every score and test counts `decisions`, and is the mean over the draws of the folds.
    Rows keep the order in which they were given, in every method but `in_clip_order`.
    """

    classes: list[str]  # the task's, sorted; empty for regression
    clips: np.ndarray  # (n,) positions in Dataset.clips
    folds: np.ndarray  # (n,) fold names
    speakers: np.ndarray  # (n,) one number for each (corpus, speaker)
    truth: np.ndarray  # (n,) positions in `classes`, or the values for regression
    outputs: np.ndarray  # (n, classes), highest for the likeliest class; (n, 1) for regression
    probabilities: np.ndarray | None = None  # (n, classes)
    thresholds: np.ndarray | None = None  # (n,) the probability from which `positive` is predicted
    units: np.ndarray | None = None  # (n,) one number for each unit of `score_by`
    repeats: np.ndarray | None = None  # (n,) each fold's draw, if there are several
    positive: int | None = None  # the position in `classes` of the class to detect

    @classmethod
    def of(
        cls, dataset: Dataset, task: Task, outputs: Outputs, *, unlabelled: bool = False
    ) -> Self:
        """Look up each row's label, speaker, unit and draw.

        Rows whose clip has no label are left out. With `unlabelled` they stay, with a truth of
        -1 or NaN, and the table is then good for its predictions alone.
        """
        clips, folds = np.asarray(outputs.clips, int), np.asarray(outputs.folds, str)
        positions, classes, scoring = clips.tolist(), task.classes, task.scoring
        labels, draw = [*map(task.labels.get, positions)], {f.name: f.repeat for f in task.folds}
        code: dict[Any, int] = {name: number for number, name in enumerate(classes)}
        kind = int if classes else float

        def numbered(names: Iterator[str]) -> np.ndarray:
            corpora = (dataset.clips[clip].corpus for clip in positions)
            keys = list(zip(corpora, names, strict=True))
            number = {key: number for number, key in enumerate(sorted(set(keys)))}
            return np.array([number[key] for key in keys], int)

        table = cls(
            classes,
            clips,
            folds,
            numbered(dataset.clips[clip].speaker for clip in positions),
            np.array([code.get(y, -1) for y in labels] if classes else labels, kind),
            outputs.values,
            outputs.probabilities,
            outputs.thresholds,
            numbered(scoring.units[clip] for clip in positions) if scoring.score_by else None,
            np.array([draw[fold] for fold in folds.tolist()]) if task_repeats(task) > 1 else None,
            None if scoring.positive is None else code[scoring.positive],
        )
        return table if unlabelled else table.take(np.array([y is not None for y in labels], bool))

    def with_outputs(self, outputs: np.ndarray, probabilities: np.ndarray | None = None) -> Self:
        """The same rows with another setting's outputs. Nothing is copied or looked up."""
        if len(outputs) != len(self):
            raise ValueError(f"Expected outputs for {len(self)} rows, got {len(outputs)}.")
        return replace(self, outputs=outputs, probabilities=probabilities, thresholds=None)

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
    def decisions(self) -> Self:
        """A row for each unit and fold, with the unit's first clip. Without units, this table."""
        return self if self.units is None else self._by_unit[0]

    @property
    def clips_per_decision(self) -> np.ndarray:
        return np.ones(len(self), int) if self.units is None else self._by_unit[1]

    @cached_property
    def _by_unit(self) -> tuple[Self, np.ndarray]:
        assert self.units is not None
        names, folds = np.unique(self.folds, return_inverse=True)
        _, first, group, sizes = np.unique(
            self.units * len(names) + folds, True, return_inverse=True, return_counts=True
        )
        if self.probabilities is None:
            outputs, probabilities = unit_means(self.outputs, group), None
        else:
            outputs = probabilities = unit_probabilities(self.probabilities, group)
        speakers = linked_speakers(self.speakers, self.units)[first]
        pooled: Any = {"outputs": outputs, "probabilities": probabilities, "speakers": speakers}
        return replace(self.take(first), units=None, **pooled), sizes

    @cached_property
    def draws(self) -> list[Self]:
        """The decisions of each draw of the folds. A draw with one label is left out."""
        decisions = self.decisions
        if decisions.repeats is None:
            return [replace(decisions)]  # a copy, since a table that held itself would linger
        draws = [replace(draw) for _, draw in decisions.split_by(decisions.repeats)]
        return [draw for draw in draws if metrics.varies(draw.truth)] or draws

    def mean_of(self, score: Callable[[Self], Any]) -> float:
        """The mean over the draws of a number that is computed from one draw's decisions."""
        return float(np.mean([score(draw) for draw in self.draws]))

    @property
    def regression(self) -> bool:
        return not self.classes

    @cached_property
    def predicted(self) -> np.ndarray:
        """(n,), in the terms of `truth`."""
        if self.regression:
            return self.outputs[:, 0]
        if self.thresholds is None or self.probabilities is None or self.positive is None:
            return self.outputs.argmax(axis=1)
        found = self.probabilities[:, self.positive] >= self.thresholds
        return np.where(found, self.positive, 1 - self.positive)

    def label_of(self, value: Any) -> Label:
        """An entry of `truth` or `predicted` as the user wrote it."""
        return float(value) if self.regression else self.classes[value]

    @property
    def correct(self) -> np.ndarray:
        return self.truth == self.predicted

    @property
    def margins(self) -> np.ndarray:
        """(n,), higher where the second of two classes is likelier."""
        return self.outputs[:, 1] - self.outputs[:, 0]

    @property
    def has_auc(self) -> bool:
        """Outputs that only name the predicted class do not rank the rows."""
        ranks = len(self.classes) == 2 and not np.isin(self.outputs, (-np.inf, 0, 1)).all()
        return ranks and self.scorable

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
        return bool(len(self)) and metrics.varies(self.draws[0].truth)

    @property
    def measure(self) -> Measure:
        return "ccc" if self.regression else "uar"

    @cached_property
    def draw_scores(self) -> np.ndarray:
        """The main score of each draw."""
        score = metrics.ccc if self.regression else metrics.uar
        if not self.scorable:
            return np.array([np.nan])
        return np.array([score(draw.truth, draw.predicted) for draw in self.draws])

    @property
    def score(self) -> float:
        """The main score: UAR from 0 to 1, or CCC for regression."""
        return float(self.draw_scores.mean())

    @property
    def chance(self) -> float:
        """The main score of a constant prediction."""
        if not self.scorable:
            return np.nan
        return 0.0 if self.regression else self.mean_of(lambda d: 1 / len(np.unique(d.truth)))

    @cached_property
    def other_scores(self) -> dict[str, float]:
        """The scores beside the main one, by their columns in scores.csv and in its units."""
        if self.regression:
            return {
                "spearman": self.mean_of(lambda d: metrics.spearman(d.truth, d.predicted)),
                "mae": self.mae,
            }
        shares = {
            "wa": self.mean_of(lambda d: d.correct.mean()),
            "macro_f1": self.mean_of(lambda d: metrics.macro_f1(d.truth, d.predicted)),
        }
        if len(self.classes) == 2:
            auc = self.mean_of(lambda d: metrics.auc(d.truth, d.margins))
            shares["auc"] = auc if self.has_auc else np.nan
        return {name: 100 * share for name, share in shares.items()}

    @cached_property
    def estimate(self) -> Estimate:
        """The main score with its 95 % interval over speakers."""
        return self.estimate_at(statistics.ALPHA)

    def estimate_at(self, alpha: float) -> Estimate:
        """The main score with an interval that misses the truth in a share `alpha` of studies."""
        if not self.scorable:
            return Estimate(np.nan)
        return statistics.estimate(self.measure, self._samples(self.measure), alpha)

    @property
    def mae(self) -> float:
        return self.mean_of(lambda draw: np.abs(draw.truth - draw.predicted).mean())

    @property
    def mae_estimate(self) -> Estimate:
        return statistics.estimate("mae", self._samples("mae"))

    @cached_property
    def two_class_estimates(self) -> dict[str, Estimate]:
        """`auc`, and with `positive` also `sensitivity`, `specificity`, `ppv` and `npv`.

        All run from 0 to 1. There are none for more classes, or for regression.
        """
        if len(self.classes) != 2:
            return {}
        samples = {"auc": self._samples("auc") if self.has_auc else []}
        if self.positive is not None:
            # A recall is the UAR of one class's rows, and a predictive value is the recall of the
            # table with labels and predictions swapped.
            plain = self._samples("uar")
            swapped = [s._replace(truth=s.predicted, predicted=s.truth) for s in plain]
            samples |= {
                "sensitivity": _rows_of(self.positive, plain),
                "specificity": _rows_of(1 - self.positive, plain),
                "ppv": _rows_of(self.positive, swapped),
                "npv": _rows_of(1 - self.positive, swapped),
            }
        return {
            name: statistics.estimate("auc" if name == "auc" else "uar", draws)
            if draws
            else Estimate(np.nan)
            for name, draws in samples.items()
        }

    def difference(self, reference: "Scores", measure: Measure | None = None) -> Difference:
        """The gain over a table of the same rows, by default in the main score, with its test."""
        if not np.array_equal(self.clips, reference.clips):
            raise ValueError("A paired test needs the same clips in the same order.")
        measure = measure or self.measure
        if not (self.has_auc and reference.has_auc if measure == "auc" else self.scorable):
            return Difference(np.nan)
        return statistics.difference(measure, self._samples(measure), reference._samples(measure))

    def _samples(self, measure: Measure) -> list[Sample]:
        counts_units = measure == "uar" and self.units is not None
        crossed = (measure == "auc" or counts_units) and metrics.varies(self.draws[0].folds)
        return [
            Sample(d.truth, d.margins if measure == "auc" else d.predicted, d.speakers, crossed)
            for d in self.draws
        ]


def task_repeats(task: Task) -> int:
    """How often the task's folds were drawn."""
    return max((fold.repeat for fold in task.folds), default=1)


def _rows_of(label: int, draws: Sequence[Sample]) -> list[Sample]:
    """The rows with one true class, from each draw that has any."""
    chosen = (
        Sample(truth[own], predicted[own], speakers[own])
        for truth, predicted, speakers, _ in draws
        for own in [truth == label]
    )
    return [draw for draw in chosen if len(draw.truth)]
