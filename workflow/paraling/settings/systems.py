"""The `systems` section: each type of system, and the built-in ones."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from paraling.features.smile_sets import FEATURE_SETS, PRUNABLE_SETS
from paraling.sections import Axis, Section, listed, nearest
from paraling.settings.noise import NoiseSettings
from paraling.settings.pruning import PRUNING_PRESETS, PruningSettings


def _known_set(name: str) -> str:
    if name not in FEATURE_SETS:
        raise ValueError(f"`{name}` is not an openSMILE set. {nearest(name, FEATURE_SETS)}")
    return name


def _list_of_lists(value: Any) -> Any:
    """For keys that take a list, only a list of lists is a grid axis."""
    values = listed(value)
    return [*map(listed, values)] if any(isinstance(v, list) for v in values) else [values]


Count = Annotated[int, Field(ge=1, le=10_000)]
Pooling = Literal["functionals", "fisher_vectors", "moments"]
LayerSet = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]


class TrainedSettings(Section):
    speaker_normalisation: bool = Field(
        default=False,
        description="Standardise per speaker. Reads the test speaker's unlabelled audio.",
    )
    augment: Annotated[list[NoiseSettings], BeforeValidator(listed), Field(max_length=20)] = Field(
        default=[], description="Each entry adds a noisy copy of every training clip."
    )


class SvmSettings(TrainedSettings):
    type: Literal["svm"] = "svm"
    features: Axis[Annotated[str, AfterValidator(_known_set)]] = Field(
        default=["IS12"], description="The openSMILE feature set."
    )
    encoder: str | None = Field(
        default=None,
        description="Instead of `features`: a model's name on huggingface.co, or its folder.",
    )
    layers: Annotated[list[LayerSet], BeforeValidator(_list_of_lists)] | None = Field(
        default=None, description="By default 3 to 8 of 12, or the same part of another depth."
    )
    pruning: Literal["auto", "paper"] | PruningSettings | None = Field(
        default=None, description="`none`, `auto`, `paper`, or a grid of your own."
    )
    pooling: Annotated[list[Pooling], BeforeValidator(listed), Field(min_length=1)] = Field(
        default=["functionals"],
        description="How frames become a vector. Several have kernels combined.",
    )
    frame_ratios: bool = Field(
        default=False, description="Add the HMM's frame ratios as extra LLDs."
    )
    loss: Literal["hinge", "squared"] = Field(
        default="hinge",
        description="The paper's SVM, or least squares, the default for other poolings.",
    )
    complexity: Axis[Annotated[float, Field(gt=0, le=1e4)]] = Field(
        default=[0.01], description="C. The default is 3 for poolings other than functionals alone."
    )
    degree: Axis[Annotated[int, Field(ge=1, le=5)]] = Field(
        default=[1], description="The degree of the polynomial kernel."
    )
    class_weight: Literal["balanced", "none"] = Field(
        default="balanced", description="`none` gives WEKA's behaviour."
    )

    @model_validator(mode="before")
    @classmethod
    def _defaults_follow_the_front_end(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("encoder"):
            if "features" in given:
                raise ValueError("Give either `features` or `encoder`.")
            given = {"pooling": "moments"} | given
        if listed(given.get("pooling", "functionals")) != ["functionals"]:
            return {"loss": "squared", "complexity": 3} | given
        return given

    @field_validator("class_weight", mode="before")
    @classmethod
    def _null_is_none(cls, given: Any) -> Any:
        return str(given).lower()

    @field_validator("pruning", mode="before")
    @classmethod
    def _preset_or_section(cls, given: Any) -> Any:
        if isinstance(given, dict | PruningSettings):
            return PruningSettings.model_validate(given)
        if (word := str(given).lower()) in ("none", "false"):
            return None
        if word not in PRUNING_PRESETS:
            raise ValueError(f"Expected none, auto, paper or `key: value` pairs, got {given!r}.")
        return word

    @property
    def grid(self) -> PruningSettings | None:
        return PRUNING_PRESETS[self.pruning] if isinstance(self.pruning, str) else self.pruning

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if self.layers and not self.encoder:
            raise ValueError("`layers` needs an `encoder`.")
        if self.encoder and "functionals" in self.pooling:
            raise ValueError("An encoder's `pooling` is moments or fisher_vectors.")
        if self.encoder and self.grid and "chunk" in self.grid.unit:
            raise ValueError("`unit: chunk` needs pitch, which an encoder's frames lack.")
        unprunable = [name for name in self.features if name not in PRUNABLE_SETS]
        if self.grid and "functionals" in self.pooling and unprunable:
            raise ValueError(
                f"{unprunable[0]} cannot be pruned. Allowed: {', '.join(PRUNABLE_SETS)}."
            )
        return self


class SequenceSettings(TrainedSettings):
    preset: Literal["default", "paper"] = Field(
        default="default", description="`paper`: 2000 codewords, free paths and uncompressed LLDs."
    )
    dimensions: Axis[Annotated[int, Field(ge=1, le=256)]] = Field(
        default=[64], description="The size of the projection."
    )
    projection_from: str | None = Field(
        default=None, description="Another task of the corpus, whose labels make the projection."
    )
    window_functionals: bool = Field(
        default=False, description="Add functionals over a sliding window to the LLDs."
    )


class HmmSettings(SequenceSettings):
    type: Literal["hmm"]
    codewords: Axis[Count] | None = Field(
        default=None, description="The codebook's size. By default it follows the amount of speech."
    )
    top: Axis[Annotated[int, Field(ge=1, le=32)]] = Field(
        default=[6], description="Codewords kept for each frame."
    )
    states: Axis[Annotated[int, Field(ge=1, le=100)]] = Field(
        default=[32], description="Speech states."
    )
    silence: Axis[Literal["edges", "anywhere", "none"]] = Field(
        default=["edges"], description="Where the silence model may occur."
    )
    training: Axis[Literal["minimum_confusability", "map"]] = Field(
        default=["minimum_confusability"],
        description="How class models leave the background model.",
    )
    path: Axis[Literal["shared", "free"]] | None = Field(
        default=None,
        description="Score all classes on one alignment (the default), or each on its own.",
    )
    iterations: Axis[Annotated[int, Field(ge=1, le=1000)]] = Field(
        default=[30], description="Discriminative iterations."
    )
    eta: Axis[Annotated[float, Field(gt=0)]] = Field(
        default=[3.0], description="The slope of the discriminative loss."
    )


class GaussianHmmSettings(SequenceSettings):
    type: Literal["gaussian_hmm"]
    states: Axis[Annotated[int, Field(ge=1, le=100)]] = Field(
        default=[8], description="States per class."
    )


class FusionSettings(Section):
    type: Literal["fusion"]
    members: Annotated[
        list[Annotated[list[str], Field(min_length=2)]], BeforeValidator(_list_of_lists)
    ] = Field(description="Systems of this config, or built-in ones; a list of lists is an axis.")
    method: Axis[Literal["weighted", "vote"]] = Field(
        default=["weighted"],
        description="Weighted scores, with weights learnt on devel, or a vote.",
    )


SystemSettings = SvmSettings | HmmSettings | GaussianHmmSettings | FusionSettings

SYSTEM_TYPES: dict[str, type[SystemSettings]] = {
    "svm": SvmSettings,
    "hmm": HmmSettings,
    "gaussian_hmm": GaussianHmmSettings,
    "fusion": FusionSettings,
}

BUILT_IN: dict[str, SystemSettings] = {
    "baseline": SvmSettings(),
    "pruned": SvmSettings(pruning="auto"),
    "hmm": HmmSettings(type="hmm"),
    "fused": SvmSettings(pooling=["functionals", "fisher_vectors"]),
}


def system_from(given: Any) -> SystemSettings:
    """A system's section, or the name of a built-in system."""
    if isinstance(given, str):
        if given not in BUILT_IN:
            raise ValueError(f"`{given}` is not a built-in system. {nearest(given, BUILT_IN)}")
        return BUILT_IN[given]
    if not isinstance(given, dict) or "type" not in given:
        raise ValueError(f"A system needs a `type`. Allowed: {', '.join(SYSTEM_TYPES)}.")
    if (kind := str(given["type"])) not in SYSTEM_TYPES:
        raise ValueError(f"`{kind}` is not a type of system. {nearest(kind, SYSTEM_TYPES)}")
    return SYSTEM_TYPES[kind].model_validate(given)
