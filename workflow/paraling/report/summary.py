"""One task's answer as the plain table that a run prints."""

from paraling.evaluation.results import TaskResults
from paraling.report.blocks import Footnotes
from paraling.report.text import fixed, one_line
from paraling.report.verdicts import (
    cautions,
    extent,
    measure_of,
)


def summary(task: TaskResults) -> str:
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
    lines += [f"  {line}" for line in (*notes.lines, *cautions(task))]
    return "".join(one_line(line) + "\n" for line in lines)
