"""Digests and sizes of sets of clips, for the keys and the resources of jobs.

A set's digest is the sum of its clips' digests. So it does not depend on the order of a table's
rows, and a thousand folds are described without listing their clips again.
"""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from paraling.flow.plan import Plan, Scope
from paraling.parts.stage import digest

Shard = tuple[str, tuple[str, ...], int]  # the corpus, the clips' changes, and the shard's number


class ClipSet(NamedTuple):
    digest: str
    count: int  # type: ignore[assignment]
    seconds: float
    shards: frozenset[Shard]

    @classmethod
    def joined(cls, sets: Iterable["ClipSet"]) -> "ClipSet":
        digests, counts, seconds, shards = zip(*sets, strict=True)
        return cls(digest(digests), sum(counts), sum(seconds), frozenset().union(*set(shards)))


def number_of(*values: object) -> int:
    """A digest that can be added to others."""
    return int.from_bytes(hashlib.blake2b(ascii(values).encode(), digest_size=12).digest())


class ClipSets:
    def __init__(self, plan: Plan) -> None:
        self._plan, clips = plan, plan.dataset.clips
        self._audio = [number_of(clip.key, clip.digest) for clip in clips]
        self._voices = [number_of(n, c.speaker) for n, c in zip(self._audio, clips, strict=True)]
        self._seconds = [clip.seconds for clip in clips]
        homes = {home: home for home in plan.shards}
        self._homes = [homes[plan.places[clip][:2]] for clip in range(len(clips))]
        # By the list's id. Each entry keeps its list, so that no other gets that id.
        self._sums: dict[tuple[int, int], tuple[object, int]] = {}
        self._sizes: dict[int, tuple[object, float, frozenset[tuple[str, int]]]] = {}
        for name in ("fold", "_labels", "_units", "_shards"):
            setattr(self, name, cache(getattr(self, name)))

    def of(
        self, lists: Sequence[list[int]], copy: tuple[str, ...] = (), *, is_test: bool = False
    ) -> ClipSet:
        """These clips with their speakers, under their corpus's `noise` and the copy's changes."""
        sizes = [self._size(clips) for clips in lists]
        homes = frozenset().union(*(homes for _, homes in sizes))
        shards, changes = self._shards(homes, copy, is_test)
        total = digest(self._sum(self._voices, lists), changes)
        return ClipSet(total, sum(map(len, lists)), sum(seconds for seconds, _ in sizes), shards)

    def audio(self, clips: list[int], changes: tuple[str, ...]) -> ClipSet:
        """One shard's clips after these changes, whoever speaks in them."""
        total = digest(self._sum(self._audio, [clips]), changes, changes and self._plan.config.seed)
        return ClipSet(total, len(clips), self._size(clips)[0], frozenset())

    def fold(self, scope: Scope, fold: str) -> ClipSet:
        fit, held = self._plan.sides(scope)[fold]
        sets = [self.of(fit, copy) for copy in scope.fit_changes]
        sets.append(self.of([held], scope.held_changes, is_test=scope.phase == "final"))
        joined = ClipSet.joined(sets)
        borrows = bool(self._plan.task(scope.corpus, scope.task).folds[0].borrowed)
        return joined._replace(digest=f"{joined.digest} {borrows}")

    def labels(self, corpus: str, task: str, lists: Sequence[list[int]]) -> int:
        return self._sum(self._labels(corpus, task), lists)

    def units(self, corpus: str, task: str, lists: Sequence[list[int]]) -> int:
        return self._sum(self._units(corpus, task), lists)

    def _labels(self, corpus: str, task: str) -> list[int]:
        labels = self._plan.task(corpus, task).labels
        return [number_of(audio, labels.get(clip)) for clip, audio in enumerate(self._audio)]

    def _units(self, corpus: str, task: str) -> list[int]:
        units = self._plan.task(corpus, task).scoring.units
        return [number_of(n, units[c]) if c in units else 0 for c, n in enumerate(self._audio)]

    def _shards(
        self, homes: frozenset[tuple[str, int]], copy: tuple[str, ...], is_test: bool
    ) -> tuple[frozenset[Shard], str]:
        """The shards, and a digest of their changes."""
        changes = {name: self._plan.changes(name, copy, is_test=is_test) for name, _ in homes}
        shards = frozenset((name, changes[name], number) for name, number in homes)
        return shards, digest(changes, any(changes.values()) and self._plan.config.seed)

    def _sum(self, numbers: list[int], lists: Sequence[list[int]]) -> int:
        for clips in lists:
            if (key := (id(numbers), id(clips))) not in self._sums:
                self._sums[key] = clips, sum(map(numbers.__getitem__, clips))
        return sum(self._sums[id(numbers), id(clips)][1] for clips in lists)

    def _size(self, clips: list[int]) -> tuple[float, frozenset[tuple[str, int]]]:
        if id(clips) not in self._sizes:
            seconds = sum(map(self._seconds.__getitem__, clips))
            self._sizes[id(clips)] = clips, seconds, frozenset(map(self._homes.__getitem__, clips))
        return self._sizes[id(clips)][1:]
