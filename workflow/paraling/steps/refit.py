"""The chosen setting, fitted on train and devel, meets the test clips."""

from pathlib import Path
from typing import Any

import numpy as np

from paraling.steps.choice import masks_of
from paraling.steps.clip_tables import identity_columns, read_columns, to_column, writing
from paraling.steps.layout import choice_file, refit_name, table_file
from paraling.steps.stages import table_of
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Entry, Worksheet
from paraling.systems.stage import Stage, lineage
from paraling.systems.state import load_state, save_state


def refit(
    sheet: Worksheet, outputs: list[Path], *, corpus: str, task: str, system: str, fold: str
) -> None:
    entry = sheet.entry(corpus, task, system)
    verdict = load_state(sheet.folder / choice_file(entry), "choice")["folds"][fold]
    split = sheet.split(entry.scope("final"), fold)
    insight: dict[str, Any] = {}
    if entry.fusions:
        members = entry.fusions[verdict["number"]]["members"]
        scores = [_test_scores(sheet, sheet.entry(corpus, task, name), fold) for name in members]
        table = identity_columns([sheet.dataset.clips[take.clip] for take in split.held])
        table["values"] = to_column(verdict["fusion"].class_scores(scores))
    else:
        last = entry.candidates[verdict["number"]].last
        chain = StoredChain(sheet, entry.scope("final"), split, entry.refitted)
        table = table_of(chain, last)
        for masks in masks_of(last)[:1]:
            table["keep"] = to_column(chain.output(masks).take(chain.held_rows))
        insight = {"weights": _weights(chain, last), "curves": _curves(chain, last)}
    with writing(outputs[0]) as writer:
        writer.write(table)
    save_state(outputs[1], insight=insight)


def _test_scores(sheet: Worksheet, entry: Entry, fold: str) -> np.ndarray:
    path = sheet.folder / table_file("refit", refit_name(entry, fold))
    return read_columns(path, 0, "values")["values"]


def _weights(chain: StoredChain, last: Stage) -> dict[str, Any] | None:
    """Of a linear SVM on named features; where it has several blocks, of the first."""
    weights = getattr(chain.estimator(last), "feature_weights_", None)
    names = None if weights is None else chain.feature_names(last.sources[0])
    return {"names": names, "values": weights[: len(names)]} if names else None  # type: ignore[index]


def _curves(chain: StoredChain, last: Stage) -> dict[str, list[float]]:
    if last.kind != "class_models":
        return {}
    estimators = [chain.estimator(stage) for stage in lineage(last) if stage.part.fitted]
    return {k: v for fitted in estimators for k, v in getattr(fitted, "curves_", {}).items()}
