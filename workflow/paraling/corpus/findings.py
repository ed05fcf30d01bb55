"""What is worth knowing about a corpus's audio and labels, though it stops nothing."""

import math
import random
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import median_low

from paraling.audio.facts import AudioFacts
from paraling.corpus.checked_corpus import CheckedCorpus
from paraling.corpus.checked_rows import CheckedRow
from paraling.corpus.covariates import as_numbers, covariate_columns
from paraling.corpus.dataset import Clip, Label, Task
from paraling.corpus.readers.table import STRETCH_ROLES, column_key
from paraling.wording import counted, first_few

# Every run plans anew, so the search for telling columns is bounded.
_MOST_ROWS, _MOST_COLUMNS = 1000, 100
_BINS = 5  # of a column of numbers
_LEAST_LEAD = 0.15  # of the way from chance to a perfect score
_LEAST_ERRORS = 3  # standard errors above chance


def audio_notes(clips: Sequence[Clip], facts: Sequence[AudioFacts]) -> list[str]:
    """A sentence for each oddity of a corpus's recordings. `facts` has an entry for each clip."""
    corpora = defaultdict(list)
    for clip, its_facts in zip(clips, facts, strict=True):
        if clip.path:
            corpora[clip.corpus].append((clip, its_facts))
    return [
        f"{corpus}: {note}" for corpus, heard in corpora.items() for note in _recording_notes(heard)
    ]


def _recording_notes(clips: Sequence[tuple[Clip, AudioFacts]]) -> Iterator[str]:
    rates = Counter(facts.sample_rate for _, facts in clips)
    if len(rates) > 1:
        listed = ", ".join(f"{count} at {rate} Hz" for rate, count in sorted(rates.items()))
        yield (
            f"the clips have mixed sample rates ({listed}). All are resampled to one rate, "
            "but those recorded below it lack the highest frequencies."
        )
    if clipped := {clip.file for clip, facts in clips if facts.clipped}:
        yield f"clipping at full scale in {_listed(clipped, 'file')}."
    if silent := {_name(clip) for clip, facts in clips if _is_silent(clip, facts)}:
        yield f"silent audio in {_listed(silent, 'clip')}."


def _is_silent(clip: Clip, facts: AudioFacts) -> bool:
    start = clip.start or 0
    begun = bisect_right(facts.silences, (start, math.inf))
    return facts.silent or (begun > 0 and start + clip.seconds <= facts.silences[begun - 1][1])


def _name(clip: Clip) -> str:
    whole = clip.start is None and clip.end is None
    name = clip.file if whole else f"{clip.file} from {clip.start or 0:g} s"
    return name if clip.channel is None else f"{name} on channel {clip.channel_name}"


def _listed(names: set[str], noun: str) -> str:
    return f"{counted(len(names), noun)}: {first_few(sorted(names))}"


def label_notes(task: Task, corpus: CheckedCorpus) -> list[str]:
    """A note if most speakers have one label, and one on the columns that predict the label."""
    rows = [entry for entry in corpus.entries if task.name in entry.labels]
    if len({row.labels[task.name] for row in rows}) < 2:
        return []
    notes = [*_speaker_notes(task, rows), *_column_notes(task, rows, corpus)]
    return [f"{corpus.name}: task {task.name}: {note}" for note in notes]


def _speaker_notes(task: Task, rows: list[CheckedRow]) -> Iterator[str]:
    pairs = {(row.speaker, row.labels[task.name]) for row in rows}
    labels = Counter(speaker for speaker, _ in pairs)
    if 2 * (single := [*labels.values()].count(1)) > len(labels):
        noun = "class" if task.kind == "classification" else "value"
        could_pool = len(rows) > single == len(labels) and not task.scoring.score_by
        yield (
            f"{single:,} of {len(labels):,} speakers have only one {noun}, so whatever else "
            "differs between them or their recordings can pass for the label."
            + " For one decision per speaker, set `score_by: speaker`."
            * could_pool
        )


def _column_notes(task: Task, rows: list[CheckedRow], corpus: CheckedCorpus) -> Iterator[str]:
    """Covariates have their controls. Without audio, a column of numbers may be a feature."""
    known = [*corpus.used_columns, *covariate_columns(corpus.columns, corpus.settings)]
    skipped = {"file", *STRETCH_ROLES[:-1], *map(column_key, known)}
    if not (names := [name for name in corpus.columns if column_key(name) not in skipped]):
        return
    by_class = _sample(task, rows)
    sample = [row for members in by_class.values() for row in members]
    classes = [number for number, members in enumerate(by_class.values()) for _ in members]
    speakers, telling = [row.speaker for row in sample], []
    for name in names[:_MOST_COLUMNS]:
        key = column_key(name)
        cells = [row.row.cells.get(key, "") for row in sample]
        if (numbers := as_numbers(cells)) and not corpus.has_audio:
            continue
        values = _bins([numbers[cell] for cell in cells]) if numbers else cells
        if uar := _clear_uar(Counter(zip(speakers, values, classes, strict=True)), len(by_class)):
            telling.append((-uar, f"`{name}` ({100 * uar:.0f} %)"))
    if telling:
        target = "the label" if task.kind == "classification" else "the label's upper half"
        yield (
            f"{first_few(words for _, words in sorted(telling))} alone "
            f"{'predicts' if len(telling) == 1 else 'each predict'} {target} for new speakers, "
            f"where a UAR of {100 / len(by_class):.0f} % is chance. "
            "List a column under `groups` to give it a control."
        )


def _sample(task: Task, rows: list[CheckedRow]) -> dict[Label, list[CheckedRow]]:
    """Some rows of each class. For regression, the classes are the halves of the values."""
    labels = [row.labels[task.name] for row in rows]
    if task.kind == "regression":
        middle, top = median_low(map(float, labels)), max(map(float, labels))
        labels = [float(y) > middle if middle < top else y == top for y in labels]
    by_class = defaultdict(list)
    for label, row in zip(labels, rows, strict=True):
        by_class[label].append(row)
    most = max(_MOST_ROWS // len(by_class), 2)
    for label, members in by_class.items():
        if len(members) > most:
            members.sort(key=lambda row: (row.recording.file, row.recording.start or 0))
            by_class[label] = random.Random(0).sample(members, most)
    return by_class


def _bins(numbers: list[float]) -> list[int]:
    known = sorted(number for number in numbers if not math.isnan(number))
    edges = [known[len(known) * part // _BINS] for part in range(1, _BINS)]
    return [-1 if math.isnan(number) else bisect_right(edges, number) for number in numbers]


def _clear_uar(counts: Counter[tuple[str, Hashable, int]], classes: int) -> float | None:
    """The UAR of a column's values, if it is clearly above chance.

    `counts` has the rows of each speaker, value and class. A speaker's rows are given the class
    that has their value most often among the other speakers, relative to its size.
    """
    sizes, hits = [0] * classes, [0.0] * classes
    by_value: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for (_, value, label), count in counts.items():
        sizes[label] += count
        by_value[value][label] += count
    for (speaker, value, label), count in counts.items():
        shares = {
            other: (total - counts.get((speaker, value, other), 0)) / sizes[other]
            for other, total in by_value[value].items()
        }
        if not (best := max(shares.values())):
            hits[label] += count / classes  # no other speaker has the value
        elif shares[label] == best:
            hits[label] += count / [*shares.values()].count(best)
    uar, chance = sum(h / size for h, size in zip(hits, sizes, strict=True)) / classes, 1 / classes
    # Rows that repeat a speaker's value and class are no new evidence.
    distinct = Counter(label for _, _, label in counts)
    error = math.sqrt(chance * (1 - chance) * sum(1 / n for n in distinct.values())) / classes
    return uar if uar - chance > max(_LEAST_LEAD * (1 - chance), _LEAST_ERRORS * error) else None
