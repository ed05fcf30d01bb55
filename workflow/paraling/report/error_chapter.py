"""Where each system goes wrong: by class, speaker, group and clip."""

import numpy as np

from paraling.evaluation import metrics
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.examples import clip_name
from paraling.report.feature_weights import weights_table
from paraling.report.findings import Result, TaskFindings
from paraling.report.labelled import Labelled
from paraling.report.text import fixed, percent

_MISTAKES = 8


def chapter(tasks: list[TaskFindings], formats: list[str]) -> Chapter:
    groups: list[Group] = []
    for task in tasks:
        for result in task.answers:
            owners = (*task.owners, result.system.name)
            blocks: list[Block] = [
                _scatter(result, owners, formats)
                if task.regression
                else _confusions(task, result, owners)
            ]
            if result.system.weights:
                blocks.append(weights_table(result.system.weights, owners))
            if not result.rows.correct.all():
                blocks.append(_mistakes(task, result, owners))
            groups.append(Group(f"{task.title}, {result.system.name}", blocks, folded=bool(groups)))
        title = f"{task.title}, by speaker and group"
        groups.append(Group(title, _breakdowns(task), folded=task is not tasks[0]))
    return Chapter("errors", "Errors", "Which classes, speakers and clips go wrong.", groups)


def _breakdowns(task: TaskFindings) -> list[Block]:
    clips = [task.dataset.clips[position] for position in task.rows.clips]
    several = len({clip.corpus for clip in clips}) > 1
    speakers = [f"{clip.corpus}: " * several + clip.speaker for clip in clips]
    tables: list[Block] = [
        _breakdown(task, group, [c.groups.get(group) or "(empty)" for c in clips], "groups")
        for group in dict.fromkeys(name for clip in clips for name in clip.groups)
    ]
    return [*tables, _breakdown(task, "speaker", speakers)]


def _breakdown(task: TaskFindings, column: str, keys: list[str], *folder: str) -> Table:
    values, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)

    def by_group(rows: Labelled) -> np.ndarray:
        # A CCC means nothing where the label hardly varies, as a speaker's age.
        if task.regression:
            return np.bincount(groups, np.abs(rows.truth - rows.predicted)) / sizes
        return 100 * metrics.uar_by_group(rows.truth, rows.predicted, groups)

    notes = Footnotes()
    names = [notes.on(result.system.name, result.marks) for result in task.answers]
    scores = np.column_stack([by_group(result.rows) for result in task.answers])
    worst_first = np.argsort(scores.mean(axis=1) * (-1 if task.regression else 1), kind="stable")
    rows = [
        [str(values[n]), str(sizes[n]), *(fixed(score, task.measure.digits) for score in scores[n])]
        for n in worst_first
    ]
    return Table(
        place("scores", *task.owners, *folder, column),
        f"{'MAE' if task.regression else 'UAR %'} by {column}, on {task.partition}",
        [column, "Clips", *names],
        rows,
        notes.after(
            "Worst first." + " Each row averages the classes it has." * (not task.regression)
        ),
    )


def _confusions(task: TaskFindings, result: Result, owners: tuple[str, ...]) -> Table:
    classes, notes = task.outcome.classes, Footnotes()
    counts = metrics.confusion(result.rows.truth, result.rows.predicted, len(classes))
    present = np.flatnonzero(counts.sum(axis=1))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return Table(
        place("confusions", *owners),
        notes.on(f"Confusions on {result.partition}", result.marks),
        ["Label", *classes, "Recall %"],
        [[classes[c], *map(str, counts[c]), percent(shares[c, c])] for c in present],
        notes.after("Clips, with a column for each predicted class. Shades are shares of a row."),
        shades=[[*shares[c].tolist(), 0.0] for c in present],
    )


def _scatter(result: Result, owners: tuple[str, ...], formats: list[str]) -> Picture:
    notes = Footnotes()
    return Picture(
        place("predictions", *owners),
        notes.on(f"Predictions on {result.partition}", result.marks),
        notes.after("Right predictions lie on the dotted line."),
        figures.saved(figures.predicted_values(result.rows.truth, result.rows.predicted), formats),
    )


def _mistakes(task: TaskFindings, result: Result, owners: tuple[str, ...]) -> Table:
    def text(label: float) -> str:
        return f"{label:.4g}" if task.regression else task.outcome.classes[int(label)]

    rows = result.rows
    if task.regression:
        heading, size = "Error", np.abs(rows.predicted - rows.truth)
    elif rows.probabilities is not None:
        heading, size = "Probability", rows.probabilities.max(axis=1)
    else:
        heading, size = "Margin", np.diff(np.sort(rows.scores)[:, -2:])[:, 0]
    wrong = np.flatnonzero(~rows.correct)
    lines = []
    for row in wrong[np.argsort(-size[wrong], kind="stable")[:_MISTAKES]]:
        clip = task.dataset.clips[rows.clips[row]]
        labels = text(rows.truth[row]), text(rows.predicted[row])
        lines.append([clip_name(clip), clip.speaker, *labels, fixed(size[row], 3)])
    return Table(
        place("mistakes", *owners),
        "The largest errors" if task.regression else "The most confident mistakes",
        ["Clip", "Speaker", "Label", "Prediction", heading],
        lines,
        "Worth a listen: the label may be wrong.",
        text_columns=4,
    )
