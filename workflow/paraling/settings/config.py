"""The whole config."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from paraling.audio.change_kinds import Change, parse_change
from paraling.corpus.protocol_settings import OTHERS
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.sections import Section, faults, listed, nearest
from paraling.settings.systems import BUILT_IN, System


class ReportSettings(Section):
    embed_audio: bool = Field(
        default=False,
        description="Put the example clips' audio in the page. Recordings are personal data.",
    )
    figures: Annotated[list[Literal["svg", "pdf"]], BeforeValidator(listed)] = Field(
        default=["svg"], description="Formats of the figures in `exports/`."
    )
    masks: Annotated[list[Literal["textgrid", "audacity"]], BeforeValidator(listed)] = Field(
        default=[],
        description="Export every clip's pruning mask as Praat TextGrids or Audacity labels. "
        "The page's example clips get both in any case.",
    )
    functionals: Annotated[list[Literal["parquet", "arff"]], BeforeValidator(listed)] = Field(
        default=[], description="Export the functionals of each unpruned SVM system."
    )
    egemaps: Literal["auto", "sample", "all", "none"] = Field(
        default="auto",
        description="The clips whose eGeMAPS measures show [what differs between the classes]"
        "(controls.md#what-differs-between-the-classes). `auto` takes the `sample` if some system "
        "runs openSMILE, and else `none`.",
    )


class Condition(Section):
    """A corpus's `noise`: a change, and beside its keys the clips that undergo it."""

    change: Change
    clips: Literal["test", "all"] = "test"

    @classmethod
    def of(cls, given: Any) -> Self:
        keys = dict(given) if isinstance(given, dict) else {"kind": given}
        return cls(clips=keys.pop("clips", "test"), change=parse_change(keys))


SystemSection = Annotated[System, PlainValidator(System.of), PlainSerializer(System.as_json)]


class CorpusEntry(CorpusSettings):
    synthetic: bool = Field(
        default=False, description="Instead of a source: make the synthetic demo corpus."
    )
    noise: Annotated[Condition, BeforeValidator(Condition.of)] | None = Field(
        default=None, description="A seeded change to the test clips, or with `clips: all` to all."
    )

    @model_validator(mode="before")
    @classmethod
    def _demo_needs_no_source(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("synthetic")).lower() in ("true", "yes"):
            if "manifest" in given:
                raise ValueError("`synthetic: true` makes its own clips. Remove it or `manifest`.")
            return given | {"manifest": "synthetic"}
        return given


class Config(Section):
    corpora: dict[str, CorpusEntry] = Field(min_length=1, description="The corpora, by name.")
    systems: dict[str, SystemSection] | None = Field(
        default=None,
        min_length=1,
        description="The systems, by name, or a list of built-in ones. By default all of those.",
    )
    compare_to: str | None = Field(
        default=None, description="The system that the others are compared with, else the first."
    )
    results: str = Field(default="results", min_length=1, description="The folder for all outputs.")
    sample_rate: int = Field(
        default=16000, ge=8000, le=48000, description="Audio is resampled to this for openSMILE."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="Seeds folds, clusters and noise.")
    report: ReportSettings = Field(default=ReportSettings(), description="See [Report](#report).")

    @field_validator("systems", mode="before")
    @classmethod
    def _names_stand_for_built_in_systems(cls, given: Any) -> Any:
        if given is None:
            return None
        systems: dict[Any, Any] = {}
        for item in listed(given):
            systems |= item if isinstance(item, dict) else {str(item): None}
        return {name: name if system is None else system for name, system in systems.items()}

    @field_validator("corpora")
    @classmethod
    def _name_the_others(cls, corpora: dict[str, CorpusEntry]) -> dict[str, CorpusEntry]:
        for name, corpus in corpora.items():
            if corpus.lenders != [OTHERS] or OTHERS in corpora:
                continue
            if not (others := [other for other in corpora if other != name]):
                raise ValueError(f"{name}.protocol: `{OTHERS}` needs a second corpus.")
            protocol: Any = corpus.protocol
            key = "train_on" if protocol.train_on else "also_train_on"
            corpora[name] = corpus.model_copy(
                update={"protocol": protocol.model_copy(update={key: others})}
            )
        return corpora

    @model_validator(mode="after")
    def _names_refer_to_something(self) -> Self:
        if self.compare_to is not None and self.compare_to not in self.shown_systems:
            hint = nearest(self.compare_to, self.shown_systems)
            raise ValueError(f"compare_to: There is no system `{self.compare_to}`. {hint}")
        self.needed_systems()
        return self

    @cached_property
    def shown_systems(self) -> dict[str, System]:
        return self.systems or {name: System.of(name) for name in BUILT_IN}

    def needed_systems(self) -> dict[str, System]:
        """The shown systems and those whose scores they take, each member before its fusion."""
        known, needed = BUILT_IN | self.shown_systems, {}

        def visit(name: str, within: tuple[str, ...]) -> None:
            if name not in known or name in within:
                hint = "It would contain itself." if name in within else nearest(name, known)
                raise ValueError(f"systems.{within[-1]}.members: `{name}` cannot be one. {hint}")
            if name not in needed:
                system = self.shown_systems.get(name) or System.of(name)
                for member in system.own.systems():
                    visit(member, (*within, name))
                needed[name] = system

        for name in self.shown_systems:
            visit(name, ())
        return needed

    def as_json(self) -> dict[str, Any]:
        """With defaults filled in, and without the results folder, which changes no result."""
        systems = {name: system.as_json() for name, system in self.shown_systems.items()}
        return self.model_dump(mode="json", exclude={"results", "systems"}) | {"systems": systems}


def validated(given: Mapping[str, Any], origin: str) -> Config:
    """`origin` names the config in errors."""
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        raise ParalingError("\n  ".join([f"Faults in {origin}:", *faults(error)])) from None
