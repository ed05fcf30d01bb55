"""Frame pruning: its settings and presets, its parts, and how they are wired."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from paraling.errors import ParalingError
from paraling.parts.context import TaskContext, picked
from paraling.parts.contract import Axis, Cost, Part, Settings, Tried, cells
from paraling.parts.front_ends import LLDS
from paraling.parts.stage import Stage
from paraling.sections import nearest


def _truth_or_seconds(value: Any) -> bool | float:
    """`1` is a second here, and not `true`."""
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if (word := str(value).lower()) in words:
        return words[word]
    if word.replace(".", "", 1).isdigit() and float(word) <= 60:
        return float(word) or False
    raise ValueError(f"Expected true, false or a length of up to 60 seconds, got {value!r}.")


class PruningSettings(Settings):
    clusters: Axis[Annotated[int, Field(ge=2, le=50_000)]] = Field(
        default=[500], description="K, the number of K-means clusters."
    )
    threshold: Axis[Annotated[float, Field(gt=0, le=1)]] | None = Field(
        default=None, description="T, the share of a cluster that one class must hold, such as 0.7."
    )
    drop_rate: Axis[Annotated[float, Field(gt=0, lt=1)]] | None = Field(
        default=None,
        description="Or the share of training frames to drop; by default 0.04, 0.08, 0.16, 0.32.",
    )
    balanced: bool = Field(
        default=False, description="Divide each class's counts by its total. True with `drop_rate`."
    )
    min_gap: Axis[Annotated[float, Field(ge=0, le=60)]] = Field(
        default=[0.25], description="M, the shortest stretch that is dropped, in seconds."
    )
    smooth: Axis[Annotated[bool | float, BeforeValidator(_truth_or_seconds)]] = Field(
        default=[True],
        description="The majority vote: true (N = M), false, or a length in seconds.",
    )
    order: Axis[Literal["vote_first", "gap_first"]] = Field(
        default=["vote_first"], description="Whether the vote or `min_gap` applies first."
    )
    unit: Axis[Literal["frame", "chunk"]] = Field(
        default=["frame"], description="Judge each frame, or each voiced or unvoiced chunk."
    )
    interpolate: Axis[bool] = Field(default=[False], description="Smooth the edges at each cut.")
    per_class: Axis[bool] = Field(
        default=[False], description="Fuse one classifier per class, each on that class's frames."
    )
    rest_class: str | None = Field(
        default=None, description="A class whose clusters are pruned too."
    )
    optional: bool = Field(
        default=False,
        description="Keep all frames unless pruning gains over a standard error on devel.",
    )

    @model_validator(mode="before")
    @classmethod
    def _aim_at_drop_rates_unless_told(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("threshold") is None:
            return {"drop_rate": [0.04, 0.08, 0.16, 0.32], "balanced": True} | given
        return given

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if (self.threshold is None) == (self.drop_rate is None):
            raise ValueError("Give either `threshold` or `drop_rate`.")
        return self

    def cells(self) -> Iterator[dict[str, Any]]:
        """The paper's own keys are always shown, and the later ideas only where they are used."""
        aim = "threshold" if self.threshold else "drop_rate"
        ideas = [
            key
            for key in ("per_class", "interpolate", "unit", "order")
            if getattr(self, key) != PruningSettings.model_fields[key].default
        ]
        keys = [*ideas, "clusters", aim, "min_gap", "smooth"]
        for cell in cells(**{key: getattr(self, key) for key in keys}):
            no_vote = cell["smooth"] is True and not cell["min_gap"]  # over N = M = 0 frames
            yield cell | {"smooth": False} if no_vote else cell


PRUNING_PRESETS = {
    "auto": PruningSettings(optional=True),
    "paper": PruningSettings(
        clusters=[500, 1000, 5000],
        threshold=[0.7, 0.85],
        min_gap=[0, 0.25, 0.5, 1],
        smooth=[False, True],
        order=["gap_first"],
    ),
}


def _masks_sentence(tried: Tried) -> str:
    counts = ", by class-balanced counts" * any(tried["balanced"])
    rest = "".join(f", as were those of the class {name}" for name in tried.get("rest_class", []))
    return f"Frames in clusters that no class dominates were pruned{counts}{rest}"


FISHER = Part(
    "fisher",
    "paraling.pruning.fisher:FisherProjection",
    takes="frames",
    gives="frames",
    learns_from="classes",
    sentence="Frames were projected on Fisher axes that were learnt from the training clips",
    cost=Cost(0.05, fit_ms=0.1),
    rule="fit_fisher",
)
KMEANS = Part(
    "kmeans",
    "paraling.pruning.kmeans:FrameClusters",
    takes="frames",
    gives="frames",
    learns_from="classes",
    settings=PruningSettings,
    given=("seed",),
    sentence="K-means divided that space into {clusters} clusters",
    cost=Cost(0.1, fit_ms=0.2),
    rule="fit_kmeans",
)
MASKS = Part(
    "masks",
    "paraling.pruning.homogeneity:HomogeneityMask",
    takes="frames",
    gives="masks",
    learns_from="classes",
    settings=PruningSettings,
    sentence=_masks_sentence,
    citation="Wagner, Lingenfelser and André 2012",
    cost=Cost(0.03),
    rule="make_masks",
    job_per_fold=False,
)
INTERPOLATION = Part(
    "interpolation",
    "paraling.pruning.interpolation:InterpolateCuts",
    takes="frames",
    gives="frames",
    sentence="The frames on either side of each cut were smoothed",
    rule=None,
)


def mask_stage(frames: Stage, parameters: Mapping[str, Any], context: TaskContext) -> Stage:
    """From frames to masks. The workflow and `FramePruner` are both wired here."""
    points = context.stage(FISHER, frames)
    clusters = context.stage(KMEANS, points, picked(parameters, "clusters"))
    keys = "threshold drop_rate min_gap smooth order unit balanced rest_class only_class"
    pitch = {"llds": frames} if parameters.get("unit") == "chunk" else {}
    return context.stage(MASKS, clusters, picked(parameters, keys), **pitch)


def pruned_inputs(
    frames: Stage, grid: PruningSettings, cell: dict[str, Any], context: TaskContext
) -> Iterator[dict[str, Any]]:
    """What the poolings take in one cell of the grid: once, or once for each class."""
    if not context.classes and (grid.rest_class or cell.get("per_class")):
        raise ParalingError("`rest_class` and `per_class` need classes, and regression has none.")
    if grid.rest_class and grid.rest_class not in context.classes:
        hint = nearest(grid.rest_class, context.classes)
        raise ParalingError(f"`rest_class: {grid.rest_class}` is not a class. {hint}")
    if cell.get("unit") == "chunk" and frames.part is not LLDS:
        raise ParalingError("`unit: chunk` needs pitch, which only openSMILE's frames have.")
    fixed = grid.model_dump(include={"balanced", "rest_class"}, exclude_none=True)
    each = [{"only_class": name} for name in context.classes if name != grid.rest_class]
    for only in each if cell.get("per_class") else [{}]:
        inputs: dict[str, Any] = {"X": frames}
        inputs["masks"] = mask_stage(frames, cell | fixed | only, context)
        yield {"X": Stage(INTERPOLATION, {}, inputs)} if cell.get("interpolate") else inputs
