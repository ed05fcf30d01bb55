"""Each system's scores on a task, and whether it beats the system that it is compared to."""

from dataclasses import dataclass, field

import numpy as np

from paraling.corpus.dataset import Dataset
from paraling.evaluation import statistics
from paraling.evaluation.controls import ControlResult, score_controls
from paraling.evaluation.outcome import Outputs, SystemOutcome, TaskOutcome
from paraling.evaluation.scores import Scores, task_repeats
from paraling.evaluation.statistics import ALPHA, Difference, McNemar
from paraling.wording import first_few, listing

OPTIMISTIC = "optimistic: these clips also chose the settings"
_OVERLAP = "speakers occur in both training and scored clips, which flatters the score"
_NO_THRESHOLD = "it has no devel scores, so no threshold was chosen for the wanted sensitivity"


@dataclass(frozen=True)
class Result:
    """One system on one partition: pooled over folds, or in one fold."""

    system: SystemOutcome
    partition: str
    rows: Scores
    standing_marks: list[str]  # the task's and the system's, which hold for any of its rows

    @property
    def optimistic(self) -> bool:
        chose = self.system.optimistic or self.rows.thresholds is not None
        return self.partition == "devel" and chose

    @property
    def marks(self) -> list[str]:
        """The caveats that go wherever this score is shown."""
        return [OPTIMISTIC] * self.optimistic + self.standing_marks + label_marks(self.rows)

    def by_fold(self) -> dict[str, "Result"]:
        return {
            fold: Result(self.system, self.partition, rows, self.standing_marks)
            for fold, rows in self.rows.split_by(self.rows.folds)
        }


def label_marks(rows: Scores) -> list[str]:
    """A caveat if the rows have only one label, or lack some of the task's classes."""
    if not rows.scorable:
        measure = "CCC" if rows.regression else "UAR"
        return [f"all scored clips have the same label, so the {measure} is undefined"]
    if missing := rows.missing_classes:
        return [f"the UAR and macro F1 leave out {first_few(missing)}, which no scored clip has"]
    return []


@dataclass
class Comparison:
    """One system against the reference system, on the same clips."""

    result: Result
    reference: Result
    difference: Difference
    auc_difference: Difference
    mcnemar: McNemar | None
    too_few_speakers: bool
    p_holm: float = field(default=np.nan, init=False)  # known once all tasks are compared
    auc_p_holm: float = field(default=np.nan, init=False)

    @property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(self.result.marks + self.reference.marks))

    @property
    def verdict(self) -> str:
        ours, theirs = self.result.rows.decisions, self.reference.rows.decisions
        if np.array_equal(ours.predicted, theirs.predicted):
            return "same predictions"
        if not self.result.rows.scorable:
            return "undefined"
        if self.too_few_speakers:
            return "too few speakers"
        if self.p_holm < ALPHA:
            return "better" if self.difference.value > 0 else "worse"
        return "no clear difference"


class TaskResults:
    """The results of all systems on one task.

    `answers` are the results on `partition`, which is test unless no test clip has a label.
    `scarcity` says why the speakers are too few for a verdict, and is None if they are enough.
    """

    def __init__(self, dataset: Dataset, outcome: TaskOutcome, fewest_speakers: int) -> None:
        self.dataset, self.outcome, self.task = dataset, outcome, outcome.task
        self.title = f"{self.task.corpus}: {self.task.name}"
        self.owners = (self.task.corpus, self.task.name)  # the folders of its exports
        self.regression = self.task.kind == "regression"
        self.repeats = task_repeats(self.task)
        self.controls = score_controls(dataset, self.task, outcome.controls)
        self.results = [
            Result(system, partition, rows.in_clip_order(), self.marks(system))
            for system in outcome.systems
            for partition, outputs in (("devel", system.devel), ("test", system.test))
            if len(rows := self._scores(outputs))
        ]
        self.partition = "test" if any(r.partition == "test" for r in self.results) else "devel"
        self.answers = [r for r in self.results if r.partition == self.partition]
        self.rows = self.answers[0].rows  # clips, speakers and truth are the same for all
        self.scarcity = self._why_too_few(fewest_speakers)
        reference = self.result(outcome.compare_to, self.partition)
        self.comparisons = [
            self._compare(result, reference)
            for result in self.answers
            if reference and result is not reference
        ]

    def result(self, system: str, partition: str) -> Result | None:
        found = (r for r in self.results if (r.system.name, r.partition) == (system, partition))
        return next(found, None)

    def marks(self, system: SystemOutcome) -> list[str]:
        """The caveats that hold for every score of a system on this task."""
        overlap = [_OVERLAP] * self.task.speaker_overlap
        wanted = self.task.scoring.sensitivity and len(system.test.clips)
        unset = [_NO_THRESHOLD] * bool(wanted and system.test.thresholds is None)
        rivals = [control.mark for control in self.rivals(system)]
        return list(dict.fromkeys([*system.marks, *overlap, *unset, *self.task.marks, *rivals]))

    def rivals(self, system: SystemOutcome) -> list[ControlResult]:
        """The controls that could explain a system's answer."""
        if not any(control.above_chance for control in self.controls):
            return []
        rows = self._scores(system.test) or self._scores(system.devel)
        return [control for control in self.controls if control.rivals(rows)]

    def trial_scores(self, system: SystemOutcome) -> list[float]:
        """The main score of each of a system's trials, on the devel clips of all folds."""
        if not system.trials:
            return []
        devel = self._scores(system.trials[0].devel)
        return [devel.with_outputs(trial.devel.values).score for trial in system.trials]

    def predictions(self, system: SystemOutcome) -> Scores:
        """A system's rows for all test clips, with a label or without."""
        return Scores.of(self.dataset, self.task, system.test, unlabelled=True).in_clip_order()

    def fewest_devel_positives(self) -> int:
        """The positive clips or units of the fold that has the fewest to choose a threshold on."""
        labels, scoring = self.task.labels, self.task.scoring
        return min(
            len({scoring.units.get(c, c) for c in fold.devel if labels[c] == scoring.positive})
            for fold in self.task.folds
        )

    def trial_marks(self, system: SystemOutcome) -> list[str]:
        """The caveats of `trial_scores`."""
        devel = self.result(system.name, "devel")
        return self.marks(system) + (label_marks(devel.rows) if devel else [])

    def _scores(self, outputs: Outputs) -> Scores:
        return Scores.of(self.dataset, self.task, outputs)

    def _why_too_few(self, fewest: int) -> str | None:
        rows = self.rows.decisions
        if rows.speaker_count < fewest:
            return f"{rows.speaker_count} scored, where this run's tests need {fewest}"
        if not self.regression:
            parts = rows.split_by(rows.truth)
            if lone := [rows.classes[c] for c, part in parts if part.speaker_count == 1]:
                return f"one speaker gives all scored clips of {listing(lone, 'and of')}"
        return None

    def _compare(self, result: Result, reference: Result) -> Comparison:
        ours, theirs = result.rows, reference.rows
        gains = ours.difference(theirs), ours.difference(theirs, "auc")
        mcnemar = None
        if not self.regression and self.repeats == 1 and len(np.unique(ours.clips)) == len(ours):
            mcnemar = statistics.mcnemar(ours.decisions.correct, theirs.decisions.correct)
        return Comparison(result, reference, *gains, mcnemar, self.scarcity is not None)


def assess(dataset: Dataset, outcomes: list[TaskOutcome]) -> list[TaskResults]:
    """Every task's results, with p-values corrected for the comparisons of all tasks."""
    fewest = statistics.fewest_speakers(sum(len(task.systems) - 1 for task in outcomes))
    tasks = [TaskResults(dataset, task, fewest) for task in outcomes]
    comparisons = [comparison for task in tasks for comparison in task.comparisons]
    corrected = statistics.holm([comparison.difference.p for comparison in comparisons])
    of_aucs = statistics.holm([comparison.auc_difference.p for comparison in comparisons])
    for comparison, p, auc_p in zip(comparisons, corrected, of_aucs, strict=True):
        comparison.p_holm, comparison.auc_p_holm = p, auc_p
    return tasks
