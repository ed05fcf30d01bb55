"""The answer for each task, and the scores and tests behind it."""

from statistics import fmean

import numpy as np

from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.findings import Result, TaskFindings
from paraling.report.text import fixed, p_value
from paraling.wording import counted

_HEADINGS = {
    "wa": "WA %",
    "macro_f1": "Macro F1 %",
    "auc": "AUC %",
    "spearman": "Spearman",
    "mae": "MAE",
}


def answer(task: TaskFindings, formats: list[str]) -> list[Block]:
    measure, notes = task.measure, Footnotes()
    names = [notes.on(result.system.name, result.marks) for result in task.answers]
    estimates = [result.estimate for result in task.answers]
    figure = figures.intervals(
        names,
        measure.scale * np.array([[e.value, e.low, e.high] for e in estimates]),
        measure.scale * task.rows.chance,
        measure.heading,
    )
    where = place("answer", *task.owners)
    return [
        Table(
            where,
            f"Scores on {task.partition}",
            ["System", measure.heading, "95 % interval", "Above chance"],
            [
                [name, measure.text(e.value), measure.span(e.low, e.high), _above(task, e.low)]
                for name, e in zip(names, estimates, strict=True)
            ],
            notes.after(f"Chance is {measure.text(task.rows.chance)}."),
        ),
        Picture(where, "", "", figures.saved(figure, formats)),
    ]


def _above(task: TaskFindings, low: float) -> str:
    return "yes" if low > task.rows.chance else "unclear"


def chapter(tasks: list[TaskFindings]) -> Chapter:
    count = sum(not np.isnan(c.p_holm) for task in tasks for c in task.comparisons)
    groups: list[Group] = []
    for task in tasks:
        blocks: list[Block] = [_pooled(task)]
        if task.comparisons:
            blocks.append(_differences(task))
        if len(task.task.folds) > 1:
            blocks.append(_per_fold(task))
        groups.append(Group(task.title, blocks, folded=bool(groups)))
    return Chapter(
        "statistics",
        "Scores and tests",
        "Intervals and tests resample speakers, because the clips of one speaker are not "
        "independent. Two systems' intervals can overlap although their paired difference is "
        "clear."
        + f" Holm's correction covers this run's {counted(count, 'comparison')}."
        * bool(count),
        groups,
    )


def _pooled(task: TaskFindings) -> Table:
    measure, notes = task.measure, Footnotes()
    rows = [
        [
            notes.on(result.system.name, result.marks),
            result.partition,
            str(result.rows.speaker_count),
            measure.text(result.estimate.value),
            measure.span(result.estimate.low, result.estimate.high),
            *(fixed(score, measure.digits) for score in result.rows.other_scores().values()),
        ]
        for result in sorted(task.results, key=lambda result: result.partition != "test")
    ]
    others = [_HEADINGS[name] for name in task.rows.other_scores()]
    return Table(
        place("scores", *task.owners),
        "Scores pooled over folds" if len(task.task.folds) > 1 else "Scores",
        ["System", "Partition", "Speakers", measure.heading, "95 % interval", *others],
        rows,
        notes.after(""),
        text_columns=2,
    )


def _differences(task: TaskFindings) -> Table:
    measure, notes = task.measure, Footnotes()
    header = ["System", "Difference", "95 % interval", "Speaker p", "Corrected p"]
    rows = [
        [
            notes.on(c.result.system.name, c.marks),
            measure.text(c.difference.value, signed=True),
            measure.span(c.difference.low, c.difference.high, signed=True),
            p_value(c.difference.p),
            p_value(c.p_holm),
            *([p_value(c.mcnemar.p)] if c.mcnemar else []),
        ]
        for c in task.comparisons
    ]
    note = "Verdicts follow the corrected p; the intervals are not corrected."
    if task.comparisons[0].mcnemar:
        header.append("McNemar p")
        note += " McNemar's test compares accuracy, takes clips as independent and is uncorrected."
    return Table(
        place("differences", *task.owners),
        f"Paired differences in {measure.name} from {task.outcome.compare_to}, on {task.partition}",
        header,
        rows,
        notes.after(note),
    )


def _per_fold(task: TaskFindings) -> Table:
    def by_fold(result: Result) -> dict[str, float]:
        return {fold: rows.score for fold, rows in result.rows.split_by(result.rows.folds)}

    notes = Footnotes()
    header = ["Fold", *(notes.on(result.system.name, result.marks) for result in task.answers)]
    scores = [by_fold(result) for result in task.answers]
    folds = [fold.name for fold in task.task.folds if fold.name in scores[0]]
    mean = ["Mean of folds", *(task.measure.text(fmean(s.values())) for s in scores)]
    return Table(
        place("folds", *task.owners),
        f"{task.measure.heading} per fold, on {task.partition}",
        header,
        [mean, *([fold, *(task.measure.text(s[fold]) for s in scores)] for fold in folds)],
        notes.after("Each fold is scored alone, so the mean can differ from the pooled score."),
    )
