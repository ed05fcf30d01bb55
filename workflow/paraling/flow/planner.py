"""Plans the jobs of a run. Each job's key covers the keys of those before it, down to the audio."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import Any

from paraling.errors import ParalingError
from paraling.flow import measures
from paraling.flow.clip_sets import ClipSet, ClipSets, Shard, number_of
from paraling.flow.keys import code_digest
from paraling.flow.plan import ClipVariant, Job, Plan, Scope
from paraling.flow.store import paths
from paraling.parts.contract import SYSTEM, Resources
from paraling.parts.stage import Stage, digest, lineage, masks_below
from paraling.systems.experiment import Experiment
from paraling.versions import version_of

MAX_JOBS = 50_000
TABLES = [
    f"{name}.csv" for name in ("scores", "fold_scores", "predictions", "sweep", "comparisons")
]


def plan_jobs(plan: Plan) -> None:
    """Fill `plan.jobs`."""
    check_fewest_jobs(plan)
    planner = _Planner(plan)
    outcomes = []
    for experiment in plan.experiments:
        outcomes.append(planner.choose(experiment))
        folds = plan.sides(Scope.of(experiment, "final"))
        outcomes += [planner.refit(experiment, fold) for fold in folds]
    for experiment in plan.shown:
        if experiment.takes_new_audio:
            planner.train(experiment)
    planner.conclude(outcomes)


def check_fewest_jobs(plan: Plan) -> None:
    """Count the jobs that each fold has to itself, which are most of a large run's."""
    own: set[tuple[Stage | str, Scope]] = set()
    for experiment in plan.experiments:
        tune, final = Scope.of(experiment, "tune"), Scope.of(experiment, "final")
        stages = [s for s in experiment.stages if s.has_job_per_fold and plan.rule_of(s)]
        own |= {(stage, plan.owner(stage, tune)) for stage in stages} | {(experiment.name, final)}
        shared = experiment.per_fold.intersection(stages) - experiment.refitted
        own |= {(stage, plan.owner(stage, final)) for stage in shared}
    _check_job_count(sum(len(plan.sides(scope)) for _, scope in own))


def _check_job_count(count: int) -> None:
    if count > MAX_JOBS:
        raise ParalingError(
            f"The run has over {MAX_JOBS:,} jobs, which is the limit. Use smaller grids, "
            "fewer tasks in one config, or fewer folds, as with `protocol: {folds: 5}`."
        )


class _Planner:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.clips = plan, ClipSets(plan)
        self._numbers: dict[Job, int] = {}  # a digest of each job's id and key
        for name in ("_makers", "_shard_jobs", "_code_of"):
            setattr(self, name, cache(getattr(self, name)))

    def choose(self, experiment: Experiment) -> Job:
        scope = Scope.of(experiment, "tune")
        lasts, folds = [c.last for c in experiment.candidates], self.plan.sides(scope)
        masks = [stage for last in lasts for stage in masks_below(last)]
        read = dict.fromkeys([*lasts, *masks, *(s for stage in masks for s in stage.sources)])
        needs = [
            job for fold in folds for stage in read for job in self._makers(stage, scope, fold)
        ]
        settings = [(c.setting, c.last.signature, c.role) for c in experiment.candidates]
        devels = [[sides.held] for sides in folds.values()]
        scoring = [
            (self.clips.labels(*scope[:2], devel), self.clips.units(*scope[:2], devel))
            for devel in devels
        ]
        rule = repr(replace(experiment.task.scoring, units={}))
        return self._add(
            ("choose", paths.experiment_name(experiment), "choice:choose_setting", "choices"),
            {"experiment": experiment},
            needs,
            [paths.choice_file(experiment)],
            (settings, [*folds], scoring, rule),
            ClipSet.joined(map(self.clips.of, devels)),
            [last for last in lasts if not self.plan.rule_of(last)],
        )

    def refit(self, experiment: Experiment, fold: str) -> Job:
        scope, variations = Scope.of(experiment, "final"), self.plan.variations(experiment)
        needs, stages = self._before_refit(experiment, scope, fold), experiment.refitted
        if variations:
            stages = experiment.per_fold
            needs += [job for each in variations for job in self._read_by(stages, each, fold)]
        return self._add(
            ("refit", paths.experiment_name(experiment, fold), "refit:refit", "scores"),
            {"experiment": experiment, "fold": fold},
            needs,
            paths.refit_files(experiment, fold),
            (self._labels(stages, scope, [fold]), [each.variation for each in variations]),
            ClipSet.joined(self.clips.fold(each, fold) for each in (scope, *variations)),
            stages,
        )

    def train(self, experiment: Experiment) -> None:
        scope, family = Scope.of(experiment, "all"), experiment.family
        stages = [stage for each in family for stage in each.refitted]
        needs = [job for e in family for job in self._before_refit(e, Scope.of(e, "all"), "all")]
        # The model's card states the test score.
        task, tested = experiment.task, self.plan.sides(Scope.of(experiment, "final"))
        needs += [self.plan.jobs[f"refit/{paths.experiment_name(experiment, f)}"] for f in tested]
        units = self.clips.units(task.corpus, task.name, [task.clips])
        card = [task.protocol, task.marks, task.speaker_overlap, units, experiment.methods()]
        self._add(
            ("train_model", paths.experiment_name(experiment), "training:train_model", "models"),
            {"experiment": experiment},
            needs,
            [paths.model_file(experiment)],
            (self._labels(stages, scope, ["all"]), card),
            self.clips.fold(scope, "all"),
            stages,
        )

    def conclude(self, outcomes: list[Job]) -> None:
        dataset, config = self.plan.dataset, self.plan.config.as_json()
        clips = self.clips.of([[*range(len(dataset.clips))]])
        # The keys of the jobs before cover the folds' train and devel clips.
        tasks = [
            replace(task, folds=[replace(f, train=[], devel=[], borrowed=[]) for f in task.folds])
            for task in dataset.tasks
        ]
        scoring = [
            [repr(tasks), [(clip.key, clip.groups) for clip in dataset.clips]],
            [dataset.notes, dataset.skipped, [experiment.marks for experiment in self.plan.shown]],
            [config | {"report": None}, [*config["systems"]]],
        ]
        identity = ("evaluate", "evaluate", "outcomes:evaluate", "tables")
        recorded = measures.recorded_variants(self.plan)
        outcomes = outcomes + self._jobs_with(measures.recording_stage(self.plan), recorded)
        tables = self._add(identity, {}, outcomes, [*TABLES, "summary.txt"], scoring, clips)
        exported = [
            job
            for experiment in self.plan.shown
            if (stage := experiment.plain_vectors) and config["report"]["functionals"]
            for job in self._jobs_with(
                stage.wider or stage, self.plan.variants(experiment.task.clips)
            )
        ]
        voices = measures.voice_stage(self.plan)
        exported += [self._shard_job(voices, *batch) for batch in measures.voice_batches(self.plan)]
        identity = ("write_report", "write_report", "reporting:write_page", "report")
        wording = (config["report"], [experiment.methods() for experiment in self.plan.shown])
        self._add(identity, {}, [tables, *outcomes, *exported], ["report.html"], wording, clips)

    def _makers(self, stage: Stage, scope: Scope, fold: str) -> list[Job]:
        """The jobs whose files are read to get this stage's output in this fold."""
        if stage.part is SYSTEM:
            member = self.plan.experiment(scope, stage.parameters["name"])
            if scope.phase == "final":
                return [self.plan.jobs[f"refit/{paths.experiment_name(member, fold)}"]]
            return [self.plan.jobs[f"choose/{paths.experiment_name(member)}"]]
        if not (rule := self.plan.rule_of(stage)):
            return self._read_by([stage], scope, fold)
        if stage.is_per_clip:
            return self._shard_jobs(stage, self.clips.fold(scope, fold).shards)
        job = self._stage_job(rule, stage, self.plan.owner(stage, scope), stage.fitted_in(fold))
        also_read = (
            [] if stage.has_stored_output or stage.part.gives == "nothing" else stage.sources
        )
        return [job, *(maker for other in also_read for maker in self._makers(other, scope, fold))]

    def _read_by(self, stages: Iterable[Stage], scope: Scope, fold: str) -> list[Job]:
        own = set(stages)
        parents = {parent for stage in own for parent in stage.parents} - own
        return [job for parent in parents for job in self._makers(parent, scope, fold)]

    def _before_refit(self, experiment: Experiment, scope: Scope, fold: str) -> list[Job]:
        stages = experiment.refitted
        # The report's training curves and masks, and a saved model, need stages further down.
        fitted = [s for s in lineage(*stages) if s.part.fitted and s not in stages]
        makers = [job for stage in fitted for job in self._makers(stage, scope, fold)]
        choice = self.plan.jobs[f"choose/{paths.experiment_name(experiment)}"]
        return [choice, *self._read_by(stages, scope, fold), *makers]

    def _jobs_with(self, stage: Stage, variants: list[ClipVariant]) -> list[Job]:
        places = self.plan.places
        shards = {(places[clip][0], changes, places[clip][1]) for clip, changes in variants}
        return self._shard_jobs(stage, frozenset(shards))

    def _shard_jobs(self, stage: Stage, shards: frozenset[Shard]) -> list[Job]:
        return [self._shard_job(stage, *shard) for shard in sorted(shards)]

    def _shard_job(
        self,
        stage: Stage,
        corpus: str,
        changes: tuple[str, ...],
        shard: int,
        only: list[ClipVariant] | None = None,
    ) -> Job:
        """A job for all of the shard's clips, or for `only` in their place."""
        rule, name = str(self.plan.rule_of(stage)), paths.shard_name(stage, corpus, changes, shard)
        if job := self.plan.jobs.get(f"{rule}/{name}"):
            return job
        clips = [clip for clip, _ in only] if only else self.plan.shards[corpus, shard]
        stored = [s for s in lineage(stage)[:-1] if self.plan.rule_of(s)]
        return self._add(
            (rule, name, "shards:apply_to_shard", stage.part.gives),
            {"stage": stage, "variants": [ClipVariant(clip, changes) for clip in clips]},
            [self._shard_job(below, corpus, changes, shard) for below in stored],
            paths.stage_files(rule, stage, name),
            stage.signature,
            self.clips.audio(clips, changes),
            [stage],
        )

    def _stage_job(self, rule: str, stage: Stage, scope: Scope, fold: str) -> Job:
        name = paths.stage_name(self.plan, stage, scope, fold)
        if job := self.plan.jobs.get(f"{rule}/{name}"):
            return job
        folds = [fold] if stage.has_job_per_fold else [*self.plan.sides(scope)]
        return self._add(
            (rule, name, "stages:fit_stage", stage.part.gives.replace("nothing", "models")),
            {"stage": stage, "scope": scope, "folds": folds},
            [job for each in folds for job in self._read_by([stage], scope, each)],
            paths.stage_files(rule, stage, name),
            (stage.signature, folds, self._labels([stage], scope, folds)),
            ClipSet.joined(self.clips.fold(scope, each) for each in folds),
            [stage],
        )

    def _add(
        self,
        identity: tuple[str, str, str, str],  # the rule, name and step, and what the job gives
        arguments: dict[str, Any],
        needs: list[Job],
        outputs: list[str],
        settings: Any,
        clips: ClipSet,
        stages: Iterable[Stage] = (),
    ) -> Job:
        _check_job_count(len(self.plan.jobs) + 1)
        rule, name, step, gives = identity
        code, asked, libraries = self._code_of(step, stages := frozenset(stages))
        needs = sorted(set(needs), key=attrgetter("id"))
        causes = digest(settings), digest(clips.digest), code
        key = digest(causes, sum(map(self._numbers.__getitem__, needs)))
        work = rule, name, step, arguments, needs, outputs, gives, stages
        job = Job(*work, causes, key, asked, libraries, clips.count, clips.seconds)
        self.plan.jobs[job.id], self._numbers[job] = job, number_of(job.id, key)
        return job

    def _code_of(
        self, step: str, stages: frozenset[Stage]
    ) -> tuple[str, Resources, frozenset[str]]:
        """A digest of the code that computes these stages, and their resources and libraries."""
        computed = {each for stage in stages for each in self.plan.computed_with(stage)}
        parts = {stage.part for stage in computed}
        libraries = frozenset(name for s in computed for name in (*s.libraries, *s.part.libraries))
        classes = {path for part in parts for path in (part.estimator, *part.holds) if path}
        modules = sorted(path.split(":")[0] for path in (f"paraling.flow.steps.{step}", *classes))
        modules += sorted({module for stage in computed for module in stage.modules})
        code = [*map(code_digest, modules), *map(version_of, sorted(libraries))]
        traits = sorted((part.name, part.learns_from, part.cross_fitted) for part in parts)
        asked = Resources(*map(max, zip(Resources(), *(p.resources for p in parts), strict=True)))
        return digest(code, traits), asked, libraries

    def _labels(self, stages: Iterable[Stage], scope: Scope, folds: list[str]) -> list[int]:
        """Digests of the labels that these stages are fitted on."""
        tasks = sorted({stage.task for stage in stages if stage.task is not None})
        sides = self.plan.sides(scope)
        return [self.clips.labels(scope.corpus, t, sides[f].fit) for f in folds for t in tasks]
