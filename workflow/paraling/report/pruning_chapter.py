"""The exhibits of the frame pruning paper, and what was pruned."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from paraling.evaluation.outcome import PruningExhibit, SystemOutcome, Trial
from paraling.evaluation.results import OPTIMISTIC, TaskResults
from paraling.evaluation.scores import Scores
from paraling.evaluation.statistics import mcnemar
from paraling.report import examples, figures
from paraling.report.blocks import Block, Chapter, Footnotes, Group, Picture, Table, place
from paraling.report.text import p_value, percent
from paraling.report.verdicts import (
    choice_text,
    measure_of,
)
from paraling.wording import setting_text, value_text


@dataclass(frozen=True)
class _Sweep:
    """One system's trials on one task, with their scores on pooled devel clips."""

    task: TaskResults
    system: SystemOutcome
    unpruned: float
    reference: Trial  # the best unpruned one
    trials: dict[str, Trial]  # the pruned ones, by their setting as text
    scores: dict[str, float]


def chapter(tasks: list[TaskResults], config: dict[str, Any]) -> Chapter:
    families: dict[tuple[str, str, bool], list[_Sweep]] = defaultdict(list)
    details: list[Group] = []
    for task in tasks:
        for system in task.outcome.systems:
            if sweep := _sweep(task, system):
                families[task.task.corpus, system.name, task.regression].append(sweep)
            if system.pruning:
                title = f"{task.title}, {system.name}: clusters and pruned clips"
                blocks = _what_was_pruned(task, system, system.pruning, config)
                details.append(Group(title, blocks, folded=bool(details)))
    summaries = [
        Group(
            f"{corpus}, {name}{' (regression)' * regression}",
            _summary(sweeps, config["report"]["figures"]),
            folded=False,
        )
        for (corpus, name, regression), sweeps in families.items()
    ]
    return Chapter(
        "pruning",
        "Frame pruning",
        "After the frame pruning paper of the Interspeech 2012 Speaker Trait Challenge. Frames are "
        "clustered in Fisher space, and those in clusters where no class dominates are dropped. "
        "The best of many settings on devel is partly luck: only test scores say whether it helps.",
        summaries + details,
    )


def _sweep(task: TaskResults, system: SystemOutcome) -> _Sweep | None:
    """None unless the system has devel scores both with and without pruning."""
    if len({trial.pruned for trial in system.trials}) < 2:
        return None
    scored = list(zip(system.trials, task.trial_scores(system), strict=True))
    reference, unpruned = max((each for each in scored if not each[0].pruned), key=lambda e: e[1])
    if np.isnan(unpruned):
        return None
    trials = {setting_text(trial.setting): trial for trial, _ in scored if trial.pruned}
    scores = {setting_text(trial.setting): score for trial, score in scored if trial.pruned}
    return _Sweep(task, system, unpruned, reference, trials, scores)


def _marks(sweeps: list[_Sweep]) -> list[str]:
    return [mark for sweep in sweeps for mark in sweep.task.trial_marks(sweep.system)]


def _summary(sweeps: list[_Sweep], formats: list[str]) -> list[Block]:
    first = sweeps[0]
    measure = measure_of(first.task)
    suffix = "_regression" * first.task.regression
    owners = (first.task.task.corpus, first.system.name)
    cells = list(first.trials)
    scores = np.mean([[sweep.scores[cell] for cell in cells] for sweep in sweeps], axis=0)
    dropped, dropped_train, emptied = (
        np.mean([[getattr(sweep.trials[cell], share) for cell in cells] for sweep in sweeps], 0)
        for share in ("dropped", "dropped_train", "emptied")
    )
    unpruned = float(np.mean([sweep.unpruned for sweep in sweeps]))
    figure = figures.drop_rates(
        100 * dropped,
        measure.scale * scores,
        emptied > 0.5,
        measure.scale * unpruned,
        measure.heading,
    )

    def effect(axis: str, value: str, among: np.ndarray) -> list[str]:
        gain = measure.text(scores[among].mean() - unpruned, signed=True)
        shares = (percent(share[among].mean()) for share in (dropped, dropped_train, emptied))
        return [axis, value, str(among.sum()), gain, *shares]

    effects = [effect("all settings", "", np.ones(len(cells), bool))]
    settings = [trial.setting for trial in first.trials.values()]
    for axis in dict.fromkeys(key for setting in settings for key in setting):
        values = np.array([value_text(setting.get(axis)) for setting in settings])
        if len(distinct := dict.fromkeys(values.tolist())) > 1:
            effects += [effect(axis, value, values == value) for value in distinct]
    notes = Footnotes()
    return [
        _table_1(sweeps, best_overall=cells[int(np.argmax(scores))], suffix=suffix),
        Picture(
            place(f"figure3{suffix}", *owners),
            notes.on(f"Drop rate against mean {measure.name}", _marks(sweeps)),
            notes.after(
                "The paper's Figure 3. Each point is a setting, averaged over the tasks. An "
                "emptied clip is kept whole, so the harshest settings seem to drop little."
            ),
            figures.saved(figure, formats),
        ),
        Table(
            place(f"grid_axes{suffix}", *owners),
            notes.on("The effect of each grid axis, on devel", _marks(sweeps)),
            ["Axis", "Value", "Settings", "Gain", "Dropped %", "Dropped in train %", "Emptied %"],
            effects,
            notes.after(
                f"Means over settings and tasks. The gain in {measure.name} is over no pruning. "
                "Emptied clips had too few frames left, and count as kept whole."
            ),
            text_columns=2,
        ),
    ]


def _table_1(sweeps: list[_Sweep], *, best_overall: str, suffix: str) -> Table:
    task, system = sweeps[0].task, sweeps[0].system
    notes, rows = Footnotes(), []

    def add(name: str, partition: str, scores: list[float], marks: list[str]) -> None:
        if not np.isnan(scores).all():
            mean = [float(np.mean(scores))] * (len(sweeps) > 1)
            rows.append(
                [notes.on(name, marks), partition, *map(measure_of(task).text, scores + mean)]
            )

    def add_system(row: str, name: str, partition: str) -> None:
        results = [sweep.task.result(name, partition) for sweep in sweeps]
        scores = [result.rows.score if result else np.nan for result in results]
        add(row, partition, scores, [mark for r in results if r for mark in r.marks])

    marks = _marks(sweeps)
    chosen = [OPTIMISTIC, *marks]
    several_unpruned = len(system.trials) - len(sweeps[0].trials) > 1
    add("FP-NON", "devel", [s.unpruned for s in sweeps], chosen if several_unpruned else marks)
    add("FP-AVG", "devel", [float(np.mean(list(s.scores.values()))) for s in sweeps], marks)
    add("FP-BOC", "devel", [s.scores[best_overall] for s in sweeps], chosen)
    add("FP-BIC", "devel", [max(s.scores.values()) for s in sweeps], chosen)
    best_setting = choice_text(system, sweeps[0].trials[best_overall].setting)
    note = (
        f"The paper's Table 1. FP-NON: no pruning. FP-AVG: the mean of all pruned settings. "
        f"FP-BOC: the best over all tasks ({best_setting}). FP-BIC: each task's best; on test, "
        "what each fold chose on its own devel clips, which may be no pruning."
    )
    if baseline := _baseline(task, system):
        add_system("BASELINE", baseline, "devel")
        note += f" BASELINE: the system {baseline}, with functionals straight from audio."
    if not np.isnan(tests := [_mcnemar_p(sweep, baseline) for sweep in sweeps]).all():
        blank = [""] * (len(sweeps) > 1)
        rows.append([notes.on("p", chosen), "devel", *map(p_value, tests), *blank])
        note += f" p: McNemar's test of FP-BIC against {'BASELINE' if baseline else 'FP-NON'}."
    add_system("FP-BIC", system.name, "test")
    if baseline:
        add_system("BASELINE", baseline, "test")
    return Table(
        place(f"pruning_table1{suffix}", task.task.corpus, system.name),
        f"{measure_of(task).heading} with and without pruning",
        ["", "Partition", *(s.task.task.name for s in sweeps), *["Mean"] * (len(sweeps) > 1)],
        rows,
        notes.after(note),
        text_columns=2,
    )


def _mcnemar_p(sweep: _Sweep, baseline: str | None) -> float:
    """NaN for regression, and where several folds share a devel clip, which would count twice."""
    task, best = sweep.task, sweep.trials[max(sweep.scores, key=sweep.scores.__getitem__)]
    other = next((s for s in task.outcome.systems if s.name == baseline), sweep.reference)
    pruned, whole = (
        Scores.of(task.dataset, task.task, each.devel).in_clip_order() for each in (best, other)
    )
    if task.regression or len(np.unique(whole.clips)) < len(whole):
        return np.nan
    return mcnemar(pruned.decisions.correct, whole.decisions.correct).p


def _baseline(task: TaskResults, pruned: SystemOutcome) -> str | None:
    """An unpruned system of the same kind on functionals; if any, one with the same features."""
    plain = [
        system
        for system in task.outcome.systems
        if all(system.config.get(key) == pruned.config.get(key) for key in ("type", "prepare"))
        and system.config.get("pooling") == ["functionals"]
        and not any(system.config.get(key) for key in ("pruning", "encoder", "frame_ratios"))
    ]
    plain.sort(key=lambda system: system.config.get("features") != pruned.config.get("features"))
    return plain[0].name if plain else None


def _what_was_pruned(
    task: TaskResults, system: SystemOutcome, exhibit: PruningExhibit, config: dict[str, Any]
) -> list[Block]:
    owners = (*task.owners, system.name)
    classes = task.outcome.classes or sorted(set(exhibit.cluster_class.tolist()) - {""})
    homogeneous = percent(float(np.mean(exhibit.cluster_class != "")))
    picture = Picture(
        place("figure2", *owners),
        "Clusters in Fisher space",
        f"The paper's Figure 2, for the first fold and the best pruned setting on devel "
        f"({choice_text(system, exhibit.setting)}). {homogeneous} % of the clusters are "
        "homogeneous, and are marked by their class. The farthest few lie outside the axes.",
        figures.saved(figures.clusters(exhibit, classes), config["report"]["figures"]),
    )
    return [picture, *examples.blocks(task, exhibit, owners, config)]
