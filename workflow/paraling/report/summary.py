"""summary.txt, which a run prints: each task's answer as a table, and the check's notes."""

import re
import textwrap

from paraling.corpus.dataset import Dataset
from paraling.evaluation.results import TaskResults
from paraling.report.blocks import Footnotes
from paraling.report.text import fixed, one_line
from paraling.report.verdicts import (
    cautions,
    extent,
    measure_of,
)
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
    table = [["system", measure.name, "95 % interval", other.upper(), against]]
    for result in task.answers:
        name, estimate = result.system.name, result.rows.estimate
        table.append(
            [
                notes.on(name, result.marks),
                measure.text(estimate.value),
                measure.span(estimate.low, estimate.high),
                fixed(result.rows.other_scores[other], measure.digits),
                verdicts.get(name, ""),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [f"{task.title} ({extent(task)}; chance is {measure.text(task.rows.chance)})"]
    for row in table:
        cells = (f"{c:{side}{w}}" for c, side, w in zip(row, "<>>><", widths, strict=True))
        lines.append("  " + "  ".join(cells).rstrip())
    return lines + [f"  {line}" for line in (*notes.lines, *cautions(task))]
