"""The parts that score one vector for each clip."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import metadata
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from paraling.errors import ParalingError
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import Axis, Cost, Part, Settings, Tried, cells
from paraling.parts.stage import Stage
from paraling.wording import either

_distributions = cache(metadata.packages_distributions)


class SvmSettings(Settings):
    loss: Literal["hinge", "squared"] | None = Field(
        default=None,
        description="The paper's SVM (the default for functionals alone), or least squares.",
    )
    complexity: Axis[Annotated[float, Field(gt=0, le=1e4)]] | None = Field(
        default=None, description="C. The default is 0.01 for functionals alone, and otherwise 3."
    )
    degree: Axis[Annotated[int, Field(ge=1, le=5)]] = Field(
        default=[1], description="The degree of the polynomial kernel."
    )
    scaling: Literal["minmax", "standard"] = Field(
        default="minmax", description="Each feature goes to 0 to 1, or to mean 0 and deviation 1."
    )
    class_weight: Annotated[
        Literal["balanced", "none"], BeforeValidator(lambda v: str(v).lower())
    ] = Field(default="balanced", description="`none` gives WEKA's behaviour.")


def _machines(settings: SvmSettings, vectors: Stage, context: TaskContext) -> Iterator[Candidate]:
    as_in_paper = context.poolings == ("functionals",)
    loss = settings.loss or ("hinge" if as_in_paper else "squared")
    for_classes = {"class_weight": settings.class_weight, "loss": loss} if context.classes else {}
    complexities = settings.complexity or [0.01 if as_in_paper else 3.0]
    for cell in cells(degree=settings.degree, complexity=complexities):
        parameters = (
            cell | {"scaling": settings.scaling, "normalise": not as_in_paper} | for_classes
        )
        yield Candidate(cell, context.stage(SVM if context.classes else SVR, vectors, parameters))


def _kernel(tried: Tried) -> str:
    degrees = either(tried["degree"])
    kernel = "linear kernel" if degrees == "1" else f"polynomial kernel of degree {degrees}"
    return f"{either(tried['scaling'])} scaling, {kernel}, C = {either(tried['complexity'])}"


def _svm_sentence(tried: Tried) -> str:
    kind = "least-squares " * (tried["loss"] == ["squared"]) + "support vector machine"
    return f"A {kind} classified them ({_kernel(tried)}, class weights: {tried['class_weight'][0]})"


_GRAM_COST = Cost(clip_ms=0.3, pair_ms=3e-4)
_SCALING = ("paraling.classifiers.scaling:Scaling",)
SVM = Part(
    "svm",
    "paraling.classifiers.svm:Svm",
    takes="vectors",
    gives="scores",
    learns_from="labels",
    settings=SvmSettings,
    sentence=_svm_sentence,
    holds=_SCALING,
    recipe=_machines,
    cost=_GRAM_COST,
    rule="train_svm",
    job_per_fold=False,
)
SVR = Part(
    "svr",
    "paraling.classifiers.svr:Svr",
    takes="vectors",
    gives="scores",
    learns_from="labels",
    settings=SvmSettings,
    sentence=lambda tried: f"Support vector regression predicted the target ({_kernel(tried)})",
    holds=_SCALING,
    offered=False,
    cost=_GRAM_COST,
    rule="train_svm",
    job_per_fold=False,
)


class ScikitSettings(Settings):
    classifier: str = Field(
        description="The import path of a classifier, or of a regressor for regression tasks."
    )
    options: dict[str, Axis[Any]] = Field(
        default={}, description="Its parameters. A list is an axis, so put a list value in a list."
    )


def _scikit(settings: ScikitSettings, vectors: Stage, context: TaskContext) -> Iterator[Candidate]:
    from paraling.classifiers.scikit_options import check_estimator, typed_options

    kind = "classifier" if context.classes else "regressor"
    for cell in cells(**typed_options(settings.options)):
        if check_estimator(settings.classifier, cell) != kind:
            raise ParalingError(f"This task needs a {kind}, and {settings.classifier} is none.")
        stage = context.stage(SCIKIT, vectors, {"classifier": settings.classifier, "options": cell})
        paths = [settings.classifier, *re.findall(r'"class": "([\w.]+)"', json.dumps(cell))]
        modules = tuple(
            path.rpartition(".")[0] for path in paths if path.split(".")[0] != "sklearn"
        )
        owners = [name for m in modules for name in _distributions().get(m.split(".")[0], [m])]
        yield Candidate(cell, replace(stage, libraries=tuple(owners), modules=modules))


def _scikit_sentence(tried: Tried) -> str:
    options = f", with the options {either(tried['options'])}" * any(tried["options"])
    return f"{tried['classifier'][0]} was fitted on them{options}"


SCIKIT = Part(
    "sklearn",
    "paraling.classifiers.scikit:ScikitEstimator",
    takes="vectors",
    gives="scores",
    learns_from="labels",
    settings=ScikitSettings,
    given=("seed",),
    sentence=_scikit_sentence,
    citation="Pedregosa et al. 2011",
    holds=_SCALING,
    cost=Cost(clip_ms=5),
    recipe=_scikit,
)
