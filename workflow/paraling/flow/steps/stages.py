"""Fit one stage: the step behind every rule between extraction and the choice."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from paraling.flow.plan import Plan, Scope
from paraling.flow.store.clip_tables import identity_columns, to_column, writing
from paraling.flow.store.stored_chain import StoredChain
from paraling.parts.stage import Stage
from paraling.systems.state import save_state


def fit_stage(
    plan: Plan, outputs: list[Path], stage: Stage, scope: Scope, folds: list[str]
) -> None:
    files = {path.suffix: path for path in outputs}
    estimators, frames = {}, {}
    with ExitStack() as stack:
        writer = stack.enter_context(writing(files[".parquet"])) if ".parquet" in files else None
        for done, fold in enumerate(folds, 1):
            chain = StoredChain(plan, scope, fold, {stage})
            if ".state" in files:
                estimators[fold] = chain.estimator(stage)
            if writer:
                writer.write(table_of(chain, stage, described=stage.part.gives == "masks"))
            elif stage.has_stored_output:
                output = chain.output(stage)
                frames[fold] = {"joined": output.joined()} | {
                    name: getattr(output, name) for name in ("lengths", "hop", "names")
                }
            print(f"{done} of {len(folds)} folds", flush=True)
    if ".state" in files:
        save_state(files[".state"], estimator=estimators, frames=frames)


def table_of(chain: StoredChain, stage: Stage, *, described: bool) -> dict[str, Any]:
    """The stage's output for one fold, and perhaps what its `describe` tells of each clip."""
    rows, values = chain.rows(stage), chain.output(stage)
    texts = {
        "changes": [" ".join(chain.variants[row].changes) for row in rows],
        "fold": [chain.fold] * len(rows),
        "role": ["fit" if row < len(chain.labels) else "held" for row in rows],
    }
    describe = getattr(chain.estimator(stage), "describe", None)
    columns = chain.call(describe, stage, rows) if describe and described else {}
    is_mask = stage.part.gives == "masks"
    columns |= {"keep": values, "offset": chain.timing(stage)[0]} if is_mask else {"values": values}
    return (
        identity_columns([chain.clips[row] for row in rows])
        | {name: pa.array(column, pa.string()) for name, column in texts.items()}
        | {name: to_column(column) for name, column in columns.items()}
    )
