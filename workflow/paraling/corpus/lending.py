"""Checks the corpora that lend another their clips to train on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from paraling.corpus.checked_corpus import CheckedCorpus
from paraling.corpus.checked_rows import overlapping
from paraling.sections import nearest
from paraling.wording import first_few, listing


def can_make_folds(corpus: CheckedCorpus, checked: Mapping[str, CheckedCorpus]) -> bool:
    """Add to the corpus's faults those of the corpora that it trains on, if any."""
    lenders = [checked[n] for n in corpus.settings.lenders if n in checked and n != corpus.name]
    faults = [*_naming_faults(corpus, checked), *_shared_audio(corpus, lenders)]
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
