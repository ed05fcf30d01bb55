"""Whether the probabilities hold on test clips."""

import numpy as np

from paraling.evaluation.results import TaskResults
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.text import fixed, percent
from paraling.report.verdicts import counted_by

_MOST_BINS = 10
_CLIPS_PER_BIN = 30


def chapter(tasks: list[TaskResults], formats: list[str]) -> Chapter:
    shown = [(task, blocks) for task in tasks if (blocks := _blocks(task, formats))]
    return Chapter(
        "calibration",
        "Calibration",
        "Each fold turns scores into probabilities by what it saw on its devel speakers. If that "
        "holds on test, then of the clips predicted at 80 %, eight in ten are right.",
        [Group(task.title, blocks, folded=n > 0) for n, (task, blocks) in enumerate(shown)],
    )


def _blocks(task: TaskResults, formats: list[str]) -> list[Block]:
    notes, rows, curves = Footnotes(), [], {}
    for result in task.results:
        decisions = result.rows.decisions
        probabilities = decisions.probabilities
        if result.partition != "test" or probabilities is None or task.regression:
            continue
        confidence, correct = probabilities.max(axis=1), probabilities.argmax(1) == decisions.truth
        count = np.clip(len(correct) // task.repeats // _CLIPS_PER_BIN, 1, _MOST_BINS)
        edges = np.quantile(confidence, np.arange(1, count) / count)
        _, bins = np.unique(np.searchsorted(edges, confidence), return_inverse=True)
        sums = np.column_stack([np.bincount(bins, confidence), np.bincount(bins, correct)])
        error = np.abs(sums[:, 0] - sums[:, 1]).sum() / len(correct)
        targets = decisions.truth[:, None] == np.arange(probabilities.shape[1])
        brier = ((probabilities - targets) ** 2).sum(axis=1).mean()
        name = notes.on(result.system.name, result.marks)
        curves[name] = 100 * sums / np.bincount(bins)[:, None]
        shares = map(percent, (confidence.mean(), correct.mean(), error))
        rows.append([name, *shares, fixed(brier, 3)])
    if not rows:
        return []
    where = place("calibration", *task.owners)
    table = Table(
        where,
        "Calibration on test",
        ["System", "Confidence %", "Correct %", "ECE", "Brier"],
        rows,
        notes.after(
            "The expected calibration error (ECE) is the mean gap between confidence and "
            "correctness over the figure's bins, in points; with few clips, luck alone makes it "
            "several. For it and the Brier score, lower is better."
        ),
    )
    picture = Picture(
        where,
        "Reliability",
        f"{counted_by(task).capitalize()} in bins of about equal size. "
        "Below the dotted line, a system is too sure.",
        figures.saved(figures.reliability(curves), formats),
    )
    return [table, picture]
