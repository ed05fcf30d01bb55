"""From the clips' columns and measures to a task's controls, and to what its classes differ in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from paraling.audio.recording_measures import CONTROLS, TIMING
from paraling.corpus.covariates import as_numbers, covariate_key
from paraling.corpus.dataset import Task
from paraling.corpus.labels import usual_spellings
from paraling.evaluation.control_model import Control, predict_alone
from paraling.evaluation.differences import Effect, effects
from paraling.features.recording import ABSENT
from paraling.flow import measures
from paraling.flow.plan import ClipVariant, Plan
from paraling.flow.store.clip_tables import read_annotation, read_columns
from paraling.parts.stage import Stage
from paraling.sections import listed


def task_controls(plan: Plan, task: Task) -> list[Control]:
    """Each control's outputs. A fold's model is given the labels that it fits on, and no others."""
    folds = measures.control_folds(plan, task)
    variants = sorted({variant for fold in folds.values() for side in fold for variant in side})
    row = {variant: number for number, variant in enumerate(variants)}
    clips, classes = np.array([variant.clip for variant in variants]), len(task.classes)
    speakers = _speakers(plan, clips.tolist())
    fits = [[row[variant] for variant in fold.fit] for fold in folds.values()]
    helds = [[row[variant] for variant in fold.held] for fold in folds.values()]
    truths = [_truth(task, clips[fit].tolist()) for fit in fits]
    scored, names = np.concatenate(helds), np.repeat([*folds], [*map(len, helds)])

    controls = []
    for name, kind, columns, values in _inputs(plan, task, variants):
        given = values if values.ndim == 2 else np.unique(values, return_inverse=True)[1]
        outputs = [
            predict_alone(given[fit], truth, speakers[fit], given[held], classes)
            for fit, truth, held in zip(fits, truths, helds, strict=True)
        ]
        controls.append(
            Control(name, kind, columns, clips[scored], names, values[scored], np.vstack(outputs))
        )
    return controls


def task_effects(plan: Plan, task: Task) -> list[Effect]:
    """How all clips' pause timing, and a sample's eGeMAPS measures, go with the label."""
    if not (variants := plan.variants(measures.described_clips(plan, task))):
        return []
    clips, stage = [variant.clip for variant in variants], measures.voice_stage(plan)
    recorded = _read(plan, measures.recording_stage(plan), variants)
    columns = {name: recorded[name] for name in TIMING} | _read(plan, stage, variants)
    truth, speakers = _truth(task, clips), _speakers(plan, clips)
    return [
        each if each.measure in TIMING else replace(each, excerpt=stage.parameters["seconds"])
        for each in effects(columns, truth, speakers, task.classes, task.scoring.positive)
    ]


def _inputs(
    plan: Plan, task: Task, variants: list[ClipVariant]
) -> Iterator[tuple[str, str, Sequence[str], np.ndarray]]:
    """Each control's name, kind, columns and values, as `Control` has them."""
    clips = [plan.dataset.clips[variant.clip] for variant in variants]
    label_columns = listed(plan.config.corpora[task.corpus].tasks[task.name].column or task.name)
    corpora = {clip.corpus: clip.groups for clip in clips}
    for name in corpora.get(task.corpus, clips[0].groups):  # all may be lenders' clips
        if (key := covariate_key(name)) in map(covariate_key, label_columns):
            continue
        # A corpus that lends its clips may have `gender` where this one has `sex`.
        theirs = {
            corpus: next((n for n in (name, *names) if n in names and covariate_key(n) == key), "")
            for corpus, names in corpora.items()
        }
        if all(theirs.values()):
            cells = [clip.groups[theirs[clip.corpus]] for clip in clips]
            numbers = as_numbers(cells)
            usual = numbers or usual_spellings(cells)
            values = np.array([usual[cell] for cell in cells])
            yield name, "covariate", [name], values[:, None] if numbers else values
    if clips[0].path:
        recorded = _read(plan, measures.recording_stage(plan), variants)
        for name, columns in CONTROLS.items():
            yield name, "recording", columns, np.column_stack([recorded[c] for c in columns])
    elif all(seconds := [clip.seconds for clip in clips]):  # no audio, but a table with times
        yield "duration", "recording", CONTROLS["duration"][:1], np.array(seconds)[:, None]


def _read(plan: Plan, stage: Stage, variants: list[ClipVariant]) -> dict[str, np.ndarray]:
    """A measuring stage's columns by name, with NaN for a clip that has no such measure."""
    jobs = [job for job in plan.jobs.values() if job.arguments.get("stage") == stage]
    corpora = {plan.places[variant.clip][0] for variant in variants}
    rows: dict[ClipVariant, np.ndarray] = {}
    for job in jobs:
        if plan.places[(own := job.arguments["variants"])[0].clip][0] in corpora:
            values = read_columns(plan.folder / job.outputs[0], 0, "values")["values"]
            rows |= zip(own, np.where(values == ABSENT, np.nan, values), strict=True)
    if not rows:
        return {}
    names = read_annotation(plan.folder / jobs[0].outputs[0])["names"]
    absent = np.full(len(names), np.nan)
    return dict(zip(names, np.transpose([rows.get(v, absent) for v in variants]), strict=True))


def _truth(task: Task, clips: list[int]) -> np.ndarray:
    """The clips' class numbers, or their values for regression."""
    code = {name: number for number, name in enumerate(task.classes)}
    labels = [task.labels[clip] for clip in clips]
    return np.array([code[str(label)] for label in labels] if code else labels)


def _speakers(plan: Plan, clips: list[int]) -> np.ndarray:
    voices = [f"{plan.dataset.clips[n].corpus}/{plan.dataset.clips[n].speaker}" for n in clips]
    return np.unique(voices, return_inverse=True)[1]
