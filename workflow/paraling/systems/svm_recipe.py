"""The first paper's system: a front end, optional pruning, poolings and an SVM."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from paraling.errors import ParalingError
from paraling.features.smile_sets import PRUNABLE_SETS
from paraling.sections import nearest
from paraling.settings.pruning import PruningSettings
from paraling.settings.systems import SvmSettings
from paraling.systems.candidates import Brief, Candidate, cells
from paraling.systems.encoder_recipe import encoder_front_ends
from paraling.systems.stage import Stage


def svm_candidates(system: SvmSettings, brief: Brief) -> Iterator[Candidate]:
    if system.encoder:
        front_ends = encoder_front_ends(system, brief)
    else:
        front_ends = [({"features": name}, brief.llds(name)) for name in system.features]
    for pruning in itertools.chain([{}], _pruning_cells(system.grid)):
        for front_end, frames in front_ends:
            masks: Sequence[Stage | None] = (
                _masks(system.grid, pruning, frames, brief) if system.grid and pruning else [None]
            )
            for machine in cells(degree=system.degree, complexity=system.complexity):
                members = [
                    _classifier(system, machine, _blocks(system, frames, m, pruning, brief), brief)
                    for m in masks
                ]
                last = members[0] if len(members) == 1 else Stage("mean_scores", {}, {"X": members})
                yield Candidate(front_end | pruning | machine, last, pruned=bool(pruning))


def _pruning_cells(grid: PruningSettings | None) -> Iterator[dict[str, Any]]:
    if grid is None:
        return
    aim = {"threshold": grid.threshold} if grid.threshold else {"drop_rate": grid.drop_rate or []}
    # The paper's own keys are always shown; the later ideas only where they are used.
    ideas: dict[str, list[Any]] = {
        key: values
        for key in ("per_class", "interpolate", "unit")
        if (values := getattr(grid, key)) != PruningSettings.model_fields[key].default
    }
    for cell in cells(
        **ideas, clusters=grid.clusters, **aim, min_gap=grid.min_gap, smooth=grid.smooth
    ):
        # A vote over N = M = 0 frames is no vote.
        yield cell | {"smooth": False} if cell["smooth"] is True and not cell["min_gap"] else cell


def _masks(grid: PruningSettings, cell: dict[str, Any], frames: Stage, brief: Brief) -> list[Stage]:
    points = brief.fitted("fisher", frames, {})
    clusters = brief.fitted("kmeans", points, {"clusters": cell["clusters"], "seed": brief.seed})
    keys = ("threshold", "drop_rate", "min_gap", "smooth", "unit")
    settings = {key: cell[key] for key in keys if key in cell} | {"balanced": grid.balanced}
    if brief.kind == "regression" and (grid.rest_class or cell.get("per_class")):
        raise ParalingError("`rest_class` and `per_class` need classes, and regression has none.")
    if grid.rest_class:
        if grid.rest_class not in brief.classes:
            raise ParalingError(
                f"`rest_class: {grid.rest_class}` is not a class. "
                + nearest(grid.rest_class, brief.classes)
            )
        settings["rest_class"] = grid.rest_class
    pitch = {"llds": frames} if cell.get("unit") == "chunk" else {}
    kept = [{"only_class": name} for name in brief.classes if name != grid.rest_class]
    return [
        brief.fitted("masks", clusters, settings | only, **pitch)
        for only in (kept if cell.get("per_class") else [{}])
    ]


def _blocks(
    system: SvmSettings, frames: Stage, masks: Stage | None, cell: dict[str, Any], brief: Brief
) -> list[Stage]:
    """A vector for each pooling."""
    blocks = [_pooled(system, name, frames, masks, cell, brief) for name in system.pooling]
    if system.frame_ratios:
        ratios = brief.fitted("frame_ratios", brief.llds("IS11"), {"seed": brief.seed})
        extra = Stage("functionals", {"feature_set": None}, {"X": ratios})
        blocks[0] = Stage("join", {}, {"X": [blocks[0], extra]})
    if system.speaker_normalisation:
        return [Stage("speaker_vectors", {}, {"X": block}) for block in blocks]
    return blocks


def _pooled(
    system: SvmSettings,
    pooling: str,
    frames: Stage,
    masks: Stage | None,
    cell: dict[str, Any],
    brief: Brief,
) -> Stage:
    inputs: dict[str, Any] = {"X": frames, "masks": masks} if masks else {"X": frames}
    if cell.get("interpolate"):
        inputs = {"X": Stage("interpolation", {}, inputs)}
    if pooling == "fisher_vectors":
        return brief.fitted(pooling, inputs.pop("X"), {"seed": brief.seed}, **inputs)
    settings = {}
    if pooling == "functionals":
        settings["feature_set"] = frames.settings["feature_set"]
        frames_are_needed = system.grid or len(system.pooling) > 1
        if not frames_are_needed or settings["feature_set"] not in PRUNABLE_SETS:
            return Stage("smile_functionals", frames.settings)
    stage = Stage(pooling, settings, inputs)
    if "masks" in inputs:
        return replace(stage, reuses=Stage(pooling, settings, {"X": frames}))
    return stage


def _classifier(
    system: SvmSettings, machine: dict[str, Any], blocks: list[Stage], brief: Brief
) -> Stage:
    source = blocks if len(blocks) > 1 else blocks[0]
    settings = machine | {"normalise": system.pooling != ["functionals"]}
    if brief.kind == "regression":
        return brief.fitted("svr", source, settings)
    return brief.fitted(
        "svm", source, settings | {"class_weight": system.class_weight, "loss": system.loss}
    )
