"""Gathers a run's choices and scores. Only the tables and the report read test labels."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from paraling.evaluation.outcome import (
    Outputs,
    RunOutcome,
    SystemOutcome,
    TaskOutcome,
    Trial,
)
from paraling.flow.plan import GOALS, FoldClips, Plan, Scope
from paraling.flow.steps.choice import read_choices
from paraling.flow.steps.drafts import publish
from paraling.flow.steps.exhibits import with_exhibits
from paraling.flow.steps.measured import task_controls, task_effects
from paraling.flow.store.clip_tables import read_columns
from paraling.flow.store.paths import choice_file, refit_files, scores_column
from paraling.flow.store.stamps import read_stamp
from paraling.parts.stage import masks_below
from paraling.report.tables import write_tables
from paraling.systems.experiment import Experiment
from paraling.systems.state import load_state
from paraling.versions import library_versions


def evaluate(plan: Plan, outputs: list[Path]) -> list[str]:
    return publish(plan, "evaluate", partial(write_tables, gather(plan, exhibits=False)))


def gather(plan: Plan, *, exhibits: bool) -> RunOutcome:
    tasks = []
    for task in plan.dataset.tasks:
        systems = [system_outcome(plan, each, exhibits) for each in plan.shown if each.task is task]
        names = [system.name for system in systems]
        compare_to = plan.config.compare_to if plan.config.compare_to in names else names[0]
        measured = task_controls(plan, task), task_effects(plan, task) if exhibits else []
        tasks.append(TaskOutcome(task, task.classes, systems, str(compare_to), *measured))
    cpu_seconds: Counter[str] = Counter()
    for job in plan.jobs_for(*plan.goal_jobs("all")):
        if job.rule not in GOALS["all"]:
            cpu_seconds[job.rule] += (read_stamp(plan.folder, job.id) or {}).get("cpu_seconds", 0)
    versions = plan.versions | library_versions(*plan.versions)  # a conda environment's differ
    return RunOutcome(plan.dataset, tasks, plan.config.as_json(), versions, dict(cpu_seconds))


def system_outcome(plan: Plan, experiment: Experiment, exhibits: bool) -> SystemOutcome:
    path, choices = plan.folder / choice_file(experiment), read_choices(plan, experiment)
    tune, final = (plan.folds(Scope.of(experiment, phase)) for phase in ("tune", "final"))
    varied: Any = {scope.variation: scores_column(scope) for scope in plan.variations(experiment)}
    files = {fold: plan.folder / refit_files(experiment, fold)[0] for fold in final}
    tested = {fold: read_columns(files[fold], 0, "values", *varied.values()) for fold in final}
    devel = _outputs(tune, {fold: choices[fold]["scores"] for fold in tune}, choices)
    saved = load_state(path, "trials") if len(devel.clips) else []
    trials = [
        Trial(
            c.setting,
            Outputs(devel.clips, devel.folds, t.pop("scores")),
            bool(masks_below(c.last)),
            **t,
        )
        for c, t in zip(experiment.candidates, saved, strict=False)
    ]
    outcome = SystemOutcome(
        experiment.name,
        experiment.system.as_json(),
        trials,
        {fold: choices[fold]["setting"] for fold in tune},
        devel,
        _outputs(final, {fold: columns["values"] for fold, columns in tested.items()}, choices),
        variations={
            name: _outputs(final, {fold: tested[fold][column] for fold in final}, choices)
            for name, column in varied.items()
        },
        optimistic=len(experiment.selectable) > 1 or bool(choices[None]["learnt"]),
        marks=[*experiment.marks, *_corpus_marks(plan, experiment)],
    )
    return with_exhibits(outcome, plan, experiment) if exhibits else outcome


def _outputs(folds: dict[str, FoldClips], scores: dict[str, np.ndarray], choices: Any) -> Outputs:
    """With no rows where there are no folds, or where another tool gave no scores."""
    if not folds or any(np.isnan(values).any() for values in scores.values()):
        return Outputs(np.empty(0, int), np.empty(0, str), np.empty((0, 1)))
    calibrations = {fold: choices[fold]["calibration"] for fold in folds}
    names = [fold for fold, clips in folds.items() for _ in clips.held]
    thresholds = [choices[fold]["threshold"] for fold in names]
    return Outputs(
        np.array([variant.clip for clips in folds.values() for variant in clips.held]),
        np.array(names),
        np.concatenate([*scores.values()]),
        np.concatenate([calibrations[fold].probabilities(scores[fold]) for fold in folds])
        if all(calibrations.values())
        else None,
        None if None in thresholds else np.array(thresholds),
    )


def _corpus_marks(plan: Plan, experiment: Experiment) -> list[str]:
    task, marks = experiment.task, []
    used = sorted({task.corpus, *(plan.dataset.clips[clip].corpus for clip in task.labels)})
    for name in used:
        corpus = plan.config.corpora[name]
        marks += ["speakers assumed distinct"] * corpus.speaker_per_clip
        if (noise := corpus.noise) and (name == task.corpus or noise.clips == "all"):
            clips = f"{noise.clips} clips" + f" of {name}" * (len(used) > 1)
            marks.append(f"{noise.change.phrase()} on {clips}")
    return list(dict.fromkeys(marks))
