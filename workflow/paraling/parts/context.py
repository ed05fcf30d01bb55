"""What a recipe is given and what it gives: from a part's settings to the stages to try."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from paraling.corpus.dataset import Clip, Label
from paraling.parts.contract import AUDIO, CLIPS, Grid, Part, Settings, cells
from paraling.parts.stage import Stage


class Candidate(NamedTuple):
    """One setting of a system, or of a part of it. Recipes list the simplest first."""

    setting: dict[str, Any]  # flat, as sweep.csv shows it
    last: Stage
    # A fallback wins unless an option is clearly better. A reference is only there to compare with.
    role: Literal["option", "fallback", "reference"] = "option"


@dataclass(frozen=True)
class TaskContext:
    """What a recipe may know of the task, and of the system that it has a share in."""

    task: str
    seed: int = 0
    sample_rate: int = 16000
    base: Path = Path()  # the folder that the config's paths start from
    classes: list[str] = field(default_factory=list)  # empty for regression
    corpus_name: str = ""
    corpus: Any = None  # its `CorpusSettings`
    columns: dict[str, list[str]] = field(default_factory=dict)  # as in `Dataset`
    clips: list[tuple[Clip, Label | None]] = field(default_factory=list)  # all that the task uses
    scored: list[Clip] = field(default_factory=list)  # those whose scores are needed
    devel: list[Clip] = field(default_factory=list)
    unused: list[Clip] = field(default_factory=list)  # the other clips of its corpora
    corpora: list[str] = field(default_factory=list)  # all of the config
    teachers: list[str] = field(
        default_factory=list
    )  # "CORPUS/TASK" with training clips of its own
    teacher: str | None = None  # the corpus that has `task`, if it is another
    notes: list[str] = field(default_factory=list)  # a recipe may add to what `check` prints
    prepare: list[dict[str, Any]] = field(default_factory=list)
    copies: tuple[str, ...] = ()
    borrows: bool = False  # whether fitted stages also learn from the folds' borrowed clips
    poolings: tuple[str, ...] = ()
    pruned: bool = False

    def source(self, part: Part, sample_rate: int | None = None) -> Stage:
        """What a front end reads."""
        if part.takes == "clips":
            return Stage(CLIPS)
        rate = sample_rate or self.sample_rate
        return Stage(AUDIO, {"sample_rate": rate, "changes": self.prepare})

    def stage(
        self,
        part: Part,
        source: Stage | list[Stage],
        parameters: Mapping[str, Any] = {},
        **inputs: Any,
    ) -> Stage:
        given = {name: getattr(self, name) for name in part.given}
        fitting: Any = {"task": self.task, "copies": self.copies, "borrows": self.borrows}
        fitting["teacher"] = self.teacher
        inputs = {"X": source, **inputs}
        return Stage(part, {**parameters, **given}, inputs, **fitting if part.fitted else {})

    def candidates(
        self, part: Part, settings: Settings, source: Stage | list[Stage] | None = None
    ) -> Iterable[Candidate]:
        """The part on this source: by its `recipe(settings, source, context)`, or else with
        each combination of its settings as parameters.
        """
        source = source or self.source(part)
        if part.recipe:
            return part.recipe(settings, source, self)
        axes = {key: value for key, value in settings if isinstance(value, Grid)}
        fixed = settings.model_dump(mode="json", exclude=set(axes))
        return (Candidate(cell, self.stage(part, source, fixed | cell)) for cell in cells(**axes))


def picked(values: Mapping[str, Any], keys: str) -> dict[str, Any]:
    """Those of the space-separated keys that have a value."""
    return {key: values[key] for key in keys.split() if key in values}
