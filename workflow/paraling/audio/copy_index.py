"""Propose the pairs of clips whose fingerprints agree, in n log n time for n landmarks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from paraling.audio.fingerprints import BITS, LANDMARK

_NEIGHBOURS = 2  # in each order, a landmark is compared with this many that follow it
_CLOSE_BITS = 56  # Landmarks that differ in no more bits than this suggest a pair of clips.
_AGREEING_BITS = 76  # The other landmarks of the pair may differ in this many,
_AGREEING_MILLISECONDS = 30  # and lie this far apart.
_COMPARED_LANDMARKS = 6  # on each side of the close one
_AGREEING_SHARE = 0.3
# A pair's evidence is the sum, over its agreeing landmarks, of the bits that they have to spare.
_LEAST_EVIDENCE, _STRONG_EVIDENCE = 20, 38
# Chance gives weak pairs in proportion to the square of the clips, so only the best are proposed.
_WEAK_PAIRS, _WEAK_PAIRS_PER_CLIP = 300, 0.01
_FILE_MILLISECONDS = 1 << 28  # more than twice the longest file
_CHUNK = 20_000  # pairs of landmarks that are followed up at once


class Proposal(NamedTuple):
    first: int
    second: int
    at: float  # seconds into the first clip at which the two are most alike
    lag: float  # seconds by which a sound comes later in the second clip than in the first


def propose_pairs(
    spans: Sequence[tuple[str, float, float]], fingerprints: Mapping[str, bytes]
) -> list[Proposal]:
    """Return pairs of positions in `spans`, the likeliest first.

    A span is a recording's digest with a start and an end in seconds. `fingerprints` is by digest.
    """
    index = _Index(spans, fingerprints)
    best = np.empty((5, 0), np.int64)
    for first, second in _close_pairs(index.bits):
        chunks = (slice(at, at + _CHUNK) for at in range(0, len(first), _CHUNK))
        found = np.hstack([best, *(index.follow_up(first[c], second[c]) for c in chunks)])
        found = found[:, np.argsort(-found[4], kind="stable")]
        _, kept = np.unique(found[0] * len(spans) + found[1], return_index=True)
        best = found[:, np.sort(kept)]
    weak = _WEAK_PAIRS + int(_WEAK_PAIRS_PER_CLIP * len(spans))
    proposed = best[:4, : np.count_nonzero(best[4] >= _STRONG_EVIDENCE) + weak]
    return [Proposal(a, b, at / 1000, lag / 1000) for a, b, at, lag in proposed.T.tolist()]


class _Index:
    """The landmarks that lie in some clip, with all recordings on one axis of milliseconds."""

    def __init__(
        self, spans: Sequence[tuple[str, float, float]], fingerprints: Mapping[str, bytes]
    ) -> None:
        origins = {digest: i * _FILE_MILLISECONDS for i, digest in enumerate(fingerprints)}
        edges = (np.array([span[1:] for span in spans]) * 1000).astype(np.int64)
        self._starts, self._ends = edges.T + np.array([origins[span[0]] for span in spans])

        landmarks = np.frombuffer(b"".join(fingerprints.values()), LANDMARK)
        counts = [len(each) // LANDMARK.itemsize for each in fingerprints.values()]
        times = np.repeat(list(origins.values()), counts) + landmarks["millisecond"]
        clips, held = _ranges(times.searchsorted(self._starts), times.searchsorted(self._ends))
        holders = np.bincount(held, minlength=len(times))
        used = holders > 0
        self._times = times[used]
        self.bits = np.ascontiguousarray(landmarks["bits"][used]).view(np.uint64)
        # Landmark i lies in the clips `_clips[_bounds[i] : _bounds[i + 1]]`.
        self._clips = clips[np.argsort(held, kind="stable")]
        self._bounds = np.r_[0, np.cumsum(holders[used])]

    def follow_up(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """From pairs of close landmarks, find the pairs of clips that agree around them.

        The result is (5, pairs): the fields of `Proposal` in milliseconds, and the evidence.
        """
        pair, a = self._holding(first)
        kept, b = self._holding(second[pair])
        pair, a = pair[kept], a[kept]
        landmark, shift = first[pair], self._times[second[pair]] - self._times[first[pair]]
        start = np.maximum(self._starts[a], self._starts[b] - shift)
        end = np.minimum(self._ends[a], self._ends[b] - shift)
        shorter = np.minimum(self._ends[a] - self._starts[a], self._ends[b] - self._starts[b])
        enough = (a != b) & (2 * (end - start + _AGREEING_MILLISECONDS) >= shorter)
        a, b, landmark, shift, start, end = np.array([a, b, landmark, shift, start, end])[:, enough]

        evidence = self._evidence(
            np.maximum(self._times.searchsorted(start), landmark - _COMPARED_LANDMARKS),
            np.minimum(self._times.searchsorted(end), landmark + _COMPARED_LANDMARKS + 1),
            shift,
        )
        at, lag = self._times[landmark] - self._starts[a], shift + self._starts[a] - self._starts[b]
        found = np.where(a < b, [a, b, at, lag, evidence], [b, a, at + lag, -lag, evidence])
        return found[:, evidence >= _LEAST_EVIDENCE]

    def _holding(self, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return positions in `landmarks`, each beside a clip that holds that landmark."""
        positions, places = _ranges(self._bounds[landmarks], self._bounds[landmarks + 1])
        return positions, self._clips[places]

    def _evidence(self, starts: np.ndarray, ends: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """Score how well each range of landmarks is matched by those that lie `shifts` later."""
        owner, ours = _ranges(starts, ends)
        wanted = self._times[ours] + shifts[owner]
        theirs = self._times.searchsorted(wanted - _AGREEING_MILLISECONDS)
        theirs = theirs.clip(max=len(self._times) - 1)
        spare = _AGREEING_BITS - _distances(self.bits[ours], self.bits[theirs])
        agree = (spare > 0) & (abs(self._times[theirs] - wanted) <= _AGREEING_MILLISECONDS)
        agreeing = np.bincount(owner[agree], minlength=len(starts))
        evidence = np.bincount(owner[agree], spare[agree], len(starts)).astype(np.int64)
        return evidence * (agreeing >= _AGREEING_SHARE * (ends - starts))


def _close_pairs(bits: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield pairs of rows of `bits` that differ in few bits, each as its two positions.

    The rows are sorted many times, each time by another 32 of their bits. Two close rows are
    likely to be neighbours in one of these orders.
    """
    words = bits.view("<u2")
    positions = np.arange(len(bits), dtype=np.uint64)
    for word in range(BITS // 16):
        keys = words[:, word].astype(np.uint64) << 48 | words[:, word - 1].astype(np.uint64) << 32
        order = (np.sort(keys | positions) & 0xFFFFFFFF).astype(np.int64)
        ordered = bits.take(order, axis=0)
        for step in range(1, _NEIGHBOURS + 1):
            close = np.flatnonzero(_distances(ordered[:-step], ordered[step:]) <= _CLOSE_BITS)
            yield order[close], order[close + step]


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Count the bits that differ in each row. Adding columns is faster than a sum along rows."""
    return sum(np.bitwise_count(first ^ second).T, np.zeros(len(first), np.int16))


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of all ranges [start, end) in a row, after each one's range."""
    lengths = ends - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (ends - np.cumsum(lengths))[owner]
