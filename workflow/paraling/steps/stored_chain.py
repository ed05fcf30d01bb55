"""A chain that reads what earlier jobs have written, and computes only the job's own stages."""

from collections.abc import Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from paraling.features.frames import Frames
from paraling.steps.clip_tables import read_annotation, read_columns
from paraling.steps.frame_tables import open_shard
from paraling.steps.layout import shard_name, stage_name, state_file, table_file
from paraling.steps.memory import MEMORY
from paraling.steps.worksheet import Scope, Split, Take, Worksheet
from paraling.systems.chain import Chain
from paraling.systems.stage import Stage
from paraling.systems.state import load_state


class StoredChain(Chain):
    def __init__(
        self, sheet: Worksheet, scope: Scope | None, split: Split, own: Set[Stage]
    ) -> None:
        """Without a scope, only stages that are the same for every fold can be reached."""
        self.sheet, self.scope, self.split, self.own = sheet, scope, split, own
        self.takes = split.fit + split.held
        clips = [sheet.dataset.clips[take.clip] for take in self.takes]
        labels = {
            task.name: sheet.labels(task.corpus, task.name, split.fit)
            for task in sheet.dataset.tasks
            if scope and task.corpus == scope.corpus
        }
        super().__init__([f"{c.corpus}/{c.speaker}" for c in clips], labels, len(split.fit))

    def known_estimator(self, stage: Stage) -> Any | None:
        return None if stage in self.own else self._state(stage, "estimator")

    def known_output(self, stage: Stage) -> Any | None:
        if stage.reuses and not stage.inputs:
            return self._some_columns(stage, self.output(stage.reuses))
        if stage in self.own:
            return self._with_unchanged(stage, *self.changed_rows(stage)) if stage.reuses else None
        if not stage.part.rule or stage.part.streamed:
            return None
        if stage.is_per_clip:
            return self._from_shards(stage)
        if stage.part.output == "frames":
            saved = self._state(stage, "frames")
            empty = Frames(np.asarray, saved["lengths"], saved["hop"])
            return empty.like(saved["joined"], saved["names"])
        columns = self.columns(stage, "row", "values", "keep")
        if stage.part.output == "masks":
            return Frames.of(columns["keep"])
        if stage.reuses:
            return self._with_unchanged(stage, columns["row"], columns["values"])
        return columns["values"]

    def changed_rows(self, pooling: Stage) -> tuple[np.ndarray, np.ndarray]:
        """The clips that lose a frame to the pooling's masks, and their vectors."""
        masks = self.output(pooling.sources[1])
        rows = np.flatnonzero([not mask.all() for mask in masks])
        if len(rows):
            return rows, self.call(self.estimator(pooling).transform, pooling, rows)
        return rows, self.output(pooling.parents[-1])[:0]

    def columns(self, stage: Stage, *names: str) -> dict[str, Any]:
        """From the stage's table, for this fold."""
        folds = [split.fold for split in self.sheet.splits(self._scope)]
        group = 0 if stage.part.per_fold else folds.index(self.split.fold)
        path = self.sheet.folder / table_file(stage.part.rule, self._name(stage))
        return read_columns(path, group, *names)

    def feature_names(self, stage: Stage) -> list[str] | None:
        """Of a stage that outputs vectors, where they have names."""
        if stage.kind == "speaker_vectors":
            return self.feature_names(stage.sources[0])
        if stage.kind == "smile_functionals":
            return read_annotation(self._shard_file(stage, self.takes[0]))["names"]
        if stage.kind == "functionals" and stage.settings["feature_set"]:
            return self.estimator(stage).get_feature_names_out().tolist()
        return None

    @property
    def _scope(self) -> Scope:
        if self.scope is None:
            raise TypeError("This stage differs from fold to fold, and needs a scope.")
        return self.scope

    def _name(self, stage: Stage) -> str:
        return stage_name(self.sheet, stage, self._scope, self.split.fold)

    def _state(self, stage: Stage, entry: str) -> Any:
        path = self.sheet.folder / state_file(stage.part.rule, self._name(stage))
        return load_state(path, entry)[self.split.fold]

    def _with_unchanged(self, pooling: Stage, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        whole = self._from_shards(pooling.parents[-1])
        whole[rows] = vectors
        return whole

    def _shard_file(self, stage: Stage, take: Take) -> Path:
        corpus, shard, _ = self.sheet.places[take.clip]
        name = shard_name(stage, corpus, take.noise, shard)
        return self.sheet.folder / table_file(stage.part.rule, name)

    def _from_shards(self, stage: Stage) -> Any:
        keys = [(take.noise, *self.sheet.places[take.clip][:2]) for take in self.takes]
        one_each = dict(zip(keys, self.takes, strict=True))
        files = {key: self._shard_file(stage, take) for key, take in one_each.items()}
        places = [
            (files[key], self.sheet.places[take.clip][2])
            for key, take in zip(keys, self.takes, strict=True)
        ]
        if stage.part.output == "vectors":
            return np.stack([_shard_vectors(path)[position] for path, position in places])
        shards = [(open_shard(path), position) for path, position in places]
        return Frames(
            lambda clip: shards[clip][0].read(shards[clip][1]),
            np.array([shard.lengths[position] for shard, position in shards]),
            shards[0][0].hop,
            shards[0][0].names,
        )

    def _some_columns(self, front_end: Stage, wider: Frames) -> Frames:
        names = tuple(self.estimator(front_end).get_feature_names_out())
        position = {name: number for number, name in enumerate(wider.names or ())}
        columns = np.array([position[name] for name in names])
        return replace(wider.map(lambda values: values.take(columns, axis=1)), names=names)


def _shard_vectors(path: Path) -> np.ndarray:
    return MEMORY.recall(path, lambda: read_columns(path, 0, "values")["values"])
