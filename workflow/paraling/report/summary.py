"""summary.txt, which a run prints: each task's answer as a table, and the check's notes."""

import re
import textwrap

from paraling.corpus.dataset import Dataset
from paraling.evaluation.results import Result, TaskResults
from paraling.report.blocks import Footnotes
from paraling.report.text import fixed, one_line
from paraling.report.verdicts import PERCENT, cautions, extent, measure_of
from paraling.wording import counted

_NOTE_WIDTH = 200


def summary(dataset: Dataset, tasks: list[TaskResults]) -> str:
    sections = [_answer(task) for task in tasks]
    notes = [_brief(note) for note in dataset.notes]
    if dataset.skipped:
        notes.append(f"The run left out {counted(len(dataset.skipped), 'clip')}.")
    if notes:
        heading = "Notes on the data (report.html has them in full)"
        sections.append([heading, *(f"  {note}" for note in notes)])
    return "\n".join("".join(one_line(line) + "\n" for line in lines) for lines in sections)


def _brief(note: str) -> str:
    """The note's first sentence, cut short if it is long."""
    return textwrap.shorten(
        re.split(r"(?<=\.) (?=[A-Z])", note)[0], _NOTE_WIDTH, placeholder=" ..."
    )


def _answer(task: TaskResults) -> list[str]:
    measure = measure_of(task)
    other = "mae" if task.regression else "wa"
    verdicts = {
        c.result.system.name: f"{measure.text(c.difference.value, signed=True)}, {c.verdict}"
        for c in task.comparisons
    }
    notes = Footnotes()
    against = f"against {task.outcome.compare_to}" if verdicts else ""
    spread = [f"{task.repeats} draws"] * (task.repeats > 1)
    table = [["system", measure.name, "95 % interval", other.upper(), *spread, against]]
    for result in task.answers:
        name, estimate, draws = result.system.name, result.rows.estimate, result.rows.draw_scores
        table.append(
            [
                notes.on(name, result.marks),
                measure.text(estimate.value),
                measure.span(estimate.low, estimate.high),
                fixed(result.rows.other_scores[other], measure.digits),
                *[measure.span(draws.min(), draws.max())] * (task.repeats > 1),
                verdicts.get(name, ""),
            ]
        )
    for control in task.controls:
        estimate = control.rows.estimate
        cells = measure.text(estimate.value), measure.span(estimate.low, estimate.high)
        verdict = "a control" + ", above chance" * control.above_chance
        table.append([f"{control.name} alone", *cells, *[""] * (1 + len(spread)), verdict])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [f"{task.title} ({extent(task)}; chance is {measure.text(task.rows.chance)})"]
    sides = "<".ljust(len(widths) - 1, ">") + "<"
    for row in table:
        padded = (f"{c:{side}{w}}" for c, side, w in zip(row, sides, widths, strict=True))
        lines.append("  " + "  ".join(padded).rstrip())
    if task.rows.positive is not None:
        lines += [f"  {_detection(result)}" for result in task.answers]
    return lines + [f"  {line}" for line in (*notes.lines, *cautions(task))]


def _detection(result: Result) -> str:
    estimates = result.rows.two_class_estimates
    names = {"auc": "AUC", "sensitivity": "sensitivity", "specificity": "specificity"}
    shares = (f"{shown} {PERCENT.whole(estimates[name])}" for name, shown in names.items())
    return f"{result.system.name}: {', '.join(shares)}"
