"""Gathers the choices and test scores of a run into what the tables and the report take."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from paraling.evaluation.outcome import (
    HmmExhibit,
    Outputs,
    PruningExhibit,
    RunOutcome,
    SystemOutcome,
    TaskOutcome,
    Trial,
    Vectors,
)
from paraling.features.frames import DEFAULT_HOP
from paraling.steps.clip_tables import read_columns
from paraling.steps.layout import choice_file, refit_name, state_file, table_file
from paraling.steps.stamps import read_stamp
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Entry, Split, Worksheet, classes_of
from paraling.systems.state import load_state
from paraling.versions import library_versions


def gather(sheet: Worksheet, *, exhibits: bool) -> RunOutcome:
    tasks = []
    for task in sheet.dataset.tasks:
        entries = sheet.shown_entries(task)
        systems = [_system(sheet, entry, exhibits) for entry in entries]
        names = [entry.system for entry in entries]
        compare_to = sheet.config["compare_to"] if sheet.config["compare_to"] in names else names[0]
        tasks.append(TaskOutcome(task, classes_of(task), systems, compare_to))
    cpu_seconds: Counter[str] = Counter()
    for job in sheet.jobs_for("all"):
        if job.rule not in ("evaluate", "write_report"):
            cpu_seconds[job.rule] += (read_stamp(sheet.folder, job) or {}).get("cpu_seconds", 0)
    versions = sheet.versions | library_versions()  # a conda environment has its own libraries
    return RunOutcome(sheet.dataset, tasks, sheet.config, versions, dict(cpu_seconds))


def _system(sheet: Worksheet, entry: Entry, exhibits: bool) -> SystemOutcome:
    path = sheet.folder / choice_file(entry)
    verdicts = load_state(path, "choice")["folds"]
    tune, final = sheet.splits(entry.scope("tune")), sheet.splits(entry.scope("final"))
    devel = _scored(tune, [verdicts[split.fold]["scores"] for split in tune], verdicts)
    test_scores = [_refitted(sheet, entry, split, "values")["values"] for split in final]
    empty = Outputs(devel.clips[:0], devel.folds[:0], devel.values[:0])
    trials = [
        Trial(
            candidate.setting,
            Outputs(devel.clips, devel.folds, trial.pop("scores")),
            candidate.pruned,
            **trial,
        )
        for candidate, trial in zip(entry.candidates, load_state(path, "trials"), strict=True)
    ]
    outcome = SystemOutcome(
        entry.system,
        entry.config,
        trials,
        {fold: verdict["setting"] for fold, verdict in verdicts.items()},
        devel,
        _scored(final, test_scores, verdicts) if final else empty,
        optimistic=len(entry.selectable) > 1 or bool(entry.fusions),
        marks=_marks(sheet, entry),
    )
    if not exhibits:
        return outcome
    insights = [
        load_state(sheet.folder / state_file("refit", refit_name(entry, split.fold)), "insight")
        for split in final
    ]
    return replace(
        outcome,
        pruning=_pruning(sheet, entry, load_state(path, "pruning")),
        hmm=_hmm(sheet, entry, insights[0]["curves"])
        if insights and "curves" in insights[0]
        else None,
        weights=_weights([i["weights"] for i in insights if i.get("weights")]),
        vectors=_vectors(sheet, entry),
    )


def _scored(splits: list[Split], scores: list[np.ndarray], verdicts: dict[str, Any]) -> Outputs:
    probabilities = [
        calibration.probabilities(fold_scores)
        for split, fold_scores in zip(splits, scores, strict=True)
        if (calibration := verdicts[split.fold]["calibration"])
    ]
    return Outputs(
        np.array([take.clip for split in splits for take in split.held]),
        np.array([split.fold for split in splits for _ in split.held]),
        np.concatenate(scores),
        np.concatenate(probabilities) if probabilities else None,
    )


def _refitted(sheet: Worksheet, entry: Entry, split: Split, *names: str) -> dict[str, Any]:
    return read_columns(
        sheet.folder / table_file("refit", refit_name(entry, split.fold)), 0, *names
    )


def _marks(sheet: Worksheet, entry: Entry) -> list[str]:
    marks = ["speaker normalisation"] if entry.config.get("speaker_normalisation") else []
    corpora, task = sheet.config["corpora"], sheet.task(entry.corpus, entry.task)
    trained_on = {sheet.dataset.clips[clip].corpus for clip in task.folds[0].train}
    used = sorted({entry.corpus, *trained_on})
    for name in used:
        if corpora[name]["speaker_per_clip"]:
            marks.append("speakers assumed distinct")
        if (noise := corpora[name]["noise"]) and (name == entry.corpus or noise["clips"] == "all"):
            clips = f"the clips of {name}" if len(used) > 1 else f"{noise['clips']} clips"
            marks.append(f"{noise['kind']} noise at {noise['snr']:g} dB on {clips}")
    for member in entry.members:
        marks += _marks(sheet, sheet.entry(entry.corpus, entry.task, member))
    return list(dict.fromkeys(marks))


def _pruning(sheet: Worksheet, entry: Entry, saved: dict[str, Any] | None) -> PruningExhibit | None:
    if saved is None:
        return None
    masks = np.split(saved.pop("keep"), np.cumsum(saved.pop("lengths"))[:-1])
    devel = sheet.splits(entry.scope("tune"))[0].held
    return PruningExhibit(
        **saved,
        devel_masks={take.clip: keep for take, keep in zip(devel, masks, strict=True)},
        test_masks={
            take.clip: keep
            for split in sheet.splits(entry.scope("final"))
            if (columns := _refitted(sheet, entry, split, "keep"))
            for take, keep in zip(split.held, columns["keep"], strict=True)
        },
    )


def _hmm(sheet: Worksheet, entry: Entry, curves: dict[str, list[float]]) -> HmmExhibit | None:
    split = sheet.splits(entry.scope("final"))[0]
    if not (columns := _refitted(sheet, entry, split, "ratios", "path")):
        return None
    typical = np.argsort([*map(len, columns["path"])], kind="stable")[len(split.held) // 2]
    classes = classes_of(sheet.task(entry.corpus, entry.task))
    ratios, path = columns["ratios"][typical], columns["path"][typical]
    return HmmExhibit(curves, split.held[typical].clip, classes, ratios, path, DEFAULT_HOP)


def _weights(folds: list[dict[str, Any]]) -> dict[str, float] | None:
    """The mean over folds, which may have chosen different feature sets."""
    weights: Counter[str] = Counter()
    for fold in folds:
        weights.update(
            dict(zip(fold["names"], (fold["values"] / len(folds)).tolist(), strict=True))
        )
    return dict(weights) or None


def _vectors(sheet: Worksheet, entry: Entry) -> Vectors | None:
    if not (stage := entry.plain_functionals):
        return None

    def chain(clips: list[int]) -> StoredChain:
        return StoredChain(sheet, None, Split("", [], sheet.takes(clips)), set())

    def read(clips: list[int]) -> np.ndarray:
        stored = chain(clips)
        row = {take.clip: number for number, take in enumerate(stored.takes)}
        return stored.output(stage)[[row[clip] for clip in clips]]

    any_clip = sheet.task(entry.corpus, entry.task).folds[0].train[:1]
    return Vectors(chain(any_clip).feature_names(stage) or [], read)
