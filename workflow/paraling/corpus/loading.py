"""From the config's corpora to a checked dataset, or to one list of everything that is wrong."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from paraling.corpus.checked_corpus import CheckedCorpus, check_corpus
from paraling.corpus.dataset import Clip, Dataset
from paraling.corpus.findings import audio_notes, label_notes
from paraling.corpus.lending import can_make_folds
from paraling.corpus.settings import CorpusSettings
from paraling.corpus.task_folds import Placed, make_task, outline_task
from paraling.errors import ParalingError
from paraling.wording import counted

_FEW_FOLDS = 500  # of all tasks together; these are made in under a second


def load_dataset(
    corpora: Mapping[str, CorpusSettings],
    *,
    base: Path,
    cache: Path | None,
    seed: int,
    sample_rate: int,
    audio: bool = True,
    teachers: Sequence[str] = (),
    check_size: Callable[[Dataset], None] = lambda outline: None,
) -> Dataset:
    """Paths start from `base`. The facts about each file are kept in `cache`, unless it is None.

    Without `audio`, only the tables are read. Some system is also fitted on the `teachers`.
    Before many folds are made, `check_size` may refuse an outline of the dataset.
    """
    checked = {
        name: check_corpus(name, each, base, cache, audio=audio) for name, each in corpora.items()
    }
    clips: list[Clip] = []
    placed: dict[str, Placed] = {}
    for name, corpus in checked.items():
        placed[name] = dict(enumerate(corpus.entries, len(clips)))
        clips += corpus.clips()

    columns = {
        "used_columns": sorted({name for c in checked.values() for name in c.used_columns}),
        "corpus_columns": sorted({name for c in checked.values() for name in c.columns}),
    }
    wanted = [
        (name, corpus)
        for corpus in checked.values()
        if corpus.settings.evaluate and can_make_folds(corpus, checked, teachers)
        for name in corpus.settings.tasks
    ]
    outlines = [outline_task(name, corpus, placed[corpus.name]) for name, corpus in wanted]
    if sum(len(task.folds) for task in outlines) > _FEW_FOLDS:
        check_size(Dataset(clips, [task for task in outlines if task.labels], [], [], columns))

    tasks = []
    for name, corpus in wanted:
        try:
            tasks.append(make_task(name, corpus, placed, seed))
        except ParalingError as error:
            corpus.faults += [f"task {name}: {line}" for line in str(error).split("\n")]
    _raise_faults(list(checked.values()))
    if not tasks:
        raise ParalingError("Nothing is evaluated: every corpus has `evaluate: false`.")

    for corpus in checked.values():
        corpus.notes += _narrow_band_notes(corpus, sample_rate)
    facts = [entry.facts for corpus in checked.values() for entry in corpus.entries]
    notes = [f"{name}: {note}" for name, corpus in checked.items() for note in corpus.notes]
    notes += audio_notes(clips, facts)
    for task in tasks:
        notes += label_notes(task, checked[task.corpus])
    skipped = [f"{name}: {line}" for name, corpus in checked.items() for line in corpus.skipped]
    return Dataset(clips, tasks, notes, skipped, columns)


def _raise_faults(corpora: list[CheckedCorpus]) -> None:
    lines = [f"  {corpus.name}: {fault}" for corpus in corpora for fault in corpus.faults]
    if not lines:
        return
    lines.insert(0, f"Found {counted(len(lines), 'fault')}:")
    if any(corpus.could_skip for corpus in corpora):
        lines.append("To go on without the faulty rows, give the corpus `on_bad_clip: skip`.")
    raise ParalingError("\n".join(lines))


def _narrow_band_notes(corpus: CheckedCorpus, sample_rate: int) -> list[str]:
    rates = {entry.facts.sample_rate for entry in corpus.entries if corpus.has_audio}
    if len(rates) != 1 or (rate := rates.pop()) >= sample_rate:
        return []  # mixed rates are among the audio notes
    return [f"The audio is sampled at {rate:,} Hz, and is resampled up to {sample_rate:,} Hz."]
