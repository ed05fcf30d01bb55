"""Which clips a run measures, for its controls and for what differs between the classes."""

import zlib
from collections import defaultdict

from paraling.corpus.dataset import Task
from paraling.flow.plan import ClipVariant, FoldClips, Plan
from paraling.parts.context import TaskContext
from paraling.parts.measures import RECORDING_MEASURES, VOICE_MEASURES
from paraling.parts.stage import Stage

_SAMPLE_CLIPS = 200  # shared among a task's speakers and classes, where that exceeds the least
_LEAST_CLIPS = {"classification": 2, "regression": 6}  # of each speaker, and of each class


def recording_stage(plan: Plan) -> Stage:
    """It reads unprepared audio, with every frequency that a system may hear."""
    context = TaskContext("", sample_rate=max(plan.config.sample_rate, 16000))
    return context.stage(RECORDING_MEASURES, context.source(RECORDING_MEASURES))


def voice_stage() -> Stage:
    """It reads audio without leading and trailing pauses, at the level that it was recorded."""
    context = TaskContext("", prepare=[{"kind": "edges"}])
    parameters = {"feature_set": "eGeMAPSv02"}
    return context.stage(VOICE_MEASURES, context.source(VOICE_MEASURES), parameters)


def control_folds(plan: Plan, task: Task) -> dict[str, FoldClips]:
    """The folds that the answer rests on: of test clips, or of devel clips if none has a label."""
    variants = plan.variants
    if any(clip in task.labels for fold in task.folds for clip in fold.test):
        return {
            fold.name: FoldClips(
                variants(fold.train + fold.devel), variants(fold.test, is_test=True)
            )
            for fold in task.folds
        }
    return {fold.name: FoldClips(variants(fold.train), variants(fold.devel)) for fold in task.folds}


def described_clips(plan: Plan, task: Task) -> list[int]:
    """The labelled clips of the task's own corpus that have audio."""
    clips = plan.dataset.clips
    return [n for n in task.labels if clips[n].corpus == task.corpus and clips[n].path]


def recorded_variants(plan: Plan) -> list[ClipVariant]:
    """The clips whose recordings are measured, as the systems hear them."""
    fitted, tested = set[int](), set[int]()
    for task in plan.dataset.tasks:
        if described := described_clips(plan, task):
            fitted.update(described, task.folds[0].train, task.folds[0].devel)  # with lenders'
            tested.update(*(fold.test for fold in task.folds))
    return plan.variants([*fitted]) + plan.variants([*tested], is_test=True)


def voice_sample(plan: Plan, task: Task) -> list[int]:
    """The clips that get eGeMAPS measures. Intervals count speakers, so a sample keeps them all."""
    asked = plan.config.report.egemaps
    libraries = (s.part.libraries for each in plan.experiments for s in each.stages)
    if asked == "none" or (asked == "auto" and VOICE_MEASURES.libraries not in libraries):
        return []
    cells = defaultdict(list)
    for number in described_clips(plan, task):
        clip = plan.dataset.clips[number]
        name = f"{plan.config.seed} {clip.file} {clip.start} {clip.end} {clip.channel}"
        cell = clip.speaker, task.kind == "classification" and task.labels[number]
        cells[cell].append((zlib.crc32(name.encode()), name, number))
    most = max(_LEAST_CLIPS[task.kind], _SAMPLE_CLIPS // max(len(cells), 1))
    chosen = (cell if asked == "all" else sorted(cell)[:most] for cell in cells.values())
    return [number for cell in chosen for *_, number in cell]
