"""An experiment is one system on one task, with the settings to try."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from paraling.audio.change_kinds import ChangeSettings
from paraling.corpus.dataset import Dataset, Task
from paraling.errors import ParalingError
from paraling.parts.context import Candidate, TaskContext
from paraling.parts.contract import AUDIO, CLIPS, Part, Tried
from paraling.parts.stage import Stage, lineage
from paraling.settings.config import Config
from paraling.settings.systems import System
from paraling.systems.recipes import candidates
from paraling.wording import listing


@dataclass(frozen=True, eq=False)
class Experiment:
    task: Task
    name: str  # the system's
    system: System
    candidates: list[Candidate]
    copies: tuple[str, ...]  # the changes that training clips are also taken with
    members: dict[str, "Experiment"]  # those whose scores it takes

    @cached_property
    def stages(self) -> list[Stage]:
        return lineage(*(candidate.last for candidate in self.candidates))

    @cached_property
    def selectable(self) -> list[int]:
        return [number for number, c in enumerate(self.candidates) if c.role != "reference"]

    @cached_property
    def refitted(self) -> set[Stage]:
        """The stages that wait for the choice: the classifier, and all from a grid axis on."""
        graphs = [set(lineage(self.candidates[number].last)) for number in self.selectable]
        common = set.intersection(*graphs)
        return {
            stage
            for stage in set().union(*graphs)
            if stage.parents
            and not stage.teacher
            and (stage.part.gives == "scores" or not (stage in common or stage.is_per_clip))
        }

    @cached_property
    def per_fold(self) -> set[Stage]:
        """The stages whose output depends on the fold, of all settings that may be chosen."""
        stages = lineage(*(self.candidates[number].last for number in self.selectable))
        return {s for s in stages if s.parents and not (s.is_per_clip or s.teacher)}

    @property
    def family(self) -> list["Experiment"]:
        """This experiment, and its members at any depth."""
        return [self, *(each for member in self.members.values() for each in member.family)]

    @property
    def takes_new_audio(self) -> bool:
        """False if it reads the user's tables, so that a saved model would be of no use."""
        return all(stage.part is not CLIPS for each in self.family for stage in each.stages)

    @property
    def plain_vectors(self) -> Stage | None:
        """The stage whose vectors can be exported: the same for all settings, and for all folds."""
        first, *others = {stage for c in self.candidates for stage in c.last.sources}
        is_plain = (
            first.part.gives == "vectors" and first.is_per_clip and first.part.rule is not None
        )
        return first if is_plain and not others else None

    @property
    def marks(self) -> list[str]:
        marks = (stage.part.mark for each in self.family for stage in each.stages)
        return [*filter(None, dict.fromkeys(marks))]

    def methods(self) -> str:
        """The parts' own sentences, with the values that the system tries."""
        stages = [stage for candidate in self.candidates[::-1] for stage in _run_by(candidate.last)]
        tried: dict[Part, Tried] = {stage.part: defaultdict(list) for stage in stages}
        for stage in dict.fromkeys(stages[::-1]):
            for key, value in stage.parameters.items():
                tried[stage.part][key] += [value] * (value not in tried[stage.part][key])
        uses = {"augment": "Training clips were also taken", "prepare": "Clips were prepared"}
        sentences = [
            f"{words} with {listing(change.phrase() for change in changes)}"
            for key, words in uses.items()
            if AUDIO in tried and (changes := getattr(self.system.shared, key, None))
        ]
        for part, values in tried.items():
            own = dict(self.system.own) if part is self.system.part else {}
            sentences.append(part.methods(own | values))
        for teacher, task in {(s.teacher, s.task) for s in stages if s.teacher}:
            taught = listing(
                dict.fromkeys(s.part.name.replace("_", " ") for s in stages if s.teacher)
            )
            sentences.append(f"The {taught} came from the training clips of {teacher}/{task}")
        if any(candidate.role == "fallback" for candidate in self.candidates):
            sentences.append("Pruning was kept only where it gained over one paired standard error")
        return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _run_by(last: Stage) -> list[Stage]:
    """The stages up to `last` as the method has them, without the workflow's short cuts."""
    return [*(s for below in (*last.sources, *last.models.values()) for s in _run_by(below)), last]


def seeded_change(change: ChangeSettings, use: str) -> str:
    """A change as text that can be compared and hashed. `use` goes into its seed."""
    return json.dumps([use, change.model_dump(mode="json")])


def list_experiments(config: Config, dataset: Dataset, base: Path, origin: str) -> list[Experiment]:
    """Every system on every task, each after its members. Raises all faults at once."""
    experiments: list[Experiment] = []
    faults = []
    systems = config.needed_systems()
    for task in dataset.tasks:
        noise = config.corpora[task.corpus].noise
        if noise and noise.clips == "test" and not task.folds[0].test:
            faults.append(f"corpora.{task.corpus}.noise: No clip is a test clip. Use `clips: all`.")
        for key in "robustness", "learning_curve":
            if getattr(config.corpora[task.corpus], key) and not task.folds[0].test:
                faults.append(f"corpora.{task.corpus}.{key}: It needs test clips. Remove the key.")
        made: dict[str, Experiment] = {}
        for name, system in systems.items():
            if not (config.systems or task.classes or system.part.regression):
                continue  # of the default systems, regression gets those that can do it
            is_member = any(name in other.own.systems() for other in systems.values())
            context = _context(config, dataset, task, system, base, is_member)
            try:
                tried = candidates(system, context, may_borrow=bool(task.folds[0].borrowed))
            except ParalingError as error:
                where = f"systems.{name}, on {task.corpus}/{task.name}"
                faults += [f"{where}: {line}" for line in str(error).split("\n")]
            else:
                members = {other: made[other] for other in system.own.systems() if other in made}
                made[name] = Experiment(task, name, system, tried, context.copies, members)
        experiments += made.values()
    if faults:
        raise ParalingError("\n  ".join([f"Faults in {origin}:", *faults]))
    return experiments


def _context(
    config: Config, dataset: Dataset, task: Task, system: System, base: Path, is_member: bool
) -> TaskContext:
    tested = {clip for fold in task.folds for clip in fold.test}
    devel = {clip for fold in task.folds for clip in fold.devel}
    needs_devel = is_member or not tested & task.labels.keys()
    used, sources = set(task.clips), {task.corpus, *config.corpora[task.corpus].lenders}
    augment = getattr(system.shared, "augment", [])
    return TaskContext(
        task.name,
        seed=config.seed,
        sample_rate=config.sample_rate,
        base=base,
        classes=task.classes,
        corpus_name=task.corpus,
        corpus=config.corpora[task.corpus],
        clips=[(dataset.clips[n], task.labels.get(n)) for n in task.clips],
        scored=[dataset.clips[n] for n in sorted(tested | devel if needs_devel else tested)],
        devel=[dataset.clips[n] for n in sorted(devel)],
        unused=[c for n, c in enumerate(dataset.clips) if n not in used and c.corpus in sources],
        corpora=[*config.corpora],
        teachers=[
            f"{each.corpus}/{each.name}"
            for each in dataset.tasks
            if dataset.clips[each.folds[0].train[0]].corpus == each.corpus
        ],
        columns=dataset.columns,
        notes=dataset.notes,
        prepare=[c.model_dump(mode="json") for c in getattr(system.shared, "prepare", [])],
        copies=tuple(seeded_change(change, f"copy{n}") for n, change in enumerate(augment, 1)),
    )
