"""From the config's corpora to a checked study, or to one list of everything that is wrong."""

from collections.abc import Mapping
from pathlib import Path

from paraling.corpus.entries import Entry
from paraling.corpus.findings import audio_notes
from paraling.corpus.folds import leave_one_speaker_out, speaker_folds
from paraling.corpus.labels import merge_notes, usual_spellings
from paraling.corpus.protocols import check_labels, cross_validation, fold_of, missing_classes
from paraling.corpus.study import Clip, Fold, Label, Study, Task
from paraling.corpus.table import some
from paraling.errors import ParalingError
from paraling.flow.checked_corpus import CheckedCorpus, check_corpus
from paraling.settings.corpus import CorpusSettings, ProtocolSettings
from paraling.settings.model import nearest

Placed = dict[int, Entry]  # by position in `Study.clips`


def load_study(
    corpora: Mapping[str, CorpusSettings],
    *,
    base: Path,
    cache: Path | None,
    seed: int,
    sample_rate: int,
) -> Study:
    """Paths start from `base`. Findings on each file are kept in `cache`, unless it is None."""
    checked = {name: check_corpus(name, each, base, cache) for name, each in corpora.items()}
    clips: list[Clip] = []
    placed: dict[str, Placed] = {}
    for name, corpus in checked.items():
        placed[name] = dict(enumerate(corpus.entries, len(clips)))
        clips += corpus.clips()

    tasks = []
    for corpus in checked.values():
        if corpus.settings.evaluate and _can_make_folds(corpus, checked):
            for name in corpus.settings.tasks:
                try:
                    tasks.append(_task(name, corpus, placed, seed))
                except ParalingError as error:
                    corpus.faults += [f"task {name}: {line}" for line in str(error).split("\n")]
    _raise_faults(list(checked.values()))
    if not tasks:
        raise ParalingError("Nothing is evaluated: every corpus has `evaluate: false`.")

    for corpus in checked.values():
        corpus.notes += _narrow_band_notes(corpus, sample_rate)
    facts = {entry.recording.path: entry.facts for c in checked.values() for entry in c.entries}
    notes = [f"{name}: {note}" for name, corpus in checked.items() for note in corpus.notes]
    skipped = [f"{name}: {line}" for name, corpus in checked.items() for line in corpus.skipped]
    return Study(clips, tasks, notes + audio_notes(clips, facts, tasks), skipped)


def _raise_faults(corpora: list[CheckedCorpus]) -> None:
    lines = [f"  {corpus.name}: {fault}" for corpus in corpora for fault in corpus.faults]
    if not lines:
        return
    lines.insert(0, f"Found {len(lines):,} {'fault' if len(lines) == 1 else 'faults'}:")
    if any(corpus.could_skip for corpus in corpora):
        lines.append("To go on without the faulty rows, give the corpus `on_bad_clip: skip`.")
    raise ParalingError("\n".join(lines))


def _can_make_folds(corpus: CheckedCorpus, checked: Mapping[str, CheckedCorpus]) -> bool:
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
    lent = {entry.audio: entry.row.place for entry in lender.entries}
    return faults + [
        f"{entry.row.place}: `{entry.recording.file}` is a test clip, but holds the same audio "
        f"as `{lender.name}` ({lent[entry.audio]}), which is trained on."
        for entry in corpus.entries
        if entry.audio in lent
    ]


def _task(name: str, corpus: CheckedCorpus, placed: Mapping[str, Placed], seed: int) -> Task:
    own, lenders = placed[corpus.name], corpus.settings.lenders
    labels = {
        position: entry.labels[name]
        for source in (corpus.name, *lenders)
        for position, entry in placed[source].items()
        if name in entry.labels
    }
    kind = corpus.settings.tasks[name].kind
    if lenders and kind == "classification":
        usual = usual_spellings(map(str, labels.values()))
        corpus.notes += merge_notes(f"task {name}", usual)
        labels = {position: usual[str(label)] for position, label in labels.items()}
    check_labels(labels)

    if lenders:
        protocol, folds = _across_corpora(
            own, {each: placed[each] for each in lenders}, labels, seed
        )
    elif corpus.protocol == "split":
        protocol, folds = _given_split(name, own, labels, seed)
    else:
        protocol, folds = _cross_validated(corpus.protocol, own, labels, seed)
    if kind == "classification" and (faults := missing_classes(folds, labels)):
        raise ParalingError("\n".join(faults))
    if lenders and kind == "classification":
        untested = set(labels.values()) - {labels[position] for position in folds[0].test}
        corpus.notes += [
            f"task {name}: The class `{label}` is trained on, but no test clip has it."
            for label in sorted(untested)
        ]
    return Task(corpus.name, name, kind, labels, folds, protocol, corpus.speaker_overlap)


def _given_split(
    task: str, own: Placed, labels: Mapping[int, Label], seed: int
) -> tuple[str, list[Fold]]:
    train, devel = ([i for i in labels if own[i].side == side] for side in ("train", "devel"))
    test = [i for i, entry in own.items() if entry.side == "test" and task not in entry.dropped_by]
    if not train:
        raise ParalingError("No labelled clip is in the split `train`.")
    if not devel and not test:
        raise ParalingError("Only `train` has clips. Add devel or test, or use another `protocol`.")
    speakers = {i: own[i].speaker for i in labels}
    protocol = "the given split" + ("" if devel else ", with devel chosen among training speakers")
    return protocol, [fold_of("split", train, devel, test, speakers, labels, seed)]


def _across_corpora(
    own: Placed, lent: Mapping[str, Placed], labels: Mapping[int, Label], seed: int
) -> tuple[str, list[Fold]]:
    speakers = {
        position: f"{name}/{entry.speaker}"
        for name, entries in lent.items()
        for position, entry in entries.items()
        if position in labels
    }
    if not (test := [position for position in own if position in labels]):
        raise ParalingError("No clip of this corpus has a label, so there is nothing to test on.")
    fold = fold_of("cross-corpus", sorted(speakers), [], test, speakers, labels, seed)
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
                f"({some(sorted(set(speakers.values())))}). With 4 or more, use `protocol: loso`."
            )
        words = f"{protocol.folds} speaker folds"
        tests = speaker_folds(speakers, protocol.folds, seed)
    else:
        words = f"the folds of column {protocol.column}"
        tests = leave_one_speaker_out({position: own[position].side for position in labels})
    return words, cross_validation(tests, speakers, labels, seed)


def _narrow_band_notes(corpus: CheckedCorpus, sample_rate: int) -> list[str]:
    rates = {entry.facts.sample_rate for entry in corpus.entries}
    if len(rates) > 1 or (rate := rates.pop()) >= sample_rate:
        return []  # mixed rates are among the audio notes
    return [f"The audio is sampled at {rate:,} Hz, and is resampled up to {sample_rate:,} Hz."]
