"""From a system's settings to the graphs of stages that are tried on devel."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from paraling.errors import ParalingError
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.front_ends import lld_stage
from paraling.parts.fusion import MEAN_SCORES
from paraling.parts.hmm import FRAME_RATIOS, HMM_FEATURES
from paraling.parts.pooling import (
    CORPUS_VECTORS,
    FUNCTIONALS,
    JOIN,
    SPEAKER_FRAMES,
    SPEAKER_VECTORS,
)
from paraling.parts.pruning import pruned_inputs
from paraling.parts.stage import Stage, lineage
from paraling.settings.systems import FrameSettings, NamedPart, System, VectorSettings
from paraling.wording import value_text

MAX_SETTINGS = 500


def candidates(system: System, context: TaskContext, *, may_borrow: bool) -> list[Candidate]:
    """The system's distinct settings, simplest first."""
    if not (context.classes or system.part.regression):
        raise ParalingError(
            f"`type: {system.part.name}` needs classes. Give regression tasks their own config."
        )
    tried = _settings(system, context)
    if may_borrow and system.part.learns_from in ("labels", "classes"):
        tried = (
            candidate._replace(setting=candidate.setting | {"borrowed": borrows})
            for borrows in (False, True)
            for candidate in _settings(system, replace(context, borrows=borrows))
        )
    distinct: dict[Stage, Candidate] = {}
    for candidate in itertools.islice(tried, 2 * MAX_SETTINGS):
        distinct.setdefault(candidate.last, candidate)
    if len(distinct) > MAX_SETTINGS or next(tried, None):
        raise ParalingError(
            f"The grid has over {MAX_SETTINGS} settings, which is the limit. "
            "Shorten its lists, or split it into several systems."
        )
    for part in dict.fromkeys(stage.part for stage in lineage(*distinct)):
        if part.check:
            part.check(context)
    return list(distinct.values())


def _settings(system: System, context: TaskContext) -> Iterator[Candidate]:
    if isinstance(system.shared, VectorSettings):
        return _on_vectors(system, system.shared, context)
    if isinstance(system.shared, FrameSettings):
        return _on_frames(system, system.shared, context)
    return iter(context.candidates(system.part, system.own))


def _front_ends(shared: FrameSettings, context: TaskContext) -> Iterator[Candidate]:
    for named in shared.front_ends:
        if shared.augment and named.part.takes != "audio":
            raise ParalingError(f"`augment` needs audio, which `{named.part.name}` does not read.")
        shown = {"features": value_text(named.spelling)} if named.spelling else {}
        for setting, stage, _ in context.candidates(named.part, named.settings):
            yield Candidate(shown | setting, stage)


def _on_frames(system: System, shared: FrameSettings, context: TaskContext) -> Iterator[Candidate]:
    front_ends = list(_front_ends(shared, context))
    for shown, frames, _ in front_ends:
        if frames.part.gives != "frames":
            raise ParalingError(
                f"`{system.part.name}` needs frames; `{frames.part.name}` has none."
            )
        if shared.speaker_normalisation:
            frames = context.stage(SPEAKER_FRAMES, frames)
        for setting, last, _ in context.candidates(system.part, system.own, frames):
            yield Candidate((shown if len(front_ends) > 1 else {}) | setting, last)


def _on_vectors(
    system: System, shared: VectorSettings, context: TaskContext
) -> Iterator[Candidate]:
    """A front end, optional pruning, poolings, and the classifier."""
    grid, front_ends = shared.grid, list(_front_ends(shared, context))
    unpruned_role: Any = "option" if not grid else "fallback" if grid.optional else "reference"
    for cell in itertools.chain([{}], grid.cells() if grid else []):
        for shown, frames, _ in front_ends:
            if frames.part.gives != "frames" and (grid or shared.pooling):
                raise ParalingError(f"`{frames.part.name}` has no frames to prune or to pool.")
            poolings = shared.poolings_of(frames.part)
            own = replace(context, poolings=tuple(p.part.name for p in poolings), pruned=bool(grid))
            views = pruned_inputs(frames, grid, cell, own) if grid and cell else [{"X": frames}]
            each = [_classified(system, shared, frames, inputs, own) for inputs in views]
            for members in zip(*each, strict=True):  # `per_class` has a classifier for each class
                lasts = [member.last for member in members]
                yield Candidate(
                    shown | cell | members[0].setting,
                    own.stage(MEAN_SCORES, lasts) if len(lasts) > 1 else lasts[0],
                    "option" if cell else unpruned_role,
                )


def _classified(
    system: System,
    shared: VectorSettings,
    frames: Stage,
    inputs: dict[str, Any],
    context: TaskContext,
) -> Iterator[Candidate]:
    options = [_pooled(named, frames, inputs, context) for named in shared.poolings_of(frames.part)]
    for pooled in itertools.product(*options):
        blocks = [candidate.last for candidate in pooled] or [frames]
        if shared.frame_ratios:
            ratios = context.stage(FRAME_RATIOS, lld_stage(HMM_FEATURES, context))
            extra = context.stage(FUNCTIONALS, ratios, {"feature_set": None})
            blocks[0] = context.stage(JOIN, [blocks[0], extra])
        if shared.speaker_normalisation:
            blocks = [context.stage(SPEAKER_VECTORS, block) for block in blocks]
        if shared.corpus_normalisation:
            own = {"corpus": context.corpus_name}
            blocks = [context.stage(CORPUS_VECTORS, block, own) for block in blocks]
        shown = {key: value for candidate in pooled for key, value in candidate.setting.items()}
        vectors = blocks if len(blocks) > 1 else blocks[0]
        for setting, last, _ in context.candidates(system.part, system.own, vectors):
            yield Candidate(shown | setting, last)


def _pooled(
    pooling: NamedPart, frames: Stage, inputs: dict[str, Any], context: TaskContext
) -> Iterable[Candidate]:
    """The pooling of `inputs`, with the short cuts that spare the workflow most of its work."""
    for setting, stage, _ in context.candidates(pooling.part, pooling.settings, frames):
        if frames.wider and stage.part.by_column:
            stage = replace(stage, wider=replace(stage, inputs={"X": frames.wider}))
        if inputs != {"X": frames}:
            unmasked = stage if "masks" in inputs and not stage.part.fitted else None
            stage = replace(stage, inputs=inputs, unmasked=unmasked, wider=None)
        yield Candidate(setting, stage)
