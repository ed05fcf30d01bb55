"""How a part is declared. The config, the plan, saving and the methods text all follow from it."""

import importlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from paraling.sections import Section, listed
from paraling.wording import either

Data = Literal["audio", "clips", "frames", "masks", "vectors", "scores", "nothing"]
Tried = dict[str, list[Any]]  # the values that each of a part's parameters takes in one system
T = TypeVar("T")


class Grid(list):
    """The values of one key, each of which is tried on devel."""


# A key of this type takes one value, or a list of values to try.
Axis = Annotated[list[T], BeforeValidator(listed), Field(min_length=1), AfterValidator(Grid)]


def cells(**axes: list[Any]) -> Iterator[dict[str, Any]]:
    """Every combination. Numbers are taken in rising order, so that ties go to the smaller."""
    ordered = [
        sorted(values) if all(isinstance(v, int | float) for v in values) else values
        for values in axes.values()
    ]
    for values in itertools.product(*ordered):
        yield dict(zip(axes, values, strict=True))


class Settings(Section):
    """A part's keys in the config. Unless the part has a recipe, they are its parameters."""

    model_config = ConfigDict(validate_default=True)

    def implied(self) -> dict[str, Any]:
        """Defaults that these settings bring for the keys that all types of system share."""
        return {}

    def systems(self) -> list[str]:
        """The other systems whose scores the part takes."""
        return []

    def teachers(self) -> list[str]:
        """The corpora that it may be fitted on, beside the one that it is scored on."""
        return []


class Resources(NamedTuple):
    """What one job of a part needs."""

    threads: int = 1
    gpus: int = 0
    memory_mb: int = 0  # on top of what any job is given
    slowness: float = 1  # 1 allows a second of work for ten seconds of audio


class Cost(NamedTuple):
    """Roughly what a part takes, for a run's forecast. Times are those of a 2 GHz CPU of 2017."""

    apply_ms: float = 0  # for each second of audio
    fit_ms: float = 0  # for each second of training audio
    most_seconds: float = math.inf  # of audio, that it is fitted on
    clip_ms: float = 0  # for each clip
    pair_ms: float = 0  # for each pair of clips
    columns: int = 1  # of its frames or vectors; a guess that is too high could refuse a run
    rate: float = 100  # frames in a second
    model_kb: float = 0  # of its fitted state


@dataclass(frozen=True, eq=False)
class Part:
    """An estimator's declaration. docs/parts.md explains each field."""

    name: str  # configs and saved models use it, so it never changes
    estimator: str  # "module:Class"
    takes: Data
    gives: Data
    # "classes" bins the targets of a regression task. "devel" learns from devel clips' scores.
    # "audio" sees the held-out clips too, and no label.
    learns_from: Literal["nothing", "audio", "labels", "classes", "devel"] = "nothing"
    settings: type[Settings] = Settings
    given: tuple[str, ...] = ()  # attributes of `TaskContext` that it takes as parameters
    sentence: str | Callable[[Tried], str] = ""  # for the methods text; `{key}` is a parameter
    citation: str = ""
    mark: str = ""  # a caveat that goes with every score that the part has a share in
    libraries: tuple[str, ...] = ()  # distributions whose version can change its output
    resources: Resources = Resources()  # noqa: RUF009  (immutable)
    cost: Cost | Callable[[Any], Cost] = Cost(clip_ms=1)  # noqa: RUF009  (or from its `Stage`)
    holds: tuple[str, ...] = ()  # other estimators that it builds or keeps, as "module:Class"
    recipe: Callable[..., Iterable[Any]] | None = None  # see `TaskContext.candidates`
    check: Callable[[Any], None] | None = None  # refuses a `TaskContext` that it cannot serve
    pooling: str = "moments"  # the default for a front end's frames
    offered: bool = True  # whether a config may name it, as opposed to a recipe alone
    regression: bool = True  # whether a part that gives scores can also predict numbers
    by_speaker: bool = False  # a clip's output depends on the speaker's other clips
    by_column: bool = False  # a pooling that summarises each column on its own
    cross_fitted: bool = False  # training clips get the output of `fit_transform`
    rule: str | None = ""  # "" is the general rule for its kind; None needs no job of its own
    rule_when_pooled: str = ""  # a front end's other rule, for when its frames are not stored
    job_per_fold: bool = True  # cheap parts do all folds in one job

    @property
    def fitted(self) -> bool:
        return self.learns_from != "nothing"

    def methods(self, tried: Tried) -> str:
        if callable(self.sentence):
            text = self.sentence(tried)
        else:
            text = self.sentence.format_map({key: either(listed(v)) for key, v in tried.items()})
        text = text or f"The part “{self.name}” gave the {self.gives}" * self.offered
        return f"{text} ({self.citation})" if self.citation else text

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved plan names its parts, and a worker looks them up."""
        from paraling.parts.register import find_part

        return find_part, (self.name,)


def load_class(path: str) -> Any:
    module, name = path.split(":")
    return getattr(importlib.import_module(module), name)


# Where every graph starts: a clip's prepared samples, its place in its file, or the scores of
# another system. The engine is handed their outputs.
_PREPARATION = "paraling.features.preparation:Preparation"
AUDIO = Part("audio", _PREPARATION, "nothing", "audio", cost=Cost(1), offered=False, rule=None)
CLIPS = Part("clips", "", "nothing", "clips", offered=False, rule=None)
SYSTEM = Part("system", "", "nothing", "scores", offered=False, rule=None)
