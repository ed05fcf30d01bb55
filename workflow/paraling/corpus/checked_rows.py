"""Checks a table's rows against the audio and against each other. Each fault goes on its row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, combinations
from pathlib import Path

from paraling.audio.copies import Copies, find_copies
from paraling.audio.facts import AudioFacts
from paraling.audio.probe import clip_fault, probe_files
from paraling.audio.reading import Segment
from paraling.corpus.dataset import Label
from paraling.corpus.readers.table import Row, Table
from paraling.corpus.recordings import Recording, locate_recordings
from paraling.wording import first_few


@dataclass(slots=True)
class CheckedRow:
    """A row whose audio can be used."""

    row: Row
    recording: Recording
    facts: AudioFacts
    speaker: str = ""
    side: str = ""  # its split or test fold, where the table gives one
    labels: dict[str, Label] = field(default_factory=dict)  # by task
    dropped_by: tuple[str, ...] = ()  # tasks
    cache: Path | None = None  # the folder that keeps what was learnt about its audio

    @property
    def segment(self) -> Segment:
        return Segment(self.recording.path, *self.stretch, self.recording.channel)

    @property
    def stretch(self) -> tuple[float | None, float | None]:
        return self.recording.start, self.recording.end

    @property
    def seconds(self) -> float:
        end = min(self.recording.end or self.facts.seconds, self.facts.seconds)
        return end - (self.recording.start or 0.0)

    @property
    def audio(self) -> Hashable:
        """A key that is equal for clips with equal samples, whatever their files are called."""
        return self.facts.digest, self.stretch


def probe_rows(table: Table, cache: Path | None, *, any_length: bool = False) -> list[CheckedRow]:
    """Measure the audio that each row names. A row whose audio cannot be used gets its fault."""
    found = locate_recordings(table)
    paths = defaultdict(list)
    for _, recording in found:
        paths[recording.channel].append(recording.path)
    facts = {channel: probe_files(its, cache, channel) for channel, its in paths.items()}
    entries = []
    for row, recording in found:
        about = facts[recording.channel][recording.path]
        if fault := clip_fault(about, recording.start, recording.end, any_length=any_length):
            row.fault = f"`{recording.file}`: {fault.rstrip('.')}."
        else:
            entries.append(CheckedRow(row, recording, about, cache=cache))
    return entries


def faultless(entries: Iterable[CheckedRow]) -> list[CheckedRow]:
    return [entry for entry in entries if not entry.row.fault]


def mark_repeats(entries: Iterable[CheckedRow]) -> None:
    """Of rows that name one clip, the first stands if all agree, and none if they do not."""
    for first, *others in _alike(
        entries, lambda entry: (entry.recording.path, entry.recording.channel, entry.stretch)
    ):
        said = (first.speaker, first.side, first.labels)
        differ = any((other.speaker, other.side, other.labels) != said for other in others)
        for other in others:
            other.row.fault = f"`{other.recording.file}` repeats {first.row.place}."
        if differ:
            first.row.fault = (
                f"`{first.recording.file}` has another speaker, split or label in "
                f"{first_few(other.row.place for other in others)}."
            )
            if len({(entry.speaker, entry.side) for entry in (first, *others)}) == 1:
                first.row.fault += " If the rows are ratings, give each task `raters`."


def mark_copies(entries: Iterable[CheckedRow]) -> list[str]:
    """The same audio under two speakers or sides is a fault. Other copies only get a note.

    A copy with another gain, rate or coding, or with other edges, is the same audio.
    """
    entries = list(entries)
    groups = enumerate(_altered_copies(entries).groups)
    altered = {id(entries[i]): number for number, group in groups for i in group}
    harmless = []
    for copies in _alike(entries, lambda entry: altered.get(id(entry), entry.audio)):
        speakers = len({entry.speaker for entry in copies})
        if speakers == 1 and len({entry.side for entry in copies}) == 1:
            harmless.append(" = ".join(sorted(entry.recording.file for entry in copies)))
            continue
        for i, entry in enumerate(copies):
            other = copies[i - 1]
            change = "" if other.audio == entry.audio else " but for gain, rate, coding or edges"
            entry.row.fault = (
                f"`{entry.recording.file}` holds the same audio as `{other.recording.file}` "
                f"({other.row.place}){change}, and the copies are under different "
                f"{'speakers' if speakers > 1 else 'splits or folds'}. Keep one."
            )
    note = (
        f"The same audio is listed more than once for one speaker: {first_few(sorted(harmless))}."
    )
    return [note] if harmless else []


def overlapping(entries: Iterable[CheckedRow]) -> Iterator[tuple[CheckedRow, CheckedRow]]:
    """Yield the pairs that share at least half of the shorter one's audio.

    Altered copies share their audio. Turns of a dialogue share less than half. Two channels of a
    file share nothing, but each shares its audio with the mean of the channels.
    """
    entries = list(entries)
    copies = _altered_copies(entries)
    altered = chain(copies.overlaps, *(combinations(group, 2) for group in copies.groups))
    seen = set()
    for first, second in _overlapping_exactly(entries):
        if copies.groups or copies.overlaps:
            seen.add(frozenset((id(first), id(second))))
        yield first, second
    for i, j in altered:
        if frozenset((id(entries[i]), id(entries[j]))) not in seen:
            yield entries[i], entries[j]


def _altered_copies(entries: list[CheckedRow]) -> Copies:
    return find_copies(entries, entries[0].cache if entries else None)


def _overlapping_exactly(entries: list[CheckedRow]) -> Iterator[tuple[CheckedRow, CheckedRow]]:
    for stretches in _alike(entries, lambda entry: entry.facts.digest):
        yield from _overlapping_in_time(stretches)
    if not any(entry.facts.mix_digest for entry in entries):
        return
    for stretches in _alike(entries, lambda entry: entry.facts.mix_digest or entry.facts.digest):
        mix = stretches[0].facts.mix_digest or stretches[0].facts.digest
        if len({entry.facts.digest == mix for entry in stretches}) > 1:
            for first, second in _overlapping_in_time(stretches):
                if (first.facts.digest == mix) != (second.facts.digest == mix):
                    yield first, second


def _overlapping_in_time(stretches: list[CheckedRow]) -> Iterator[tuple[CheckedRow, CheckedRow]]:
    running: list[tuple[float, CheckedRow]] = []
    for entry in sorted(stretches, key=lambda entry: entry.recording.start or 0):
        start = entry.recording.start or 0
        running = [(end, earlier) for end, earlier in running if end > start]
        for end, earlier in running:
            if 2.001 * min(end - start, entry.seconds) > min(earlier.seconds, entry.seconds):
                yield earlier, entry
        running.append((start + entry.seconds, entry))


def audio_on_two_sides(entries: Iterable[CheckedRow]) -> list[str]:
    """Where the table gives no sides, any two speakers can end up on different ones."""
    by_row = {
        entry.row.place: f"`{entry.recording.file}` shares its audio with {other.row.place}, "
        f"which is under another {'split or fold' if entry.side else 'speaker'}."
        for other, entry in overlapping(entries)
        if (entry.side or entry.speaker) != (other.side or other.speaker)
    }
    return [f"{place}: {fault}" for place, fault in by_row.items()]


def speakers_on_two_sides(entries: Iterable[CheckedRow]) -> list[str]:
    """A sentence for each speaker in several splits or folds, with a row from each."""
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        places[entry.speaker].setdefault(entry.side, entry.row.place)
    return [
        f"Speaker `{speaker}` is in {_sides(sides)}."
        for speaker, sides in sorted(places.items())
        if len(sides) > 1
    ]


def _sides(sides: Mapping[str, str]) -> str:
    return first_few(f"`{side}` ({place})" for side, place in sorted(sides.items()))


def _alike(
    entries: Iterable[CheckedRow], key: Callable[[CheckedRow], Hashable]
) -> list[list[CheckedRow]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return [group for group in groups.values() if len(group) > 1]
