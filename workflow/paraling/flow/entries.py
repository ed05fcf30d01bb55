"""Every system on every task, with the settings to try."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

from paraling.corpus.dataset import Dataset, Task
from paraling.errors import ParalingError
from paraling.sections import nearest
from paraling.settings.config import Config
from paraling.settings.systems import FusionSettings, SequenceSettings, SvmSettings, SystemSettings
from paraling.steps.worksheet import Entry, classes_of, noise_name
from paraling.systems.candidates import Brief, cells
from paraling.systems.recipes import candidates


def list_entries(config: Config, dataset: Dataset, base: Path, origin: str) -> list[Entry]:
    entries, faults = [], []
    for task in dataset.tasks:
        noise = config.corpora[task.corpus].noise
        if noise and noise.clips == "test" and not task.folds[0].test:
            faults.append(f"corpora.{task.corpus}.noise: No clip is a test clip. Use `clips: all`.")
        brief = Brief(task.name, task.kind, classes_of(task), config.seed, config.sample_rate, base)
        for name, system in config.needed_systems().items():
            if isinstance(system, SequenceSettings) and not brief.classes and not config.systems:
                continue  # of the default systems, regression gets those that can do it
            try:
                _check_teacher(system, task, dataset)
                _check_clips_per_speaker(system, task, dataset)
                entries.append(_entry(name, system, task, brief))
            except ParalingError as error:
                faults.append(f"systems.{name}, on {task.corpus}/{task.name}: {error}")
    if faults:
        raise ParalingError("\n  ".join([f"Faults in {origin}:", *faults]))
    return entries


def _entry(name: str, system: SystemSettings, task: Task, brief: Brief) -> Entry:
    config = system.model_dump(mode="json")
    if isinstance(system, FusionSettings):
        fusions = list(cells(members=system.members, method=system.method))
        return Entry(task.corpus, task.name, name, config, fusions=fusions)
    copies = [noise_name(noise, f"copy{n}") for n, noise in enumerate(config["augment"], 1)]
    tried = candidates(system, replace(brief, copies=tuple(copies)))
    pruning: Literal["none", "optional", "forced"] = "none"
    if isinstance(system, SvmSettings) and system.grid:
        pruning = "optional" if system.grid.optional else "forced"
    return Entry(task.corpus, task.name, name, config, copies, tried, pruning)


def _check_teacher(system: SystemSettings, task: Task, dataset: Dataset) -> None:
    if isinstance(system, SequenceSettings) and system.projection_from:
        tasks = [other.name for other in dataset.tasks if other.corpus == task.corpus]
        if system.projection_from not in tasks:
            hint = nearest(system.projection_from, tasks)
            raise ParalingError(f"`projection_from` names no task of this corpus. {hint}")


def _check_clips_per_speaker(system: SystemSettings, task: Task, dataset: Dataset) -> None:
    if not (isinstance(system, SvmSettings) and system.speaker_normalisation):
        return
    used = {*task.labels, *(clip for fold in task.folds for clip in fold.test)}
    counts = Counter((dataset.clips[clip].corpus, dataset.clips[clip].speaker) for clip in used)
    if lone := sorted(speaker for (_, speaker), count in counts.items() if count == 1):
        raise ParalingError(
            "`speaker_normalisation` needs two clips or more of every speaker, but "
            f"{len(lone):,} have one, such as `{lone[0]}`."
        )
