"""Who was recorded: speakers, clips, sex and age, for each class."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from paraling.corpus.covariates import covariate_kind
from paraling.corpus.dataset import Clip
from paraling.evaluation.groups import is_missing, numbers_of
from paraling.evaluation.results import TaskResults
from paraling.report.blocks import Chapter, Group, Table, place
from paraling.report.text import fixed

_MOST_CATEGORIES = 8  # of sex, or of age in words; each gets a column


def chapter(tasks: list[TaskResults]) -> Chapter:
    groups = [Group(task.title, [_table(task)], folded=task is not tasks[0]) for task in tasks]
    return Chapter("participants", "Participants", "Who was recorded, for each task.", groups)


def own_clips(task: TaskResults) -> list[int]:
    """The task's labelled clips, without those that other corpora lend."""
    return [c for c in task.task.labels if task.dataset.clips[c].corpus == task.task.corpus]


def _table(task: TaskResults) -> Table:
    positions = own_clips(task) or [*task.task.labels]
    clips = [task.dataset.clips[position] for position in positions]
    labels = np.array([task.task.labels[position] for position in positions])
    classes = [] if task.regression else np.unique(labels).tolist()
    rows = [*(np.flatnonzero(labels == name) for name in classes), np.arange(len(clips))]
    speakers = np.unique([clip.speaker for clip in clips], return_inverse=True)[1]
    columns = {
        "Class": [*classes, "All"],
        "Speakers": [str(len(np.unique(speakers[row]))) for row in rows],
        "Clips": [str(len(row)) for row in rows],
    }
    if all(clip.path for clip in clips):
        columns["Minutes"] = [fixed(sum(clips[n].seconds for n in row) / 60) for row in rows]
    if task.regression:
        columns |= _summary("Label", [labels], digits=2)
    for name in dict.fromkeys(name for clip in clips for name in clip.groups):
        if covariate_kind(name):
            columns |= _covariate(name, clips, speakers, rows)
    several = len(classes) and sum(map(int, columns["Speakers"][:-1])) > speakers.max() + 1
    note = "The labelled clips of all partitions."
    note += " Sex and age count each speaker once." * any(map(covariate_kind, clips[0].groups))
    note += " A speaker counts in each class of which they have a clip." * bool(several)
    cells = [*map(list, zip(*columns.values(), strict=True))]
    return Table(place("participants", *task.owners), "Participants", [*columns], cells, note)


def _covariate(
    name: str, clips: list[Clip], speakers: np.ndarray, rows: Sequence[np.ndarray]
) -> Iterator[tuple[str, list[str]]]:
    """The columns for an age in numbers, or else a count of speakers for each value."""
    cells = [clip.groups.get(name, "") for clip in clips]
    cells = ["" if is_missing(cell) else cell for cell in cells]
    counts = [Counter(cell for _, cell in {(speakers[n], cells[n]) for n in row}) for row in rows]
    missing = {""} & set(cells)
    if covariate_kind(name) == "age" and (ages := numbers_of(cells)) is not None:
        means = []
        for row in rows:
            by_speaker = defaultdict(list)
            for n in row[~np.isnan(ages[row])]:
                by_speaker[speakers[n]].append(ages[n])
            means.append(np.array([sum(own) / len(own) for own in by_speaker.values()]))
        yield from _summary(name, means, digits=1).items()
        missing = {cell for cell, age in zip(cells, ages, strict=True) if np.isnan(age)}
    elif len(values := sorted(set(cells) - {""})) <= _MOST_CATEGORIES:
        yield from ((f"{name}: {v}", [str(count[v]) for count in counts]) for v in values)
    if missing:
        yield f"{name}: not given", [str(sum(count[cell] for cell in missing)) for count in counts]


def _summary(name: str, rows: list[np.ndarray], digits: int) -> dict[str, list[str]]:
    def mean(values: np.ndarray) -> str:
        deviation = values.std(ddof=1) if len(values) > 1 else np.nan
        return f"{fixed(values.mean(), digits)} ({fixed(deviation, digits)})"

    return {
        f"{name}, mean (SD)": [mean(values) if len(values) else "n/a" for values in rows],
        f"{name}, range": [f"{v.min():.4g} to {v.max():.4g}" if len(v) else "n/a" for v in rows],
    }
