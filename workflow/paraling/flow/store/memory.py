"""Read-only data that a worker keeps from job to job."""

from collections import OrderedDict
from collections.abc import Callable, Hashable

import numpy as np

BUDGET_BYTES = 700_000_000


class Memory:
    """Least recently used arrays leave first. A worker lives for one run, so none goes stale."""

    def __init__(self) -> None:
        self._arrays: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self._bytes = 0

    def recall(self, key: Hashable, read: Callable[[], np.ndarray]) -> np.ndarray:
        if key not in self._arrays:
            self._arrays[key] = array = read()
            self._bytes += array.nbytes
            while self._bytes > BUDGET_BYTES and len(self._arrays) > 1:
                self._bytes -= self._arrays.popitem(last=False)[1].nbytes
        self._arrays.move_to_end(key)
        return self._arrays[key]


MEMORY = Memory()
