"""Each fold's choice among a system's settings, and all else that is learnt on its devel clips."""

from pathlib import Path
from typing import Any

import numpy as np

from paraling.evaluation.choice import calibrated, choose
from paraling.evaluation.outcome import Outputs
from paraling.evaluation.scores import Scores
from paraling.flow.plan import Plan, Scope
from paraling.flow.store.paths import choice_file
from paraling.flow.store.stored_chain import StoredChain
from paraling.parts.chain import Chain
from paraling.parts.contract import SYSTEM
from paraling.parts.stage import Stage, masks_below
from paraling.systems.experiment import Experiment
from paraling.systems.state import load_state, save_state


def choose_setting(plan: Plan, outputs: list[Path], experiment: Experiment) -> None:
    """Writes a choice for each fold, and one on all folds' devel clips for `paraling train`."""
    scope = Scope.of(experiment, "tune")
    chains = {fold: StoredChain(plan, scope, fold) for fold in plan.folds(scope)}
    members = {name: read_choices(plan, member) for name, member in experiment.members.items()}
    devels = {
        fold: _Devel(experiment, [chain], {name: own[fold] for name, own in members.items()})
        for fold, chain in chains.items()
    }
    pooled = _Devel(experiment, [*chains.values()], {n: own[None] for n, own in members.items()})
    choices = {fold: devel.choice() for fold, devel in [*devels.items(), (None, pooled)]}
    trials = [
        {"scores": pooled.output(last)} | _dropped_shares(pooled.chains, last)
        for _, last, _ in experiment.candidates
        if last.part.learns_from != "devel"
    ]
    pruned = [number for number, c in enumerate(experiment.candidates) if masks_below(c.last)]
    exhibit = _pruning_exhibit(pooled, pooled.best(pruned)) if pruned else None
    save_state(outputs[0], choices=choices, trials=trials, pruning=exhibit)


def read_choices(plan: Plan, experiment: Experiment) -> dict[str | None, dict[str, Any]]:
    """By fold, and under None the choice on all folds together."""
    return load_state(plan.folder / choice_file(experiment), "choices")


class _Devel(Chain):
    """The devel clips of some folds. This is the one chain that has held-out clips' labels."""

    def __init__(
        self, experiment: Experiment, chains: list[StoredChain], members: dict[str, Any]
    ) -> None:
        held = [(c.variants[row].clip, c.fold) for c in chains for row in c.held_rows]
        super().__init__(len(held))
        self.experiment, self.chains, self.members = experiment, chains, members
        clips, folds = map(np.array, zip(*held, strict=True))
        blank = Outputs(clips, folds, np.zeros((len(held), 1)))
        self.table = Scores.of(chains[0].plan.dataset, experiment.task, blank)

    def targets(self, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        return self.held_rows, self.table.truth

    def compute(self, stage: Stage) -> Any:
        if stage.part is SYSTEM:
            return self.members[stage.parameters["name"]]["scores"]
        if stage.part.learns_from == "devel":
            return super().compute(stage)
        return np.concatenate([chain.output(stage) for chain in self.chains])

    def best(self, among: list[int], fallback: int | None = None) -> int:
        lasts = [self.experiment.candidates[number].last for number in among]
        tables = [self.table.with_outputs(self.output(last)) for last in lasts]
        return among[choose(tables, None if fallback is None else among.index(fallback))]

    def _best_or_fallback(self, among: list[int]) -> int:
        fallbacks = [n for n in among if self.experiment.candidates[n].role == "fallback"]
        return self.best(among, self.best(fallbacks) if fallbacks else None)

    def choice(self) -> dict[str, Any]:
        candidates, selectable = self.experiment.candidates, self.experiment.selectable
        number = self._best_or_fallback(selectable)
        borrowing = [n for n in selectable if candidates[n].setting.get("borrowed")]
        if borrowing and len(set(self.table.speakers)) == 1:
            # So few speakers gain most by borrowing, and one on devel can show only a clear loss.
            preferred = self._best_or_fallback(borrowing)
            number = self.best([number, preferred], preferred)
        setting, last, _ = candidates[number]
        scores, learnt = self.output(last), self.estimators.get(last)
        for member, weight in zip(last.sources, getattr(learnt, "weights_", ()), strict=False):
            setting = setting | {f"weight of {member.parameters['name']}": float(weight)}
        calibration, threshold = calibrated(self.table, scores, self.experiment.task.scoring)
        return {
            "number": number,
            "setting": setting,
            "scores": scores,
            "calibration": calibration,
            "threshold": threshold,
            "learnt": learnt,  # the last stage's estimator, if it learns from devel
        }


def _dropped_shares(chains: list[StoredChain], last: Stage) -> dict[str, float]:
    tallies = []
    for masks in masks_below(last):
        for chain in chains:
            columns = chain.columns(masks, "keep", "emptied")
            dropped = [len(keep) - np.count_nonzero(keep) for keep in columns["keep"]]
            is_held = chain.all_rows >= len(chain.labels)
            tallies.append([is_held, [*map(len, columns["keep"])], dropped, columns["emptied"]])
    if not tallies:
        return {}
    held, frames, dropped_frames, emptied = map(np.concatenate, zip(*tallies, strict=True))
    return {
        "dropped": dropped_frames[held].sum() / frames[held].sum(),
        "dropped_train": dropped_frames[~held].sum() / frames[~held].sum(),
        "emptied": emptied[held].mean(),
    }


def _pruning_exhibit(devel: _Devel, number: int) -> dict[str, Any]:
    """The clusters and devel masks of one setting, in the first fold."""
    chain, (setting, last, _) = devel.chains[0], devel.experiment.candidates[number]
    masks = masks_below(last)[0]
    clusters, keep = masks.sources[0], chain.output(masks).take(chain.held_rows)
    return {
        "setting": setting,
        "centres": chain.estimator(clusters).centres_[:, :2],
        "cluster_class": chain.estimator(masks).cluster_class_,
        "hop": chain.timing(masks)[1],
        "keep": keep.joined(),
        "lengths": keep.lengths,
        "offset": chain.columns(masks, "offset")["offset"][chain.held_rows],
    }
