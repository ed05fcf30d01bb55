"""The CSV files at the top of the results folder, and the summary that a run prints."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paraling.evaluation.outcome import RunOutcome
from paraling.evaluation.result_rows import (
    COMPARISON_COLUMNS,
    SYSTEM_COLUMNS,
    Row,
    comparison_rows,
    in_main_units,
    main_column,
    rounded,
    score_cells,
    score_columns,
    score_rows,
    system_cells,
)
from paraling.evaluation.results import TaskResults, assess
from paraling.report.summary import summary
from paraling.report.text import write_csv, write_text
from paraling.wording import value_text


def write_tables(outcome: RunOutcome, folder: Path) -> None:
    tasks = assess(outcome.dataset, outcome.tasks)
    regression = any(task.regression for task in tasks)
    _write(folder / "scores.csv", score_columns(tasks), (r for t in tasks for r in score_rows(t)))
    _write(
        folder / "fold_scores.csv",
        [*SYSTEM_COLUMNS, "partition", "fold", "clips", "uar", "wa", "macro_f1", "auc"]
        + ["ccc", "spearman", "mae"] * regression
        + ["speakers", "optimistic", "marks", "setting"],
        (row for task in tasks for row in _fold_scores(task)),
    )
    trials = [t for task in outcome.tasks for system in task.systems for t in system.trials]
    _write(
        folder / "sweep.csv",
        [*SYSTEM_COLUMNS, *dict.fromkeys(key for trial in trials for key in trial.setting)]
        + ["dropped", "uar"]
        + ["ccc"] * regression
        + ["pruned", "dropped_train", "emptied", "chosen_in_folds", "marks"],
        (row for task in tasks for row in _sweep(task)),
    )
    _write(
        folder / "comparisons.csv",
        COMPARISON_COLUMNS,
        (row for task in tasks for row in comparison_rows(task)),
    )
    _write(
        folder / "predictions.csv",
        _prediction_columns(outcome),
        (row for task in tasks for row in _predictions(task)),
    )
    write_text(folder / "summary.txt", summary(outcome.dataset, tasks))


def _write(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    def lines() -> Iterator[list[Any]]:
        yield columns
        for row in rows:
            yield [row.get(column) for column in columns]

    write_csv(path, lines())


def _fold_scores(task: TaskResults) -> Iterator[Row]:
    for result in task.results:
        by_fold = result.by_fold()
        for fold in (fold.name for fold in task.task.folds if fold.name in by_fold):
            setting = value_text(result.system.chosen.get(fold, {}))
            yield score_cells(task, by_fold[fold]) | {"fold": fold, "setting": setting}


def _sweep(task: TaskResults) -> Iterator[Row]:
    for system in task.outcome.systems:
        marks = "; ".join(task.trial_marks(system))
        for trial, score in zip(system.trials, task.trial_scores(system), strict=True):
            shares = {k: getattr(trial, k) for k in ("dropped", "dropped_train", "emptied")}
            yield {
                **{k: None if v is None else value_text(v) for k, v in trial.setting.items()},
                **system_cells(task, system.name),
                **in_main_units(task, {main_column(task): score}),
                **rounded(shares, 100),
                "pruned": trial.pruned,
                "chosen_in_folds": list(system.chosen.values()).count(trial.setting),
                "marks": marks,
            }


def _prediction_columns(outcome: RunOutcome) -> list[str]:
    segmented = any(c.start is not None or c.end is not None for c in outcome.dataset.clips)
    classes = dict.fromkeys(name for task in outcome.tasks for name in task.classes)
    return [
        *(*SYSTEM_COLUMNS, "fold", "file", "speaker", "label", "prediction"),
        *["start", "end"] * segmented,
        *["channel"] * any(clip.channel is not None for clip in outcome.dataset.clips),
        *(f"{kind}_{name}" for kind in ("probability", "score") for name in classes),
    ]


def _predictions(task: TaskResults) -> Iterator[Row]:
    classes = task.outcome.classes
    for system in task.outcome.systems:
        test = system.test
        tables = {"score": test.values, "probability": test.probabilities}
        for place in np.argsort(test.clips, kind="stable"):
            position, scores = int(test.clips[place]), test.values[place]
            clip = task.dataset.clips[position]
            row = system_cells(task, system.name) | {
                "fold": test.folds[place],
                "file": clip.file,
                "start": clip.start,
                "end": clip.end,
                "channel": clip.channel_name,
                "speaker": clip.speaker,
                "label": task.task.labels.get(position),
                "prediction": float(scores[0]) if task.regression else classes[scores.argmax()],
            }
            for kind, table in tables.items():
                if table is not None and classes:
                    for name, value in zip(classes, table[place].tolist(), strict=True):
                        row[f"{kind}_{name}"] = value
            yield row
