"""Read-only data that a worker keeps from job to job."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any


class Memory:
    """What was used least recently leaves first. A worker lives for one run, so none goes stale."""

    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable) -> Any:
        if key not in self._kept:
            return None
        self._kept.move_to_end(key)
        return self._kept[key][0]

    def keep(self, key: Hashable, value: Any, size: int) -> None:
        self._bytes += size - self._kept.pop(key, (None, 0))[1]
        self._kept[key] = value, size
        while self._bytes > self.budget_bytes and len(self._kept) > 1:
            self._bytes -= self._kept.popitem(last=False)[1][1]

    def recall(self, key: Hashable, read: Callable[[], Any]) -> Any:
        """The array that `read` gives, or gave before."""
        if (array := self.get(key)) is None:
            self.keep(key, array := read(), array.nbytes)
        return array


SHARDS = Memory(700_000_000)  # what was read from the shards' files
FOLDS = Memory(200_000_000)  # frames and vectors that depend on a fold, and that no file holds
