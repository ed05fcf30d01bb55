"""Each fold's choice among a system's settings, and all else that is learnt on its devel clips."""

from pathlib import Path
from typing import Any

import numpy as np

from paraling.evaluation.calibration import Calibration
from paraling.evaluation.choice import choose
from paraling.evaluation.fusion import Fusion
from paraling.evaluation.scores import Scores
from paraling.steps.layout import choice_file
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Entry, Worksheet
from paraling.systems.stage import Stage, lineage
from paraling.systems.state import load_state, save_state


def _devel(sheet: Worksheet, entry: Entry, outputs: np.ndarray) -> Scores:
    """The devel clips of all folds, one fold after another."""
    splits = sheet.splits(entry.scope("tune"))
    clips = [take.clip for split in splits for take in split.held]
    folds = [split.fold for split in splits for _ in split.held]
    return Scores.of(sheet.dataset, sheet.task(entry.corpus, entry.task), clips, folds, outputs)


def _best(candidates: list[Scores], among: list[int], fallback: int | None = None) -> int:
    position = None if fallback is None else among.index(fallback)
    return among[choose([candidates[number] for number in among], position)]


def _verdict(number: int, setting: dict[str, Any], devel: Scores) -> dict[str, Any]:
    return {
        "number": number,
        "setting": setting,
        "scores": devel.outputs,
        "calibration": None if devel.regression else Calibration().fit(devel.outputs, devel.truth),
    }


def choose_setting(
    sheet: Worksheet, outputs: list[Path], *, corpus: str, task: str, system: str
) -> None:
    """Writes a verdict for each fold, and one on all folds' devel clips for `paraling train`."""
    entry = sheet.entry(corpus, task, system)
    splits = sheet.splits(entry.scope("tune"))
    if entry.fusions:
        members = {
            name: load_state(sheet.folder / choice_file(sheet.entry(corpus, task, name)), "choice")
            for name in entry.members
        }
        devel = _devel(sheet, entry, members[entry.members[0]]["pooled"]["scores"])
        folds = {
            fold: _fused(entry, devel.fold(fold), {n: m["folds"][fold] for n, m in members.items()})
            for fold in (split.fold for split in splits)
        }
        pooled = _fused(entry, devel, {n: m["pooled"] for n, m in members.items()})
        save_state(outputs[0], choice={"folds": folds, "pooled": pooled}, trials=[], pruning=None)
        return
    chains = [StoredChain(sheet, entry.scope("tune"), split, set()) for split in splits]
    trials = [_trial(chains, candidate.last) for candidate in entry.candidates]
    devel = _devel(sheet, entry, trials[0]["scores"])

    def candidates(rows: np.ndarray | slice) -> list[Scores]:
        table = devel.take(rows)
        return [table.with_outputs(trial["scores"][rows]) for trial in trials]

    everywhere = candidates(slice(None))
    choice = {
        "folds": {s.fold: _chosen(entry, candidates(devel.folds == s.fold)) for s in splits},
        "pooled": _chosen(entry, everywhere),
    }
    pruned = [number for number, candidate in enumerate(entry.candidates) if candidate.pruned]
    exhibit = _exhibit(entry, chains[0], _best(everywhere, pruned)) if pruned else None
    save_state(outputs[0], choice=choice, trials=trials, pruning=exhibit)


def masks_of(last: Stage) -> list[Stage]:
    return [stage for stage in lineage(last) if stage.kind == "masks"]


def _chosen(entry: Entry, candidates: list[Scores]) -> dict[str, Any]:
    fallback = None
    if entry.pruning == "optional":
        fallback = _best(candidates, [n for n, c in enumerate(entry.candidates) if not c.pruned])
    number = _best(candidates, entry.selectable, fallback)
    return _verdict(number, entry.candidates[number].setting, candidates[number])


def _fused(entry: Entry, devel: Scores, verdicts: dict[str, Any]) -> dict[str, Any]:
    fusions, candidates = [], []
    for setting in entry.fusions:
        member_scores = [verdicts[name]["scores"] for name in setting["members"]]
        fusions.append(Fusion(method=setting["method"]).fit(member_scores, devel.truth))
        candidates.append(devel.with_outputs(fusions[-1].class_scores(member_scores)))
    number = choose(candidates)
    setting = entry.fusions[number]
    weights = zip(setting["members"], fusions[number].weights_.tolist(), strict=True)
    shown = {"method": setting["method"]} | {f"weight of {n}": w for n, w in weights}
    return _verdict(number, shown, candidates[number]) | {"fusion": fusions[number]}


def _trial(chains: list[StoredChain], last: Stage) -> dict[str, Any]:
    scores, tallies = [], []
    for chain in chains:
        scores.append(chain.columns(last, "values")["values"])
        for masks in masks_of(last):
            columns = chain.columns(masks, "keep", "emptied")
            dropped = [len(keep) - np.count_nonzero(keep) for keep in columns["keep"]]
            is_held = np.arange(len(dropped)) >= len(chain.split.fit)
            tallies.append([is_held, [*map(len, columns["keep"])], dropped, columns["emptied"]])
    trial: dict[str, Any] = {"scores": np.concatenate(scores)}
    if tallies:
        held, frames, dropped_frames, emptied = map(np.concatenate, zip(*tallies, strict=True))
        trial["dropped"] = dropped_frames[held].sum() / frames[held].sum()
        trial["dropped_train"] = dropped_frames[~held].sum() / frames[~held].sum()
        trial["emptied"] = emptied[held].mean()
    return trial


def _exhibit(entry: Entry, chain: StoredChain, number: int) -> dict[str, Any]:
    masks = masks_of(entry.candidates[number].last)[0]
    clusters = masks.sources[0]
    keep = chain.output(masks).take(chain.held_rows)
    return {
        "setting": entry.candidates[number].setting,
        "centres": chain.estimator(clusters).centres_[:, :2],
        "cluster_class": chain.estimator(masks).cluster_class_,
        "hop": chain.output(clusters).hop,
        "keep": keep.joined(),
        "lengths": keep.lengths,
    }
