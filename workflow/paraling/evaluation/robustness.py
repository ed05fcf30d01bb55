"""The scores of a system's variations, and how many of its decisions they leave unchanged."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paraling.evaluation.result_rows import (
    SYSTEM_COLUMNS,
    Row,
    estimate_cells,
    in_main_units,
    main_column,
    rounded,
    system_cells,
)
from paraling.evaluation.results import Result, TaskResults
from paraling.evaluation.scores import Scores

CLEAN = "clean"


def robustness_table(tasks: list[TaskResults]) -> tuple[list[str], list[Row]]:
    """The columns and rows of robustness.csv. It has no rows unless a corpus asks for it."""
    rows = [
        system_cells(task, result.system.name)
        | in_main_units(task, estimate_cells(main_column(task), changed.estimate))
        | rounded({"unchanged": unchanged(changed, result.rows)}, 100)
        | {"condition": name, "marks": "; ".join(result.marks)}
        for task in tasks
        for result, conditions in varied_scores(task, str)
        for name, changed in {CLEAN: result.rows, **conditions}.items()
    ]
    measures = ["uar"] + ["ccc"] * any(task.regression for task in tasks)
    scores = [name + end for name in measures for end in ("", "_low", "_high")]
    return [*SYSTEM_COLUMNS, "condition", *scores, "unchanged", "marks"], rows


def varied_scores(task: TaskResults, kind: type) -> Iterator[tuple[Result, dict[Any, Scores]]]:
    """Each system's test result, and its scores under the variations whose names are of a kind."""
    for result in task.answers if task.partition == "test" else ():
        varied = {
            name: Scores.of(task.dataset, task.task, outputs).in_clip_order()
            for name, outputs in result.system.variations.items()
            if isinstance(name, kind) and len(outputs.clips)
        }
        if varied:
            yield result, varied


def unchanged(changed: Scores, clean: Scores) -> float:
    """The share of equal decisions. Predicted numbers always move, so regression has none."""
    same = changed.decisions.predicted == clean.decisions.predicted
    return np.nan if clean.regression else float(same.mean())
