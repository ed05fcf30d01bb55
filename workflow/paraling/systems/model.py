"""A trained system: the whole chain from audio to probabilities, in one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paraling.corpus.audio import read_segments
from paraling.systems.chain import Chain
from paraling.systems.stage import Stage, stages_to_json
from paraling.systems.state import save_state

FORMAT = "paraling model"
FORMAT_VERSION = 1

Segment = tuple[str, float | None, float | None]  # a file, and its start and end in seconds
Audio = str | Path | Segment


@dataclass(frozen=True)
class Model:
    last: Stage
    estimators: dict[Stage, Any]
    classes: list[str]  # empty for regression
    calibration: Any
    about: dict[str, Any]  # the corpus, task, system, chosen setting and library versions

    def scores(self, audio: Sequence[Audio], speakers: Sequence[str] | None = None) -> np.ndarray:
        """(clips, classes), or (clips, 1) for regression.

        Only a model with speaker normalisation reads `speakers`.
        """
        segments = [a if isinstance(a, tuple) else (str(a), None, None) for a in audio]
        return _AudioChain(self, segments, speakers or [""] * len(segments)).output(self.last)

    def save(self, path: Path) -> None:
        save_state(
            path,
            format={"name": FORMAT, "version": FORMAT_VERSION},
            model={
                "stages": stages_to_json([self.last]),
                "last": self.last.signature,
                "estimators": {stage.signature: e for stage, e in self.estimators.items()},
                "classes": self.classes,
                "calibration": self.calibration,
                "about": self.about,
            },
        )


def applied_stages(last: Stage) -> list[Stage]:
    """The stages that audio passes through, without those that only help to fit them."""
    return [*dict.fromkeys(s for source in last.sources for s in applied_stages(source)), last]


class _AudioChain(Chain):
    def __init__(self, model: Model, segments: list[Segment], speakers: Sequence[str]) -> None:
        super().__init__(speakers, {}, 0)
        self.model, self.segments = model, segments

    def known_estimator(self, stage: Stage) -> Any:
        return self.model.estimators[stage]

    def known_output(self, stage: Stage) -> Any | None:
        if stage.inputs:
            return None
        return self.estimator(stage).transform(read_segments(self.segments, stage.sample_rate))
