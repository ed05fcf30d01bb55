"""The whole config."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, ValidationError, field_validator, model_validator

from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError
from paraling.sections import Section, faults, listed, nearest
from paraling.settings.noise import ConditionSettings
from paraling.settings.report import ReportSettings
from paraling.settings.systems import BUILT_IN, FusionSettings, SystemSettings, system_from

System = Annotated[SystemSettings, PlainValidator(system_from)]


class CorpusEntry(CorpusSettings):
    synthetic: bool = Field(
        default=False, description="Instead of a source: make the synthetic demo corpus."
    )
    noise: ConditionSettings | None = Field(
        default=None, description="Add seeded noise to the test clips, or to all."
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
    systems: dict[str, System] | None = Field(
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

    @model_validator(mode="after")
    def _names_refer_to_something(self) -> Self:
        if self.compare_to is not None and self.compare_to not in self.shown_systems:
            hint = nearest(self.compare_to, self.shown_systems)
            raise ValueError(f"compare_to: There is no system `{self.compare_to}`. {hint}")
        self.needed_systems()
        return self

    @property
    def shown_systems(self) -> dict[str, SystemSettings]:
        return self.systems or BUILT_IN

    def needed_systems(self) -> dict[str, SystemSettings]:
        """The systems and the members of their fusions, each member before its fusion."""
        known, needed = BUILT_IN | self.shown_systems, {}

        def visit(name: str, within: tuple[str, ...]) -> None:
            if name not in known or name in within:
                hint = "It would contain itself." if name in within else nearest(name, known)
                raise ValueError(f"systems.{within[-1]}.members: `{name}` cannot be one. {hint}")
            if name in needed:
                return
            if isinstance(system := known[name], FusionSettings):
                for member in (member for members in system.members for member in members):
                    visit(member, (*within, name))
            needed[name] = system

        for name in self.shown_systems:
            visit(name, ())
        return needed

    def as_json(self) -> dict[str, Any]:
        """With defaults filled in, and without the results folder, which changes no result."""
        systems = {name: each.model_dump(mode="json") for name, each in self.shown_systems.items()}
        return self.model_dump(mode="json", exclude={"results", "systems"}) | {"systems": systems}


def validated(given: Mapping[str, Any], origin: str) -> Config:
    """`origin` names the config in errors."""
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        raise ParalingError("\n  ".join([f"Faults in {origin}:", *faults(error)])) from None
