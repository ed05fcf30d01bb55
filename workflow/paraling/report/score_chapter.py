"""The answer for each task, and the scores and tests behind it."""

import numpy as np

from paraling.evaluation.results import Result, TaskResults, label_marks
from paraling.report import figures, two_classes
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.controls import strata_tables
from paraling.report.text import fixed, p_value
from paraling.report.verdicts import best_control, counted_by, measure_of
from paraling.wording import counted

_HEADINGS = {
    "wa": "WA %",
    "macro_f1": "Macro F1 %",
    "auc": "AUC %",
    "spearman": "Spearman",
    "mae": "MAE",
}


def overview(tasks: list[TaskResults]) -> Table:
    """A row for each task, and a column for each system."""
    notes, rows = Footnotes(), []
    systems = [*dict.fromkeys(result.system.name for task in tasks for result in task.answers)]
    for task in tasks:
        measure, cells = measure_of(task), dict.fromkeys(systems, "")
        for result in task.answers:
            cells[result.system.name] = notes.on(measure.whole(result.rows.estimate), result.marks)
        heading = measure.heading + " on devel" * (task.partition == "devel")
        sizes = str(task.rows.speaker_count), measure.text(task.rows.chance)
        control = best_control(task)
        rival = f"{control.name}, {measure.text(control.rows.score)}" if control else ""
        rows.append([task.title, heading, *sizes, *cells.values(), rival])
    return Table(
        place("overview"),
        "All tasks by systems",
        ["Task", "Score", "Speakers", "Chance", *systems, "Best control"],
        rows,
        notes.after("Each score has its 95 % interval over speakers."),
        text_columns=2,
    )


def answer(task: TaskResults, formats: list[str]) -> list[Block]:
    """The systems' scores, and below them the controls'."""
    measure, notes, chance = measure_of(task), Footnotes(), task.rows.chance
    lines = [
        (notes.on(result.system.name, result.marks), result.rows.estimate, _above(task, result))
        for result in task.answers
    ]
    lines += [
        (
            f"{control.name} alone",
            control.rows.estimate,
            "yes" if control.above_chance else "unclear",
        )
        for control in task.controls
        if task.rows.scorable
    ]
    note = f"Chance is {measure.text(chance)}." * task.rows.scorable
    if len(lines) > len(task.answers):
        note += (
            " A row with “alone” is a control, which sees only that column or that property of the "
            "recordings. Whether it is above chance is corrected for their number."
        )
    if not any(control.control.kind == "recording" for control in task.controls):
        note += " The recordings were not read, so they have no controls."
    where = place("answer", *task.owners)
    table = Table(
        where,
        f"Scores on {task.partition}",
        ["System", measure.heading, "95 % interval", "Above chance"],
        [[name, measure.text(e.value), measure.span(e.low, e.high), up] for name, e, up in lines],
        notes.after(note),
        muted_from=len(task.answers),
    )
    if not task.rows.scorable:
        return [table]
    figure = figures.intervals(
        [name for name, _, _ in lines],
        measure.scale * np.array([[e.value, e.low, e.high] for _, e, _ in lines]),
        measure.scale * chance,
        measure.heading,
        muted_from=len(task.answers),
    )
    detection = [two_classes.shares(task)] if task.task.scoring.positive else []
    picture = Picture(where, "", "", figures.saved(figure, formats))
    return [table, picture, *detection, *strata_tables(task)]


def _above(task: TaskResults, result: Result) -> str:
    if not task.rows.scorable:
        return "n/a"
    if not result.rows.estimate.low > task.rows.chance:
        return "unclear"
    return "so is a control" if task.rivals(result.system) else "yes"


def chapter(tasks: list[TaskResults], formats: list[str]) -> Chapter:
    count = sum(not np.isnan(c.p_holm) for task in tasks for c in task.comparisons)
    groups: list[Group] = []
    for task in tasks:
        blocks: list[Block] = [_pooled(task)]
        if task.comparisons:
            blocks.append(_differences(task))
        blocks += two_classes.blocks(task, formats)
        if task.repeats > 1:
            blocks.append(_per_draw(task))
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


def _pooled(task: TaskResults) -> Table:
    measure, notes = measure_of(task), Footnotes()
    rows = [
        [
            notes.on(result.system.name, result.marks),
            result.partition,
            str(result.rows.speaker_count),
            measure.text(result.rows.estimate.value),
            measure.span(result.rows.estimate.low, result.rows.estimate.high),
            *(fixed(score, measure.digits) for score in result.rows.other_scores.values()),
        ]
        for result in sorted(task.results, key=lambda result: result.partition != "test")
    ]
    others = [_HEADINGS[name] for name in task.rows.other_scores]
    return Table(
        place("scores", *task.owners),
        "Scores pooled over folds" if len(task.task.folds) > 1 else "Scores",
        ["System", "Partition", "Speakers", measure.heading, "95 % interval", *others],
        rows,
        notes.after(""),
        text_columns=2,
    )


def _differences(task: TaskResults) -> Table:
    measure, notes = measure_of(task), Footnotes()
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
        note += (
            f" McNemar's test compares accuracy, takes {counted_by(task)} as independent and is "
            "uncorrected."
        )
    return Table(
        place("differences", *task.owners),
        f"Paired differences in {measure.name} from {task.outcome.compare_to}, on {task.partition}",
        header,
        rows,
        notes.after(note),
    )


def _per_draw(task: TaskResults) -> Table:
    measure, notes = measure_of(task), Footnotes()
    rows = []
    for result in task.answers:
        draws = result.rows.draw_scores
        spread = draws.std(ddof=1) if len(draws) > 1 else np.nan
        numbers = (draws.mean(), spread, draws.min(), draws.max())
        rows.append([notes.on(result.system.name, result.marks), *map(measure.text, numbers)])
    return Table(
        place("repeats", *task.owners),
        f"{measure.heading} over {task.repeats} draws of the folds",
        ["System", "Mean", "SD", "Lowest", "Highest"],
        rows,
        notes.after(
            "The spread comes from the luck of the folds alone. Every draw has the same speakers, "
            "so the mean's interval is as wide as one draw's."
        ),
    )


def _per_fold(task: TaskResults) -> Table:
    """The main score of each fold, or its WA or MAE where no fold has two distinct labels."""
    measure, notes = measure_of(task), Footnotes()
    header = ["Fold", *(notes.on(result.system.name, result.marks) for result in task.answers)]
    systems = [dict(result.rows.split_by(result.rows.folds)) for result in task.answers]
    folds = [fold.name for fold in task.task.folds if fold.name in systems[0]]
    note = "Each fold is scored alone, so the mean can differ from the pooled score."
    if any(rows.scorable for rows in systems[0].values()):
        heading = measure.heading
        scores = [[measure.scale * rows[fold].score for rows in systems] for fold in folds]
        names = [notes.on(fold, label_marks(systems[0][fold])) for fold in folds]
    else:
        other = "mae" if task.regression else "wa"
        heading, names = _HEADINGS[other], folds
        scores = [[rows[fold].other_scores[other] for rows in systems] for fold in folds]
        note += f" Each fold's clips have one label, so no fold has a {measure.name}."
        header[1:] = [f"{name}, {heading}" for name in header[1:]]
    lines = [("Mean of folds", np.nanmean(scores, axis=0)), *zip(names, scores, strict=True)]
    return Table(
        place("folds", *task.owners),
        f"{heading} per fold, on {task.partition}",
        header,
        [[name, *(fixed(score, measure.digits) for score in line)] for name, line in lines],
        notes.after(note),
    )
