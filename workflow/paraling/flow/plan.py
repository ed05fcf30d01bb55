"""The jobs of a run. Each job's spec holds the keys of those before it, down to the audio."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from paraling.errors import ParalingError
from paraling.flow.fingerprint import code_digest
from paraling.steps import layout
from paraling.steps.worksheet import Entry, Job, Scope, Take, Worksheet
from paraling.systems.stage import Stage, digest, lineage

MAX_JOBS = 50_000
TABLES = [
    "scores.csv",
    "fold_scores.csv",
    "predictions.csv",
    "sweep.csv",
    "comparisons.csv",
    "summary.txt",
]


class Data(NamedTuple):
    """A digest of some clips, and their size."""

    digest: str
    clips: int
    seconds: float


def plan_jobs(sheet: Worksheet) -> None:
    """Fill `sheet.jobs`, each job after those that it needs."""
    planner = _Planner(sheet)
    outcomes = []
    for entry in sheet.entries:
        outcomes += [planner.choose(entry), *planner.refits(entry)]
        if entry.system in sheet.config["systems"]:
            planner.train(entry)
    planner.conclude(outcomes)


class _Planner:
    def __init__(self, sheet: Worksheet) -> None:
        self.sheet = sheet
        self._makers: dict[tuple[Stage, Scope, str], list[Job]] = {}
        self._data: dict[tuple[Scope, str], Data] = {}
        self._labels: dict[tuple[Scope, str, str], str] = {}
        self._shards: dict[tuple[Scope, str], list[tuple[str, str, int]]] = {}

    def choose(self, entry: Entry) -> Job:
        scope = entry.scope("tune")
        splits = self.sheet.splits(scope)
        read = [
            stage
            for candidate in entry.candidates
            for stage in lineage(candidate.last)
            if stage == candidate.last or stage.kind in ("masks", "kmeans")
        ]
        before = [
            job
            for stage in read
            for split in splits
            for job in self.makers(stage, scope, split.fold)
        ]
        before += [self._job_of("choose", member) for member in self._members(entry)]
        devel = [take for split in splits for take in split.held]
        data = self._describe(devel)
        settings = {
            "candidates": digest([(c.setting, c.last.signature) for c in entry.candidates]),
            "pruning": entry.pruning,
            "fusions": entry.fusions,
            "labels": digest(self.sheet.labels(entry.corpus, entry.task, devel)),
        }
        name, outputs = layout.entry_name(entry), [layout.choice_file(entry)]
        step = "choice:choose_setting"
        return self._add("choose", name, step, _arguments(entry), before, outputs, settings, data)

    def refits(self, entry: Entry) -> list[Job]:
        jobs = []
        for split in self.sheet.splits(scope := entry.scope("final")):
            name = layout.refit_name(entry, split.fold)
            before = self._before_refit(entry, scope, split.fold) + [
                self.sheet.jobs[f"refit/{layout.refit_name(member, split.fold)}"]
                for member in self._members(entry)
            ]
            jobs.append(
                self._add(
                    "refit",
                    name,
                    "refit:refit",
                    _arguments(entry) | {"fold": split.fold},
                    before,
                    [layout.table_file("refit", name), layout.state_file("refit", name)],
                    {"labels": self._fit_labels(entry.refitted, scope, split.fold)},
                    self._split_data(scope, split.fold),
                    entry.refitted,
                )
            )
        return jobs

    def train(self, entry: Entry) -> None:
        family = [entry]
        for relative in family:  # grows as fusions bring in their members
            family += [member for member in self._members(relative) if member not in family]
        scope, stages = entry.scope("all"), [s for each in family for s in each.refitted]
        self._add(
            "train_model",
            layout.entry_name(entry),
            "training:train_model",
            _arguments(entry),
            [job for each in family for job in self._before_refit(each, each.scope("all"), "all")],
            [layout.model_file(entry)],
            {"labels": self._fit_labels(stages, scope, "all")},
            self._split_data(scope, "all"),
            stages,
        )

    def conclude(self, outcomes: list[Job]) -> None:
        dataset, config = self.sheet.dataset, self.sheet.config
        data = self._describe([Take(clip) for clip in range(len(dataset.clips))])
        rest = dataset.to_json() | {"clips": [clip.groups for clip in dataset.clips]}
        data = data._replace(digest=digest(data.digest, rest))
        scoring = {"config": digest([*(config | {"report": None}).items()], [*config["systems"]])}
        tables = self._add(
            "evaluate", "evaluate", "evaluation:evaluate", {}, outcomes, TABLES, scoring, data
        )
        before = [tables, *outcomes, *self._exported()]
        self._add(
            "write_report",
            "write_report",
            "reporting:report",
            {},
            before,
            ["report.html"],
            config["report"],
            data,
        )

    def makers(self, stage: Stage, scope: Scope, fold: str) -> list[Job]:
        """The jobs whose files are read to get this stage's output in this fold."""
        if (stage, scope, fold) not in self._makers:
            self._makers[stage, scope, fold] = self._find_makers(stage, scope, fold)
        return self._makers[stage, scope, fold]

    def _find_makers(self, stage: Stage, scope: Scope, fold: str) -> list[Job]:
        if not stage.has_job:
            return self._read_by([stage], scope, fold)
        if stage.is_per_clip:
            return [self._shard_job(stage, *shard) for shard in self._shards_of(scope, fold)]
        job = self._stage_job(stage, layout.owner(self.sheet, stage, scope), fold)
        also_read = stage.sources if stage.part.streamed else [stage.reuses] if stage.reuses else []
        return [job, *(maker for other in also_read for maker in self.makers(other, scope, fold))]

    def _read_by(self, stages: Iterable[Stage], scope: Scope, fold: str) -> list[Job]:
        own = set(stages)
        parents = {parent for stage in own for parent in stage.parents} - own
        return [job for parent in parents for job in self.makers(parent, scope, fold)]

    def _shard_job(self, stage: Stage, corpus: str, noise: str, shard: int) -> Job:
        name = layout.shard_name(stage, corpus, noise, shard)
        if job := self.sheet.jobs.get(f"{stage.part.rule}/{name}"):
            return job
        takes = [Take(clip, noise) for clip in self.sheet.shards[corpus, shard]]
        return self._add(
            str(stage.part.rule),
            name,
            "stages:pool_shard" if stage.inputs else "extraction:extract",
            {"stage": stage.signature, "corpus": corpus, "noise": noise, "shard": shard},
            [self._shard_job(s, corpus, noise, shard) for s in lineage(stage)[:-1] if s.has_job],
            layout.stage_files(stage, name),
            stage.settings | ({"noise_seed": self.sheet.config["seed"]} if noise else {}),
            self._describe(takes, speakers=False),
            [stage],
        )

    def _stage_job(self, stage: Stage, scope: Scope, fold: str) -> Job:
        name = layout.stage_name(self.sheet, stage, scope, fold)
        if job := self.sheet.jobs.get(f"{stage.part.rule}/{name}"):
            return job
        folds = [fold] if stage.part.per_fold else [s.fold for s in self.sheet.splits(scope)]
        data = [self._split_data(scope, each) for each in folds]
        return self._add(
            str(stage.part.rule),
            name,
            "stages:fit_stage",
            {"stage": stage.signature, "scope": scope, "folds": folds},
            [job for each in folds for job in self._read_by([stage], scope, each)],
            layout.stage_files(stage, name),
            stage.settings
            | {"labels": digest([self._fit_labels([stage], scope, f) for f in folds])},
            Data(digest(folds, data), sum(d.clips for d in data), sum(d.seconds for d in data)),
            [stage],
        )

    def _before_refit(self, entry: Entry, scope: Scope, fold: str) -> list[Job]:
        stages = entry.refitted
        # The report's training curves and masks come from stages further down.
        fitted = [s for s in lineage(*stages) if s.part.fitted and s not in stages]
        makers = [job for stage in fitted for job in self.makers(stage, scope, fold)]
        return [self._job_of("choose", entry), *self._read_by(stages, scope, fold), *makers]

    def _exported(self) -> list[Job]:
        """The functionals that the report can export."""
        jobs = []
        for entry in self.sheet.entries:
            if stage := entry.plain_functionals:
                folds = self.sheet.task(entry.corpus, entry.task).folds
                clips = {clip for f in folds for clip in (*f.train, *f.devel, *f.test)}
                shards = self._shards_with(self.sheet.takes([*clips]))
                jobs += [self._shard_job(stage, *shard) for shard in shards]
        return jobs

    def _add(
        self,
        rule: str,
        name: str,
        step: str,
        arguments: dict[str, Any],
        before: list[Job],
        outputs: list[str],
        settings: dict[str, Any],
        data: Data,
        stages: Iterable[Stage] = (),
    ) -> Job:
        if len(self.sheet.jobs) >= MAX_JOBS:
            raise ParalingError(
                f"The run has over {MAX_JOBS:,} jobs, which is the limit. Use smaller grids, "
                "fewer tasks in one config, or fewer folds, as with `protocol: {folds: 5}`."
            )
        needed = {job.id: job for job in before}
        parts = sorted({s.part for stage in stages for s in _computed_with(stage)}, key=repr)
        modules = [f"paraling.steps.{step.split(':')[0]}", *(part.module for part in parts)]
        spec = {
            "settings": settings,
            "data": data.digest,
            "before": digest(sorted((job.id, job.key) for job in needed.values())),
        }
        job = Job(
            rule,
            name,
            step,
            arguments,
            sorted(output for job in needed.values() for output in job.outputs),
            outputs,
            json.dumps(spec, sort_keys=True),
            digest([*map(code_digest, modules)], [*map(repr, parts)]),
            data.clips,
            data.seconds,
        )
        self.sheet.jobs[job.id] = job
        return job

    def _job_of(self, rule: str, entry: Entry) -> Job:
        return self.sheet.jobs[f"{rule}/{layout.entry_name(entry)}"]

    def _members(self, entry: Entry) -> list[Entry]:
        return [self.sheet.entry(entry.corpus, entry.task, name) for name in entry.members]

    def _shards_of(self, scope: Scope, fold: str) -> list[tuple[str, str, int]]:
        if (scope, fold) not in self._shards:
            split = self.sheet.split(scope, fold)
            self._shards[scope, fold] = self._shards_with(split.fit + split.held)
        return self._shards[scope, fold]

    def _shards_with(self, takes: list[Take]) -> list[tuple[str, str, int]]:
        places = self.sheet.places
        return sorted({(places[clip][0], noise, places[clip][1]) for clip, noise in takes})

    def _split_data(self, scope: Scope, fold: str) -> Data:
        if (scope, fold) not in self._data:
            split = self.sheet.split(scope, fold)
            data = self._describe(split.fit + split.held)
            self._data[scope, fold] = data._replace(digest=digest(data.digest, len(split.fit)))
        return self._data[scope, fold]

    def _fit_labels(self, stages: Iterable[Stage], scope: Scope, fold: str) -> list[str]:
        tasks = sorted({stage.task for stage in stages if stage.task is not None})
        for task in tasks:
            if (scope, fold, task) not in self._labels:
                labels = self.sheet.labels(scope.corpus, task, self.sheet.split(scope, fold).fit)
                self._labels[scope, fold, task] = digest(labels)
        return [self._labels[scope, fold, task] for task in tasks]

    def _describe(self, takes: list[Take], *, speakers: bool = True) -> Data:
        clips = [self.sheet.dataset.clips[take.clip] for take in takes]
        facts = [
            (c.corpus, c.file, c.start, c.end, c.digest, take.noise, speakers and c.speaker)
            for c, take in zip(clips, takes, strict=True)
        ]
        return Data(digest(facts), len(clips), sum(clip.seconds for clip in clips))


def _arguments(entry: Entry) -> dict[str, Any]:
    return {"corpus": entry.corpus, "task": entry.task, "system": entry.system}


def _computed_with(stage: Stage) -> list[Stage]:
    """The stage, and those before it that no job stores."""
    unstored = [p for p in stage.parents if not p.has_job or p.part.streamed]
    return [stage, *(each for parent in unstored for each in _computed_with(parent))]
