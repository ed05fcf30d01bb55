"""What the numbers say: each system's scores, and whether it beats the one it is compared to."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from paraling.corpus.dataset import Dataset
from paraling.evaluation import statistics
from paraling.evaluation.outcome import RunOutcome, SystemOutcome, TaskOutcome
from paraling.evaluation.statistics import ALPHA, Difference, Estimate, McNemar
from paraling.report.labelled import CCC, UAR, Labelled, Labels
from paraling.report.text import p_value, setting_text
from paraling.wording import counted, listing

OPTIMISTIC = "optimistic: these clips also chose the settings"
_OVERLAP = "speakers occur in both training and scored clips, which flatters the score"
_MANY_SPEAKERS = 30


@dataclass(frozen=True)
class Result:
    """One system on one partition, pooled over folds."""

    system: SystemOutcome
    partition: str
    rows: Labelled

    @cached_property
    def estimate(self) -> Estimate:
        rows = self.rows
        return statistics.estimate(
            rows.truth, rows.predicted, rows.speakers, regression=rows.regression
        )

    @property
    def optimistic(self) -> bool:
        return self.partition == "devel" and self.system.optimistic

    @property
    def pruning_choice(self) -> str:
        """A sentence, for a pruning system that chose not to prune somewhere."""
        chosen = list(self.system.chosen.values())
        pruned = [trial.setting for trial in self.system.trials if trial.pruned]
        whole = sum(setting not in pruned for setting in chosen)
        if not pruned or not whole:
            return ""
        if whole < len(chosen):
            return f"It chose no pruning in {whole} of {len(chosen)} folds."
        return "It chose not to prune."

    @property
    def marks(self) -> list[str]:
        return [OPTIMISTIC] * self.optimistic + self.system.marks


@dataclass
class Comparison:
    result: Result
    reference: Result
    difference: Difference
    mcnemar: McNemar | None
    too_few_speakers: bool
    p_holm: float = field(default=np.nan, init=False)  # known once all tasks are compared

    @property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(self.result.marks + self.reference.marks))

    @property
    def verdict(self) -> str:
        if np.array_equal(self.result.rows.predicted, self.reference.rows.predicted):
            return "same predictions"
        if self.too_few_speakers:
            return "too few speakers"
        if self.p_holm < ALPHA:
            return "better" if self.difference.value > 0 else "worse"
        return "no clear difference"

    @property
    def sentence(self) -> str:
        """What follows the system's name."""
        other, gain = self.reference.system.name, self.difference
        measure = CCC if self.result.rows.regression else UAR
        size = f"{measure.text(gain.value, signed=True)} {measure.unit}"
        if self.verdict == "same predictions":
            return f"makes the same predictions as {other}."
        if self.verdict == "too few speakers":
            return f"differs from {other} by {size}, on too few speakers to conclude anything."
        claim = {"better": "beats", "worse": "is worse than"}.get(
            self.verdict, "does not clearly differ from"
        )
        p = p_value(self.p_holm)
        lost = gain.p < ALPHA <= self.p_holm
        return (
            f"{claim} {other}{' on devel' * (self.result.partition == 'devel')}: {size} "
            f"(95 % interval {measure.span(gain.low, gain.high, signed=True)}; "
            f"corrected p {p.replace('<', '< ') if '<' in p else '= ' + p})."
            + " The difference would count alone, but not among this run's comparisons."
            * lost
        )


class TaskFindings:
    def __init__(self, dataset: Dataset, outcome: TaskOutcome, fewest_speakers: int) -> None:
        if outcome.task.speaker_overlap:
            systems = [replace(s, marks=[*s.marks, _OVERLAP]) for s in outcome.systems]
            outcome = replace(outcome, systems=systems)
        self.dataset, self.outcome, self.task = dataset, outcome, outcome.task
        self.title = f"{self.task.corpus}: {self.task.name}"
        self.owners = (self.task.corpus, self.task.name)  # the folders of its exports
        self.labels = Labels(dataset, outcome)
        self.regression = self.labels.regression
        self.measure = CCC if self.regression else UAR
        self.results = [
            Result(system, partition, rows)
            for system in outcome.systems
            for partition, scored in (("devel", system.devel), ("test", system.test))
            if len(scored.clips) and len(rows := self.labels.beside(scored))
        ]
        # The answer rests on test clips, or on devel where no test clip has a label.
        self.partition = "test" if any(r.partition == "test" for r in self.results) else "devel"
        self.answers = [r for r in self.results if r.partition == self.partition]
        self.rows = self.answers[0].rows  # clips, speakers and truth are the same for all
        self._scarcity = self._why_too_few(fewest_speakers)
        reference = next(r for r in self.answers if r.system.name == outcome.compare_to)
        self.comparisons = [self._compare(r, reference) for r in self.answers if r is not reference]

    def result(self, system: str, partition: str) -> Result | None:
        found = (r for r in self.results if (r.system.name, r.partition) == (system, partition))
        return next(found, None)

    @property
    def extent(self) -> str:
        clips = counted(len(np.unique(self.rows.clips)), f"{self.partition} clip")
        return f"{clips} from {counted(self.rows.speaker_count, 'speaker')}, {self.task.protocol}"

    @property
    def cautions(self) -> list[str]:
        cautions = []
        if self.partition == "devel":
            cautions.append("No test clip has a label, so these are devel scores.")
        if self._scarcity:
            cautions.append(f"Too few speakers to conclude anything: {self._scarcity}.")
        elif self.comparisons and self.rows.speaker_count < _MANY_SPEAKERS:
            cautions.append(
                f"With {self.rows.speaker_count} speakers, only large differences can be shown."
            )
        return cautions

    def _why_too_few(self, fewest: int) -> str | None:
        rows = self.rows
        if rows.speaker_count < fewest:
            return f"{rows.speaker_count} scored, where this run's tests need {fewest}"
        if not self.regression:
            parts = rows.split_by(rows.truth)
            if lone := [self.outcome.classes[c] for c, part in parts if part.speaker_count == 1]:
                return f"one speaker gives all scored clips of {listing(lone, 'and of')}"
        return None

    def _compare(self, result: Result, reference: Result) -> Comparison:
        ours, theirs = result.rows, reference.rows
        difference = statistics.difference(
            ours.truth, ours.predicted, theirs.predicted, ours.speakers, regression=self.regression
        )
        countable = not self.regression and len(np.unique(ours.clips)) == len(ours)
        mcnemar = statistics.mcnemar(ours.correct, theirs.correct) if countable else None
        return Comparison(result, reference, difference, mcnemar, self._scarcity is not None)


def choice_text(system: SystemOutcome, setting: dict[str, Any]) -> str:
    """What sets a setting apart from the system's others."""
    words = setting_text(
        {
            key: value
            for key, value in setting.items()
            if not system.trials or any(t.setting.get(key) != value for t in system.trials)
        }
    )
    pruned = [trial.setting for trial in system.trials if trial.pruned]
    if pruned and setting not in pruned:
        return f"no pruning, {words}" if words else "no pruning"
    return words


def find(outcome: RunOutcome) -> list[TaskFindings]:
    """Every task's findings, with p-values corrected for all comparisons of the run."""
    fewest = statistics.fewest_speakers(sum(len(task.systems) - 1 for task in outcome.tasks))
    tasks = [TaskFindings(outcome.dataset, task, fewest) for task in outcome.tasks]
    comparisons = [comparison for task in tasks for comparison in task.comparisons]
    corrected = statistics.holm([comparison.difference.p for comparison in comparisons])
    for comparison, p in zip(comparisons, corrected, strict=True):
        comparison.p_holm = p
    return tasks
