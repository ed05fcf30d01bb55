"""A stage is a part with its parameters and inputs. A system is the graph below its last stage."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from paraling.parts.contract import Cost, Part, load_class


def digest(*values: Any) -> str:
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@dataclass(frozen=True, eq=False)
class Stage:
    """Equal stages are one job, whichever systems use them."""

    part: Part
    parameters: dict[str, Any] = field(default_factory=dict)  # the estimator's
    # The outputs that `fit` and `transform` take, by argument. "X" comes first.
    inputs: dict[str, "Stage | list[Stage]"] = field(default_factory=dict)
    models: dict[str, "Stage"] = field(default_factory=dict)  # estimators that only `fit` takes
    task: str | None = None  # whose labels it is fitted on
    teacher: str | None = None  # another corpus that has that task; it is fitted once, there
    copies: tuple[str, ...] = ()  # the changes that its training clips are also taken with
    borrows: bool = False  # whether it is also fitted on the clips that a fold may borrow
    # The distributions and the modules that it runs beyond its part's.
    libraries: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    # Short cuts for the workflow: the same pooling without masks, which serves the clips that
    # lose no frame, and a stage whose output has all of this one's columns.
    unmasked: "Stage | None" = None
    wider: "Stage | None" = None

    def new_estimator(self) -> Any:
        return load_class(self.part.estimator)(**self.parameters)

    @cached_property
    def signature(self) -> str:
        graph = {
            name: [s.signature for s in given] if isinstance(given, list) else given.signature
            for name, given in (self.inputs | self.models).items()
        }
        short_cuts = [stage and stage.signature for stage in (self.unmasked, self.wider)]
        fitting = self.task, self.teacher, self.copies, self.borrows
        return digest(self.part.name, self.parameters, graph, fitting, short_cuts)

    @cached_property
    def sources(self) -> list["Stage"]:
        """The stages whose outputs this one takes."""
        values = self.inputs.values()
        return [stage for v in values for stage in (v if isinstance(v, list) else [v])]

    @cached_property
    def parents(self) -> list["Stage"]:
        """The stages that the workflow needs before this one."""
        if self.wider:
            return [self.wider]
        return [*self.sources, *self.models.values(), *filter(None, [self.unmasked])]

    @cached_property
    def is_per_clip(self) -> bool:
        """Whether a clip's output follows from the clip alone, and so serves every fold."""
        own = not (self.part.fitted or self.part.by_speaker or self.part.gives == "scores")
        return own and all(parent.is_per_clip for parent in self.parents)

    @cached_property
    def cost(self) -> Cost:
        return self.part.cost(self) if callable(self.part.cost) else self.part.cost

    @cached_property
    def has_stored_output(self) -> bool:
        """Frames and vectors that depend on the fold would fill a disk. Their readers make them."""
        return self.is_per_clip or self.part.gives in ("masks", "scores") or self.part.cross_fitted

    @cached_property
    def has_job_per_fold(self) -> bool:
        """A cheap part is cheap no longer if it has to apply a learnt pooling first."""
        poolings = [s for s in lineage(self)[:-1] if s.part.gives == "vectors"]
        applies = any(s.part.rule is not None and s.part.fitted for s in poolings)
        return self.part.fitted and (self.part.job_per_fold or applies)

    def fitted_in(self, fold: str) -> str:
        """The fold whose estimator serves this one."""
        return "all" if self.teacher else fold

    def __hash__(self) -> int:
        return hash(self.signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stage) and self.signature == other.signature


def lineage(*last: Stage) -> list[Stage]:
    """These stages and all below them, each once and after its parents."""
    seen: dict[Stage, None] = {}

    def visit(stages: Iterable[Stage]) -> None:
        for stage in stages:
            if stage not in seen:
                visit(stage.parents)
                seen[stage] = None

    visit(last)
    return list(seen)


def masks_below(last: Stage) -> list[Stage]:
    return [stage for stage in lineage(last) if stage.part.gives == "masks"]
