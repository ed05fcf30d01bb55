"""A part with its settings and inputs. A system is the graph below its last stage."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from paraling.systems.parts import PARTS, Part

ENCODER_SAMPLE_RATE = 16000


def digest(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@dataclass(frozen=True, eq=False)
class Stage:
    kind: str  # a key of PARTS
    settings: dict[str, Any] = field(default_factory=dict)  # the estimator's parameters
    # Outputs that `fit` and `transform` take, "X" first. A front end has none, and takes audio.
    inputs: dict[str, "Stage | list[Stage]"] = field(default_factory=dict)
    models: dict[str, "Stage"] = field(default_factory=dict)  # estimators that only `fit` takes
    task: str | None = None  # whose labels it is fitted on
    copies: tuple[str, ...] = ()  # the noises that its training clips are also taken with
    # A stage that has already done much of this one's work: the same pooling without masks,
    # or the same encoder with more layers. Only the workflow uses it.
    reuses: "Stage | None" = None

    @property
    def part(self) -> Part:
        return PARTS[self.kind]

    @property
    def sample_rate(self) -> int:
        """Of the audio that a front end takes."""
        return self.settings.get("sample_rate", ENCODER_SAMPLE_RATE)

    def new_estimator(self) -> Any:
        return self.part.load()(**self.settings)

    @cached_property
    def signature(self) -> str:
        return digest(self.to_json())

    @cached_property
    def sources(self) -> list["Stage"]:
        """The stages whose outputs this one takes."""
        values = self.inputs.values()
        return [stage for v in values for stage in (v if isinstance(v, list) else [v])]

    @cached_property
    def parents(self) -> list["Stage"]:
        return [*self.sources, *self.models.values(), *([self.reuses] if self.reuses else [])]

    @cached_property
    def is_per_clip(self) -> bool:
        """Whether a clip's output follows from its audio alone, and so serves every fold."""
        own = not (self.part.fitted or self.part.by_speaker)
        return own and all(parent.is_per_clip for parent in self.parents)

    @property
    def has_job(self) -> bool:
        """A front end that reuses a wider one only picks columns from it."""
        return bool(self.part.rule) and bool(self.inputs or not self.reuses)

    def to_json(self) -> dict[str, Any]:
        """Other stages appear by their signatures."""
        return {
            "kind": self.kind,
            "settings": self.settings,
            "inputs": {
                name: [s.signature for s in v] if isinstance(v, list) else v.signature
                for name, v in self.inputs.items()
            },
            "models": {name: stage.signature for name, stage in self.models.items()},
            "task": self.task,
            "copies": self.copies,
            "reuses": self.reuses and self.reuses.signature,
        }

    def __hash__(self) -> int:
        return hash(self.signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stage) and self.signature == other.signature


def lineage(*last: Stage) -> list[Stage]:
    """These stages and all below them, each once and after its parents."""
    seen: dict[Stage, None] = {}

    def visit(stage: Stage) -> None:
        if stage not in seen:
            for parent in stage.parents:
                visit(parent)
            seen[stage] = None

    for stage in last:
        visit(stage)
    return list(seen)


def stages_to_json(last: Iterable[Stage]) -> dict[str, Any]:
    return {stage.signature: stage.to_json() for stage in lineage(*last)}


def stages_from_json(saved: dict[str, Any]) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    for signature, entry in saved.items():
        stages[signature] = Stage(
            entry["kind"],
            entry["settings"],
            {
                name: [stages[s] for s in v] if isinstance(v, list) else stages[v]
                for name, v in entry["inputs"].items()
            },
            {name: stages[s] for name, s in entry["models"].items()},
            entry["task"],
            tuple(entry["copies"]),
            stages[entry["reuses"]] if entry["reuses"] else None,
        )
    return stages
