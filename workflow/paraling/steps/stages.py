"""Fit one stage and apply it: the step behind every rule between extraction and the choice."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from paraling.steps.clip_tables import identity_columns, to_column, writing
from paraling.steps.stored_chain import StoredChain
from paraling.steps.worksheet import Scope, Split, Take, Worksheet
from paraling.systems.stage import Stage
from paraling.systems.state import save_state


def pool_shard(
    sheet: Worksheet, outputs: list[Path], *, stage: str, corpus: str, noise: str, shard: int
) -> None:
    """A pooling that learns nothing, once for all tasks and folds."""
    pooling, clips = sheet.stages[stage], sheet.shards[corpus, shard]
    chain = StoredChain(sheet, None, Split("", [], [Take(c, noise) for c in clips]), {pooling})
    identity = identity_columns([sheet.dataset.clips[clip] for clip in clips])
    with writing(outputs[0]) as writer:
        writer.write(identity | {"values": to_column(chain.output(pooling))})
        writer.annotate({"names": chain.feature_names(pooling)})


def fit_stage(
    sheet: Worksheet, outputs: list[Path], *, stage: str, scope: list[Any], folds: list[str]
) -> None:
    own, where = sheet.stages[stage], Scope._make([*scope[:3], tuple(scope[3])])
    files = {path.suffix: path for path in outputs}
    estimators, frames = {}, {}
    with ExitStack() as stack:
        writer = stack.enter_context(writing(files[".parquet"])) if ".parquet" in files else None
        for done, fold in enumerate(folds, 1):
            chain = StoredChain(sheet, where, sheet.split(where, fold), {own})
            if ".state" in files:
                estimators[fold] = chain.estimator(own)
            if writer:
                writer.write(table_of(chain, own))
            elif own.part.output == "frames" and not own.part.streamed:
                output = chain.output(own)
                frames[fold] = {"joined": output.joined()} | {
                    name: getattr(output, name) for name in ("lengths", "hop", "names")
                }
            print(f"{done} of {len(folds)} folds", flush=True)
    if ".state" in files:
        save_state(files[".state"], estimator=estimators, frames=frames)


def table_of(chain: StoredChain, stage: Stage) -> dict[str, Any]:
    """The stage's output for one fold. A pruned pooling lists only the clips that lost frames."""
    rows, values = (
        chain.changed_rows(stage) if stage.reuses else (chain.rows(stage), chain.output(stage))
    )
    takes = [chain.takes[row] for row in rows]
    roles = ["fit" if row < len(chain.split.fit) else "held" for row in rows]
    texts = {
        "noise": [t.noise for t in takes],
        "fold": [chain.split.fold] * len(rows),
        "role": roles,
    }
    described = chain.description(stage) | {"keep" if stage.kind == "masks" else "values": values}
    return (
        identity_columns([chain.sheet.dataset.clips[take.clip] for take in takes])
        | {name: pa.array(column, pa.string()) for name, column in texts.items()}
        | {"row": np.asarray(rows, np.int64)}
        | {name: to_column(column) for name, column in described.items()}
    )
