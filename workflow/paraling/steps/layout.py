"""Where each job's files are, relative to the results folder."""

import re

from paraling.files import slug
from paraling.steps.worksheet import Entry, Scope, Worksheet
from paraling.systems.stage import Stage, digest


def shard_name(stage: Stage, corpus: str, noise: str, shard: int) -> str:
    return f"{slug(corpus)}/{_spelt(stage, noise)}/{shard:02}"


def stage_name(sheet: Worksheet, stage: Stage, scope: Scope, fold: str) -> str:
    scope = owner(sheet, stage, scope)
    folds = slug(fold) if stage.part.per_fold else "folds"
    setting = _spelt(stage, *scope.copies)
    return f"{slug(scope.corpus)}/{slug(scope.task)}/{scope.phase}/{setting}/{folds}"


def entry_name(entry: Entry) -> str:
    return f"{slug(entry.corpus)}/{slug(entry.task)}/{slug(entry.system)}"


def owner(sheet: Worksheet, stage: Stage, scope: Scope) -> Scope:
    """A stage fitted on another task's labels is that task's job, if both fit on the same clips."""
    if stage.task in (None, scope.task):
        return scope
    theirs = scope._replace(task=str(stage.task))
    return theirs if sheet.splits(theirs) == sheet.splits(scope) else scope


def table_file(rule: str | None, name: str) -> str:
    return f"work/{rule}/{name}.parquet"


def state_file(rule: str | None, name: str) -> str:
    return f"work/{rule}/{name}.state"


def stage_files(stage: Stage, name: str) -> list[str]:
    part = stage.part
    if stage.is_per_clip:
        return [table_file(part.rule, name)]
    table = [table_file(part.rule, name)] if part.output in ("masks", "vectors", "scores") else []
    keeps_state = part.fitted and part.output != "scores"
    return table + ([state_file(part.rule, name)] if keeps_state else [])


def choice_file(entry: Entry) -> str:
    return state_file("choose", entry_name(entry))


def refit_name(entry: Entry, fold: str) -> str:
    return f"{entry_name(entry)}/{slug(fold)}"


def model_file(entry: Entry) -> str:
    return f"models/{entry_name(entry)}.model"


def log_file(job_id: str) -> str:
    return f"logs/{job_id}.log"


def _spelt(stage: Stage, *noises: str) -> str:
    """The stage's own settings in words, and a digest that also covers the stages before it."""
    words = [
        key if value is True else f"{key}-{value}"
        for key, value in stage.settings.items()
        if value is not None and value is not False and key not in ("seed", "sample_rate")
    ]
    readable = re.sub(r"[^A-Za-z0-9_.]+", "-", "_".join(words) or stage.kind)[:80]
    return f"{readable}.{digest(stage.signature, [*filter(None, noises)])[:10]}"
