"""Fitting and applying stages. The workflow's jobs and `predict` both go through here."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paraling.corpus.dataset import Label
from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.systems.stage import Stage

TARGET_BINS = 3


class Chain:
    """Stages over a list of clips: first those to fit on, then those held out.

    It is given the labels of the first kind alone, so nothing here can learn from the others.
    Frames, masks and vectors cover all the clips; scores cover the held-out ones.
    Subclasses supply what need not be computed.
    """

    def __init__(
        self, speakers: Sequence[str], labels: Mapping[str, Sequence[Label | None]], fit_count: int
    ) -> None:
        self.speakers = np.asarray(speakers)
        self.labels = labels
        self.fit_rows = np.arange(fit_count)
        self.held_rows = np.arange(fit_count, len(speakers))
        self._estimators: dict[Stage, Any] = {}
        self._outputs: dict[Stage, Any] = {}

    def known_estimator(self, stage: Stage) -> Any | None:
        raise NotImplementedError

    def known_output(self, stage: Stage) -> Any | None:
        raise NotImplementedError

    def estimator(self, stage: Stage) -> Any:
        if stage not in self._estimators:
            known = self.known_estimator(stage) if stage.part.fitted else stage.new_estimator()
            self._estimators[stage] = self._fit(stage) if known is None else known
        return self._estimators[stage]

    def output(self, stage: Stage) -> Any:
        if stage not in self._outputs:
            known = self.known_output(stage)
            output = self._apply(stage) if known is None else known
            if isinstance(output, Frames):
                output = replace(output, speakers=self.speakers)
            self._outputs[stage] = output
        return self._outputs[stage]

    def description(self, stage: Stage) -> dict[str, Any]:
        """What the estimator can tell about each clip of its output."""
        describe = getattr(self.estimator(stage), "describe", None)
        return self.call(describe, stage, self.rows(stage)) if describe else {}

    def rows(self, stage: Stage) -> np.ndarray:
        """The clips that the stage's output covers."""
        return self.held_rows if stage.part.output == "scores" else np.arange(len(self.speakers))

    def call(self, method: Callable[..., Any], stage: Stage, rows: np.ndarray, **extra: Any) -> Any:
        """Call one of an estimator's methods with the stage's inputs for these clips."""
        given = {name: self._input(source, rows) for name, source in stage.inputs.items()}
        if "speakers" in inspect.signature(method).parameters:
            given["speakers"] = self.speakers[rows]
        return method(given.pop("X"), **given, **extra)

    def _input(self, source: Stage | list[Stage], rows: np.ndarray) -> Any:
        if isinstance(source, list):
            return tuple(self._input(stage, rows) for stage in source)
        output = self.output(source)
        if source.part.output == "scores":
            return output
        if isinstance(output, Frames):
            return output.take(rows)
        is_range = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        return output[rows[0] : rows[-1] + 1] if is_range else output[rows]

    def _fit(self, stage: Stage) -> Any:
        estimator = stage.new_estimator()
        rows, y = self._targets(stage)
        models = {name: self.estimator(model) for name, model in stage.models.items()}
        if not stage.part.cross_fitted:
            return self.call(estimator.fit, stage, rows, y=y, **models)
        on_fit = self.call(estimator.fit_transform, stage, rows, y=y, **models)
        on_held = self.call(estimator.transform, stage, self.held_rows)
        self._outputs[stage] = Frames.of(
            [*on_fit, *on_held], hop=on_fit.hop, names=on_fit.names, speakers=self.speakers
        )
        return estimator

    def _targets(self, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        labels = self.labels[str(stage.task)]
        rows = np.flatnonzero([label is not None for label in labels])
        if not len(rows):
            raise ParalingError(f"No training clip has a label for the task `{stage.task}`.")
        y = np.array([label for label in labels if label is not None])
        return rows, _binned(y) if stage.part.needs_classes and y.dtype.kind == "f" else y

    def _apply(self, stage: Stage) -> Any:
        estimator = self.estimator(stage)
        if stage in self._outputs:
            return self._outputs[stage]
        if stage.part.output != "scores":
            return self.call(estimator.transform, stage, self.rows(stage))
        if hasattr(estimator, "class_scores"):
            return self.call(estimator.class_scores, stage, self.held_rows)
        return self.call(estimator.predict, stage, self.held_rows)[:, None]


def _binned(target: np.ndarray) -> np.ndarray:
    """Classes of about equal size; at least two wherever the target varies."""
    edges = np.unique(np.quantile(target, np.arange(1, TARGET_BINS) / TARGET_BINS))
    bins = np.searchsorted(edges, target, side="left" if edges[0] < target.max() else "right")
    return np.array([f"bin {number + 1}" for number in bins])
