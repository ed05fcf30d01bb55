"""Checks the corpora that lend another their clips to train on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from paraling.corpus.checked_corpus import CheckedCorpus
from paraling.corpus.checked_rows import overlapping
from paraling.corpus.labels import name_key
from paraling.corpus.settings import SOURCES
from paraling.sections import nearest
from paraling.wording import first_few, listing


def can_make_folds(
    corpus: CheckedCorpus, checked: Mapping[str, CheckedCorpus], teachers: Sequence[str]
) -> bool:
    """Add to the corpus's faults those of the corpora that it trains on, if any."""
    names = dict.fromkeys([*corpus.settings.lenders, *teachers])
    lenders = [checked[name] for name in names if name in checked and name != corpus.name]
    faults = [*_naming_faults(corpus, checked), *_shared_audio(corpus, lenders)]
    faults += [fault for lender in lenders for fault in _shared_speakers(corpus, lender)]
    corpus.faults += faults
    return not faults and all(each.complete for each in (corpus, *lenders))


def unshared_classes(classes: Mapping[str, set[str]]) -> str | None:
    """From each corpus's classes, sentences on those that some lack, with the way out."""
    by_owners = defaultdict(list)
    for label in sorted(set.union(*classes.values()) - set.intersection(*classes.values())):
        owners = listing(f"`{name}`" for name, own in classes.items() if label in own)
        by_owners[owners].append(f"`{label}`")
    if not by_owners:
        return None
    found = "; ".join(f"{first_few(own, 12)} only in {owners}" for owners, own in by_owners.items())
    return (
        f"The corpora do not share all classes: {found}. In each corpus's task, give equal classes "
        "one name with `map`, and leave the others out with `drop`."
    )


def _naming_faults(corpus: CheckedCorpus, checked: Mapping[str, CheckedCorpus]) -> Iterator[str]:
    key = "train_on" if getattr(corpus.settings.protocol, "train_on", None) else "also_train_on"
    for name in corpus.settings.lenders:
        if name == corpus.name:
            yield f"`{key}` names the corpus itself, whose clips are the test set."
        elif name not in checked:
            yield f"`{key}` names no corpus `{name}`. {nearest(name, checked)}"
        else:
            theirs = checked[name].settings.tasks
            for task, own in corpus.settings.tasks.items():
                if task not in theirs or theirs[task].kind != own.kind:
                    yield f"`{key}` needs a {own.kind} task `{task}` in `{name}` too."


def _shared_speakers(corpus: CheckedCorpus, lender: CheckedCorpus) -> Iterator[str]:
    """A name is one person in two corpora that are read from one source, as with `where`."""
    theirs = {name_key(row.speaker) for row in lender.entries}
    ours = {row.speaker for row in corpus.entries}
    if not (shared := sorted(f"`{name}`" for name in ours if name_key(name) in theirs)):
        return
    found = f"`{lender.name}`, which is trained on, also has the speakers {first_few(shared)}."
    places = [
        (getattr(corpus.settings, k), getattr(lender.settings, k)) for k in (*SOURCES, "join")
    ]
    if not any(first and first == second for first, second in places):
        corpus.notes.append(f"{found} They are taken to be other people.")
    elif corpus.settings.allow_speaker_overlap:
        corpus.speaker_overlap = True
    else:
        yield (
            f"{found} Both corpora read the same table or folder, so test voices would be heard in "
            "training. Keep them apart with `where`, or set `allow_speaker_overlap: true`. If they "
            "are other people, rename them, as in `columns: {speaker: 'other_{speaker}'}`."
        )


def _shared_audio(corpus: CheckedCorpus, lenders: list[CheckedCorpus]) -> Iterator[str]:
    """Audio in two lenders is a fault too, since it could lie in both train and devel."""
    corpora = [corpus, *lenders] if lenders else []
    owner = {id(row): number for number, each in enumerate(corpora) for row in each.entries}
    for pair in overlapping(row for each in corpora for row in each.entries) if lenders else ():
        first, second = sorted(pair, key=lambda row: owner[id(row)])
        ours, theirs = corpora[owner[id(first)]], corpora[owner[id(second)]]
        if ours is not theirs:
            role = "is a test clip, but" if ours is corpus else f"of `{ours.name}`"
            yield (
                f"{first.row.place}: `{first.recording.file}` {role} holds the same audio as "
                f"`{theirs.name}` ({second.row.place}), which is trained on."
            )
