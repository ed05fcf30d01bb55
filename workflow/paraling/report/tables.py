"""The CSV files at the top of the results folder, and the summary that a run prints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from paraling.evaluation.outcome import RunOutcome
from paraling.evaluation.result_rows import (
    SYSTEM_COLUMNS,
    Row,
    comparison_columns,
    comparison_rows,
    detection_columns,
    in_main_units,
    main_column,
    rounded,
    score_cells,
    score_columns,
    score_rows,
    system_cells,
    unit_columns,
)
from paraling.evaluation.results import TaskResults, assess
from paraling.evaluation.robustness import robustness_table
from paraling.evaluation.scores import Scores
from paraling.report.controls import control_columns, control_rows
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
        + ["speakers", "optimistic", "marks", "setting"]
        + [*detection_columns(tasks, [""]), *unit_columns(tasks), *_fold_columns(tasks)],
        (row for task in tasks for row in _fold_scores(task)),
    )
    controls = (row for task in tasks for row in control_rows(task))
    _write(folder / "controls.csv", control_columns(tasks), controls)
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
        comparison_columns(tasks),
        (row for task in tasks for row in comparison_rows(task)),
    )
    _write(
        folder / "predictions.csv",
        [*_prediction_columns(outcome), *_fold_columns(tasks)],
        (row for task in tasks for row in _predictions(task)),
    )
    if by_unit := [task for task in tasks if task.task.scoring.score_by]:
        classes = dict.fromkeys(name for task in by_unit for name in task.outcome.classes)
        columns = [*SYSTEM_COLUMNS, "fold", "unit", "speaker", "clips", "label", "prediction"]
        columns += [*(f"probability_{name}" for name in classes), *_fold_columns(by_unit)]
        _write(folder / "decisions.csv", columns, (row for t in by_unit for row in _decisions(t)))
    if (robustness := robustness_table(tasks))[1]:
        _write(folder / "robustness.csv", *robustness)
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
            cells = score_cells(task, by_fold[fold]) | _fold_cells(by_fold[fold].rows, 0)
            yield cells | {"setting": value_text(result.system.chosen.get(fold, {}))}


def _fold_columns(tasks: list[TaskResults]) -> list[str]:
    repeated = any(task.repeats > 1 for task in tasks)
    return ["repeat"] * repeated + ["threshold"] * any(t.task.scoring.sensitivity for t in tasks)


def _fold_cells(rows: Scores, row: int) -> Row:
    return {
        "fold": rows.folds[row],
        "repeat": 1 if rows.repeats is None else rows.repeats[row],
        "threshold": None if rows.thresholds is None else rows.thresholds[row],
    }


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
    for system in task.outcome.systems:
        for position, row in _predicted(task, system.name, task.predictions(system)):
            clip = task.dataset.clips[position]
            place = {"file": clip.file, "start": clip.start, "end": clip.end}
            yield row | place | {"channel": clip.channel_name}


def _decisions(task: TaskResults) -> Iterator[Row]:
    units, speakers = task.task.scoring.units, defaultdict(set)
    for clip in {clip for fold in task.task.folds for clip in fold.test}:
        speakers[units[clip]].add(task.dataset.clips[clip].speaker)
    for system in task.outcome.systems:
        if len(rows := task.predictions(system)):
            decided = _predicted(task, system.name, rows.decisions)
            for (clip, row), count in zip(decided, rows.clips_per_decision, strict=True):
                names = ", ".join(sorted(speakers[units[clip]]))
                yield row | {"unit": units[clip], "speaker": names, "clips": count}


def _predicted(task: TaskResults, system: str, rows: Scores) -> Iterator[tuple[int, Row]]:
    """Each row's clip, and the cells that predictions.csv and decisions.csv share."""
    tables = {"score": rows.outputs, "probability": rows.probabilities}
    for number, clip in enumerate(rows.clips.tolist()):
        row = system_cells(task, system) | _fold_cells(rows, number)
        row["speaker"], row["label"] = task.dataset.clips[clip].speaker, task.task.labels.get(clip)
        row["prediction"] = rows.label_of(rows.predicted[number])
        for kind, table in tables.items():
            if table is not None and rows.classes:
                for name, value in zip(rows.classes, table[number].tolist(), strict=True):
                    row[f"{kind}_{name}"] = value
        yield clip, row
