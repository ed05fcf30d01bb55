"""What only the page shows of a system: its masks, curves, weights and vectors."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from paraling.evaluation.outcome import (
    HmmExhibit,
    Mask,
    PruningExhibit,
    SystemOutcome,
    Vectors,
)
from paraling.flow.plan import FoldClips, Plan, Scope
from paraling.flow.store.clip_tables import read_columns
from paraling.flow.store.paths import choice_file, refit_files
from paraling.flow.store.stored_chain import ShardChain
from paraling.systems.experiment import Experiment
from paraling.systems.state import load_state


def with_exhibits(outcome: SystemOutcome, plan: Plan, experiment: Experiment) -> SystemOutcome:
    tune, final = (plan.folds(Scope.of(experiment, phase)) for phase in ("tune", "final"))
    files = {fold: [plan.folder / name for name in refit_files(experiment, fold)] for fold in final}
    tested = {
        fold: read_columns(files[fold][0], 0, "keep", "offset", "ratios", "path") for fold in final
    }
    insights = [load_state(state, "insight") for _, state in files.values()]
    pruning = load_state(plan.folder / choice_file(experiment), "pruning")
    return replace(
        outcome,
        methods=experiment.methods(),
        pruning=_pruning(pruning, next(iter(tune.values())), final, tested),
        hmm=_hmm(experiment, final, tested, insights),
        weights=_weights([insight["weights"] for insight in insights if "weights" in insight]),
        vectors=_vectors(plan, experiment) if plan.config.report.functionals else None,
    )


def _pruning(
    saved: Any, devel: FoldClips, final: dict[str, FoldClips], tested: dict[str, Any]
) -> PruningExhibit | None:
    def masks(clips: FoldClips, columns: dict[str, Any]) -> dict[int, Mask]:
        rows = zip(clips.held, columns.pop("keep", ()), columns.pop("offset", ()), strict=False)
        return {variant.clip: Mask(keep, float(offset)) for variant, keep, offset in rows}

    if saved is None:
        return None
    saved["keep"] = np.split(saved["keep"], np.cumsum(saved.pop("lengths"))[:-1])
    on_test = {c: mask for fold in final for c, mask in masks(final[fold], tested[fold]).items()}
    return PruningExhibit(devel_masks=masks(devel, saved), test_masks=on_test, **saved)


def _hmm(
    experiment: Experiment, final: dict[str, FoldClips], tested: dict[str, Any], insights: list[Any]
) -> HmmExhibit | None:
    """The first fold's curves, and its test clip of median length."""
    if (
        not final
        or "ratios" not in tested[fold := next(iter(final))]
        or "curves" not in insights[0]
    ):
        return None
    held, columns, insight = final[fold].held, tested[fold], insights[0]
    row = np.argsort([*map(len, columns["path"])], kind="stable")[len(held) // 2]
    ratios, path, offset = (columns[name][row] for name in ("ratios", "path", "offset"))
    classes = experiment.task.classes
    return HmmExhibit(
        insight["curves"], held[row].clip, classes, ratios, path, insight["hop"], offset
    )


def _weights(folds: list[dict[str, Any]]) -> dict[str, float] | None:
    """The mean over folds, which may have chosen different feature sets."""
    weights: Counter[str] = Counter()
    for fold in folds:
        shares = (fold["values"] / len(folds)).tolist()
        weights.update(dict(zip(fold["names"], shares, strict=True)))
    return dict(weights) or None


def _vectors(plan: Plan, experiment: Experiment) -> Vectors | None:
    if not (stage := experiment.plain_vectors):
        return None

    def read(clips: list[int]) -> np.ndarray:
        chain = ShardChain(plan, FoldClips([], plan.variants(clips)))
        row = {variant.clip: number for number, variant in enumerate(chain.variants)}
        return chain.output(stage)[[row[clip] for clip in clips]]

    names = ShardChain(plan, FoldClips([], [])).feature_names(stage)
    return Vectors(names, read) if names else None
