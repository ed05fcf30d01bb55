"""Turns each protocol's test sets into whole folds, and says why folds cannot be run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from paraling.corpus.dataset import Fold, Label, TaskKind
from paraling.corpus.folds import (
    FEWEST_TRAIN_SPEAKERS,
    Speaker,
    by_speaker,
    clips_of,
    hold_out_devel,
)
from paraling.errors import ParalingError
from paraling.wording import first_few

MAX_FOLDS = 1_000
MAX_FOLDS_TIMES_CLIPS = 10_000_000
MAX_CLASSES = 200


def cross_validation(
    tests: Mapping[str, Sequence[int]],
    speakers: Mapping[int, str],
    labels: Mapping[int, Label],
    seed: int | str,
) -> list[Fold]:
    """Each fold learns from the labelled clips outside its test set."""
    if len(tests) < 2:
        raise ParalingError("All labelled clips are in one fold, so none is left to train on.")
    check_fold_count(len(tests), len(labels))
    everyone, folds = by_speaker(speakers, labels), []
    for name, test in tests.items():
        tested, spent = {speakers[clip] for clip in test}, set(test)
        # With `allow_speaker_overlap`, a tested speaker may have clips in other folds too.
        left = {clip: who for who in tested for clip in everyone[who].clips if clip not in spent}
        others = {who: speaker for who, speaker in everyone.items() if who not in tested}
        folds.append(fold_of(name, others | by_speaker(left, labels), [], test, seed))
    return folds


def check_fold_count(folds: int, clips: int) -> None:
    if folds > MAX_FOLDS or folds * clips > MAX_FOLDS_TIMES_CLIPS:
        raise ParalingError(
            f"{folds:,} folds of {clips:,} clips are past the limit of {MAX_FOLDS:,} "
            f"folds and {MAX_FOLDS_TIMES_CLIPS:,} folds times clips. Use `protocol: {{folds: 10}}`."
        )


def fold_of(
    name: str,
    training: Mapping[str, Speaker],
    devel: Sequence[int],
    test: Sequence[int],
    seed: int | str,
) -> Fold:
    """A fold whose devel, if empty, is chosen among the training speakers."""
    needed = FEWEST_TRAIN_SPEAKERS + (not devel)
    if (count := len(training)) < needed:
        raise ParalingError(
            f"Too few speakers: fold `{name}` has {count} to learn from, and needs {needed}"
            f"{'' if devel else ', since one is held out as devel'}."
        )
    if devel:
        return Fold(name, clips_of(training, training), sorted(devel), sorted(test))
    # Seeded by fold, or every fold would choose its settings on the same few speakers.
    return Fold(name, *hold_out_devel(training, f"{seed} {name}"), sorted(test))


def check_labels(labels: Mapping[int, Label]) -> None:
    """Refuse labels from which no fold could learn."""
    distinct = set(labels.values())
    if not distinct:
        raise ParalingError("No clip has a label.")
    if len(distinct) == 1:
        raise ParalingError(f"Every label is `{distinct.pop()}`, so there is nothing to learn.")
    if len(distinct) > MAX_CLASSES and isinstance(distinct.pop(), str):
        raise ParalingError(
            f"There are more than the limit of {MAX_CLASSES} classes. "
            "If the labels are numbers, give the task `kind: regression` or a `threshold`."
        )


def missing_classes(folds: Sequence[Fold], labels: Mapping[int, Label]) -> list[str]:
    """A sentence for each class that some fold would never see in training."""
    classes = set(labels.values())
    lacking = defaultdict(list)
    for fold in folds:
        for label in classes.difference(map(labels.__getitem__, fold.train)):
            lacking[str(label)].append(f"`{fold.name}`")
    if len(lacking) > 2 and all(label.lstrip("-")[:1].isdigit() for label in map(str, classes)):
        return [
            f"The classes {first_few(sorted(lacking))} are missing from a training set. "
            "If the labels are numbers, give the task `kind: regression` or a `threshold`."
        ]
    return [
        f"The class `{label}` is missing from the training set of fold {first_few(names)}. "
        "Check its spelling, add clips of it from other speakers, or `map` or `drop` it."
        for label, names in sorted(lacking.items())
    ]


def scoring_gaps(folds: Sequence[Fold], labels: Mapping[int, Label], kind: TaskKind) -> list[str]:
    """Notes on test and devel sets that lack a class, or whose clips all have one label."""

    def labels_of(clips: Sequence[int]) -> set[Label]:
        return set(map(labels.get, clips)) - {None}  # type: ignore[return-value]

    def named(names: list[str]) -> str:
        listed = first_few(f"`{name}`" for name in names)
        return f" in {len(names):,} of {len(folds):,} folds ({listed})" if len(folds) > 1 else ""

    measure = "CCC" if kind == "regression" else "UAR"
    tests = {fold.name: found for fold in folds if (found := labels_of(fold.test))}
    tested = set().union(*tests.values())
    notes = []
    if kind == "classification" and tested:
        notes += [
            f"The class `{label}` is trained on, but no test clip has it."
            for label in sorted(set(labels.values()) - tested)
        ]
        if lacking := [name for name, found in tests.items() if 1 < len(found) < len(tested)]:
            notes.append(
                f"The test clips lack a class{named(lacking)}. "
                "Such a fold's own UAR is over the classes that it has."
            )
    if uniform := [name for name, found in tests.items() if len(found) == 1]:
        notes.append(
            f"The test clips all have one label{named(uniform)}, so their {measure} is undefined."
            + " The score pooled over folds is not affected." * (len(tested) > 1)
        )
    if uniform := [fold.name for fold in folds if len(labels_of(fold.devel)) == 1]:
        notes.append(
            f"The devel clips all have one label{named(uniform)}, so each system takes its "
            "simplest setting there. Calibration and fusion weights learnt on them are unreliable."
        )
    return notes
