"""The engine that fits and applies stages, for the workflow, saved models and Python estimators."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.features.inputs import encoded_labels
from paraling.parts.contract import Part
from paraling.parts.stage import Stage, lineage

GIVEN = Stage(Part("given", "", takes="nothing", gives="frames"))  # a Python caller's own frames


class Chain:
    """Stages over a list of clips: first those to fit on, then those that are held out.

    It has `labels` for the first kind alone, so nothing here can learn from the others. Frames,
    masks and vectors cover all the clips, and scores cover the held-out ones. `outputs` and
    `estimators` hold what is known already.
    """

    def __init__(
        self,
        clips: int,
        *,
        labels: Sequence[Any] | np.ndarray = (),
        speakers: Sequence[str] | None = None,
        outputs: Mapping[Stage, Any] = {},
        estimators: Mapping[Stage, Any] = {},
    ) -> None:
        self.labels = labels
        self.speakers = None if speakers is None else np.asarray(speakers)
        self.all_rows, self.held_rows = np.arange(clips), np.arange(len(labels), clips)
        self.outputs, self.estimators = dict(outputs), dict(estimators)

    def estimator(self, stage: Stage) -> Any:
        if stage not in self.estimators:
            self.estimators[stage] = self.fit(stage) if stage.part.fitted else stage.new_estimator()
        return self.estimators[stage]

    def output(self, stage: Stage) -> Any:
        if stage not in self.outputs:
            output = self.compute(stage)
            if isinstance(output, Frames) and self.speakers is not None:
                output = replace(output, speakers=self.speakers)
            self.outputs[stage] = output
        return self.outputs[stage]

    def rows(self, stage: Stage) -> np.ndarray:
        """The clips that the stage's output covers."""
        return self.held_rows if stage.part.gives == "scores" else self.all_rows

    def feature_names(self, stage: Stage) -> list[str] | None:
        """The names of the output's columns, where the estimators up to this stage can tell."""
        if len(stage.sources) != 1 and "masks" not in stage.inputs:
            return None
        below = self.feature_names(stage.sources[0])
        if not (names_of := getattr(self.estimator(stage), "get_feature_names_out", None)):
            return below if stage.part.takes == stage.part.gives else None
        if below is None and stage.part.takes not in ("audio", "clips"):
            return None
        return [*map(str, names_of(below))]

    def targets(self, stage: Stage) -> tuple[np.ndarray, Any]:
        """The clips that the stage is fitted on, and their labels."""
        return np.arange(len(self.labels)), self.labels

    def unfitted(self, stage: Stage) -> Any:
        return stage.new_estimator()

    def fit(self, stage: Stage) -> Any:
        estimator, (rows, y) = self.unfitted(stage), self.targets(stage)
        models = {name: self.estimator(model) for name, model in stage.models.items()}
        if not stage.part.cross_fitted:
            self.call(estimator.fit, stage, rows, y=y, **models)
            return estimator
        on_fit = self.call(estimator.fit_transform, stage, rows, y=y, **models)
        rest = np.setdiff1d(self.all_rows, rows)
        clips = [*on_fit, *self.call(estimator.transform, stage, rest)]
        clips = [clips[place] for place in np.argsort([*rows, *rest])]
        self.outputs[stage] = Frames.of(
            clips, hop=on_fit.hop, names=on_fit.names, speakers=self.speakers
        )
        return estimator

    def compute(self, stage: Stage) -> Any:
        estimator, rows = self.estimator(stage), self.rows(stage)
        if stage in self.outputs:  # fitting gave it
            return self.outputs[stage]
        if stage.part.gives != "scores":
            output = self.call(estimator.transform, stage, rows)
        elif hasattr(estimator, "class_scores"):
            output = self.call(estimator.class_scores, stage, rows)
        else:
            output = self.call(estimator.predict, stage, rows)[:, None]
        return _checked(output, stage, len(rows))

    def call(self, method: Callable[..., Any], stage: Stage, rows: np.ndarray, **extra: Any) -> Any:
        """Call one of an estimator's methods with the stage's inputs for these clips."""
        given = {name: self._input(source, rows) for name, source in stage.inputs.items()}
        for name in inspect.signature(method).parameters:
            if (fact := self.fact(name, rows)) is not None:
                given[name] = fact
        return method(given.pop("X"), **given, **extra)

    def fact(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        """What a method's parameter of this name is given for these clips, if anything."""
        return self.speakers[rows] if name == "speakers" and self.speakers is not None else None

    def _input(self, source: Stage | list[Stage], rows: np.ndarray) -> Any:
        if isinstance(source, list):
            return tuple(self._input(stage, rows) for stage in source)
        output = self.output(source)
        if source.part.gives == "scores" or len(rows) == len(self.all_rows):
            return output
        if isinstance(output, Frames):
            return output.take(rows)
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            return output[rows[0] : rows[-1] + 1]
        return [output[row] for row in rows] if isinstance(output, list) else output[rows]


def chain_over(
    frames: Frames, last: Stage, labels: Any = (), fitted: Mapping[Part, Any] = {}
) -> Chain:
    """The graph from `GIVEN` to `last` on a caller's frames: with `labels` to fit, or `fitted`."""
    if not fitted:
        encoded_labels(labels, len(frames))  # refuses any that are missing
    known = {stage: fitted[stage.part] for stage in lineage(last) if stage.part in fitted}
    return Chain(len(frames), labels=labels, outputs={GIVEN: frames}, estimators=known)


def _checked(output: Any, stage: Stage, clips: int) -> Any:
    """Refuse an output that is not what its part declares, before it can mislead a later stage."""
    gives = stage.part.gives
    if gives in ("frames", "masks"):
        output, fits = Frames.of(output), True
    else:
        output = np.asarray(output)
        fits = output.ndim == 2 and output.dtype.kind in "fiu"
    if not fits or len(output) != clips:
        raise ParalingError(f"`{stage.part.name}` must give {gives}, as numbers for each clip.")
    if gives == "vectors" and not np.isfinite(output).all():
        raise ParalingError(f"`{stage.part.name}` gave NaN or infinity. Vectors must be finite.")
    return output
