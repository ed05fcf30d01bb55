"""controls.csv, the systems' scores within a control's strata, and the controls in words."""

from collections.abc import Iterator

import numpy as np

from paraling.evaluation.controls import ControlResult
from paraling.evaluation.result_rows import (
    Row,
    estimate_cells,
    in_main_units,
    main_column,
    size_cells,
    unit_columns,
)
from paraling.evaluation.results import TaskResults
from paraling.evaluation.scores import Scores
from paraling.report.blocks import Table, place
from paraling.report.verdicts import measure_of
from paraling.wording import listing

_MOST_STRATA = 30


def control_columns(tasks: list[TaskResults]) -> list[str]:
    return [
        *("corpus", "task", "control", "kind", "partition", "clips", "uar", "uar_low", "uar_high"),
        *["ccc", "ccc_low", "ccc_high"] * any(task.regression for task in tasks),
        *("chance", "speakers", "above_chance", "marked_systems", *unit_columns(tasks)),
    ]


def control_rows(task: TaskResults) -> Iterator[Row]:
    for control in task.controls:
        rows = control.rows
        numbers = estimate_cells(main_column(task), rows.estimate) | {"chance": rows.chance}
        yield {
            **in_main_units(task, numbers),
            **size_cells(task, rows),
            "corpus": task.task.corpus,
            "task": task.task.name,
            "control": control.name,
            "kind": control.control.kind,
            "partition": task.partition,
            "above_chance": control.above_chance,
            "marked_systems": "; ".join(_marked(task, control)),
        }


def strata_tables(task: TaskResults) -> list[Table]:
    """For each control that marks a score, the marked systems' scores within its strata."""
    return [_strata_table(task, control) for control in task.controls if _marked(task, control)]


def control_sentences(tasks: list[TaskResults]) -> str:
    """For the methods text."""
    if not (names := dict.fromkeys(control.name for task in tasks for control in task.controls)):
        return ""
    return (
        f"As controls, ridge regressions on {listing(names)}, each alone, went through the same "
        "folds and statistics as the systems. A score was marked if a control had two thirds or "
        "more of its lead over chance, and the control's interval excluded chance after "
        "Bonferroni's correction for the task's controls, at a level of 2 % under cross-validation "
        "and else of 5 %."
    )


def _marked(task: TaskResults, control: ControlResult) -> dict[str, Scores]:
    return {each.system.name: each.rows for each in task.answers if control.rivals(each.rows)}


def _strata_table(task: TaskResults, control: ControlResult) -> Table:
    measure, systems = measure_of(task), _marked(task, control)
    column, strata = control.strata()
    largest = np.argsort([-mask.sum() for _, mask in strata], kind="stable")[:_MOST_STRATA]

    def line(name: str, mask: np.ndarray) -> list[str]:
        rows = control.rows.take(mask)
        estimates = (each.take(mask).estimate for each in systems.values())
        return [
            name,
            f"{len(np.unique(rows.clips)):,}",
            f"{rows.speaker_count:,}",
            measure.text(rows.chance),
            measure.text(rows.score),
            *(
                f"{measure.text(e.value)} ({measure.span(e.low, e.high)})".removesuffix(" (n/a)")
                for e in estimates
            ),
        ]

    note = (
        f"{measure.heading} with 95 % intervals, among clips that are alike in {control.name}. "
        "A system that learnt no more than the control does no better than it here."
    )
    if not all(control.rows.take(strata[number][1]).scorable for number in largest):
        note += " A stratum with one label has no score: there, the two cannot be told apart."
    if len(strata) > _MOST_STRATA:
        note += f" These are the largest {_MOST_STRATA} of {len(strata):,} strata."
    return Table(
        place("strata", *task.owners, control.control.kind, control.name),
        f"Scores within strata of {control.name}",
        [column, "Clips", "Speakers", "Chance", f"{control.name} alone", *systems],
        [line(*strata[number]) for number in sorted(largest)],
        note,
    )
