"""Scores, intervals and paired tests for tables of predictions, by the code that a run uses."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from paraling.corpus.dataset import Clip, Dataset, Fold, Task, TaskKind
from paraling.corpus.scoring import Scoring
from paraling.errors import ParalingError
from paraling.evaluation import result_rows
from paraling.evaluation.outcome import Outputs, SystemOutcome, TaskOutcome
from paraling.evaluation.results import assess
from paraling.wording import counted, first_few, listing

_REQUIRED = ["system", "file", "speaker", "label", "prediction"]
_IDENTITY = ["file", "start", "end", "channel", "repeat"]  # of a row within its task and system
_TEXT = ["corpus", "task", "system", "speaker", "fold", "unit", *_IDENTITY]


class Compared(NamedTuple):
    """What `compare` returns. The columns are those of scores.csv and comparisons.csv."""

    scores: pd.DataFrame
    comparisons: pd.DataFrame


def compare(
    *predictions: pd.DataFrame,
    compare_to: str | None = None,
    kind: TaskKind | None = None,
    positive: str | None = None,
) -> Compared:
    """Score each system with a 95 % interval over speakers, and test it against one of them.

    Parameters
    ----------
    *predictions
        Tables with a row for each clip and system, as predictions.csv has. They need the columns
        `system`, `file`, `speaker`, `label` and `prediction`. `start`, `end` and `channel` tell
        the clips of one file apart, and `corpus` and `task` tell tasks apart. For two classes,
        `score_CLASS` or `probability_CLASS` give the AUC. Rows with no label are left out.
        `repeat` tells draws of the folds apart, and `unit` may stand for `file`, as it does in
        decisions.csv.
    compare_to
        The system that the others are tested against. By default, each task's first.
    kind
        "classification" or "regression". By default a task is regression if it has no class
        scores, its labels and predictions are all numbers, and some prediction is not whole.
    positive
        Of two classes, the one whose sensitivity, specificity and predictive values are wanted.

    Returns
    -------
    Compared
        `scores` has a row for each task and system, and `comparisons` one for each paired test.
        UAR, WA, F1 and AUC are in percent. Holm's correction covers all the comparisons.

    Raises
    ------
    ParalingError
        If the systems of a task do not have the same clips, speakers and labels.
    """
    if kind not in (None, *get_args(TaskKind)):
        raise ParalingError(f"`kind` is classification or regression, not {kind!r}.")
    clips: list[Clip] = []
    outcomes = [
        _task(rows, clips, compare_to, kind, positive)
        for _, rows in _joined(predictions).groupby(["corpus", "task"], sort=False)
    ]
    if positive is not None and not any(outcome.task.scoring.positive for outcome in outcomes):
        raise ParalingError(
            f"`positive` is `{positive}`, which is not one of a task's two classes."
        )
    tasks = assess(Dataset(clips, [outcome.task for outcome in outcomes]), outcomes)
    scores = [row for task in tasks for row in result_rows.score_rows(task)]
    comparisons = [row for task in tasks for row in result_rows.comparison_rows(task)]
    return Compared(
        pd.DataFrame(scores, columns=result_rows.score_columns(tasks)),
        pd.DataFrame(comparisons, columns=result_rows.comparison_columns(tasks)),
    )


def _joined(tables: Iterable[Any]) -> pd.DataFrame:
    """All rows in one table, with names, labels and predictions as text."""
    parts = []
    for number, table in enumerate(tables, 1):
        if not isinstance(table, pd.DataFrame):
            raise ParalingError(
                f"Table {number} is a {type(table).__name__}. Give each table as a DataFrame, "
                "as in compare(ours, theirs, compare_to='baseline')."
            )
        if "file" not in table and "unit" in table:
            table = table.assign(file=table["unit"])
        else:  # a table of clips may have a `unit` of another meaning
            table = table.drop(columns="unit", errors="ignore")
        if missing := [f"`{name}`" for name in _REQUIRED if name not in table]:
            raise ParalingError(
                f"Table {number} has no column {listing(missing, 'or')}. "
                f"It needs {listing(_REQUIRED)}."
            )
        texts = {
            name: [*map(_text, table[name])] if name in table else ""
            for name in (*_TEXT, "label", "prediction")
        }
        part = table.assign(**texts)
        for name in ("system", "file", "speaker", "prediction"):
            if len(empty := part.index[(part[name] == "") & (part["label"] != "")]):
                raise ParalingError(f"Table {number}, row {empty[0]}: `{name}` is empty.")
        parts.append(part)
    if not any((part["label"] != "").any() for part in parts):
        raise ParalingError("No row has a label, so there is nothing to score.")
    rows = pd.concat(parts, ignore_index=True)
    for name in ("corpus", "task"):
        # Another tool's table seldom has these columns, and needs none where there is one task.
        named = [value for value in rows[name].unique() if value]
        if len(named) > 1 and (rows[name] == "").any():
            raise ParalingError(
                f"Some rows have no `{name}`, and the others have {first_few(named)}. "
                f"Fill in `{name}`, or keep the rows of one."
            )
        if len(named) == 1:
            rows[name] = named[0]
    return rows[rows["label"] != ""]


def _text(cell: Any) -> str:
    """A cell as text. pandas turns 1 into 1.0 beside an empty cell, so both give "1"."""
    if pd.isna(cell):
        return ""
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if whole else cell)


def _task(
    rows: pd.DataFrame,
    clips: list[Clip],
    compare_to: str | None,
    kind: TaskKind | None,
    positive: str | None,
) -> TaskOutcome:
    """One task's rows as the outcome of a run. Its clips are appended to `clips`."""
    corpus, name = rows["corpus"].iloc[0], rows["task"].iloc[0]
    where = f"Task `{name}`: " if name else ""
    numbers = rows[["label", "prediction"]].apply(pd.to_numeric, errors="coerce").astype(float)
    numeric = np.isfinite(numbers).all(axis=1)
    has_class_scores = rows.filter(regex="^(score|probability)_").notna().any(axis=None)
    if kind is None:
        continuous = numeric.all() and (numbers["prediction"] % 1).any() and not has_class_scores
        kind = "regression" if continuous else "classification"
    if kind == "regression":
        if not numeric.all():
            row = rows[~numeric].iloc[0]
            raise ParalingError(
                f"{where}Regression needs numbers, but `{row['system']}` has the label "
                f"`{row['label']}` and the prediction `{row['prediction']}` for `{row['file']}`."
            )
        rows = rows.assign(label=numbers["label"], prediction=numbers["prediction"])

    systems = _paired(rows, where)
    first = next(iter(systems.values()))
    if compare_to is not None and compare_to not in systems:
        raise ParalingError(f"{where}There is no system `{compare_to}`, only {listing(systems)}.")
    positions = np.arange(len(first)) + len(clips)
    clips += [
        Clip(corpus, file, None, None, "", speaker, "", 0.0)
        for (file, *_), speaker in first["speaker"].items()
    ]
    labels = dict(zip(positions.tolist(), first["label"].tolist(), strict=True))
    _, draws = np.unique(first.index.get_level_values("repeat").to_numpy(str), return_inverse=True)
    names = np.array([f"{draw} {fold}" for draw, fold in zip(draws, first["fold"], strict=True)])
    repeats = dict(zip(names.tolist(), draws.tolist(), strict=True))
    folds = [Fold(fold, [], [], [], draw + 1) for fold, draw in repeats.items()]
    units = dict(zip(positions.tolist(), first["unit"], strict=True))
    task = Task(corpus, name, kind, labels, folds, "")
    scoring = Scoring("unit", units) if all(units.values()) else Scoring()
    if len(task.classes) == 2 and _text(positive) in task.classes:
        scoring = replace(scoring, positive=_text(positive))
    task = replace(task, scoring=scoring)
    outcomes = []
    for system, its_rows in systems.items():
        known = its_rows["prediction"].isin(task.classes)
        strays = first_few(its_rows["prediction"][~known].unique()) if task.classes else ""
        if strays and not known.any():
            raise ParalingError(
                f"{where}`{system}` predicts {strays}, but the labels are "
                f"{first_few(task.classes)}. Spell them alike, or set `kind`."
            )
        marks = [f"{system} also predicts {strays}, which no clip has as its label"] * bool(strays)
        test = Outputs(positions, names, *_outputs(its_rows, task))
        no_devel = Outputs(test.clips[:0], test.folds[:0], test.values[:0])
        outcomes.append(SystemOutcome(system, {}, [], {}, no_devel, test, False, marks))
    return TaskOutcome(task, task.classes, outcomes, compare_to or next(iter(systems)))


def _paired(rows: pd.DataFrame, where: str) -> dict[str, pd.DataFrame]:
    """Each system's rows, indexed by clip and in the same order."""

    def named(clips: pd.Index) -> str:
        return first_few(f"`{' '.join(filter(None, clip))}`" for clip in clips)

    systems = {
        str(name): its_rows.set_index(_IDENTITY).sort_index()
        for name, its_rows in rows.groupby("system", sort=False)
    }
    first, reference = next(iter(systems.items()))
    for name, its_rows in systems.items():
        if len(repeated := its_rows.index[its_rows.index.duplicated()].unique()):
            raise ParalingError(
                f"{where}`{name}` has several rows for {named(repeated)}. Keep one for each clip, "
                "or tell them apart by `task`, `start`, `end`, `channel` or `repeat`."
            )
        for has, lacks in ((first, name), (name, first)):
            if len(extra := systems[has].index.difference(systems[lacks].index)):
                raise ParalingError(
                    f"{where}`{lacks}` has no labelled row for {counted(len(extra), 'clip')} of "
                    f"`{has}`: {named(extra)}. A paired test needs the same clips from each system."
                )
        for column in ("speaker", "label"):
            ours, theirs = reference[column].to_numpy(), its_rows[column].to_numpy()
            # A number that went through a CSV file or float32 has lost its last digits.
            same = np.isclose(ours, theirs, 1e-6) if ours.dtype == float else ours == theirs
            if not same.all():
                raise ParalingError(
                    f"{where}`{first}` and `{name}` differ in the `{column}` of "
                    f"{named(reference.index[~same])}: "
                    f"the first is `{ours[~same][0]}` against `{theirs[~same][0]}`."
                )
    return systems


def _outputs(rows: pd.DataFrame, task: Task) -> tuple[np.ndarray, ...]:
    """One system's outputs: its class scores if they lead to its predictions, else 0 and 1."""

    def numbers(*columns: str) -> np.ndarray:
        given = rows.reindex(columns=columns)
        return given.apply(pd.to_numeric, errors="coerce").to_numpy(float)

    if not (classes := task.classes):
        return (numbers("prediction"),)
    scores, shares = (numbers(*(f"{k}_{c}" for c in classes)) for k in ("score", "probability"))
    # A prediction that is no clip's label is always wrong, and gets a column after the classes.
    predicted = pd.Index(classes).get_indexer(pd.Index(rows["prediction"]))
    ranking = [values for values in (scores, shares) if np.isfinite(values).all()]
    if task.scoring.positive and ranking:
        positive, thresholds = classes.index(task.scoring.positive), numbers("threshold")[:, 0]
        found = shares[:, positive] >= thresholds
        if np.array_equal(np.where(found, positive, 1 - positive), predicted):
            return ranking[0], shares, thresholds
    for values in ranking:
        if np.array_equal(values.argmax(axis=1), predicted):
            return (values,)
    return (np.eye(len(classes) + 1)[predicted],)
