"""Runs, corpora and folds as DataFrames, for notebooks and scripts."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from paraling.corpus.dataset import Clip, Dataset
from paraling.errors import ParalingError
from paraling.flow.request import Request
from paraling.report.text import read_csv

ConfigSource = str | Path | Mapping[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A finished run: its folder, and its tables, which results/README.md describes."""

    folder: Path
    scores: pd.DataFrame
    fold_scores: pd.DataFrame
    predictions: pd.DataFrame
    sweep: pd.DataFrame
    comparisons: pd.DataFrame
    controls: pd.DataFrame
    decisions: pd.DataFrame | None  # under `score_by`
    robustness: pd.DataFrame | None  # on request

    def __repr__(self) -> str:
        return (self.folder / "summary.txt").read_text(encoding="utf-8")


def run(config: ConfigSource, *, cores: int | None = None, train: bool = False) -> Results:
    """Do what `paraling run` does, and with `train` also what `paraling train` does.

    `config` is a config file, or a dict of its keys, whose paths start from the working directory.
    The work is done by another process, so a notebook's event loop is left alone.
    """
    request, is_file = _request(config), not isinstance(config, Mapping)
    for command in ["run", "train"][: 1 + train]:
        words = [command, str(Path(config).absolute()) if is_file else "-"]  # type: ignore[arg-type]
        done = subprocess.run(
            [
                sys.executable,
                "-P",
                "-m",
                "paraling",
                *words,
                *(["-c", str(cores)] if cores else []),
            ],
            input="" if is_file else json.dumps(config, default=str),
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ParalingError(done.stderr.strip())
        print(*(line for line in done.stdout.splitlines(True) if line.startswith("Moved")), end="")
    names = [name for name in Results.__dataclass_fields__ if name != "folder"]
    paths = (request.results / f"{name}.csv" for name in names)
    tables: list[Any] = [read_csv(path) if path.exists() else None for path in paths]
    return Results(request.results, *tables)


def read_corpus(config: ConfigSource) -> pd.DataFrame:
    """The checked clips of a config's corpora: a row for each, with its groups and labels."""
    dataset = _dataset(config)
    rows = [_identity(clip) | {"path": clip.path} | clip.groups for clip in dataset.clips]
    for task in dataset.tasks:
        for clip, label in task.labels.items():
            rows[clip][task.name] = label
    return pd.DataFrame(rows)


def read_folds(config: ConfigSource) -> pd.DataFrame:
    """The folds that a run uses: a row for each task, fold and clip, with its `partition`.

    The column `clip` is the clip's row in `read_corpus`. Under `train_on`, and in the partition
    `borrowed`, its `corpus` may differ from `task_corpus`.
    """
    dataset = _dataset(config)
    return pd.DataFrame(
        {
            "task_corpus": task.corpus,
            "task": task.name,
            "fold": fold.name,
            "partition": partition,
            "clip": clip,
        }
        | _identity(dataset.clips[clip])
        | {"label": task.labels.get(clip)}
        for task in dataset.tasks
        for fold in task.folds
        for partition in ("train", "devel", "test", "borrowed")
        for clip in getattr(fold, partition)
    )


def _request(config: ConfigSource) -> Request:
    if isinstance(config, Mapping):
        return Request.read([], json.loads(json.dumps(config, default=str)))  # paths become text
    return Request.read([Path(config)])


def _dataset(config: ConfigSource) -> Dataset:
    request = _request(config)
    return request.dataset(request.results)


def _identity(clip: Clip) -> dict[str, Any]:
    keys = ("corpus", "file", "start", "end", "speaker")
    return {key: getattr(clip, key) for key in keys} | {"channel": clip.channel_name}
