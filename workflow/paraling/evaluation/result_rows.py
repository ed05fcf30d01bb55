"""Results as the rows of scores.csv and comparisons.csv, for a run and for `compare` alike."""

from collections.abc import Iterator
from typing import Any

from paraling.evaluation.results import Result, TaskResults

Row = dict[str, Any]  # by column; a column that does not apply is absent
SYSTEM_COLUMNS = ["corpus", "task", "system"]
COMPARISON_COLUMNS = [
    *(*SYSTEM_COLUMNS, "compare_to", "partition", "measure", "clips", "speakers"),
    *("difference", "difference_low", "difference_high", "p", "p_holm", "verdict"),
    *("mcnemar_wins", "mcnemar_losses", "mcnemar_p", "marks"),
]


def score_columns(tasks: list[TaskResults]) -> list[str]:
    regression = any(task.regression for task in tasks)
    return [
        *(*SYSTEM_COLUMNS, "partition", "clips"),
        *("uar", "uar_low", "uar_high", "wa", "macro_f1", "auc"),
        *["ccc", "ccc_low", "ccc_high", "spearman", "mae"] * regression,
        *("chance", "speakers", "optimistic", "marks"),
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


def score_cells(task: TaskResults, result: Result) -> Row:
    """The cells that a pooled result and a fold's result both have."""
    return {
        **system_cells(task, result.system.name),
        **in_main_units(task, {main_column(task): result.rows.score}),
        **rounded(result.rows.other_scores),
        "partition": result.partition,
        "clips": len(result.rows),
        "speakers": result.rows.speaker_count,
        "optimistic": result.optimistic,
        "marks": "; ".join(result.marks),
    }


def score_rows(task: TaskResults) -> Iterator[Row]:
    name = main_column(task)
    for result in task.results:
        context = {
            f"{name}_low": result.rows.estimate.low,
            f"{name}_high": result.rows.estimate.high,
            "chance": result.rows.chance,
        }
        yield score_cells(task, result) | in_main_units(task, context)


def comparison_rows(task: TaskResults) -> Iterator[Row]:
    for comparison in task.comparisons:
        gain, mcnemar = comparison.difference, comparison.mcnemar
        sizes = {"difference": gain.value, "difference_low": gain.low, "difference_high": gain.high}
        yield {
            **system_cells(task, comparison.result.system.name),
            **in_main_units(task, sizes),
            **{f"mcnemar_{k}": v for k, v in (vars(mcnemar) if mcnemar else {}).items()},
            "compare_to": task.outcome.compare_to,
            "partition": task.partition,
            "measure": main_column(task),
            "clips": len(task.rows),
            "speakers": task.rows.speaker_count,
            "p": gain.p,
            "p_holm": comparison.p_holm,
            "verdict": comparison.verdict,
            "marks": "; ".join(comparison.marks),
        }
