"""Which clips a run measures, for its controls and for what differs between the classes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, zip_longest

from paraling.audio.limits import SHORTEST_CLIP_SECONDS
from paraling.corpus.dataset import Task
from paraling.flow.plan import ClipVariant, FoldClips, Plan
from paraling.parts.context import TaskContext
from paraling.parts.measures import RECORDING_MEASURES, VOICE_MEASURES
from paraling.parts.stage import Stage

_SAMPLE_SECONDS = 200  # of each corpus, whatever its tasks and speakers
_EXCERPT_SECONDS = 2


def recording_stage(plan: Plan) -> Stage:
    """It reads unprepared audio, with every frequency that a system may hear."""
    context = TaskContext("", sample_rate=max(plan.config.sample_rate, 16000))
    return context.stage(RECORDING_MEASURES, context.source(RECORDING_MEASURES))


def voice_stage(plan: Plan) -> Stage:
    """It reads audio without leading and trailing pauses, at the level that it was recorded."""
    context = TaskContext("", prepare=[{"kind": "edges"}])
    parameters = {"seconds": None if plan.config.report.egemaps == "all" else _EXCERPT_SECONDS}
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
        if plan.dataset.clips[(first := task.folds[0]).train[0]].path:
            fitted.update(described_clips(plan, task), first.train, first.devel)  # or lenders'
            tested.update(*(fold.test for fold in task.folds))
    return plan.variants([*fitted]) + plan.variants([*tested], is_test=True)


def voice_batches(plan: Plan) -> Iterator[tuple[str, tuple[str, ...], int, list[ClipVariant]]]:
    """The corpus, changes, shard and clips of each eGeMAPS job. A corpus's sample is one job."""
    asked = plan.config.report.egemaps
    libraries = (s.part.libraries for each in plan.experiments for s in each.stages)
    if asked == "none" or (asked == "auto" and not any("opensmile" in used for used in libraries)):
        return
    for corpus in plan.config.corpora:
        tasks = [task for task in plan.dataset.tasks if task.corpus == corpus]
        clips = [*{clip for task in tasks for clip in described_clips(plan, task)}]
        chosen = plan.variants(clips if asked == "all" else [*_sample(plan, tasks, clips)])
        for shard, batch in groupby(chosen, lambda v: plan.places[v.clip][1] * (asked == "all")):
            yield corpus, chosen[0].changes, shard, [*batch]


def _sample(plan: Plan, tasks: list[Task], clips: list[int]) -> Iterator[int]:
    """Speaker by speaker, a clip of each of their classes; then a second one, and so on."""

    def draw(*names: object) -> bytes:
        return hashlib.blake2s(repr((plan.config.seed, *names)).encode()).digest()

    def drawn_clip(number: int) -> bytes:
        return draw(plan.dataset.clips[number].key)

    labels = [task.labels for task in tasks if task.kind == "classification"]
    speakers: dict[str, list[int]] = defaultdict(list)
    for number in clips:
        speakers[plan.dataset.clips[number].speaker].append(number)
    turns: list[list[int]] = []  # the clips of each speaker and class
    for speaker in sorted(speakers, key=draw):
        by_class = defaultdict(list)
        for number in sorted(speakers[speaker], key=drawn_clip):
            by_class[tuple(each.get(number) for each in labels)].append(number)
        turns += by_class.values()
        if len(turns) > _SAMPLE_SECONDS / SHORTEST_CLIP_SECONDS:
            break
    seconds = 0.0
    for number in (n for turn in zip_longest(*turns) for n in turn if n is not None):
        seconds += min(plan.dataset.clips[number].seconds, _EXCERPT_SECONDS)
        if seconds > _SAMPLE_SECONDS:
            return
        yield number
