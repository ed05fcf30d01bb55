"""The corpus key `segment: pauses`. With a warm cache, no audio library is imported."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from paraling.audio.limits import length_fault
from paraling.audio.probe import with_progress
from paraling.audio.probe_cache import read_cached, write_cached
from paraling.corpus.checked_rows import CheckedRow
from paraling.parallel import map_on_threads
from paraling.wording import counted, first_few

LONGEST_UNCUT_SECONDS = 6  # as long as a piece can be

_Spans = list[tuple[float, float]]


def cut_at_pauses(rows: list[CheckedRow], cache: Path | None) -> tuple[list[CheckedRow], list[str]]:
    """Replace each long row by its utterances, which keep all else of it. Also returns notes."""
    long = {_key(row): row for row in rows if row.seconds > LONGEST_UNCUT_SECONDS}
    spans, clips, unheard = _spans_of(long, cache and cache / "utterances.cache"), [], []
    for row in rows:
        if found := spans.get(_key(row)):
            stretches = (replace(row.recording, start=start, end=end) for start, end in found)
            clips += [replace(row, recording=each, labels={**row.labels}) for each in stretches]
        elif length_fault(row.seconds):
            row.row.fault = f"`{row.recording.file}`: `segment` found no speech in it."
        else:
            clips.append(row)
            unheard += [row.row.place] * (found == [])
    notes = [
        f"`segment: pauses` made {counted(len(clips), 'clip')} of {counted(len(rows), 'row')}."
    ]
    if unheard:
        notes.append(
            f"`segment` found no utterance in these, and left them whole: {first_few(unheard)}."
        )
    return clips, notes


def _key(row: CheckedRow) -> str:
    return f"{row.facts.digest} {row.stretch}"


def _spans_of(rows: dict[str, CheckedRow], file: Path | None) -> dict[str, _Spans]:
    """By the rows' keys. The cache `file` serves all corpora of a run."""
    known = json.loads(read_cached(file) or "{}")
    if new := sorted((row for key, row in rows.items() if key not in known), key=_path):
        by_file = [[*own] for _, own in groupby(new, _path)]
        results = map_on_threads(lambda own: dict(_cut(own)), by_file)
        for _, found in zip(
            with_progress(by_file, "Finding pauses", "files"), results, strict=True
        ):
            known |= found
        write_cached(file, json.dumps(known).encode())
    return {key: known[key] for key in rows}


def _path(row: CheckedRow) -> str:
    return row.recording.path


def _cut(rows: list[CheckedRow]) -> Iterator[tuple[str, _Spans]]:
    """All rows are of one file."""
    from paraling.audio.clips import tape_of
    from paraling.audio.conversion import decode_segments
    from paraling.audio.pauses import Pauses

    decoded = decode_segments([row.segment for row in rows], any_length=True)
    for row, (recording, blocks) in zip(rows, decoded, strict=True):
        spans = Pauses().spans(tape_of(row.segment, recording, blocks, Pauses()))
        yield _key(row), [(round(start, 3), round(end, 3)) for start, end in spans]
