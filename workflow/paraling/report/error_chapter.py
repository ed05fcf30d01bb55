"""Where each system goes wrong: by class, speaker, group and clip."""

import numpy as np
from sklearn.metrics import confusion_matrix

from paraling.evaluation.results import Result, TaskResults
from paraling.evaluation.scores import Scores
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.examples import clip_name
from paraling.report.feature_weights import weights_tables
from paraling.report.text import fixed, percent
from paraling.report.verdicts import (
    measure_of,
)

_MISTAKES = 8


def chapter(tasks: list[TaskResults], formats: list[str]) -> Chapter:
    groups: list[Group] = []
    for task in tasks:
        for result in task.answers:
            owners = (*task.owners, result.system.name)
            blocks: list[Block] = [
                _scatter(result, owners, formats)
                if task.regression
                else _confusions(task, result, owners)
            ]
            blocks += weights_tables(result.system.weights or {}, owners)
            if not result.rows.correct.all():
                blocks.append(_mistakes(task, result, owners))
            groups.append(Group(f"{task.title}, {result.system.name}", blocks, folded=bool(groups)))
        title = f"{task.title}, by speaker and group"
        groups.append(Group(title, _breakdowns(task), folded=task is not tasks[0]))
    return Chapter("errors", "Errors", "Which classes, speakers and clips go wrong.", groups)


def _breakdowns(task: TaskResults) -> list[Block]:
    clips = [task.dataset.clips[position] for position in task.rows.clips]
    several = len({clip.corpus for clip in clips}) > 1
    speakers = [f"{clip.corpus}: " * several + clip.speaker for clip in clips]
    tables: list[Block] = [
        _breakdown(task, group, [c.groups.get(group) or "(empty)" for c in clips], of_groups=True)
        for group in dict.fromkeys(name for clip in clips for name in clip.groups)
    ]
    return [*tables, _breakdown(task, "speaker", speakers, of_groups=False)]


def _breakdown(task: TaskResults, column: str, keys: list[str], *, of_groups: bool) -> Table:
    """A row for each distinct key, with every system's UAR, or MAE for regression.

    A row with one class has no UAR, and names that class. A speaker's row then gives the recall.
    A group's does not, because it would read as a sign that the system holds within the group.
    """
    values, first, groups, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )

    def means(per_clip: np.ndarray) -> np.ndarray:
        return np.bincount(groups, per_clip) / sizes

    def by_group(rows: Scores) -> np.ndarray:
        # A CCC means nothing where the label hardly varies, as a speaker's age.
        if task.regression:
            return means(np.abs(rows.truth - rows.predicted))
        return 100 * np.array([part.score for _, part in rows.split_by(groups)])

    def cells(scores: np.ndarray) -> list[str]:
        return [fixed(score, measure_of(task).digits) for score in scores]

    notes = Footnotes()
    names = [notes.on(result.system.name, result.marks) for result in task.answers]
    scores = np.column_stack([by_group(result.rows) for result in task.answers])
    recalls = 100 * np.column_stack([means(result.rows.correct) for result in task.answers])
    header = [column, "Clips", *names]
    rows = [[str(value), str(sizes[n]), *cells(scores[n])] for n, value in enumerate(values)]
    note = "Worst first." + " Each row averages the classes it has." * (not task.regression)
    one_class = np.isnan(scores[:, 0]) & (not task.regression)
    if one_class.any():
        note += " A row with only one class has no UAR."
        header += ["Only class", *(f"{name}, recall %" for name in names if not of_groups)]
        for n, row in enumerate(rows):
            if one_class[n]:
                row.append(task.rows.classes[task.rows.truth[first[n]]])
                row += [] if of_groups else cells(recalls[n])
            row += [""] * (len(header) - len(row))
    quality = np.where(one_class[:, None], recalls, scores).mean(axis=1)
    worst_first = np.lexsort((-quality if task.regression else quality, one_class))
    return Table(
        place("scores", *task.owners, *["groups"] * of_groups, column),
        f"{'MAE' if task.regression else 'UAR %'} by {column}, on {task.partition}",
        header,
        [rows[n] for n in worst_first],
        notes.after(note),
    )


def _confusions(task: TaskResults, result: Result, owners: tuple[str, ...]) -> Table:
    classes, notes = task.outcome.classes, Footnotes()
    counts = confusion_matrix(result.rows.truth, result.rows.predicted, labels=range(len(classes)))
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


def _mistakes(task: TaskResults, result: Result, owners: tuple[str, ...]) -> Table:
    def text(label: float) -> str:
        return f"{label:.4g}" if task.regression else task.outcome.classes[int(label)]

    rows = result.rows
    if task.regression:
        heading, size = "Error", np.abs(rows.predicted - rows.truth)
    elif rows.probabilities is not None:
        heading, size = "Probability", rows.probabilities.max(axis=1)
    else:
        heading, size = "Margin", np.diff(np.sort(rows.outputs)[:, -2:])[:, 0]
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
