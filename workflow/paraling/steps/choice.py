"""Each fold's choice among a system's settings, and all else that is learnt on its devel clips."""

from pathlib import Path
from typing import Any

import numpy as np

from paraling.evaluation.calibration import Calibration
from paraling.evaluation.choice import choose
from paraling.evaluation.fusion import Fusion
from paraling.steps.layout import choice_file
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Entry, Take, Worksheet, classes_of
from paraling.systems.stage import Stage, lineage
from paraling.systems.state import load_state, save_state


class Devel:
    """The devel clips of all folds, one fold after another."""

    def __init__(self, sheet: Worksheet, entry: Entry) -> None:
        self.splits = sheet.splits(entry.scope("tune"))
        takes: list[Take] = [take for split in self.splits for take in split.held]
        clips = [sheet.dataset.clips[take.clip] for take in takes]
        self.classes = classes_of(sheet.task(entry.corpus, entry.task))
        self.speakers = np.array([f"{clip.corpus}/{clip.speaker}" for clip in clips])
        labels = np.array(sheet.labels(entry.corpus, entry.task, takes))
        self.truth = np.searchsorted(self.classes, labels) if self.classes else labels
        ends = np.cumsum([len(split.held) for split in self.splits])
        self.rows = {
            split.fold: slice(end - len(split.held), end)
            for split, end in zip(self.splits, ends, strict=True)
        }

    def best(
        self, scores: list[np.ndarray], rows: slice, among: list[int], fallback: int | None = None
    ) -> int:
        predictions = [
            scores[number][rows].argmax(axis=1) if self.classes else scores[number][rows, 0]
            for number in among
        ]
        position = choose(
            self.truth[rows],
            predictions,
            self.speakers[rows],
            regression=not self.classes,
            fallback=None if fallback is None else among.index(fallback),
        )
        return among[position]

    def calibration(self, scores: np.ndarray, rows: slice) -> Calibration | None:
        return Calibration().fit(scores, self.truth[rows]) if self.classes else None


def choose_setting(
    sheet: Worksheet, outputs: list[Path], *, corpus: str, task: str, system: str
) -> None:
    """Writes a verdict for each fold, and one on all folds' devel clips for `paraling train`."""
    entry = sheet.entry(corpus, task, system)
    devel = Devel(sheet, entry)
    if entry.fusions:
        members = {
            name: load_state(sheet.folder / choice_file(sheet.entry(corpus, task, name)), "choice")
            for name in entry.members
        }
        folds = {
            fold: _fused(entry, devel, rows, {n: m["folds"][fold] for n, m in members.items()})
            for fold, rows in devel.rows.items()
        }
        pooled = _fused(entry, devel, slice(None), {n: m["pooled"] for n, m in members.items()})
        save_state(outputs[0], choice={"folds": folds, "pooled": pooled}, trials=[], pruning=None)
        return
    chains = [StoredChain(sheet, entry.scope("tune"), split, set()) for split in devel.splits]
    trials = [_trial(chains, candidate.last) for candidate in entry.candidates]
    scores = [trial["scores"] for trial in trials]
    choice = {
        "folds": {fold: _chosen(entry, devel, scores, rows) for fold, rows in devel.rows.items()},
        "pooled": _chosen(entry, devel, scores, slice(None)),
    }
    pruned = [number for number, candidate in enumerate(entry.candidates) if candidate.pruned]
    exhibit = (
        _exhibit(entry, chains[0], devel.best(scores, slice(None), pruned)) if pruned else None
    )
    save_state(outputs[0], choice=choice, trials=trials, pruning=exhibit)


def masks_of(last: Stage) -> list[Stage]:
    return [stage for stage in lineage(last) if stage.kind == "masks"]


def _chosen(entry: Entry, devel: Devel, scores: list[np.ndarray], rows: slice) -> dict[str, Any]:
    fallback = None
    if entry.pruning == "optional":
        unpruned = [number for number, c in enumerate(entry.candidates) if not c.pruned]
        fallback = devel.best(scores, rows, unpruned)
    number = devel.best(scores, rows, entry.selectable, fallback)
    return {
        "number": number,
        "setting": entry.candidates[number].setting,
        "scores": scores[number][rows],
        "calibration": devel.calibration(scores[number][rows], rows),
    }


def _fused(entry: Entry, devel: Devel, rows: slice, verdicts: dict[str, Any]) -> dict[str, Any]:
    fusions, scores = [], []
    for setting in entry.fusions:
        member_scores = [verdicts[name]["scores"] for name in setting["members"]]
        fusions.append(Fusion(method=setting["method"]).fit(member_scores, devel.truth[rows]))
        scores.append(np.zeros((len(devel.truth), member_scores[0].shape[1])))
        scores[-1][rows] = fusions[-1].class_scores(member_scores)
    number = devel.best(scores, rows, [*range(len(scores))])
    setting = entry.fusions[number]
    weights = dict(zip(setting["members"], fusions[number].weights_.tolist(), strict=True))
    return {
        "number": number,
        "setting": {"method": setting["method"]}
        | {f"weight of {n}": w for n, w in weights.items()},
        "scores": scores[number][rows],
        "calibration": devel.calibration(scores[number][rows], rows),
        "fusion": fusions[number],
    }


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
