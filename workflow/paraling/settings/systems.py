"""A system's section: the keys of the part that `type` names, and those that types share."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from paraling.audio.change_kinds import Change
from paraling.features.smile_sets import FEATURE_SETS
from paraling.parts.contract import Axis, Part, Settings
from paraling.parts.front_ends import ENCODER, LLDS, EncoderSettings
from paraling.parts.pruning import PRUNING_PRESETS, PruningSettings
from paraling.parts.register import find_part, installed_parts, loaded_parts
from paraling.sections import listed, nearest, refuse_unknown_keys

# What a part must take and give to fill each role.
_ROLES = {
    "front end": ({"audio", "clips"}, {"frames", "vectors"}),
    "pooling": ({"frames"}, {"vectors"}),
    "type of system": ({"audio", "clips", "frames", "vectors", "scores"}, {"scores"}),
}

BUILT_IN: dict[str, dict[str, Any]] = {
    "baseline": {"type": "svm"},
    "pruned": {"type": "svm", "pruning": "auto"},
    "hmm": {"type": "hmm"},
    "fused": {"type": "svm", "pooling": ["functionals", "fisher_vectors"]},
    "whisper": {
        "type": "svm",
        "encoder": "openai/whisper-small",
        "prepare": [{"kind": "edges", "margin": 0.15}, "level"],
        "augment": "degrade",
        "scaling": "standard",
        "complexity": 1,
    },
}


@dataclass(frozen=True)
class NamedPart:
    """A part with its settings, and the config's spelling of both."""

    part: Part
    settings: Settings
    spelling: Any


def _part_in_role(name: str, role: str, other_names: tuple[str, ...] = ()) -> Part:
    def fits(part: Part | None) -> bool:
        takes, gives = _ROLES[role]
        if part is None or not part.offered or (part.fitted and part.gives == "frames"):
            return False
        return part.takes in takes and part.gives in gives

    if (part := find_part(name)) and fits(part):
        return part
    names = [each for each in (*loaded_parts(), *installed_parts()) if fits(find_part(each))]
    raise ValueError(f"`{name}` is not a {role}. {nearest(name, [*other_names, *names])}")


def _named_part(given: Any, role: str, other_names: tuple[str, ...] = ()) -> NamedPart:
    """From `NAME`, `{NAME: {KEY: VALUE}}`, or `{NAME: VALUE}` for the part's first key."""
    if isinstance(given, dict) and len(given) != 1:
        raise ValueError(f"Give one {role}: `NAME`, or `{{NAME: {{KEY: VALUE}}}}`.")
    name, keys = next(iter(given.items())) if isinstance(given, dict) else (given, None)
    part = _part_in_role(str(name), role, other_names)
    if not isinstance(keys, dict):
        keys = {} if keys is None else {next(iter(part.settings.model_fields), "value"): keys}
    return NamedPart(part, part.settings.model_validate(keys), given)


def _front_end(given: Any) -> NamedPart:
    if given in FEATURE_SETS:
        return NamedPart(LLDS, LLDS.settings.model_validate({"feature_set": given}), given)
    return _named_part(given, "front end", FEATURE_SETS)


def _changes(given: Any) -> Any:
    return [] if str(given).lower() in ("none", "false") else listed(given)


_AS_SPELT = PlainSerializer(lambda named: named.spelling)
FrontEnd = Annotated[NamedPart, PlainValidator(_front_end), _AS_SPELT]
Pooling = Annotated[NamedPart, PlainValidator(lambda v: _named_part(v, "pooling")), _AS_SPELT]
Changes = Annotated[list[Change], BeforeValidator(_changes), Field(max_length=20)]


class AudioSettings(Settings):
    prepare: Changes = Field(
        default=["edges", "level"],  # type: ignore[list-item]
        description="Changes to every clip before its features are taken, or `none`.",
    )
    augment: Changes = Field(
        default=[], description="Each entry adds a changed copy of every training clip."
    )


class FrameSettings(AudioSettings):
    features: Axis[FrontEnd] = Field(
        default=["IS12"],  # type: ignore[list-item]
        description="An openSMILE set, `{table: FILE}`, or an installed front end. "
        "The HMMs' default is `IS11`.",
    )
    encoder: EncoderSettings | None = Field(
        default=None,
        description="Instead of `features`: a model's name on huggingface.co, or its folder.",
    )
    speaker_normalisation: bool = Field(
        default=False,
        description="Standardise per speaker. Reads the test speaker's unlabelled audio.",
    )

    @model_validator(mode="before")
    @classmethod
    def _gather_the_encoders_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        rest = {k: v for k, v in given.items() if k not in ("layers", "precision")}
        keys = {k: v for k, v in given.items() if k not in rest and v is not None}
        if not given.get("encoder"):
            if keys:
                raise ValueError(f"`{min(keys)}` needs an `encoder`.")
            return rest
        return rest | {"encoder": keys | {"model": given["encoder"]}}

    @property
    def front_ends(self) -> list[NamedPart]:
        return [NamedPart(ENCODER, self.encoder, None)] if self.encoder else self.features


class VectorSettings(FrameSettings):
    pruning: Literal["auto", "paper"] | PruningSettings | None = Field(
        default=None,
        description="`none`, `auto`, `paper` (which implies `prepare: none`), or your own grid.",
    )
    pooling: Annotated[list[Pooling], BeforeValidator(listed), Field(min_length=1)] | None = Field(
        default=None,
        description="How frames become a vector: `functionals` (the default for openSMILE), "
        "`moments` (for others), `fisher_vectors`, or an installed pooling. Several are joined.",
    )
    corpus_normalisation: bool = Field(
        default=False,
        description="Standardise per corpus. Reads the test clips' unlabelled audio.",
    )
    frame_ratios: bool = Field(
        default=False, description="Add the HMM's frame ratios as extra LLDs."
    )

    @model_validator(mode="before")
    @classmethod
    def _the_papers_grid_takes_audio_as_it_is(cls, given: dict[str, Any]) -> dict[str, Any]:
        return (
            {"prepare": "none"} | given if str(given.get("pruning")).lower() == "paper" else given
        )

    @field_validator("pruning", mode="before")
    @classmethod
    def _preset_or_section(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return PruningSettings.model_validate(given)
        if (word := str(given).lower()) in ("none", "false"):
            return None
        if word not in PRUNING_PRESETS:
            raise ValueError(f"Expected none, auto, paper or `key: value` pairs, got {given!r}.")
        return word

    @property
    def grid(self) -> PruningSettings | None:
        return PRUNING_PRESETS[self.pruning] if isinstance(self.pruning, str) else self.pruning

    def poolings_of(self, front_end: Part) -> list[NamedPart]:
        usual = [_named_part(front_end.pooling, "pooling")] if front_end.gives == "frames" else []
        return self.pooling or usual


_SHARED = {"audio": AudioSettings, "frames": FrameSettings, "vectors": VectorSettings}


@dataclass(frozen=True)
class System:
    part: Part  # the one that gives the scores
    own: Settings
    shared: Settings  # of the parts before it, by what it takes

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a system's section, or from the name of a built-in system."""
        if isinstance(given, str):
            if given not in BUILT_IN:
                raise ValueError(f"`{given}` is not a built-in system. {nearest(given, BUILT_IN)}")
            given = BUILT_IN[given]
        if not isinstance(given, dict) or "type" not in given:
            raise ValueError("A system needs a `type`, such as svm, sklearn, hmm or fusion.")
        part = _part_in_role(str(given["type"]), "type of system")
        shared = _SHARED.get(part.takes, Settings)
        mine, theirs = part.settings.model_fields, [*shared.model_fields]
        theirs += ["layers", "precision"] * ("encoder" in theirs)
        refuse_unknown_keys(given, ["type", *mine, *theirs])
        if given.get("encoder") and "features" in given:
            raise ValueError("Give either `features` or `encoder`.")
        own = part.settings.model_validate({k: v for k, v in given.items() if k in mine})
        keys = {k: v for k, v in (own.implied() | given).items() if k in theirs}
        return cls(part, own, shared.model_validate(keys))

    @property
    def reads_audio(self) -> bool:
        if isinstance(shared := self.shared, FrameSettings):
            ratios = isinstance(shared, VectorSettings) and shared.frame_ratios
            return ratios or any(named.part.takes == "audio" for named in shared.front_ends)
        return self.part.takes == "audio"

    def as_json(self) -> dict[str, Any]:
        """With defaults filled in."""
        keys = self.shared.model_dump(mode="json") | self.own.model_dump(mode="json")
        if isinstance(shared := self.shared, FrameSettings) and shared.encoder:
            keys |= keys["encoder"] | {"encoder": shared.encoder.model, "features": []}
            del keys["model"]
        if isinstance(shared, VectorSettings):
            keys["pooling"] = [p.spelling for p in shared.poolings_of(shared.front_ends[0].part)]
        return {"type": self.part.name} | keys
