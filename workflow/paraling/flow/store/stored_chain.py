"""A chain that reads what earlier jobs have written, and computes only the job's own stages."""

from collections.abc import Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from paraling.errors import ParalingError
from paraling.features.frames import Frames
from paraling.flow.plan import FoldClips, Plan, Scope
from paraling.flow.store import paths
from paraling.flow.store.clip_audio import prepared_signals
from paraling.flow.store.clip_tables import read_columns
from paraling.flow.store.frame_tables import FrameShard, open_shard, some_columns
from paraling.flow.store.memory import FOLDS, SHARDS
from paraling.parts.chain import Chain
from paraling.parts.contract import AUDIO, CLIPS, SYSTEM
from paraling.parts.stage import Stage, lineage
from paraling.systems.state import load_state
from paraling.systems.training_clips import binned, corpus_weights, thinned


class ShardChain(Chain):
    """Reaches the stages that are the same for every fold, and computes those in `own`."""

    def __init__(self, plan: Plan, clips: FoldClips, own: Set[Stage] = frozenset()) -> None:
        self.plan, self.own, self.variants = plan, own, clips.fit + clips.held
        self.clips = [plan.dataset.clips[variant.clip] for variant in self.variants]
        speakers = [f"{clip.corpus}/{clip.speaker}" for clip in self.clips]
        super().__init__(len(speakers), labels=[None] * len(clips.fit), speakers=speakers)

    def compute(self, stage: Stage) -> Any:
        if stage.part is CLIPS:
            return self.clips
        if stage.part is AUDIO:
            return [signal for signal, _ in prepared_signals(self.plan, stage, self.variants)]
        if stage.wider and stage.part.gives == "vectors":
            every, wanted = (self.feature_names(each) or () for each in (stage.wider, stage))
            return some_columns(self.output(stage.wider), every, wanted)
        stored = stage.wider or stage
        if stored in self.own or not self.plan.rule_of(stored) or not stage.is_per_clip:
            return super().compute(stage)
        if stage.part.gives == "vectors":
            return np.stack([_shard_vectors(path)[row] for path, row in self._places(stage)])
        names = tuple(self.feature_names(stage) or ()) if stage.wider else None
        shards = self._frame_shards(stored, names)
        return Frames(
            lambda clip: shards[clip][0].read(shards[clip][1]),
            np.array([shard.lengths[row] for shard, row in shards]),
            shards[0][0].hop,
            shards[0][0].names,
        )

    def timing(self, stage: Stage) -> tuple[np.ndarray, float]:
        """The second of each clip at which the frames below this stage start, and their hop."""
        shards = self._frame_shards(next(s for s in lineage(stage) if s.part.gives == "frames"))
        return np.array([shard.offsets[row] for shard, row in shards]), shards[0][0].hop

    def _frame_shards(
        self, stage: Stage, names: tuple[str, ...] | None = None
    ) -> list[tuple[FrameShard, int]]:
        places = self._places(stage)
        shards = {path: open_shard(path, names) for path in dict(places)}
        return [(shards[path], row) for path, row in places]

    def _places(self, stage: Stage) -> list[tuple[Path, int]]:
        """Each clip's shard file, and its position there."""
        rule, places = self.plan.rule_of(stage), self.plan.places
        shards = [(places[clip][0], changes, places[clip][1]) for clip, changes in self.variants]
        files = {
            shard: self.plan.folder / paths.table_file(rule, paths.shard_name(stage, *shard))
            for shard in set(shards)
        }
        return [(files[s], places[v.clip][2]) for s, v in zip(shards, self.variants, strict=True)]


class StoredChain(ShardChain):
    """Reaches every stage of one fold. It looks up the labels of the clips to fit on, no others."""

    def __init__(self, plan: Plan, scope: Scope, fold: str, own: Set[Stage] = frozenset()) -> None:
        super().__init__(plan, plan.fold_clips(scope, fold), own)
        self.scope, self.fold = scope, fold
        self._borrowed = set(plan.task(scope.corpus, scope.task).folds[0].borrowed)

    def targets(self, stage: Stage) -> tuple[np.ndarray, Any]:
        if stage.part.learns_from == "audio":
            return self.all_rows, None
        fit = self.variants[: len(self.labels)]
        labels = self.plan.labels(self.scope.corpus, str(stage.task), fit)
        is_used = [stage.borrows or variant.clip not in self._borrowed for variant in fit]
        rows = np.flatnonzero(np.logical_and(is_used, [label is not None for label in labels]))
        if not len(rows):
            raise ParalingError(f"No training clip has a label for the task `{stage.task}`.")
        y = np.array([labels[row] for row in rows])
        weights = self.fact("sample_weight", rows)
        if weights is not None and not has_fit_parameter(stage.new_estimator(), "sample_weight"):
            kept = thinned([self.clips[row] for row in rows], y, weights)
            rows, y = rows[kept], y[kept]
        needs_bins = stage.part.learns_from == "classes" and y.dtype.kind == "f"
        return rows, binned(y) if needs_bins else y

    def fact(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        if name == "sample_weight":
            borrower = self.scope.corpus if self._borrowed else None
            return corpus_weights([self.clips[row].corpus for row in rows], borrower)
        if name == "corpora":
            return np.array([self.clips[row].corpus for row in rows])
        if name == "is_copy":
            copies = set(self.scope.copies)
            return np.array([bool(copies & {*self.variants[row].changes}) for row in rows])
        return super().fact(name, rows)

    def unfitted(self, stage: Stage) -> Any:
        """A grid's settings share what they `recall`, such as the SVM's Gram matrix.

        A plug-in does not, since it may inherit that method and add parameters that it ignores.
        """
        estimator = stage.new_estimator()
        if stage.part.estimator.startswith("paraling.") and hasattr(estimator, "recall"):
            grid = replace(stage, parameters={}), self.scope, self.fold
            estimator.recall = lambda key, compute: FOLDS.recall((grid, key), compute)
        return estimator

    def fit(self, stage: Stage) -> Any:
        is_stored = self.plan.rule_of(stage) and stage not in self.own
        return self._state(stage, "estimator") if is_stored else super().fit(stage)

    def compute(self, stage: Stage) -> Any:
        if stage.part is SYSTEM:
            member = self.plan.experiment(self.scope, stage.parameters["name"])
            table = self.plan.folder / paths.refit_files(member, self.fold)[0]
            column = paths.scores_column(self.scope)
            return read_columns(table, 0, column)[column]
        if stage.unmasked:
            return self._pooled_after_pruning(stage, stage.unmasked)
        if stage.is_per_clip or stage in self.own or stage.part.rule is None:
            return super().compute(stage)
        if not stage.has_stored_output:
            return self._remembered(stage)
        if stage.part.gives == "frames":
            saved = self._state(stage, "frames")
            empty = Frames(np.asarray, saved["lengths"], saved["hop"])
            return empty.like(saved["joined"], saved["names"])
        columns = self.columns(stage, "values", "keep")
        return Frames.of(columns["keep"]) if stage.part.gives == "masks" else columns["values"]

    def _remembered(self, stage: Stage) -> Any:
        """An output that no file holds. The next job of this worker is likely to read it too."""
        if (output := FOLDS.get(key := (stage, self.scope, self.fold))) is None:
            output = super().compute(stage)
            is_frames = isinstance(output, Frames)
            size = output.read(0)[:1].nbytes * output.lengths.sum() if is_frames else output.nbytes
            if size > FOLDS.budget_bytes:
                return output
            if is_frames:  # or they would be computed anew whenever a clip is read
                output = replace(output, read=[*output.arrays()].__getitem__)
            FOLDS.keep(key, output, size)
        return output if isinstance(output, Frames) else output.copy()

    def _pooled_after_pruning(self, pooling: Stage, unmasked: Stage) -> np.ndarray:
        """Only the clips are pooled that lose a frame, and that have not had this mask before."""
        vectors, new = self.output(unmasked).copy(), {}
        for row, mask in enumerate(self.output(pooling.sources[1]).arrays()):
            if not mask.all():
                key = unmasked, self.variants[row], np.packbits(mask).tobytes()
                if (known := FOLDS.get(key)) is None:
                    new[row] = key
                else:
                    vectors[row] = known
        if new:
            vectors[[*new]] = self.call(
                self.estimator(pooling).transform, pooling, np.array([*new])
            )
        for row, key in new.items():
            FOLDS.keep(key, vectors[row].copy(), vectors[row].nbytes)
        return vectors

    def columns(self, stage: Stage, *names: str) -> dict[str, Any]:
        """From the stage's table, for this fold."""
        group = 0 if stage.has_job_per_fold else [*self.plan.sides(self.scope)].index(self.fold)
        return read_columns(self._file(stage, paths.table_file), group, *names)

    def _state(self, stage: Stage, entry: str) -> Any:
        return load_state(self._file(stage, paths.state_file), entry)[stage.fitted_in(self.fold)]

    def _file(self, stage: Stage, path_of: Any) -> Path:
        name = paths.stage_name(self.plan, stage, self.scope, self.fold)
        return self.plan.folder / path_of(self.plan.rule_of(stage), name)


def _shard_vectors(path: Path) -> np.ndarray:
    return SHARDS.recall(path, lambda: read_columns(path, 0, "values")["values"])
