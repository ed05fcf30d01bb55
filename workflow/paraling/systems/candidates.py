"""What a recipe takes and gives."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paraling.corpus.dataset import TaskKind
from paraling.systems.stage import Stage


@dataclass(frozen=True)
class Brief:
    """What a recipe may know of a task."""

    task: str
    kind: TaskKind
    classes: list[str]
    seed: int
    sample_rate: int
    base: Path  # the folder that the config's paths start from
    copies: tuple[str, ...] = ()

    def fitted(
        self, kind: str, source: Stage | list[Stage], settings: dict[str, Any], **inputs: Stage
    ) -> Stage:
        return Stage(kind, settings, {"X": source, **inputs}, task=self.task, copies=self.copies)

    def llds(self, feature_set: str) -> Stage:
        return Stage("lld", {"feature_set": feature_set, "sample_rate": self.sample_rate})


@dataclass(frozen=True)
class Candidate:
    """One setting of a system. Recipes list them simplest first."""

    setting: dict[str, Any]
    last: Stage
    pruned: bool = False


def cells(**axes: list[Any]) -> Iterator[dict[str, Any]]:
    """Every combination. Numbers are taken in rising order, so that ties go to the smaller."""
    ordered = [
        sorted(values) if all(isinstance(v, int | float) for v in values) else values
        for values in axes.values()
    ]
    for values in itertools.product(*ordered):
        yield dict(zip(axes, values, strict=True))
