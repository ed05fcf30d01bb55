"""For two classes: ROC curves, the AUC and its tests, and how well `positive` is detected."""

import numpy as np

from paraling.evaluation import metrics
from paraling.evaluation.results import Result, TaskResults
from paraling.report import figures
from paraling.report.blocks import Block, Footnotes, Picture, Table, place
from paraling.report.text import p_value
from paraling.report.verdicts import PERCENT

_HEADINGS = {
    "auc": "AUC %",
    "sensitivity": "Sensitivity %",
    "specificity": "Specificity %",
    "ppv": "PPV %",
    "npv": "NPV %",
}
_FALSE_ALARMS = np.linspace(0, 1, 501)  # the curves of several draws are averaged at these


def blocks(task: TaskResults, formats: list[str]) -> list[Block]:
    if len(task.outcome.classes) != 2 or not task.rows.scorable:
        return []
    found: list[Block] = [] if task.task.scoring.positive else [shares(task)]  # else in the answer
    if any(not np.isnan(comparison.auc_difference.value) for comparison in task.comparisons):
        found.append(_auc_differences(task))
    if ranking := [result for result in task.answers if result.rows.has_auc]:
        found.append(_curves(task, ranking, formats))
    return found


def shares(task: TaskResults) -> Table:
    notes, scoring = Footnotes(), task.task.scoring
    rows = [
        [
            notes.on(result.system.name, result.marks),
            *map(PERCENT.whole, result.rows.two_class_estimates.values()),
        ]
        for result in task.answers
    ]
    note = "With 95 % intervals over speakers."
    if scoring.sensitivity:
        note += f" Thresholds were chosen on devel for {100 * scoring.sensitivity:g} % sensitivity."
    if scoring.positive:
        share = PERCENT.text(task.rows.mean_of(lambda draw: np.mean(draw.truth == draw.positive)))
        note += f" The predictive values hold where {share} % are {scoring.positive}, as here."
    title = f"Detecting {scoring.positive}" if scoring.positive else "AUC"
    header = ["System", *(_HEADINGS[name] for name in task.rows.two_class_estimates)]
    where = place("two_classes", *task.owners)
    return Table(where, f"{title}, on {task.partition}", header, rows, notes.after(note))


def _auc_differences(task: TaskResults) -> Table:
    notes = Footnotes()
    rows = [
        [
            notes.on(comparison.result.system.name, comparison.marks),
            PERCENT.text((gain := comparison.auc_difference).value, signed=True),
            PERCENT.span(gain.low, gain.high, signed=True),
            p_value(gain.p),
            p_value(comparison.auc_p_holm),
        ]
        for comparison in task.comparisons
    ]
    return Table(
        place("auc_differences", *task.owners),
        f"Paired differences in AUC from {task.outcome.compare_to}, on {task.partition}",
        ["System", "Difference", "95 % interval", "Speaker p", "Corrected p"],
        rows,
        notes.after("The run's AUC tests are corrected among themselves, and decide no verdict."),
    )


def _curves(task: TaskResults, results: list[Result], formats: list[str]) -> Picture:
    notes, curves, points = Footnotes(), {}, []
    positive = 1 if task.rows.positive is None else task.rows.positive
    for result in results:
        each = [
            metrics.roc(d.truth == positive, d.margins * (2 * positive - 1), _FALSE_ALARMS)
            for d in result.rows.draws
        ]
        curves[notes.on(result.system.name, result.marks)] = 100 * np.mean(each, axis=0)
        rows = result.rows.decisions
        claimed, present = rows.predicted == positive, rows.truth == positive
        points.append([100 * claimed[~present].mean(), 100 * claimed[present].mean()])
    note = "Each system's decisions lie at its marker."
    note += " Each fold has its own threshold." * bool(task.task.scoring.sensitivity)
    note += " A curve is the mean over the draws of the folds." * (task.repeats > 1)
    return Picture(
        place("roc", *task.owners),
        f"ROC curves for {task.outcome.classes[positive]}, on {task.partition}",
        notes.after(note),
        figures.saved(figures.roc_curves(100 * _FALSE_ALARMS, curves, points), formats),
    )
