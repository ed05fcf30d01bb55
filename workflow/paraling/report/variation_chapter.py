"""How the scores hold: on changed test clips, with fewer training speakers, and across corpora."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from paraling.evaluation.results import TaskResults
from paraling.evaluation.robustness import CLEAN, unchanged, varied_scores
from paraling.evaluation.scores import Scores
from paraling.report import figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.verdicts import measure_of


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


def _robustness(task: TaskResults) -> Iterator[Block]:
    notes, rows, text = Footnotes(), [], measure_of(task).text
    conditions: dict[str, Scores] = {}
    for result, conditions in varied_scores(task, str):
        cells = [
            text(each.score)
            + f" ({100 * unchanged(each, result.rows):.0f})" * (not task.regression)
            for each in conditions.values()
        ]
        rows.append([notes.on(result.system.name, result.marks), text(result.rows.score), *cells])
    if rows:
        note = (
            f"{measure_of(task).name} after one change to the test clips"
            + ", and in brackets the percentage of decisions that stay" * (not task.regression)
            + ". The changes are simulated: a second of silence before the clip, a level 20 dB "
            "lower, white noise at 20 dB, a room of 0.5 s, and a band of 300 to 3400 Hz."
        )
        header = ["System", *(name.capitalize() for name in (CLEAN, *conditions))]
        yield Table(
            place("robustness", *task.owners), "Robustness", header, rows, notes.after(note)
        )


def _learning_curve(task: TaskResults, formats: list[str]) -> Iterator[Block]:
    clips, notes, curves = task.dataset.clips, Footnotes(), {}
    for result, sizes in varied_scores(task, int):
        most = np.mean(
            [
                len({(clips[n].corpus, clips[n].speaker) for n in fold.train + fold.devel})
                for fold in task.task.folds
            ]
        )
        curves[notes.on(result.system.name, result.marks)] = sizes | {round(most): result.rows}
    if not curves:
        return
    where, measure = place("learning_curve", *task.owners), measure_of(task)
    rows = [
        [name, str(count), *map(measure.text, (score.value, score.low, score.high))]
        for name, curve in curves.items()
        for count in sorted(curve)
        for score in [curve[count].estimate]
    ]
    note = (
        f"{measure.name} on test with its 95 % interval, by the number of training speakers. "
        "Each fold draws its speakers once, and keeps the setting that it chose with all of them."
    )
    header = ["System", "Speakers", measure.heading, "Low", "High"]
    yield Table(where, "Learning curve", header, rows, notes.after(note))
    points = {
        name: np.array([(count, measure.scale * curve[count].score) for count in sorted(curve)])
        for name, curve in curves.items()
    }
    files = figures.saved(figures.learning_curves(points, measure.heading), formats)
    yield Picture(
        where, "Learning curve", "A curve that still rises asks for more speakers.", files
    )


def _across_corpora(tasks: list[TaskResults], corpora: dict[str, Any]) -> Iterator[Block]:
    """For each task on which several corpora were tested after training on others."""
    alike = defaultdict(list)
    for task in tasks:
        protocol = corpora[task.task.corpus].get("protocol")
        if isinstance(protocol, dict) and protocol.get("train_on") and task.partition == "test":
            alike[task.task.name, measure_of(task)].append((task, protocol["train_on"]))
    for (name, measure), own in alike.items():
        if len(own) < 2:
            continue
        notes = Footnotes()
        rows = [
            [task.task.corpus, ", ".join(lenders)]
            + [notes.on(measure.whole(each.rows.estimate), each.marks) for each in task.answers]
            for task, lenders in own
        ]
        means = np.mean([[each.rows.score for each in task.answers] for task, _ in own], axis=0)
        rows.append(["Mean", "", *map(measure.text, means)])
        yield Table(
            place(f"across_corpora_{measure.name.lower()}", name),
            f"{name}: each corpus left out",
            ["Test corpus", "Trained on", *(each.system.name for each in own[0][0].answers)],
            rows,
            notes.after(f"{measure.name} with its 95 % interval over the test speakers."),
            text_columns=2,
        )
