"""Check many audio files at once. With a warm cache, no audio library is even imported."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import TypeVar

from paraling.audio.facts import AudioFacts
from paraling.audio.limits import (
    SHORTEST_CLIP_SECONDS,
    AudioError,
    MachineError,
    length_fault,
    span_fault,
)
from paraling.audio.probe_cache import (
    FileState,
    ProbeCache,
    read_fingerprints,
    state_of,
    wait_for_clock_tick,
    write_fingerprints,
)
from paraling.audio.reading import Segment
from paraling.parallel import map_on_threads

Item = TypeVar("Item")
_Request = tuple[str, int | None, FileState | None]  # a path, a channel and the file's state

_BATCH_FILES, _BATCH_BYTES = 32, 1 << 20
_PROGRESS_SECONDS = 5.0
_SAVE_SECONDS = 60.0


def probe_files(
    paths: Iterable[str], cache: Path | None, channel: int | None = None
) -> dict[str, AudioFacts]:
    """Return the facts of each file, faulty or not.

    `cache` is a folder for what has been measured. `channel` counts from 0; with none, the
    channels are averaged.
    """
    states = {path: state_of(path) for path in dict.fromkeys(paths)}
    known = ProbeCache(cache, channel)
    found = {path: facts for path, state in states.items() if (facts := known.get(path, state))}
    if new := [path for path in states if path not in found]:
        wait_for_clock_tick(state for path in new if (state := states[path]))
        saved = time.monotonic()
        try:
            probed = _probe_on_threads([(path, channel, states[path]) for path in new])
            shown = with_progress(new, "Checking audio", "files")
            for path, (facts, lasting) in zip(shown, probed, strict=True):
                found[path] = facts
                if lasting and states[path]:
                    known.put(path, facts)
                if time.monotonic() - saved > _SAVE_SECONDS:
                    known.save()
                    saved = time.monotonic()
        finally:
            known.save()
    return {path: found[path] for path in states}


def fingerprints_of(
    recordings: Iterable[tuple[Segment, AudioFacts]], cache: Path | None
) -> dict[str, bytes]:
    """Return each recording's fingerprint by its digest, and decode again only where none is kept.

    A file that has changed since its facts were measured is left out.
    """
    by_digest = {facts.digest: (segment, facts) for segment, facts in recordings}
    known = read_fingerprints(cache)
    count = len(known)
    lost = []
    for digest, (segment, facts) in by_digest.items():
        if facts.fingerprint is not None:
            known[digest] = facts.fingerprint
        elif digest not in known:
            lost.append((str(segment.path), segment.channel, state_of(str(segment.path))))
    shown = with_progress(lost, "Checking audio", "files")
    for _, (facts, _) in zip(shown, _probe_on_threads(lost), strict=True):
        known[facts.digest] = facts.fingerprint or b""
    if len(known) > count:
        write_fingerprints(cache, known)
    return {digest: known[digest] for digest in by_digest if digest in known}


def with_progress(items: Sequence[Item], doing: str, unit: str) -> Iterator[Item]:
    """Yield the items, and say on stderr every few seconds how many are done."""
    shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - shown > _PROGRESS_SECONDS:
            print(f"{doing}: {done} of {len(items)} {unit}", file=sys.stderr)
            shown = time.monotonic()


def clip_fault(
    facts: AudioFacts, start: float | None, end: float | None, *, any_length: bool = False
) -> str | None:
    """Why this stretch of the file cannot be a clip, the file's own fault included.

    `any_length` is for a stretch that will be cut, and so cannot be too long.
    """
    if fault := facts.fault or span_fault(facts.seconds, start, end):
        return fault
    seconds = round(min(end or facts.seconds, facts.seconds) - (start or 0), 6)
    if seconds < SHORTEST_CLIP_SECONDS:
        return f"too short: {seconds:g} s, and a clip needs at least {SHORTEST_CLIP_SECONDS} s"
    return None if any_length else length_fault(seconds)


def _probe_on_threads(requests: Iterable[_Request]) -> Iterator[tuple[AudioFacts, bool]]:
    """Yield each file's facts in order, and whether they would hold on any machine."""
    from paraling.audio.measurement import measure

    def probe(path: str, channel: int | None, state: FileState | None) -> tuple[AudioFacts, bool]:
        try:
            return measure(path, channel, str(state)), True
        except AudioError as error:
            lasting = not isinstance(error, MachineError)
            return AudioFacts(fault=str(error), file_state=str(state)), lasting

    for probed in map_on_threads(lambda batch: list(starmap(probe, batch)), _batches(requests)):
        yield from probed


def _batches(requests: Iterable[_Request]) -> Iterator[list[_Request]]:
    """Handing one small file to a thread would cost nearly as much as measuring it."""
    batch, size = [], 0
    for request in requests:
        batch.append(request)
        size += request[2].size if request[2] else 0
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            yield batch
            batch, size = [], 0
    yield batch
