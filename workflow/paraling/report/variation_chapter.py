"""How the scores hold: on changed test clips, with fewer training speakers, and across corpora."""

from collections import defaultdict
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
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.text import fixed, percent

_CLEAN = "clean"


def robustness_table(tasks: list[TaskResults]) -> tuple[list[str], list[Row]]:
    """The columns and rows of robustness.csv. It has no rows unless a corpus asks for it."""
    rows = [
        system_cells(task, result.system.name)
        | in_main_units(task, estimate_cells(main_column(task), changed.estimate))
        | rounded({"unchanged": _unchanged(changed, result.rows)}, 100)
        | {"condition": name, "marks": "; ".join(result.marks)}
        for task in tasks
        for result, conditions in _varied(task, str)
        for name, changed in {_CLEAN: result.rows, **conditions}.items()
    ]
    measures = ["uar"] + ["ccc"] * any(task.regression for task in tasks)
    scores = [name + end for name in measures for end in ("", "_low", "_high")]
    return [*SYSTEM_COLUMNS, "condition", *scores, "unchanged", "marks"], rows


def chapter(tasks: list[TaskResults], config: dict[str, Any]) -> Chapter:
    formats = config["report"]["figures"]
    groups = {"Across corpora": [*_across_corpora(tasks, config["corpora"])]}
    groups |= {task.title: [*_robustness(task), *_learning_curve(task, formats)] for task in tasks}
    shown = [(title, blocks) for title, blocks in groups.items() if blocks]
    return Chapter(
        "transfer",
        "Other conditions",
        "How far the scores hold when the test clips or the training clips change.",
        [Group(title, blocks, folded=n > 0) for n, (title, blocks) in enumerate(shown)],
    )


def _varied(task: TaskResults, kind: type) -> Iterator[tuple[Result, dict[Any, Scores]]]:
    """Each system's test result, and its scores under the variations whose names are of a kind."""
    for result in task.answers if task.partition == "test" else ():
        varied = {
            name: Scores.of(task.dataset, task.task, outputs).in_clip_order()
            for name, outputs in result.system.variations.items()
            if isinstance(name, kind) and len(outputs.clips)
        }
        if varied:
            yield result, varied


def _unchanged(changed: Scores, clean: Scores) -> float:
    """The share of equal decisions. Predicted numbers always move, so regression has none."""
    same = changed.decisions.predicted == clean.decisions.predicted
    return np.nan if clean.regression else float(same.mean())


def _shown(value: float, regression: bool) -> str:
    return fixed(value, 3) if regression else percent(value)


def _score(rows: Scores) -> str:
    return _shown(rows.score, rows.regression)


def _interval(rows: Scores) -> list[str]:
    return [_shown(end, rows.regression) for end in (rows.estimate.low, rows.estimate.high)]


def _robustness(task: TaskResults) -> Iterator[Block]:
    notes, rows = Footnotes(), []
    conditions: dict[str, Scores] = {}
    for result, conditions in _varied(task, str):
        cells = [
            _score(each) + f" ({100 * _unchanged(each, result.rows):.0f})" * (not task.regression)
            for each in conditions.values()
        ]
        rows.append([notes.on(result.system.name, result.marks), _score(result.rows), *cells])
    if rows:
        note = (
            f"{main_column(task).upper()} after one change to the test clips"
            + ", and in brackets the percentage of decisions that stay" * (not task.regression)
            + ". The changes are simulated: a second of silence before the clip, a level 20 dB "
            "lower, white noise at 20 dB, a room of 0.5 s, and a band of 300 to 3400 Hz."
        )
        header = ["System", *(name.capitalize() for name in (_CLEAN, *conditions))]
        yield Table(
            place("robustness", *task.owners), "Robustness", header, rows, notes.after(note)
        )


def _learning_curve(task: TaskResults, formats: list[str]) -> Iterator[Block]:
    clips, notes, curves = task.dataset.clips, Footnotes(), {}
    for result, sizes in _varied(task, int):
        most = np.mean(
            [
                len({(clips[n].corpus, clips[n].speaker) for n in fold.train + fold.devel})
                for fold in task.task.folds
            ]
        )
        curves[notes.on(result.system.name, result.marks)] = sizes | {round(most): result.rows}
    if not curves:
        return
    where, measure = place("learning_curve", *task.owners), main_column(task).upper()
    rows = [
        [name, str(count), _score(curve[count]), *_interval(curve[count])]
        for name, curve in curves.items()
        for count in sorted(curve)
    ]
    note = (
        f"{measure} on test with its 95 % interval, by the number of training speakers. Each fold "
        "draws its speakers once, and keeps the setting that it chose with all of them."
    )
    header = ["System", "Speakers", measure, "Low", "High"]
    yield Table(where, "Learning curve", header, rows, notes.after(note))
    scale = 1 if task.regression else 100
    points = {
        name: np.array([(count, scale * curve[count].score) for count in sorted(curve)])
        for name, curve in curves.items()
    }
    files = figures.saved(figures.learning_curves(points, measure), formats)
    yield Picture(
        where, "Learning curve", "A curve that still rises asks for more speakers.", files
    )


def _across_corpora(tasks: list[TaskResults], corpora: dict[str, Any]) -> Iterator[Block]:
    """For each task on which several corpora were tested after training on others."""
    alike = defaultdict(list)
    for task in tasks:
        protocol = corpora[task.task.corpus].get("protocol")
        if isinstance(protocol, dict) and protocol.get("train_on") and task.partition == "test":
            alike[task.task.name, main_column(task)].append((task, protocol["train_on"]))
    for (name, measure), own in alike.items():
        if len(own) < 2:
            continue
        notes = Footnotes()
        rows = [
            [task.task.corpus, ", ".join(lenders)]
            + [
                notes.on(f"{_score(each.rows)} ({' to '.join(_interval(each.rows))})", each.marks)
                for each in task.answers
            ]
            for task, lenders in own
        ]
        means = np.mean([[each.rows.score for each in task.answers] for task, _ in own], axis=0)
        rows.append(["Mean", "", *(_shown(mean, measure == "ccc") for mean in means)])
        yield Table(
            place(f"across_corpora_{measure}", name),
            f"{name}: each corpus left out",
            ["Test corpus", "Trained on", *(each.system.name for each in own[0][0].answers)],
            rows,
            notes.after(f"{measure.upper()} with its 95 % interval over the test speakers."),
            text_columns=2,
        )
