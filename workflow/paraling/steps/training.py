"""The setting that is best on all devel clips, fitted on every labelled clip and saved."""

from pathlib import Path
from typing import Any

from paraling.steps.layout import choice_file
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Entry, Worksheet, classes_of
from paraling.systems.model import Model, applied_stages
from paraling.systems.stage import Stage
from paraling.systems.state import load_state
from paraling.versions import library_versions


def train_model(
    sheet: Worksheet, outputs: list[Path], *, corpus: str, task: str, system: str
) -> None:
    entry = sheet.entry(corpus, task, system)
    verdict = _verdict(sheet, entry)
    last, estimators = _fitted(sheet, entry)
    about = {
        "corpus": corpus,
        "task": task,
        "system": system,
        "setting": verdict["setting"],
        "clips": len(sheet.task(corpus, task).labels),
        "versions": library_versions(),
    }
    classes = classes_of(sheet.task(corpus, task))
    Model(last, estimators, classes, verdict["calibration"], about).save(outputs[0])


def _verdict(sheet: Worksheet, entry: Entry) -> dict[str, Any]:
    return load_state(sheet.folder / choice_file(entry), "choice")["pooled"]


def _fitted(sheet: Worksheet, entry: Entry) -> tuple[Stage, dict[Stage, Any]]:
    verdict = _verdict(sheet, entry)
    if entry.fusions:
        names = entry.fusions[verdict["number"]]["members"]
        members = [_fitted(sheet, sheet.entry(entry.corpus, entry.task, name)) for name in names]
        last = Stage("fusion", {}, {"X": [last for last, _ in members]}, task=entry.system)
        estimators = {stage: e for _, theirs in members for stage, e in theirs.items()}
        return last, estimators | {last: verdict["fusion"]}
    scope = entry.scope("all")
    last = entry.candidates[verdict["number"]].last
    chain = StoredChain(sheet, scope, sheet.splits(scope)[0], entry.refitted)
    return last, {s: chain.estimator(s) for s in applied_stages(last) if s.part.fitted}
