"""Checks the corpora that lend another their clips to train on."""

from collections.abc import Mapping

from paraling.corpus.checked_corpus import CheckedCorpus
from paraling.corpus.checked_rows import overlapping
from paraling.sections import nearest


def can_make_folds(corpus: CheckedCorpus, checked: Mapping[str, CheckedCorpus]) -> bool:
    """Check the corpora that this one trains on, if any."""
    faults = []
    for name in corpus.settings.lenders:
        if name == corpus.name:
            faults.append("`train_on` names the corpus itself, whose clips are the test set.")
        elif name not in checked:
            faults.append(f"`train_on` names no corpus `{name}`. {nearest(name, checked)}")
        else:
            faults += _lending_faults(checked[name], corpus)
    corpus.faults += faults
    return (
        not faults
        and corpus.complete
        and all(checked[name].complete for name in corpus.settings.lenders)
    )


def _lending_faults(lender: CheckedCorpus, corpus: CheckedCorpus) -> list[str]:
    faults = [
        f"`train_on` needs a {task.kind} task `{name}` in `{lender.name}` too."
        for name, task in corpus.settings.tasks.items()
        if name not in lender.settings.tasks or lender.settings.tasks[name].kind != task.kind
    ]
    lent = {id(entry) for entry in lender.entries}
    for pair in overlapping([*lender.entries, *corpus.entries]):
        tested, trained = sorted(pair, key=lambda entry: id(entry) in lent)
        if id(trained) in lent and id(tested) not in lent:
            faults.append(
                f"{tested.row.place}: `{tested.recording.file}` is a test clip, but holds the same "
                f"audio as `{lender.name}` ({trained.row.place}), which is trained on."
            )
    return faults
