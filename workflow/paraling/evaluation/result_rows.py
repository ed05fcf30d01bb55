"""Results as the rows of scores.csv and comparisons.csv, for a run and for `compare` alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paraling.evaluation.results import Result, TaskResults
from paraling.evaluation.scores import Scores
from paraling.evaluation.statistics import Estimate

Row = dict[str, Any]  # by column; a column that does not apply is absent
SYSTEM_COLUMNS = ["corpus", "task", "system"]
_DETECTION = ["sensitivity", "specificity", "ppv", "npv"]
_ENDS = ["", "_low", "_high"]


def detection_columns(tasks: list[TaskResults], ends: list[str]) -> list[str]:
    """The columns that only a task with `positive` fills."""
    if all(task.task.scoring.positive is None for task in tasks):
        return []
    return ["positive", *(name + end for name in _DETECTION for end in ends)]


def unit_columns(tasks: list[TaskResults]) -> list[str]:
    return ["score_by", "units"] * any(task.task.scoring.score_by for task in tasks)


def score_columns(tasks: list[TaskResults]) -> list[str]:
    regression = any(task.regression for task in tasks)
    repeated = dict.fromkeys(main_column(task) for task in tasks if task.repeats > 1)
    return [
        *(*SYSTEM_COLUMNS, "partition", "clips"),
        *("uar", "uar_low", "uar_high", "wa", "macro_f1", "auc"),
        *["ccc", "ccc_low", "ccc_high", "spearman", "mae"] * regression,
        *("chance", "speakers", "optimistic", "marks", "auc_low", "auc_high"),
        *detection_columns(tasks, _ENDS),
        *unit_columns(tasks),
        *["repeats"] * bool(repeated),
        *(f"{name}_{spread}" for name in repeated for spread in ("sd", "min", "max")),
    ]


def comparison_columns(tasks: list[TaskResults]) -> list[str]:
    return [
        *(*SYSTEM_COLUMNS, "compare_to", "partition", "measure", "clips", "speakers"),
        *("difference", "difference_low", "difference_high", "p", "p_holm", "verdict"),
        *("mcnemar_wins", "mcnemar_losses", "mcnemar_p", "marks"),
        *(f"auc_difference{end}" for end in _ENDS),
        *("auc_p", "auc_p_holm"),
        *unit_columns(tasks),
    ]


def main_column(task: TaskResults) -> str:
    return "ccc" if task.regression else "uar"


def rounded(numbers: dict[str, float], scale: int = 1) -> Row:
    return {name: round(scale * number, 6) for name, number in numbers.items()}


def in_main_units(task: TaskResults, numbers: dict[str, float]) -> Row:
    """UARs and their differences in percent, and CCCs as they are."""
    return rounded(numbers, 1 if task.regression else 100)


def system_cells(task: TaskResults, system: str) -> Row:
    return {"corpus": task.task.corpus, "task": task.task.name, "system": system}


def estimate_cells(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def size_cells(task: TaskResults, rows: Scores) -> Row:
    """How many clips, speakers and units were scored, in one draw of the folds."""
    draws = 1 if rows.repeats is None else len(np.unique(rows.repeats))
    cells: Row = {"clips": round(len(rows) / draws), "speakers": rows.speaker_count}
    if score_by := task.task.scoring.score_by:
        cells |= {"score_by": score_by, "units": round(len(rows.decisions) / draws)}
    return cells


def score_cells(task: TaskResults, result: Result) -> Row:
    """The cells that a pooled result and a fold's result both have."""
    cells = {
        **system_cells(task, result.system.name),
        **in_main_units(task, {main_column(task): result.rows.score}),
        **rounded(result.rows.other_scores),
        **size_cells(task, result.rows),
        "partition": result.partition,
        "optimistic": result.optimistic,
        "marks": "; ".join(result.marks),
    }
    if positive := task.task.scoring.positive:
        shares = {name: result.rows.two_class_estimates[name].value for name in _DETECTION}
        cells |= {"positive": positive} | rounded(shares, 100)
    return cells


def score_rows(task: TaskResults) -> Iterator[Row]:
    name = main_column(task)
    for result in task.results:
        rows, cells = result.rows, score_cells(task, result)
        numbers = estimate_cells(name, rows.estimate) | {"chance": rows.chance}
        for other, estimate in rows.two_class_estimates.items():
            numbers |= estimate_cells(other, estimate)
        if len(draws := rows.draw_scores) > 1:
            cells["repeats"] = len(draws)
            spread = {"sd": draws.std(ddof=1), "min": draws.min(), "max": draws.max()}
            numbers |= {f"{name}_{kind}": value for kind, value in spread.items()}
        yield cells | in_main_units(task, numbers)


def comparison_rows(task: TaskResults) -> Iterator[Row]:
    for comparison in task.comparisons:
        gain, mcnemar = comparison.difference, comparison.mcnemar
        yield {
            **system_cells(task, comparison.result.system.name),
            **in_main_units(task, estimate_cells("difference", gain)),
            **rounded(estimate_cells("auc_difference", comparison.auc_difference), 100),
            **{f"mcnemar_{k}": v for k, v in (vars(mcnemar) if mcnemar else {}).items()},
            **size_cells(task, task.rows),
            "compare_to": task.outcome.compare_to,
            "partition": task.partition,
            "measure": main_column(task),
            "p": gain.p,
            "p_holm": comparison.p_holm,
            "auc_p": comparison.auc_difference.p,
            "auc_p_holm": comparison.auc_p_holm,
            "verdict": comparison.verdict,
            "marks": "; ".join(comparison.marks),
        }
