"""A variation scores a fold's chosen setting again: on changed clips, or with fewer speakers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from paraling.corpus.dataset import Dataset, Fold, Label, Task
from paraling.corpus.folds import FEWEST_TRAIN_SPEAKERS, speakers_in_turn

# The changes that `robustness` makes to the test clips, one at a time.
CONDITIONS: dict[str, dict[str, Any]] = {
    "pause": {"kind": "pause", "seconds": 1.003},  # not a whole number of frames
    "level": {"kind": "gain", "db": -20},
    "noise": {"kind": "white", "snr": 20},
    "room": {"kind": "room", "seconds": 0.5},
    "telephone": {"kind": "telephone"},
}
_MOST_HALVINGS = 4


def smaller_training_sets(
    dataset: Dataset, task: Task, seed: int
) -> dict[int, dict[str, list[int]]]:
    """By a number of speakers and then by fold, their clips. Smaller sets lie within larger ones.

    The numbers halve from that of the smallest fold, for as long as no fold loses a class.
    """
    ranked = {f.name: [*_speakers_clips(dataset, task, f, seed)] for f in task.folds if f.test}
    fewest, sets = min(map(len, ranked.values()), default=0), {}
    for halvings in range(1, _MOST_HALVINGS + 1):
        count = round(fewest / 2**halvings)
        clips = {fold: [c for own in each[:count] for c in own] for fold, each in ranked.items()}
        least = len(task.classes) or 2
        if count < FEWEST_TRAIN_SPEAKERS or any(
            len({task.labels[clip] for clip in own}) < least for own in clips.values()
        ):
            break
        sets[count] = clips
    return sets


def _speakers_clips(dataset: Dataset, task: Task, fold: Fold, seed: int) -> Iterator[list[int]]:
    clips = defaultdict(list)
    for clip in fold.train + fold.devel:
        clips[f"{dataset.clips[clip].corpus}/{dataset.clips[clip].speaker}"].append(clip)
    labels: dict[int, Label] = task.labels if task.kind == "classification" else {}
    classes = {name: frozenset(labels.get(clip, "") for clip in own) for name, own in clips.items()}
    return (clips[name] for name in speakers_in_turn(classes, f"{seed} curve {fold.name}"))
