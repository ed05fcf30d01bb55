"""The `pruning` section of an SVM system, and its two presets."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from paraling.sections import Axis, Section


def _truth_or_seconds(value: Any) -> bool | float:
    """`1` is a second here, and not `true`."""
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if (word := str(value).lower()) in words:
        return words[word]
    if word.replace(".", "", 1).isdigit() and float(word) <= 60:
        return float(word) or False
    raise ValueError(f"Expected true, false or a length of up to 60 seconds, got {value!r}.")


class PruningSettings(Section):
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


PRUNING_PRESETS = {
    "auto": PruningSettings(optional=True),
    "paper": PruningSettings(
        clusters=[500, 1000, 5000],
        threshold=[0.7, 0.85],
        min_gap=[0, 0.25, 0.5, 1],
        smooth=[False, True],
    ),
}
