"""The parts that make one set of scores from several."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import SYSTEM, Axis, Part, Settings, Tried, cells
from paraling.parts.stage import Stage
from paraling.sections import list_of_lists
from paraling.wording import either, listing


class FusionSettings(Settings):
    members: Annotated[
        list[Annotated[list[str], Field(min_length=2)]], BeforeValidator(list_of_lists)
    ] = Field(description="Systems of this config, or built-in ones; a list of lists is an axis.")
    method: Axis[Literal["weighted", "vote"]] = Field(
        default=["weighted"],
        description="Weighted scores, with weights learnt on devel, or a vote.",
    )

    def systems(self) -> list[str]:
        return [name for members in self.members for name in members]


def _fusions(settings: FusionSettings, _: Stage, context: TaskContext) -> Iterator[Candidate]:
    for cell in cells(members=settings.members, method=settings.method):
        members = [Stage(SYSTEM, {"name": name}) for name in cell.pop("members")]
        yield Candidate(cell, context.stage(FUSION, members, cell))


def _sentence(tried: Tried) -> str:
    methods = {"vote": "a vote", "weighted": "scores with weights learnt on development clips"}
    members = [listing(f"“{name}”" for name in names) for names in tried["members"]]
    return f"It fused {', or '.join(members)} by {either(map(methods.get, tried['method']))}"


FUSION = Part(
    "fusion",
    "paraling.evaluation.fusion:Fusion",
    takes="scores",
    gives="scores",
    learns_from="devel",
    settings=FusionSettings,
    sentence=_sentence,
    recipe=_fusions,
    rule=None,
)
MEAN_SCORES = Part(
    "mean_scores",
    "paraling.features.joins:MeanScores",
    takes="scores",
    gives="scores",
    sentence="Each class had a classifier on its own frames, and their scores were averaged",
    offered=False,
    rule="train_svm",
    job_per_fold=False,
)
