"""Find clips that are altered copies of each other. With a warm cache, numpy is not imported."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from paraling.audio.facts import AudioFacts
from paraling.audio.limits import SHORTEST_COPY_SECONDS
from paraling.audio.probe import fingerprints_of
from paraling.audio.probe_cache import read_cached, state_of, write_cached
from paraling.audio.reading import Segment


class MeasuredClip(Protocol):
    @property
    def facts(self) -> AudioFacts: ...
    @property
    def segment(self) -> Segment: ...
    @property
    def stretch(self) -> tuple[float | None, float | None]: ...


class Copies(NamedTuple):
    """Clips are given by their positions. Those that have only exact copies are left out."""

    groups: list[list[int]]  # clips that hold the same audio, but for their edges
    overlaps: list[list[int]]  # other pairs that share at least half of the shorter one


def find_copies(clips: Sequence[MeasuredClip], cache: Path | None) -> Copies:
    """Search the clips, unless the folder `cache` holds the result for the very same audio."""
    audio = "".join([clip.facts.digest for clip in clips]) + repr([clip.stretch for clip in clips])
    key = hashlib.sha256(audio.encode(errors="surrogatepass")).hexdigest()[:32]
    file = None if cache is None else cache / "copies" / key
    if known := read_cached(file):
        return Copies(*json.loads(known))
    copies, lasting = _search(clips, cache)
    if lasting:
        write_cached(file, json.dumps(copies).encode())
    return copies


def _search(clips: Sequence[MeasuredClip], cache: Path | None) -> tuple[Copies, bool]:
    """Also tell whether the files that were read are still as they were when measured."""
    exact = defaultdict(list)
    for position, clip in enumerate(clips):
        facts, (start, end) = clip.facts, clip.stretch
        start, end = start or 0.0, min(end or facts.seconds, facts.seconds)
        if facts.sample_rate and end - start >= SHORTEST_COPY_SECONDS:
            exact[facts.digest, start, end].append(position)
    if len(exact) < 2:
        return Copies([], []), True

    from paraling.audio.copy_index import propose_pairs
    from paraling.audio.copy_proof import prove_pairs

    spans = sorted(exact)  # so that the order of the rows changes nothing
    positions = [exact[span] for span in spans]
    distinct = [clips[first] for first, *_ in positions]
    fingerprints = fingerprints_of(((clip.segment, clip.facts) for clip in distinct), cache)
    digests = [digest for digest, _, _ in spans]
    proposals = propose_pairs(spans, {digest: fingerprints.get(digest, b"") for digest in digests})
    read = {i: distinct[i].segment for proposal in proposals for i in proposal[:2]}
    groups, overlaps = prove_pairs(proposals, read, digests)
    copies = Copies(
        sorted(sorted(position for i in group for position in positions[i]) for group in groups),
        sorted(sorted((a, b)) for i, j in overlaps for a in positions[i] for b in positions[j]),
    )
    unchanged = all(str(state_of(str(read[i].path))) == distinct[i].facts.file_state for i in read)
    return copies, unchanged and len(fingerprints) == len(set(digests))
