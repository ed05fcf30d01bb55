"""Results in words: a task's main score, its comparisons, its cautions and what was chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paraling.evaluation.choice import positives_needed
from paraling.evaluation.controls import ControlResult
from paraling.evaluation.outcome import SystemOutcome
from paraling.evaluation.results import Comparison, Result, TaskResults
from paraling.evaluation.statistics import ALPHA, Estimate
from paraling.report.text import fixed, p_value, percent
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

    def whole(self, estimate: Estimate) -> str:
        """As in "71.2 (59.0 to 81.4)"."""
        text = self.text(estimate.value)
        return (
            text if np.isnan(estimate.low) else f"{text} ({self.span(estimate.low, estimate.high)})"
        )


PERCENT = Measure("UAR", "UAR %", scale=100, digits=1, unit="points")
_CCC = Measure("CCC", "CCC", scale=1, digits=3, unit="CCC")


def measure_of(task: TaskResults) -> Measure:
    return _CCC if task.regression else PERCENT


def counted_by(task: TaskResults) -> str:
    """What the scores count, in the plural."""
    return "decisions" if task.task.scoring.score_by else "clips"


def extent(task: TaskResults) -> str:
    """The clips, speakers and protocol that the answer rests on."""
    clips = counted(len(np.unique(task.rows.clips)), f"{task.partition} clip")
    unit = f", one decision for each {by}" if (by := task.task.scoring.score_by) else ""
    return f"{clips} from {counted(task.rows.speaker_count, 'speaker')}{unit}, {task.task.protocol}"


def best_result(task: TaskResults) -> Result:
    return max(task.answers, key=lambda result: result.rows.score)


def best_control(task: TaskResults) -> ControlResult | None:
    scored = [control for control in task.controls if control.rows.scorable]
    return max(scored, key=lambda control: control.rows.score, default=None)


def finding(task: TaskResults) -> str:
    """What the best system reached, and whether that is more than chance."""
    best, measure, count = best_result(task), measure_of(task), len(task.answers)
    rows, estimate = best.rows, best.rows.estimate
    if not rows.scorable:
        return f"All scored clips have the same label, so there is no {measure.name}."
    chance = f"chance ({measure.text(rows.chance)})"
    if rows.estimate_at(ALPHA / count).low > rows.chance:
        claim = f"That is clearly above {chance}."
    elif estimate.low > rows.chance:
        claim = f"That is above {chance}, but the best of {count} systems may be so by luck."
    else:
        claim = f"That is not clearly above {chance}."
    sentences = [
        f"{best.system.name} {'scores highest, with' if count > 1 else 'reaches'} a "
        f"{measure.name} of {measure.text(estimate.value)}{' %' * (measure.scale > 1)} "
        f"(95 % interval {measure.span(estimate.low, estimate.high)}).",
        claim,
    ]
    if len(draws := rows.draw_scores) > 1:
        span = measure.span(draws.min(), draws.max())
        sentences.append(f"The {len(draws)} draws of the folds gave from {span}.")
    if rows.positive is not None:
        shares = rows.two_class_estimates
        sentences.append(
            f"It detects {rows.classes[rows.positive]} with a sensitivity of "
            f"{percent(shares['sensitivity'].value)} % and a specificity of "
            f"{percent(shares['specificity'].value)} %"
            + f", and has an AUC of {percent(shares['auc'].value)} %" * rows.has_auc
            + "."
        )
    if (control := best_control(task)) and not task.rivals(best.system):
        behind = rows.difference(control.rows).low > 0
        sentences.append(
            f"The best control, {control.name} alone, reaches {measure.text(control.rows.score)}, "
            f"which is {'' if behind else 'not '}clearly less."
        )
    return " ".join(sentences)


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
    wanted = task.task.scoring.sensitivity
    if wanted and (fewest := task.fewest_devel_positives()) < (needed := positives_needed(wanted)):
        sentences.append(
            f"A threshold for {100 * wanted:g} % sensitivity needs {needed} positive "
            f"{counted_by(task)} on devel. Some fold had {fewest}, so it may fall short."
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
