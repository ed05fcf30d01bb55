"""Where each job's files are, relative to the results folder."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from paraling.files import slug
from paraling.flow.plan import Plan, Scope
from paraling.parts.stage import Stage, digest, lineage
from paraling.systems.experiment import Experiment

_LONGEST_SETTING = 130  # SLURM's executor makes one folder name of a job's whole name
_UNSPELT = ("seed", "sample_rate", "revision", "digest", "normalise", "compress")


def shard_name(stage: Stage, corpus: str, changes: tuple[str, ...], shard: int) -> str:
    return f"{slug(corpus)}/{_spelt(stage, changes)}/{shard:02}"


def stage_name(plan: Plan, stage: Stage, scope: Scope, fold: str) -> str:
    scope = plan.owner(stage, scope)
    folds = slug(stage.fitted_in(fold)) if stage.has_job_per_fold else "folds"
    setting = _spelt(stage, scope.copies)
    return f"{slug(scope.corpus)}/{slug(scope.task)}/{scope.phase}/{setting}/{folds}"


def experiment_name(experiment: Experiment, *fold: str) -> str:
    task = experiment.task
    return "/".join(map(slug, (task.corpus, task.name, experiment.name, *fold)))


def table_file(rule: str | None, name: str) -> str:
    return f"work/{rule}/{name}.parquet"


def state_file(rule: str | None, name: str) -> str:
    return f"work/{rule}/{name}.state"


def stage_files(rule: str, stage: Stage, name: str) -> list[str]:
    has_table = stage.is_per_clip or stage.part.gives in ("masks", "scores")
    has_state = stage.part.fitted and stage.part.gives != "scores"
    return [table_file(rule, name)] * has_table + [state_file(rule, name)] * has_state


def choice_file(experiment: Experiment) -> str:
    return state_file("choose", experiment_name(experiment))


def refit_files(experiment: Experiment, fold: str) -> list[str]:
    name = experiment_name(experiment, fold)
    return [table_file("refit", name), state_file("refit", name)]


def scores_column(scope: Scope) -> str:
    """Where a refit's table has the scores of this scope."""
    return f"values {scope.variation}" if scope.variation else "values"


def model_file(experiment: Experiment) -> str:
    return f"models/{experiment_name(experiment)}.model"


def log_file(job_id: str) -> str:
    return f"logs/{job_id}.log"


@cache
def _spelt(last: Stage, changes: tuple[str, ...]) -> str:
    """The stages up to `last`, each by its parameters that are not defaults, and a digest."""
    pieces = [_words(json.loads(change)[1]) for change in changes]
    joint = {stage.wider for stage in lineage(last) if stage.part.gives == "frames"}
    for stage in (stage for stage in lineage(last) if stage not in joint):
        fields = stage.part.settings.model_fields
        is_step = stage.part.fitted and stage.part.gives in ("frames", "masks", "nothing")
        words = [stage.part.name] if stage == last or (stage.parents and not is_step) else []
        for key, value in stage.parameters.items():
            usual = fields[key].default if key in fields else None
            is_table_fact = stage.part.takes == "clips" and key != "path"
            if (
                is_table_fact
                or key in _UNSPELT
                or value in (None, [], {}, usual)
                or [value] == usual
            ):
                continue
            # Text speaks for itself, and a number needs its key.
            spelt = value if isinstance(value, str | dict) or key == "changes" else {key: value}
            words.append(_words(spelt))
        pieces.append("_".join(words))
    pieces += ["borrowing"] * any(stage.borrows for stage in lineage(last))
    text = re.sub(r"[^A-Za-z0-9_.+-]+", "-", "+".join(filter(None, dict.fromkeys(pieces))))
    return f"{text[-_LONGEST_SETTING:]}+{digest(last.signature, changes)[:8]}"


def _words(value: Any) -> str:
    def each() -> Iterator[str]:
        for key, inner in value.items():
            yield (
                key
                if inner is True
                else _words(inner)
                if key == "kind"
                else f"{key}-{_words(inner)}"
            )

    if isinstance(value, dict):
        return "_".join(each())
    if isinstance(value, list):
        return "-".join(map(_words, value))
    return str(value).rpartition("/")[2].removeprefix("sklearn.")
