"""Where each system goes wrong: by class, speaker, group and clip."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import confusion_matrix

from paraling.evaluation.groups import grouped
from paraling.evaluation.results import Result, TaskResults
from paraling.evaluation.scores import Scores
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.examples import clip_name
from paraling.report.feature_weights import weights_tables
from paraling.report.text import fixed, percent
from paraling.report.verdicts import counted_by, measure_of
from paraling.wording import counted

_MISTAKES = 8
_NO_UAR = " A row with only one class has no UAR."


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
            if not result.rows.decisions.correct.all():
                blocks.append(_mistakes(task, result, owners))
            groups.append(Group(f"{task.title}, {result.system.name}", blocks, folded=bool(groups)))
        title = f"{task.title}, by speaker and group"
        if tables := _breakdowns(task):
            groups.append(Group(title, tables, folded=task is not tasks[0]))
    return Chapter("errors", "Errors", "Which classes, speakers and clips go wrong.", groups)


def _breakdowns(task: TaskResults) -> list[Block]:
    clips = [task.dataset.clips[position] for position in task.rows.clips]
    columns = dict.fromkeys(name for clip in clips for name in clip.groups)
    tables = [_by_group(task, name, [c.groups.get(name, "") for c in clips]) for name in columns]
    return [*tables, *_by_speaker(task)]


def _parts(task: TaskResults, keys: np.ndarray) -> Iterator[tuple[Scores, ...]]:
    """Every system's rows for each distinct key, in the keys' order."""
    each = ([part for _, part in result.rows.split_by(keys)] for result in task.answers)
    return zip(*each, strict=True)


def _size(rows: Scores) -> int:
    return len(np.unique(rows.clips))


def _only_class(rows: Scores) -> str:
    return "" if rows.regression or rows.scorable else rows.classes[rows.truth[0]]


def _by_group(task: TaskResults, column: str, cells: list[str]) -> Table:
    """Every system's UAR with its interval, or its MAE, since a group's label may hardly vary.

    A group with one class gets no recall, which would read as if the system held within it.
    """
    measure, notes, (values, keys) = measure_of(task), Footnotes(), grouped(cells)
    header = [column, "Clips", "Speakers"]
    for result in task.answers:
        header += [notes.on(result.system.name, result.marks), f"{result.system.name}, interval"]
    rows = []
    for value, parts in zip(values, _parts(task, keys), strict=True):
        rows.append([value, str(_size(parts[0])), str(parts[0].speaker_count)])
        for part in parts:
            score = part.mae_estimate if task.regression else part.estimate
            rows[-1] += [measure.text(score.value), measure.span(score.low, score.high)]
        rows[-1].append(_only_class(parts[0]))
    note = "With 95 % intervals over speakers."
    note += " Each row averages the classes it has." * (not task.regression)
    if any(row[-1] for row in rows):
        header.append("Only class")
        note += _NO_UAR
    return Table(
        place("scores", *task.owners, "groups", column),
        _title(task, column),
        header,
        [row[: len(header)] for row in rows],
        notes.after(note),
    )


def _by_speaker(task: TaskResults) -> list[Table]:
    """The speakers with several scored clips or units. One alone is only right or wrong."""
    measure, notes = measure_of(task), Footnotes()
    names = [notes.on(result.system.name, result.marks) for result in task.answers]
    several = len({task.dataset.clips[clip].corpus for clip in task.rows.clips}) > 1
    ranked = []
    for parts in _parts(task, task.rows.speakers):
        if _size(parts[0].decisions) < 2:
            continue
        clip, only = task.dataset.clips[parts[0].clips[0]], _only_class(parts[0])
        scores = [part.mae if task.regression else part.score for part in parts]
        recalls = [part.decisions.correct.mean() for part in parts if only]
        row = [f"{clip.corpus}: " * several + clip.speaker, str(_size(parts[0]))]
        row += [*map(measure.text, scores), only, *map(measure.text, recalls)]
        quality = np.mean(recalls or scores)
        ranked.append((bool(only), -quality if task.regression else quality, row))
    if not ranked:
        return []
    header = ["speaker", "Clips", *names]
    note = "Worst first." + " Each row averages the classes it has." * (not task.regression)
    if any(only for only, _, _ in ranked):
        header += ["Only class", *(f"{name}, recall %" for name in names)]
        note += _NO_UAR
    if left_out := task.rows.speaker_count - len(ranked):
        note += (
            f" Left out: {counted(left_out, 'speaker')} with only one of the {counted_by(task)}."
        )
    rows = [(row + [""] * len(names))[: len(header)] for _, _, row in sorted(ranked)]
    where = place("scores", *task.owners, "speaker")
    return [Table(where, _title(task, "speaker"), header, rows, notes.after(note))]


def _title(task: TaskResults, column: str) -> str:
    return f"{'MAE' if task.regression else 'UAR %'} by {column}, on {task.partition}"


def _confusions(task: TaskResults, result: Result, owners: tuple[str, ...]) -> Table:
    classes, notes, rows = task.outcome.classes, Footnotes(), result.rows.decisions
    counts = confusion_matrix(rows.truth, rows.predicted, labels=range(len(classes)))
    present = np.flatnonzero(counts.sum(axis=1))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cells = [[fixed(n / task.repeats, int(task.repeats > 1)) for n in row] for row in counts]
    return Table(
        place("confusions", *owners),
        notes.on(f"Confusions on {result.partition}", result.marks),
        ["Label", *classes, "Recall %"],
        [[classes[c], *cells[c], percent(shares[c, c])] for c in present],
        notes.after(
            f"{counted_by(task).capitalize()}{' per draw of the folds' * (task.repeats > 1)}, "
            "with a column for each predicted class."
        ),
        shades=[[*shares[c].tolist(), 0.0] for c in present],
    )


def _scatter(result: Result, owners: tuple[str, ...], formats: list[str]) -> Picture:
    notes, rows = Footnotes(), result.rows.draws[0]
    return Picture(
        place("predictions", *owners),
        notes.on(f"Predictions on {result.partition}", result.marks),
        notes.after(
            "Right predictions lie on the dotted line."
            + " This is the first draw of the folds." * (len(result.rows.draws) > 1)
        ),
        figures.saved(figures.predicted_values(rows.truth, rows.predicted), formats),
    )


def _mistakes(task: TaskResults, result: Result, owners: tuple[str, ...]) -> Table:
    def text(label: float) -> str:
        return f"{label:.4g}" if task.regression else task.outcome.classes[int(label)]

    rows, score_by = result.rows.decisions, task.task.scoring.score_by
    if task.regression:
        heading, size = "Error", np.abs(rows.predicted - rows.truth)
    elif rows.probabilities is not None:
        heading, size = "Probability", rows.probabilities[np.arange(len(rows)), rows.predicted]
    else:
        heading, size = "Margin", np.diff(np.sort(rows.outputs)[:, -2:])[:, 0]
    wrong = np.flatnonzero(~rows.correct)
    wrong = wrong[np.argsort(-size[wrong], kind="stable")]
    once = np.sort(np.unique(rows.clips[wrong], return_index=True)[1])  # of several folds' rows
    lines = []
    for row in wrong[once[:_MISTAKES]]:
        clip = task.dataset.clips[rows.clips[row]]
        name = task.task.scoring.units[rows.clips[row]] if score_by else clip_name(clip)
        labels = text(rows.truth[row]), text(rows.predicted[row])
        lines.append([name, clip.speaker, *labels, fixed(size[row], 3)])
    return Table(
        place("mistakes", *owners),
        "The largest errors" if task.regression else "The most confident mistakes",
        ["Unit" if score_by else "Clip", "Speaker", "Label", "Prediction", heading],
        lines,
        "Listening to these may show what misleads the system.",
        text_columns=4,
    )
