"""One task of a checked corpus: its labels, and the folds of its protocol."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from paraling.corpus.checked_corpus import CheckedCorpus
from paraling.corpus.checked_rows import CheckedRow
from paraling.corpus.dataset import Fold, Label, Task
from paraling.corpus.folds import by_speaker, leave_one_speaker_out, speaker_folds
from paraling.corpus.labels import merge_notes, usual_spellings
from paraling.corpus.lending import unshared_classes
from paraling.corpus.protocol_settings import ProtocolSettings
from paraling.corpus.protocols import (
    MAX_FOLDS,
    check_fold_count,
    check_labels,
    cross_validation,
    fold_of,
    missing_classes,
    scoring_gaps,
)
from paraling.corpus.scoring import read_scoring
from paraling.errors import ParalingError
from paraling.wording import first_few, listing

Placed = dict[int, CheckedRow]  # by position in `Dataset.clips`


def make_task(name: str, corpus: CheckedCorpus, placed: Mapping[str, Placed], seed: int) -> Task:
    own, lenders = placed[corpus.name], corpus.settings.lenders
    corpora = {clip: source for source in (corpus.name, *lenders) for clip in placed[source]}
    rows = {clip: placed[source][clip] for clip, source in corpora.items()}
    labels = {clip: row.labels[name] for clip, row in rows.items() if name in row.labels}
    kind, unshared = corpus.settings.tasks[name].kind, None
    if lenders and kind == "classification":
        usual = usual_spellings(map(str, labels.values()))
        corpus.notes += merge_notes(f"task {name}", usual)
        labels = {position: usual[str(label)] for position, label in labels.items()}
        classes = {
            source: {str(labels[clip]) for clip in placed[source].keys() & labels}
            for source in (corpus.name, *lenders)
        }
        unshared = unshared_classes({source: found for source, found in classes.items() if found})

    lent: dict[int, Label] = {}
    if getattr(corpus.protocol, "train_on", None):
        check_labels(labels)
        protocol, folds = _across_corpora(
            name, own, {each: placed[each] for each in lenders}, labels, seed
        )
    else:
        lent = {clip: labels.pop(clip) for clip in sorted(labels.keys() - own.keys())}
        check_labels(labels)
        if corpus.protocol == "split":
            protocol, folds = _given_split(name, own, labels, seed)
        else:
            protocol, folds = _cross_validated(corpus.protocol, own, labels, seed)
    if kind == "classification" and (faults := missing_classes(folds, labels)):
        raise ParalingError("\n".join([*faults, *filter(None, [unshared])]))
    if lenders and not getattr(corpus.protocol, "train_on", None):
        known = set(labels.values())
        lent = {clip: y for clip, y in lent.items() if kind == "regression" or y in known}
        if not lent:
            raise ParalingError(f"`also_train_on` finds no clip to borrow. {unshared or ''}")
        unshared = unshared and f"{unshared} Only this corpus's classes are borrowed."
        protocol += f", with {listing(lenders)} borrowed as devel decides"
        borrowed = [*lent]
        folds = [replace(fold, borrowed=borrowed) for fold in folds]
    corpus.notes += [f"task {name}: {unshared}"] if unshared else []
    gaps = scoring_gaps(folds, labels, kind)
    corpus.notes += [f"task {name}: {gap}" for gap in gaps]
    marks = ["speakers assumed distinct"] * corpus.settings.speaker_per_clip
    scoring = read_scoring(corpus.settings.tasks[name], rows, labels, folds, corpora)
    overlap, raters, labels = corpus.speaker_overlap, corpus.raters.get(name), labels | lent
    return Task(corpus.name, name, kind, labels, folds, protocol, overlap, scoring, raters, marks)


def outline_task(name: str, corpus: CheckedCorpus, own: Placed) -> Task:
    """The task with as many folds as it will have, all of one clip. Real folds take far longer."""
    labels = {clip: row.labels[name] for clip, row in own.items() if name in row.labels}
    protocol, count = corpus.protocol, 1
    if protocol == "loso":
        count = len({own[clip].speaker for clip in labels})
    elif not isinstance(protocol, str) and not protocol.train_on:
        count = (protocol.folds or len({own[clip].side for clip in labels})) * protocol.repeats
    clip, kind = [*islice(own, 1)], corpus.settings.tasks[name].kind
    borrowed = clip if corpus.settings.lenders and count > 1 else []
    folds = [Fold(str(n), clip, [], clip, borrowed=borrowed) for n in range(min(count, MAX_FOLDS))]
    return Task(corpus.name, name, kind, labels, folds, "")


def _given_split(
    task: str, own: Placed, labels: Mapping[int, Label], seed: int
) -> tuple[str, list[Fold]]:
    train, devel = ([i for i in labels if own[i].side == side] for side in ("train", "devel"))
    test = [i for i, entry in own.items() if entry.side == "test" and task not in entry.dropped_by]
    if not train:
        raise ParalingError("No labelled clip is in the split `train`.")
    if not devel and not test:
        raise ParalingError("Only `train` has clips. Add devel or test, or use another `protocol`.")
    training = by_speaker({i: own[i].speaker for i in train}, labels)
    protocol = "the given split" + ("" if devel else ", with devel chosen among training speakers")
    return protocol, [fold_of("split", training, devel, test, seed)]


def _across_corpora(
    task: str, own: Placed, lent: Mapping[str, Placed], labels: Mapping[int, Label], seed: int
) -> tuple[str, list[Fold]]:
    speakers = {
        position: f"{name}/{entry.speaker}"
        for name, entries in lent.items()
        for position, entry in entries.items()
        if position in labels
    }
    if not (test := [position for position, entry in own.items() if task not in entry.dropped_by]):
        raise ParalingError("Every clip of this corpus is dropped, so there is nothing to test on.")
    fold = fold_of("cross-corpus", by_speaker(speakers, labels), [], test, seed)
    return f"trained on {', '.join(lent)}", [fold]


def _cross_validated(
    protocol: str | ProtocolSettings, own: Placed, labels: Mapping[int, Label], seed: int
) -> tuple[str, list[Fold]]:
    speakers = {position: own[position].speaker for position in labels}
    count = len(set(speakers.values()))
    if isinstance(protocol, str):
        words, tests = "leave one speaker out", leave_one_speaker_out(speakers)
        if count == 1:
            raise ParalingError("Too few speakers: there is 1, and `loso` needs 4.")
    elif protocol.folds:
        if count < protocol.folds:
            raise ParalingError(
                f"Too few speakers: {protocol.folds} folds need as many, and there are {count} "
                f"({first_few(sorted(set(speakers.values())))}). "
                "With 4 or more, use `protocol: loso`."
            )
        words = f"{protocol.folds} speaker folds"
        tests = speaker_folds(speakers, protocol.folds, seed)
        if protocol.repeats > 1:
            words += f", drawn {protocol.repeats} times"
            return words, _repeated(protocol.folds, protocol.repeats, speakers, labels, seed)
    else:
        words = f"the folds of column {protocol.column}"
        tests = leave_one_speaker_out({position: own[position].side for position in labels})
    return words, cross_validation(tests, speakers, labels, seed)


def _repeated(
    count: int, repeats: int, speakers: Mapping[int, str], labels: Mapping[int, Label], seed: int
) -> list[Fold]:
    """The first draw is that of a run without repeats. Fold 3 of draw 2 is named `2.3`."""
    check_fold_count(count * repeats, len(labels))
    seeds: list[int | str] = [seed, *(f"{seed} draw {draw}" for draw in range(2, repeats + 1))]
    return [
        replace(fold, name=f"{draw}.{fold.name}", repeat=draw)
        for draw, own in enumerate(seeds, 1)
        for fold in cross_validation(speaker_folds(speakers, count, own), speakers, labels, own)
    ]
