"""Check many audio files at once. With a warm cache, no audio library is even imported."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from paraling.audio.facts import AudioFacts
from paraling.audio.limits import (
    SHORTEST_CLIP_SECONDS,
    AudioError,
    MachineError,
    length_fault,
    span_fault,
)
from paraling.audio.probe_cache import ProbeCache, state_of, wait_for_clock_tick
from paraling.parallel import map_on_threads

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
        shown = saved = time.monotonic()
        try:
            for path, (facts, lasting) in zip(new, _probe_on_threads(new, channel), strict=True):
                found[path] = facts = replace(facts, file_state=str(states[path]))
                if lasting and (state := states[path]):
                    known.put(path, state, facts)
                if (now := time.monotonic()) - shown > _PROGRESS_SECONDS:
                    print(f"Checking audio: {len(found)} of {len(states)} files", file=sys.stderr)
                    shown = now
                if now - saved > _SAVE_SECONDS:
                    known.save()
                    saved = now
        finally:
            known.save()
    return {path: found[path] for path in states}


def clip_fault(facts: AudioFacts, start: float | None, end: float | None) -> str | None:
    """Why this stretch of the file cannot be a clip, the file's own fault included."""
    if fault := facts.fault or span_fault(facts.seconds, start, end):
        return fault
    seconds = round(min(end or facts.seconds, facts.seconds) - (start or 0), 6)
    if seconds < SHORTEST_CLIP_SECONDS:
        return f"too short: {seconds:g} s, and a clip needs at least {SHORTEST_CLIP_SECONDS} s"
    return length_fault(seconds)


def _probe_on_threads(
    paths: Sequence[str], channel: int | None
) -> Iterator[tuple[AudioFacts, bool]]:
    """Yield each file's facts in order, and whether they would hold on any machine."""
    from paraling.audio.measurement import measure

    def probe(path: str) -> tuple[AudioFacts, bool]:
        try:
            return measure(path, channel), True
        except AudioError as error:
            return AudioFacts(fault=str(error)), not isinstance(error, MachineError)

    return map_on_threads(probe, paths)
