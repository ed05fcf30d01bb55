"""The CSV files at the top of the results folder, and the summary that a run prints."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paraling.evaluation.outcome import RunOutcome
from paraling.report.findings import Result, TaskFindings, find
from paraling.report.labelled import Labelled
from paraling.report.summary import summary
from paraling.report.text import value_text, write_csv, write_text

Row = dict[str, Any]
_SYSTEM = ["corpus", "task", "system"]
_COMPARISON = [
    *("compare_to", "partition", "measure", "clips", "speakers"),
    *("difference", "difference_low", "difference_high", "p", "p_holm", "verdict"),
    *("mcnemar_wins", "mcnemar_losses", "mcnemar_p", "marks"),
]


def write_tables(outcome: RunOutcome, folder: Path) -> None:
    tasks = find(outcome)
    regression = any(task.regression for task in tasks)
    others = ["wa", "macro_f1", "auc"]
    ending = ["speakers", "optimistic", "marks"]
    _write(
        folder / "scores.csv",
        [*_SYSTEM, "partition", "clips", "uar", "uar_low", "uar_high", *others]
        + ["ccc", "ccc_low", "ccc_high", "spearman", "mae"] * regression
        + ["chance", *ending],
        (row for task in tasks for row in _scores(task)),
    )
    _write(
        folder / "fold_scores.csv",
        [*_SYSTEM, "partition", "fold", "clips", "uar", *others]
        + ["ccc", "spearman", "mae"] * regression
        + [*ending, "setting"],
        (row for task in tasks for row in _fold_scores(task)),
    )
    trials = [t for task in outcome.tasks for system in task.systems for t in system.trials]
    _write(
        folder / "sweep.csv",
        [*_SYSTEM, *dict.fromkeys(key for trial in trials for key in trial.setting)]
        + ["dropped", "uar"]
        + ["ccc"] * regression
        + ["pruned", "dropped_train", "emptied", "chosen_in_folds", "marks"],
        (row for task in tasks for row in _sweep(task)),
    )
    _write(
        folder / "comparisons.csv",
        _SYSTEM + _COMPARISON,
        (row for task in tasks for row in _comparisons(task)),
    )
    _write(
        folder / "predictions.csv",
        _prediction_columns(outcome),
        (row for task in tasks for row in _predictions(task)),
    )
    write_text(folder / "summary.txt", "\n".join(map(summary, tasks)))


def _write(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    def lines() -> Iterator[list[Any]]:
        yield columns
        for row in rows:
            yield [row.get(column) for column in columns]

    write_csv(path, lines())


def _names(task: TaskFindings, system: str) -> Row:
    return {"corpus": task.task.corpus, "task": task.task.name, "system": system}


def _rounded(numbers: dict[str, float], scale: int = 1) -> Row:
    return {name: round(scale * number, 6) for name, number in numbers.items()}


def _score_row(task: TaskFindings, result: Result, rows: Labelled) -> Row:
    return {
        **_names(task, result.system.name),
        **_rounded({task.measure.name.lower(): rows.score}, task.measure.scale),
        **_rounded(rows.other_scores()),
        "partition": result.partition,
        "clips": len(rows),
        "speakers": rows.speaker_count,
        "optimistic": result.optimistic,
        "marks": "; ".join(result.marks),
    }


def _scores(task: TaskFindings) -> Iterator[Row]:
    name = task.measure.name.lower()
    for result in task.results:
        context = {
            f"{name}_low": result.estimate.low,
            f"{name}_high": result.estimate.high,
            "chance": result.rows.chance,
        }
        yield _score_row(task, result, result.rows) | _rounded(context, task.measure.scale)


def _fold_scores(task: TaskFindings) -> Iterator[Row]:
    for result in task.results:
        by_fold = dict(result.rows.split_by(result.rows.folds))
        for fold in (fold.name for fold in task.task.folds if fold.name in by_fold):
            setting = value_text(result.system.chosen.get(fold, {}))
            yield _score_row(task, result, by_fold[fold]) | {"fold": fold, "setting": setting}


def _sweep(task: TaskFindings) -> Iterator[Row]:
    for system in task.outcome.systems:
        for trial in system.trials:
            score = task.labels.beside(trial.devel).score
            shares = {k: getattr(trial, k) for k in ("dropped", "dropped_train", "emptied")}
            yield {
                **{k: None if v is None else value_text(v) for k, v in trial.setting.items()},
                **_names(task, system.name),
                **_rounded({task.measure.name.lower(): score}, task.measure.scale),
                **_rounded(shares, 100),
                "pruned": trial.pruned,
                "chosen_in_folds": list(system.chosen.values()).count(trial.setting),
                "marks": "; ".join(system.marks),
            }


def _comparisons(task: TaskFindings) -> Iterator[Row]:
    for comparison in task.comparisons:
        gain, mcnemar = comparison.difference, comparison.mcnemar
        sizes = {"difference": gain.value, "difference_low": gain.low, "difference_high": gain.high}
        yield {
            **_names(task, comparison.result.system.name),
            **_rounded(sizes, task.measure.scale),
            **{f"mcnemar_{k}": v for k, v in (vars(mcnemar) if mcnemar else {}).items()},
            "compare_to": task.outcome.compare_to,
            "partition": task.partition,
            "measure": task.measure.name.lower(),
            "clips": len(task.rows),
            "speakers": task.rows.speaker_count,
            "p": gain.p,
            "p_holm": comparison.p_holm,
            "verdict": comparison.verdict,
            "marks": "; ".join(comparison.marks),
        }


def _prediction_columns(outcome: RunOutcome) -> list[str]:
    segmented = any(c.start is not None or c.end is not None for c in outcome.dataset.clips)
    classes = dict.fromkeys(name for task in outcome.tasks for name in task.classes)
    return [
        *(*_SYSTEM, "fold", "file", "speaker", "label", "prediction"),
        *["start", "end"] * segmented,
        *(f"{kind}_{name}" for kind in ("probability", "score") for name in classes),
    ]


def _predictions(task: TaskFindings) -> Iterator[Row]:
    classes = task.outcome.classes
    for system in task.outcome.systems:
        test = system.test
        tables = {"score": test.scores, "probability": test.probabilities}
        for place in np.argsort(test.clips, kind="stable"):
            position, scores = int(test.clips[place]), test.scores[place]
            clip = task.dataset.clips[position]
            row = _names(task, system.name) | {
                "fold": test.folds[place],
                "file": clip.file,
                "start": clip.start,
                "end": clip.end,
                "speaker": clip.speaker,
                "label": task.task.labels.get(position),
                "prediction": float(scores[0]) if task.regression else classes[scores.argmax()],
            }
            for kind, table in tables.items():
                if table is not None and classes:
                    for name, value in zip(classes, table[place].tolist(), strict=True):
                        row[f"{kind}_{name}"] = value
            yield row
