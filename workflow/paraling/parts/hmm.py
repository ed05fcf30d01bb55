"""The second paper's system and a plain Gaussian HMM: their settings, parts and wiring."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from paraling.errors import ParalingError
from paraling.parts.context import Candidate, TaskContext, picked
from paraling.parts.contract import Axis, Cost, Grid, Part, Settings, Tried, cells
from paraling.parts.stage import Stage
from paraling.sections import nearest
from paraling.wording import either

PAPER_CODEWORDS = 2000
HMM_FEATURES = "IS11"


class SequenceSettings(Settings):
    preset: Literal["default", "paper"] = Field(
        default="default",
        description="`paper`: 2000 codewords, free paths, uncompressed LLDs and `prepare: none`.",
    )
    dimensions: Axis[Annotated[int, Field(ge=1, le=256)]] = Field(
        default=[64], description="The size of the projection."
    )
    projection_from: str | None = Field(
        default=None,
        description="Another task, or `CORPUS/TASK`, whose labels make the projection.",
    )
    window_functionals: bool = Field(
        default=False, description="Add functionals over a sliding window to the LLDs."
    )

    def implied(self) -> dict[str, Any]:
        return {"features": HMM_FEATURES} | ({"prepare": "none"} if self.preset == "paper" else {})

    def teachers(self) -> list[str]:
        return [corpus] if (corpus := (self.projection_from or "").rpartition("/")[0]) else []


class HmmSettings(SequenceSettings):
    codewords: Axis[Annotated[int, Field(ge=1, le=10_000)]] | None = Field(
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
    states: Axis[Annotated[int, Field(ge=1, le=100)]] = Field(
        default=[8], description="States per class."
    )


def projection_stage(frames: Stage, parameters: Mapping[str, Any], teacher: TaskContext) -> Stage:
    """Stacked frames, projected on the axes that tell the first codebook's codewords apart."""
    first = {"codewords": parameters["first_codewords"]} | picked(parameters, "compress energy")
    projected = teacher.stage(PROJECTION, frames, picked(parameters, "dimensions context"))
    return replace(projected, models={"codebook": teacher.stage(FIRST_CODEBOOK, frames, first)})


def class_models_stage(
    llds: Stage, projected: Stage, parameters: Mapping[str, Any], context: TaskContext
) -> Stage:
    """From the projection to scores. The workflow and `HmmClassifier` are both wired here."""
    quantiser = picked(parameters, "codewords top energy")
    codes = context.stage(QUANTISER, projected, quantiser, llds=llds)
    shape = picked(parameters, "states silence")
    if "background_iterations" in parameters:
        shape["iterations"] = parameters["background_iterations"]
    background = replace(context.stage(BACKGROUND, codes, shape), models={"quantiser": codes})
    keys = "training path" if parameters["training"] == "map" else "training path iterations eta"
    last = context.stage(CLASS_MODELS, codes, picked(parameters, keys))
    return replace(last, models={"background": background})


def _teacher(name: str, context: TaskContext) -> TaskContext:
    """The context that the projection is fitted in."""
    if (task := name.removeprefix(f"{context.corpus_name}/")) in context.corpus.tasks:
        return replace(context, task=task)
    if name not in context.teachers:
        raise ParalingError(
            "`projection_from` names no task of this corpus, nor one of another that is evaluated "
            f"and has no `train_on`. {nearest(name, [*context.corpus.tasks, *context.teachers])}"
        )
    corpus, _, task = name.rpartition("/")
    if any(clip.corpus == corpus for clip in context.devel):
        raise ParalingError(
            f"`projection_from` names `{corpus}`, whose clips are also devel here. "
            "Remove the key: the projection is learnt from its training clips anyway."
        )
    return replace(context, task=task, teacher=corpus, borrows=False)


def _hmms(settings: SequenceSettings, source: Stage, context: TaskContext) -> Iterator[Candidate]:
    teacher = _teacher(settings.projection_from or context.task, context)
    # The energy that seeds silence is read as it was before any speaker normalisation.
    llds = frames = source.sources[0] if source.part.by_speaker else source
    if settings.window_functionals:
        frames = context.stage(WINDOW_FUNCTIONALS, frames)
    if source.part.by_speaker:
        frames = context.stage(source.part, frames)
    paper = settings.preset == "paper"
    codewords = PAPER_CODEWORDS if paper else None
    first = {"first_codewords": codewords, "compress": not paper}
    axes: dict[str, Any] = {key: value for key, value in settings if isinstance(value, Grid)}
    if isinstance(settings, HmmSettings):
        axes = {"codewords": [codewords], "path": ["free" if paper else "shared"]} | axes
        axes = picked(axes, "codewords dimensions top states silence training path iterations eta")
    for cell in cells(**axes):
        projected = projection_stage(frames, cell | first, teacher)
        if isinstance(settings, HmmSettings):
            last = class_models_stage(llds, projected, cell, context)
        else:
            last = context.stage(GAUSSIAN_HMM, projected, picked(cell, "states"))
        yield Candidate({key: value for key, value in cell.items() if value is not None}, last)


def _part(name: str, estimator: str, gives: Any, sentence: Any, rule: str, **traits: Any) -> Part:
    traits = {
        "learns_from": "classes",
        "settings": HmmSettings,
        "offered": gives == "scores",
    } | traits
    estimator = f"paraling.hmm.{estimator}"
    return Part(name, estimator, "frames", gives, sentence=sentence, rule=rule, **traits)


def _quantiser_sentence(tried: Tried) -> str:
    size = (
        "sized to the speech" if None in tried["codewords"] else f"of {either(tried['codewords'])}"
    )
    return f"Each frame kept its {either(tried['top'])} best Gaussians from a codebook {size}"


def _class_models_sentence(tried: Tried) -> str:
    names = {"map": "MAP adaptation", "minimum_confusability": "Minimum Confusability training"}
    training, paths = either(map(names.get, tried["training"])), either(tried["path"])
    return f"Class models came from it by {training}, and were scored on {paths} paths"


_HELD = ("codebook:Codebook", "descriptors:Descriptors", "scaling:Scaler")
WINDOW_FUNCTIONALS = Part(
    "window_functionals",
    "paraling.hmm.window_functionals:WindowFunctionals",
    takes="frames",
    gives="frames",
    sentence="Functionals over a sliding window were added to the frames",
    rule=None,
)
FIRST_CODEBOOK = _part(
    "first_codebook",
    "first_codebook:FirstCodebook",
    "nothing",
    "",
    "fit_codebook",
    given=("seed",),
    cost=Cost(fit_ms=1.4, most_seconds=20_000, model_kb=350),
    holds=tuple(f"paraling.hmm.{estimator}" for estimator in _HELD),
)
PROJECTION = _part(
    "projection",
    "projection:StackedProjection",
    "frames",
    "Frames were stacked and projected to {dimensions} dimensions",
    "fit_projection",
    cost=Cost(0.5, fit_ms=1.2, model_kb=200),
)
QUANTISER = _part(
    "quantiser",
    "quantiser:Quantiser",
    "frames",
    _quantiser_sentence,
    "fit_codebook",
    cost=Cost(0.5, fit_ms=1.5, most_seconds=20_000, model_kb=350),
    given=("seed",),
)
BACKGROUND = _part(
    "background",
    "background:BackgroundModel",
    "nothing",
    "A semi-continuous HMM of {states} states was the background model (silence: {silence})",
    "train_ubm",
    cost=Cost(fit_ms=2, model_kb=120),
    given=("seed",),
)
CLASS_MODELS = _part(
    "hmm",
    "class_models:ClassModels",
    "scores",
    _class_models_sentence,
    "train_hmm",
    citation="Nogueiras 2011",
    cost=lambda stage: Cost(fit_ms=1 if stage.parameters["path"] == "shared" else 10),
    recipe=_hmms,
    regression=False,
)
GAUSSIAN_HMM = _part(
    "gaussian_hmm",
    "gaussian:GaussianHmm",
    "scores",
    "Each class had a Gaussian HMM of {states} states",
    "train_hmm",
    settings=GaussianHmmSettings,
    given=("seed",),
    libraries=("hmmlearn",),
    cost=Cost(0.5, fit_ms=5),
    recipe=_hmms,
    regression=False,
)
FRAME_RATIOS = _part(
    "frame_ratios",
    "frame_ratios:FrameRatios",
    "frames",
    "An HMM's frame ratios, from models that had not heard the speaker, were added",
    "fit_frame_ratios",
    given=("seed",),
    holds=(
        "paraling.hmm.classifier:HmmClassifier",
        *(p.estimator for p in (FIRST_CODEBOOK, PROJECTION, QUANTISER, BACKGROUND, CLASS_MODELS)),
    ),
    cost=Cost(2, fit_ms=24, columns=4, model_kb=2000),
    cross_fitted=True,
)
