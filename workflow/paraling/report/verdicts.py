"""Results in words: a task's main score, its comparisons, its cautions and what was chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paraling.evaluation.outcome import SystemOutcome
from paraling.evaluation.results import Comparison, TaskResults
from paraling.evaluation.statistics import ALPHA
from paraling.report.text import fixed, p_value
from paraling.wording import counted, setting_text

_MANY_SPEAKERS = 30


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


_UAR = Measure("UAR", "UAR %", scale=100, digits=1, unit="points")
_CCC = Measure("CCC", "CCC", scale=1, digits=3, unit="CCC")


def measure_of(task: TaskResults) -> Measure:
    return _CCC if task.regression else _UAR


def extent(task: TaskResults) -> str:
    """The clips, speakers and protocol that the answer rests on."""
    clips = counted(len(np.unique(task.rows.clips)), f"{task.partition} clip")
    return f"{clips} from {counted(task.rows.speaker_count, 'speaker')}, {task.task.protocol}"


def cautions(task: TaskResults) -> list[str]:
    sentences = []
    if task.partition == "devel":
        sentences.append("No test clip has a label, so these are devel scores.")
    if task.scarcity:
        sentences.append(f"Too few speakers to conclude anything: {task.scarcity}.")
    elif task.comparisons and task.rows.scorable and task.rows.speaker_count < _MANY_SPEAKERS:
        sentences.append(
            f"With {task.rows.speaker_count} speakers, only large differences can be shown."
        )
    return sentences


def verdict_text(task: TaskResults, comparison: Comparison) -> str:
    """The rest of a sentence that starts with the compared system's name."""
    other, gain, measure = comparison.reference.system.name, comparison.difference, measure_of(task)
    size = f"{measure.text(gain.value, signed=True)} {measure.unit}"
    if comparison.verdict == "same predictions":
        return f"makes the same predictions as {other}."
    if comparison.verdict == "undefined":
        return f"cannot be compared with {other} by {measure.name}."
    if comparison.verdict == "too few speakers":
        return f"differs from {other} by {size}, on too few speakers to conclude anything."
    claim = {"better": "beats", "worse": "is worse than"}.get(
        comparison.verdict, "does not clearly differ from"
    )
    p = p_value(comparison.p_holm)
    lost = gain.p < ALPHA <= comparison.p_holm
    return (
        f"{claim} {other}{' on devel' * (task.partition == 'devel')}: {size} "
        f"(95 % interval {measure.span(gain.low, gain.high, signed=True)}; "
        f"corrected p {p.replace('<', '< ') if '<' in p else '= ' + p})."
        + " The difference would count alone, but not among this run's comparisons."
        * lost
    )


def pruning_text(system: SystemOutcome) -> str:
    """A sentence for a pruning system that chose not to prune in some fold, else nothing."""
    chosen = list(system.chosen.values())
    pruned = [trial.setting for trial in system.trials if trial.pruned]
    whole = sum(setting not in pruned for setting in chosen)
    if not pruned or not whole:
        return ""
    if whole < len(chosen):
        return f"It chose no pruning in {whole} of {len(chosen)} folds."
    return "It chose not to prune."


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
