"""A variation scores a fold's chosen setting again: on changed clips, or with fewer speakers."""

from collections.abc import Iterator
from typing import Any

from paraling.corpus.dataset import Dataset, Fold, Task
from paraling.corpus.folds import FEWEST_TRAIN_SPEAKERS, by_speaker, speakers_in_turn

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
    clips = dataset.clips
    names = {n: f"{clips[n].corpus}/{clips[n].speaker}" for n in fold.train + fold.devel}
    speakers = by_speaker(names, task.labels)
    return (
        speakers[name].clips for name in speakers_in_turn(speakers, f"{seed} curve {fold.name}")
    )
