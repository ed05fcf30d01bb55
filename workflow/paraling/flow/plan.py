"""All that a job needs to know: the dataset, the experiments, and every other job."""

import pickle
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from paraling.audio.change_kinds import parse_change
from paraling.corpus.dataset import Dataset, Label, Task
from paraling.files import written_atomically
from paraling.parts.contract import Resources
from paraling.parts.stage import Stage
from paraling.settings.config import Config
from paraling.systems.experiment import Experiment, seeded_change
from paraling.systems.variations import CONDITIONS, smaller_training_sets

PRIVATE = ".paraling"
SHARDS = 16  # fixed, so that a new clip changes one shard and moves no other clip
GOALS = {"all": ("evaluate", "write_report"), "train": ("train_model",)}

# Fitted on train, on train and devel, on all clips, or for another corpus on the first fold's
# train and devel.
Phase = Literal["tune", "final", "all", "teach"]


class ClipVariant(NamedTuple):
    """A clip as it was recorded, or after some changes from `seeded_change`."""

    clip: int
    changes: tuple[str, ...] = ()


class Scope(NamedTuple):
    """Names the clips that a stage is fitted on and applied to, fold by fold."""

    corpus: str
    task: str
    phase: Phase
    copies: tuple[str, ...] = ()  # the changes that training clips are also taken with
    variation: str | int | None = None  # of "final": a condition's name, or a number of speakers

    @classmethod
    def of(cls, experiment: Experiment, phase: Phase) -> "Scope":
        return cls(experiment.task.corpus, experiment.task.name, phase, experiment.copies)

    @property
    def fit_changes(self) -> list[tuple[str, ...]]:
        return [(), *((copy,) for copy in self.copies)]

    @property
    def held_changes(self) -> tuple[str, ...]:
        if not isinstance(self.variation, str):
            return ()
        return (seeded_change(parse_change(CONDITIONS[self.variation]), "condition"),)


class Sides(NamedTuple):
    """A fold's positions in `Dataset.clips`."""

    fit: list[list[int]]
    held: list[int]


class FoldClips(NamedTuple):
    fit: list[ClipVariant]
    held: list[ClipVariant]


@dataclass(frozen=True, eq=False)
class Job:
    rule: str
    name: str  # the value of the rule's wildcard
    step: str  # a module of `flow.steps`, and a function
    arguments: dict[str, Any]
    needs: list["Job"]
    outputs: list[str]
    gives: str  # the kind of data in its outputs
    stages: frozenset[Stage]  # those that it fits or applies, or may choose among
    causes: tuple[str, str, str]  # digests of its settings and labels, its clips, and its code
    key: str  # a digest of those, and of the keys of the jobs that it needs
    resources: Resources
    libraries: frozenset[str]
    clips: int  # its size, summed over the folds that it works through
    seconds: float

    @cached_property
    def id(self) -> str:
        return f"{self.rule}/{self.name}"


@dataclass
class Plan:
    folder: Path  # the results folder
    dataset: Dataset
    config: Config
    config_text: str  # as the user wrote it
    experiments: list[Experiment]
    versions: dict[str, str]  # of the installation that planned the run
    jobs: dict[str, Job] = field(default_factory=dict)  # by id, each after those that it needs
    _alike: dict[tuple[Scope, Scope], bool] = field(default_factory=dict)
    _sides: dict[Scope, dict[str, Sides]] = field(default_factory=dict)

    @property
    def shown(self) -> list[Experiment]:
        """Without the built-in systems that run only as members of a fusion."""
        return [each for each in self.experiments if each.name in self.config.shown_systems]

    def task(self, corpus: str, name: str) -> Task:
        return next(t for t in self.dataset.tasks if (t.corpus, t.name) == (corpus, name))

    def experiment(self, scope: Scope, system: str) -> Experiment:
        task = self.task(scope.corpus, scope.task)
        return next(each for each in self.experiments if each.task is task and each.name == system)

    def goal_jobs(self, goal: str) -> list[Job]:
        return [job for job in self.jobs.values() if job.rule in GOALS[goal]]

    def jobs_for(self, *last: Job) -> list[Job]:
        """These jobs, and all that they need."""
        needed = set(last)
        for job in reversed(self.jobs.values()):
            needed.update(job.needs if job in needed else ())
        return [job for job in self.jobs.values() if job in needed]

    def rule_of(self, stage: Stage) -> str | None:
        """The rule whose jobs fit or store the stage. With none, its readers compute it."""
        part = stage.part
        if part.rule is None or stage.wider or stage in self._pooled_at_once:
            return None
        if not (part.fitted or stage.has_stored_output):
            return None
        if stage.sources[0] in self._pooled_at_once:
            front_end = stage.sources[0].part
            return front_end.rule_when_pooled or front_end.rule or "extract_features"
        if part.rule or part.gives == "scores":
            return part.rule or "train_classifier"
        if part.fitted:
            return "fit_features"
        return "compute_functionals" if part.takes == "frames" else "extract_features"

    def computed_with(self, stage: Stage) -> list[Stage]:
        """The stage, and those before it whose output no job stores."""
        unstored = [p for p in stage.parents if not (self.rule_of(p) and p.has_stored_output)]
        return [stage, *(each for parent in unstored for each in self.computed_with(parent))]

    def owner(self, stage: Stage, scope: Scope) -> Scope:
        """A stage fitted on another task's labels is that task's job, if their clips are equal."""
        if stage.teacher:
            return Scope(stage.teacher, str(stage.task), "teach", scope.copies)
        theirs = scope._replace(task=stage.task or scope.task)
        if (theirs, scope) not in self._alike:
            self._alike[theirs, scope] = theirs == scope or self.sides(theirs) == self.sides(scope)
        return theirs if self._alike[theirs, scope] else scope

    @cached_property
    def _pooled_at_once(self) -> set[Stage]:
        """The front ends whose frames only one pooling reads. Its vectors are stored instead."""
        stages = {stage for experiment in self.experiments for stage in experiment.stages}
        readers = Counter(parent for stage in stages for parent in stage.parents)
        poolings = [s for s in stages if s.is_per_clip and s.part.takes == "frames" and not s.wider]
        pooled = [s.sources[0] for s in poolings if s.part.rule == ""]
        pairs = [{frames, frames.wider or frames} for frames in pooled]
        return {s for pair in pairs if all(readers[s] == 1 for s in pair) for s in pair}

    @cached_property
    def shards(self) -> dict[tuple[str, int], list[int]]:
        """Each shard's clips, in an order that does not depend on the order of the table's rows."""
        shards: dict[tuple[str, int], list[int]] = {}
        order = [(c.file, c.start or 0, c.end or 0, c.channel or 0) for c in self.dataset.clips]
        for number in sorted(range(len(order)), key=order.__getitem__):
            shard = zlib.crc32(order[number][0].encode()) % SHARDS
            shards.setdefault((self.dataset.clips[number].corpus, shard), []).append(number)
        return dict(sorted(shards.items()))

    @cached_property
    def places(self) -> dict[int, tuple[str, int, int]]:
        """Each clip's corpus, shard and position in the shard."""
        return {
            clip: (*shard, position)
            for shard, clips in self.shards.items()
            for position, clip in enumerate(clips)
        }

    def sides(self, scope: Scope) -> dict[str, Sides]:
        """Each fold's clips. The lists are the dataset's own, so this is cheap for any size."""
        if scope not in self._sides:
            self._sides[scope] = self._sides_of(scope)
        return self._sides[scope]

    def fold_clips(self, scope: Scope, fold: str) -> FoldClips:
        fit, held = self.sides(scope)[fold]
        joined = [clip for clips in fit for clip in clips]
        return FoldClips(
            [variant for copy in scope.fit_changes for variant in self.variants(joined, copy)],
            self.variants(held, scope.held_changes, is_test=scope.phase == "final"),
        )

    def folds(self, scope: Scope) -> dict[str, FoldClips]:
        return {fold: self.fold_clips(scope, fold) for fold in self.sides(scope)}

    def _sides_of(self, scope: Scope) -> dict[str, Sides]:
        task = self.task(scope.corpus, scope.task)
        if scope.phase == "all":
            return {"all": Sides([[*task.labels]], [c for c in task.clips if c not in task.labels])}
        if scope.phase == "teach":
            return {"all": Sides([task.folds[0].train, task.folds[0].devel], [])}
        if scope.phase == "tune":
            return {f.name: Sides([f.train, f.borrowed], f.devel) for f in task.folds}
        tested = [fold for fold in task.folds if fold.test]
        if isinstance(scope.variation, str):  # the fold's fitted estimators are used again
            return {f.name: Sides([], f.test) for f in tested}
        if scope.variation:
            own = self._smaller_training_sets[scope.corpus, scope.task][scope.variation]
            return {f.name: Sides([own[f.name], f.borrowed], f.test) for f in tested}
        return {f.name: Sides([f.train, f.devel, f.borrowed], f.test) for f in tested}

    def variations(self, experiment: Experiment) -> list[Scope]:
        """Those that its corpus asks for, as far as the system hears audio and learns."""
        scope, corpus = Scope.of(experiment, "final"), self.config.corpora[experiment.task.corpus]
        learns = all(any(s.part.fitted for s in each.stages) for each in experiment.family)
        conditions = CONDITIONS if corpus.robustness and experiment.takes_new_audio else ()
        sizes = self._smaller_training_sets.get(scope[:2], ()) if learns else ()
        return [scope._replace(variation=each) for each in (*conditions, *sizes)]

    @cached_property
    def _smaller_training_sets(self) -> dict[tuple[str, str], dict[int, dict[str, list[int]]]]:
        return {
            (task.corpus, task.name): smaller_training_sets(self.dataset, task, self.config.seed)
            for task in self.dataset.tasks
            if self.config.corpora[task.corpus].learning_curve
        }

    def variants(
        self, clips: list[int], copy: tuple[str, ...] = (), *, is_test: bool = False
    ) -> list[ClipVariant]:
        """Under their corpus's `noise`, and in the order of the shards, so that frames stream."""
        changes = {name: self.changes(name, copy, is_test=is_test) for name in self.config.corpora}
        return [
            ClipVariant(clip, changes[self.places[clip][0]])
            for clip in sorted(clips, key=self.places.__getitem__)
        ]

    def changes(self, corpus: str, copy: tuple[str, ...], *, is_test: bool) -> tuple[str, ...]:
        """The corpus's `noise`, where it applies, and then the copy's own changes."""
        noise = self.config.corpora[corpus].noise
        if noise and (is_test or noise.clips == "all"):
            return seeded_change(noise.change, "condition"), *copy
        return copy

    def labels(self, corpus: str, task: str, variants: list[ClipVariant]) -> list[Label | None]:
        known = self.task(corpus, task).labels
        return [known.get(variant.clip) for variant in variants]

    def save(self) -> None:
        """For this run's workers alone: every run plans anew before any worker loads the file."""
        with written_atomically(self.folder / PRIVATE / "plan.pickle") as scratch:
            scratch.write_bytes(pickle.dumps(replace(self, folder=None, _sides={})))  # type: ignore[arg-type]

    @staticmethod
    def load(folder: Path) -> "Plan":
        return replace(pickle.loads((folder / PRIVATE / "plan.pickle").read_bytes()), folder=folder)
