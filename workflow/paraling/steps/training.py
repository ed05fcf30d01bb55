"""The setting that is best on all devel clips, fitted on every labelled clip and saved."""

from pathlib import Path
from typing import Any

from paraling.steps.layout import choice_file
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Entry, Worksheet, classes_of
from paraling.systems.model import Model
from paraling.systems.stage import Stage
from paraling.systems.state import load_state
from paraling.versions import library_versions


def train_model(
    sheet: Worksheet, outputs: list[Path], *, corpus: str, task: str, system: str
) -> None:
    entry = sheet.entry(corpus, task, system)
    verdict = _verdict(sheet, entry)
    about = {
        "corpus": corpus,
        "task": task,
        "system": system,
        "setting": verdict["setting"],
        "clips": len(sheet.task(corpus, task).labels),
        "versions": sheet.versions | library_versions(),
    }
    classes = classes_of(sheet.task(corpus, task))
    Model(_estimators(sheet, entry), classes, verdict["calibration"], about).save(outputs[0])


def _verdict(sheet: Worksheet, entry: Entry) -> dict[str, Any]:
    return load_state(sheet.folder / choice_file(entry), "choice")["pooled"]


def _estimators(sheet: Worksheet, entry: Entry) -> dict[Stage, Any]:
    """Each stage comes after its sources, so the one that gives the scores is last."""
    verdict = _verdict(sheet, entry)
    if entry.fusions:
        names = entry.fusions[verdict["number"]]["members"]
        members = [_estimators(sheet, sheet.entry(entry.corpus, entry.task, n)) for n in names]
        last = Stage("fusion", {}, {"X": [[*member][-1] for member in members]}, task=entry.system)
        estimators = {stage: each for member in members for stage, each in member.items()}
        return estimators | {last: verdict["fusion"]}
    scope = entry.scope("all")
    chain = StoredChain(sheet, scope, sheet.splits(scope)[0], entry.refitted)
    stages = _applied_stages(entry.candidates[verdict["number"]].last)
    return {stage: chain.estimator(stage) for stage in stages}


def _applied_stages(last: Stage) -> list[Stage]:
    """The stages that audio passes through, without those that only help to fit them."""
    return [*dict.fromkeys(s for source in last.sources for s in _applied_stages(source)), last]
