"""All that the steps need to know: the dataset, the systems and the jobs. Light to import."""

import json
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from paraling.corpus.dataset import Dataset, Label, Task
from paraling.files import written_atomically
from paraling.systems.candidates import Candidate
from paraling.systems.stage import Stage, digest, lineage, stages_from_json, stages_to_json

PRIVATE = ".paraling"
SHARDS = 16  # fixed, so that a new clip changes one shard and moves no other clip
GOALS = {"all": ("evaluate", "write_report"), "train": ("train_model",)}

Phase = Literal["tune", "final", "all"]


class Take(NamedTuple):
    """A clip as recorded, or a noisy copy of it."""

    clip: int
    noise: str = ""  # "KIND SNR USE", where USE seeds the noise


class Scope(NamedTuple):
    """The clips that a stage is fitted on and applied to, fold by fold."""

    corpus: str
    task: str
    phase: Phase
    copies: tuple[str, ...] = ()  # noises that training clips are also taken with


class Split(NamedTuple):
    fold: str
    fit: list[Take]
    held: list[Take]


@dataclass(frozen=True)
class Entry:
    """One system on one task."""

    corpus: str
    task: str
    system: str
    config: dict[str, Any]
    copies: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    pruning: Literal["none", "optional", "forced"] = "none"
    fusions: list[dict[str, Any]] = field(default_factory=list)  # settings: members and method

    def scope(self, phase: Phase) -> Scope:
        return Scope(self.corpus, self.task, phase, tuple(self.copies))

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys(name for fusion in self.fusions for name in fusion["members"]))

    @property
    def plain_functionals(self) -> Stage | None:
        """The stage whose vectors can be exported, if this is an SVM on openSMILE's own."""
        sources = {stage for candidate in self.candidates for stage in candidate.last.sources}
        return sources.pop() if [s.kind for s in sources] == ["smile_functionals"] else None

    @cached_property
    def selectable(self) -> list[int]:
        """Under forced pruning, the unpruned settings are only there to compare with."""
        forced = self.pruning == "forced"
        return [number for number, c in enumerate(self.candidates) if c.pruned or not forced]

    @cached_property
    def refitted(self) -> set[Stage]:
        """The stages that wait for the choice: the classifier, and all from a grid axis on."""
        graphs = [set(lineage(self.candidates[number].last)) for number in self.selectable]
        common = set.intersection(*graphs) if graphs else set()
        return {
            stage
            for stage in set().union(*graphs)
            if stage.part.output == "scores" or not (stage in common or stage.is_per_clip)
        }


@dataclass(frozen=True)
class Job:
    rule: str
    name: str  # the rule's wildcard
    step: str  # module of `paraling.steps`, and function
    arguments: dict[str, Any]
    inputs: list[str]
    outputs: list[str]
    spec: str  # the settings that it reads, with digests of its data and of the jobs before it
    code: str  # a digest of the modules and library versions that it uses
    clips: int  # its size, for resource requests, summed over the folds that it works through
    seconds: float

    @property
    def folds(self) -> int:
        return len(self.arguments["folds"]) if "folds" in self.arguments else 1

    @property
    def id(self) -> str:
        return f"{self.rule}/{self.name}"

    @cached_property
    def key(self) -> str:
        return digest(self.spec, self.code)


@dataclass
class Worksheet:
    folder: Path  # the results folder
    dataset: Dataset
    config: dict[str, Any]
    entries: list[Entry]
    versions: dict[str, str]  # of the installation that planned the run
    jobs: dict[str, Job] = field(default_factory=dict)
    _splits: dict[Scope, list[Split]] = field(default_factory=dict)

    @cached_property
    def stages(self) -> dict[str, Stage]:
        last = [candidate.last for entry in self.entries for candidate in entry.candidates]
        return {stage.signature: stage for stage in lineage(*last)}

    def task(self, corpus: str, name: str) -> Task:
        return next(t for t in self.dataset.tasks if (t.corpus, t.name) == (corpus, name))

    def entry(self, corpus: str, task: str, system: str) -> Entry:
        wanted = (corpus, task, system)
        return next(e for e in self.entries if (e.corpus, e.task, e.system) == wanted)

    def shown_entries(self, task: Task) -> list[Entry]:
        """Without the built-in systems that run only as members of a fusion."""
        return [
            entry
            for entry in self.entries
            if (entry.corpus, entry.task) == (task.corpus, task.name)
            and entry.system in self.config["systems"]
        ]

    def jobs_for(self, *targets: str) -> list[Job]:
        """The jobs that these files need; `all` and `train` stand for their files."""
        maker = {output: job for job in self.jobs.values() for output in job.outputs}
        wanted = [file for target in targets for file in self.goal_files(target) or [target]]
        needed: dict[str, Job] = {}
        while wanted:
            if (job := maker.get(wanted.pop())) and job.id not in needed:
                needed[job.id] = job
                wanted += job.inputs
        return [job for job in self.jobs.values() if job.id in needed]

    def goal_files(self, goal: str) -> list[str]:
        rules = GOALS.get(goal, ())
        return [file for job in self.jobs.values() if job.rule in rules for file in job.outputs]

    @cached_property
    def shards(self) -> dict[tuple[str, int], list[int]]:
        """Each shard's clips, in an order that does not depend on the order of the table's rows."""
        shards: dict[tuple[str, int], list[int]] = {}
        clips = self.dataset.clips
        for number in sorted(range(len(clips)), key=self._identity):
            shard = zlib.crc32(clips[number].file.encode()) % SHARDS
            shards.setdefault((clips[number].corpus, shard), []).append(number)
        return dict(sorted(shards.items()))

    @cached_property
    def places(self) -> dict[int, tuple[str, int, int]]:
        """Each clip's corpus, shard and position in the shard."""
        return {
            clip: (*shard, position)
            for shard, clips in self.shards.items()
            for position, clip in enumerate(clips)
        }

    def splits(self, scope: Scope) -> list[Split]:
        if scope not in self._splits:
            self._splits[scope] = self._divide(scope)
        return self._splits[scope]

    def split(self, scope: Scope, fold: str) -> Split:
        return next(split for split in self.splits(scope) if split.fold == fold)

    def labels(self, corpus: str, task: str, takes: list[Take]) -> list[Label | None]:
        known = self.task(corpus, task).labels
        return [known.get(take.clip) for take in takes]

    def _identity(self, number: int) -> tuple[str, float, float]:
        clip = self.dataset.clips[number]
        return clip.file, clip.start or 0, clip.end or 0

    def _divide(self, scope: Scope) -> list[Split]:
        task = self.task(scope.corpus, scope.task)
        parts: list[tuple[str, list[int], list[int]]]
        if scope.phase == "tune":
            parts = [(fold.name, fold.train, fold.devel) for fold in task.folds]
        elif scope.phase == "final":
            parts = [(f.name, f.train + f.devel, f.test) for f in task.folds if f.test]
        else:
            parts = [("all", list(task.labels), [])]
        return [
            Split(
                name,
                [take for copy in ("", *scope.copies) for take in self.takes(fit, copy=copy)],
                self.takes(held, is_test=scope.phase == "final"),
            )
            for name, fit, held in parts
        ]

    def takes(self, clips: list[int], *, copy: str = "", is_test: bool = False) -> list[Take]:
        """In the order of the shards, so that frames stream from disk."""
        conditions = {
            name: noise_name(noise, "condition")
            for name, corpus in self.config["corpora"].items()
            if (noise := corpus["noise"]) and (is_test or noise["clips"] == "all")
        }
        return [
            Take(clip, "+".join(filter(None, [conditions.get(self.places[clip][0]), copy])))
            for clip in sorted(clips, key=self.places.__getitem__)
        ]

    def save(self) -> None:
        saved = {
            "study": self.dataset.to_json(),
            "config": self.config,
            "versions": self.versions,
            "stages": stages_to_json(self.stages.values()),
            "entries": [
                _fields(entry)
                | {
                    "candidates": [
                        [c.setting, c.last.signature, c.pruned] for c in entry.candidates
                    ]
                }
                for entry in self.entries
            ],
            "jobs": [_fields(job) for job in self.jobs.values()],
        }
        with written_atomically(self.folder / PRIVATE / "worksheet.json") as scratch:
            scratch.write_text(json.dumps(saved))

    @classmethod
    def load(cls, folder: Path) -> "Worksheet":
        saved = json.loads((folder / PRIVATE / "worksheet.json").read_text())
        stages = stages_from_json(saved["stages"])
        for entry in saved["entries"]:
            entry["candidates"] = [Candidate(s, stages[k], p) for s, k, p in entry["candidates"]]
        jobs = [Job(**job) for job in saved["jobs"]]
        return cls(
            folder,
            Dataset.from_json(saved["study"]),
            saved["config"],
            [Entry(**entry) for entry in saved["entries"]],
            saved["versions"],
            {job.id: job for job in jobs},
        )


def noise_name(noise: dict[str, Any], use: str) -> str:
    return f"{noise['kind']} {noise['snr']} {use}"


def classes_of(task: Task) -> list[str]:
    """The corpus check makes sure that every fold trains on all of them."""
    if task.kind == "regression":
        return []
    return sorted({str(task.labels[clip]) for clip in task.folds[0].train})


def _fields(record: Entry | Job) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}
