"""The parts that turn a clip into frames or into a vector."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from paraling.features.smile_sets import JOINT_SET, JOINT_SETS, SET_SIZES
from paraling.files import users_path
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import Cost, Part, Resources, Settings, Tried
from paraling.parts.stage import Stage
from paraling.sections import list_of_lists
from paraling.versions import cpu_description
from paraling.wording import either

_OPENSMILE = "Eyben, Wöllmer and Schuller 2010"


class SmileSettings(Settings):
    feature_set: str


def _sets(tried: Tried) -> str:
    return either(
        name + " (Eyben et al. 2016)" * ("GeMAPS" in name) for name in tried["feature_set"]
    )


def _smile_cost(stage: Stage) -> Cost:
    name = stage.parameters["feature_set"].replace(JOINT_SET, "IS12")
    frames, functionals = SET_SIZES[name]
    apply_ms = 5 if name == "IS09" else 26 if "GeMAPS" in name else 15
    if stage.part.gives == "frames":
        return Cost(apply_ms, clip_ms=5, columns=frames)
    return Cost(apply_ms, clip_ms=25, columns=functionals)


def lld_stage(feature_set: str, context: TaskContext) -> Stage:
    """Two sets that one pass can give read their columns from it."""
    stage = context.stage(LLDS, context.source(LLDS), {"feature_set": feature_set})
    joint = replace(stage, parameters=stage.parameters | {"feature_set": JOINT_SET})
    return replace(stage, wider=joint) if feature_set in JOINT_SETS else stage


LLDS = Part(
    "lld",
    "paraling.features.smile:LldExtractor",
    takes="audio",
    gives="frames",
    settings=SmileSettings,
    given=("sample_rate",),
    sentence=lambda tried: f"openSMILE gave its {_sets(tried)} low-level descriptors every 10 ms",
    citation=_OPENSMILE,
    libraries=("opensmile",),
    cost=_smile_cost,
    offered=False,
    pooling="functionals",
    recipe=lambda settings, _, context: [Candidate({}, lld_stage(settings.feature_set, context))],
    rule="extract_lld",
    rule_when_pooled="extract_functionals",
)
SMILE_FUNCTIONALS = Part(
    "smile_functionals",
    "paraling.features.smile:SmileFunctionals",
    takes="audio",
    gives="vectors",
    settings=SmileSettings,
    given=("sample_rate",),
    sentence=lambda tried: f"openSMILE gave its {_sets(tried)} functionals of each clip",
    citation=_OPENSMILE,
    libraries=("opensmile",),
    cost=_smile_cost,
    offered=False,
    rule="extract_functionals",
)

LayerSet = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]


class EncoderSettings(Settings):
    model: str = Field(description="A model's name on huggingface.co, or its folder.")
    layers: Annotated[list[LayerSet], BeforeValidator(list_of_lists)] | None = Field(
        default=None, description="By default 3 to 8 of 12, or the same part of another depth."
    )
    precision: Literal["int8", "float"] | None = Field(
        default=None, description="Whisper's arithmetic: `int8` by default, and `float` on a GPU."
    )


def _encoders(settings: EncoderSettings, _: Stage, context: TaskContext) -> Iterator[Candidate]:
    """Each set of layers reads its columns from one extraction of them all."""
    from paraling.features.encoder_source import describe_encoder, fetch_encoder

    folder = users_path(settings.model, context.base)
    model = str(folder.resolve() if folder.is_dir() else settings.model)
    source = describe_encoder(model)
    # Later layers serve the model's own task, and keep little of the voice.
    usual = [*range(max(1, source.layers // 4), round(2 * source.layers / 3) + 1)]
    layer_sets = [sorted(set(layers)) for layers in settings.layers or [usual]]
    needed = sorted({layer for layers in layer_sets for layer in layers})
    fetch_encoder(model, needed, source.revision)
    parameters = {"model": model, "revision": source.revision, "layers": needed}
    parameters["precision"] = settings.precision or source.default_precision
    whole = context.stage(ENCODER, context.source(ENCODER, 16000), parameters)
    runtime = ("torch", "transformers") if source.needs_torch else ("onnxruntime",)
    whole = replace(whole, libraries=runtime)
    for layers in layer_sets:
        some = replace(whole, parameters=parameters | {"layers": layers}, wider=whole)
        yield Candidate({"layers": " ".join(map(str, layers))}, whole if layers == needed else some)


def _encoder_sentence(tried: Tried) -> str:
    models = (name + " (Radford et al. 2023)" * ("whisper" in name) for name in tried["model"])
    return (
        f"The pretrained encoder {either(models)} gave its layers {either(tried['layers'])}, "
        f"computed in {either(tried['precision'])}"
    )


def _encoder_cost(stage: Stage) -> Cost:
    """The work is 1 for Whisper-small's 8 layers. int8 gains little on an x86 CPU without VNNI."""
    from paraling.features.encoder_source import describe_encoder

    asked = stage.parameters
    width = describe_encoder(asked["model"], asked["revision"]).width
    work = (max(asked["layers"]) + 1) / 9 * (width / 768) ** 2
    cpu = cpu_description()
    is_fast = asked["precision"] == "int8" and ("vnni" in cpu or "sse2" not in cpu)
    apply_ms = 5 + work * (40 if is_fast else 125)
    return Cost(apply_ms, columns=width * len(asked["layers"]), rate=50)


ENCODER = Part(
    "encoder",
    "paraling.features.encoder:Encoder",
    takes="audio",
    gives="frames",
    settings=EncoderSettings,
    sentence=_encoder_sentence,
    resources=Resources(memory_mb=3000, slowness=10),
    cost=_encoder_cost,
    recipe=_encoders,
    rule="extract_encoder",
)
