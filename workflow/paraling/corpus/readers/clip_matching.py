"""Finds each clip's row in a table that another program wrote, by file, times and channel."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from paraling.audio.limits import END_SLACK_SECONDS
from paraling.corpus.dataset import Clip
from paraling.corpus.locate import audio_stem, loose_name
from paraling.corpus.readers.table import Row
from paraling.corpus.recordings import Recording
from paraling.wording import counted, first_few

_TIME_TOLERANCE = 0.011  # seconds, since tables round their times

_PathParts = tuple[str, ...]


@dataclass
class RowMatches:
    rows: list[Row | None] = field(default_factory=list)  # for each clip; None where it has none
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def match_rows(
    source: str,
    listed: Sequence[tuple[Row, Recording]],
    clips: Sequence[Clip],
    corpora: Iterable[str] = (),
) -> RowMatches:
    """Give each clip the one row that names it. `source` names the table in messages.

    A name may differ from the clip's in letter case, slashes, a missing extension and leading
    folders. A clip with no row or with several is a fault, and so is a row that fits two clips.
    A row whose `corpus` cell names another of `corpora` is not this clip's.
    """
    by_name = defaultdict(list)
    for row, recording in sorted(listed, key=lambda pair: pair[1].start or 0):
        by_name[recording.file].append((row, recording))
    names = _NameIndex(by_name)
    timed = any(row.stretch.get("start") or row.stretch.get("end") for row, _ in listed)
    corpora = {*corpora, *(clip.corpus for clip in clips)}

    matches = RowMatches()
    claims: dict[int, list[int]] = defaultdict(list)
    for position, clip in enumerate(clips):
        pairs = [
            (row, recording)
            for name in names.closest(clip)
            for row, recording in (_starting_with(clip, by_name[name]) if timed else by_name[name])
            if row.cells.get("corpus") not in corpora - {clip.corpus}
            and (clip.channel is None or recording.channel in (None, clip.channel))
        ]
        rows = _nearest_in_time(clip, pairs) if timed else [row for row, _ in pairs]
        matches.rows.append(rows[0] if len(rows) == 1 else None)
        if not rows:
            matches.faults.append(f"{source}: There is no row for {_described(clip)}.")
        elif len(rows) == 1:
            claims[id(rows[0])].append(position)
        matches.faults += [_repeat_fault(clip, rows[0], row) for row in rows[1:]]
    for positions in claims.values():
        rivals = dict.fromkeys((clips[i].corpus, _described(clips[i])) for i in positions)
        if len(rivals) > 1 and (shared := matches.rows[positions[0]]):
            matches.faults.append(
                f"{shared.place}: The row could be for {first_few(name for _, name in rivals)}. "
                "Give each clip a row, with its folders and any `start`, `end`, `channel` "
                "or `corpus` that tells them apart."
            )
            for position in positions:
                matches.rows[position] = None
    if not matches.faults and (spare := len(listed) - len(claims)):
        matches.notes.append(f"{source}: Left out {counted(spare, 'row')} for other clips.")
    return matches


class _NameIndex:
    """The table's file names, by their last folders and their stem."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set()
        self._whole: dict[_PathParts, list[str]] = defaultdict(list)
        self._endings: dict[_PathParts, list[str]] = defaultdict(list)
        for name in names:
            self._names.add(name)
            self._whole[parts := _parts(name)].append(name)
            for first in range(1, len(parts)):
                self._endings[parts[first:]].append(name)

    def closest(self, clip: Clip) -> list[str]:
        """Return the names that spell the clip's file in full, or else the most of it."""
        if exact := [name for name in dict.fromkeys((clip.file, clip.path)) if name in self._names]:
            return exact
        file, path = _parts(clip.file), _parts(clip.path)
        endings = [parts[first:] for parts in (path, file) for first in range(len(parts))]
        endings.sort(key=len, reverse=True)
        tries: list[tuple[Mapping[_PathParts, list[str]], _PathParts]] = [
            *((self._whole, ending) for ending in endings if len(ending) >= len(file)),
            (self._endings, file),
            *((self._whole, ending) for ending in endings if len(ending) < len(file)),
        ]
        own = _extension(clip.file) or _extension(clip.path)
        for index, parts in tries:
            if found := [n for n in index.get(parts, ()) if not own or _extension(n) in ("", own)]:
                return found
        return []


def _parts(name: str) -> _PathParts:
    parts = loose_name(audio_stem(name) or name).split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _extension(name: str) -> str:
    return name[len(audio_stem(name) or name) :].lower()


def _starting_with(clip: Clip, pairs: list[tuple[Row, Recording]]) -> list[tuple[Row, Recording]]:
    """Return those of the pairs, which are sorted by start, that start when the clip does."""
    first, last = (
        bisect_left(pairs, (clip.start or 0) + margin, key=lambda pair: pair[1].start or 0)
        for margin in (-_TIME_TOLERANCE, _TIME_TOLERANCE)
    )
    return pairs[first:last]


def _nearest_in_time(clip: Clip, pairs: list[tuple[Row, Recording]]) -> list[Row]:
    def distance(recording: Recording) -> float:
        start = clip.start or 0
        if recording.end is None or clip.end is None:
            # An open end is the file's end, which is known only if the audio was read.
            gap = abs((recording.end or math.inf) - start - clip.seconds)
            fits = clip.end is None and (
                recording.end is None or not clip.seconds or gap <= END_SLACK_SECONDS
            )
            return abs((recording.start or 0) - start) if fits else math.inf
        gap = abs(recording.end - clip.end)
        return gap + abs((recording.start or 0) - start) if gap < _TIME_TOLERANCE else math.inf

    distances = [distance(recording) for _, recording in pairs]
    least = min(distances, default=math.inf)
    return [row for (row, _), gap in zip(pairs, distances, strict=True) if gap == least < math.inf]


def _repeat_fault(clip: Clip, first: Row, other: Row) -> str:
    differing = [key for key in ("system", "task") if first.cells.get(key) != other.cells.get(key)]
    advice = f"Keep the rows of one `{differing[0]}`." if differing else "Keep one."
    return f"{other.place}: {_described(clip)} is also in {first.place}. {advice}"


def _described(clip: Clip) -> str:
    start = "" if clip.start is None else f" from {clip.start:.10g} s"
    end = "" if clip.end is None else f" to {clip.end:.10g} s"
    channel = "" if clip.channel is None else f" on channel {chr(ord('A') + clip.channel)}"
    return f"`{clip.file}`{start}{end}{channel}"
