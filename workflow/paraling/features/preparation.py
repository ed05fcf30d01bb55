"""The changes that every clip undergoes before a front end reads it."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from paraling.audio.changes import apply_changes
from paraling.features.stateless import Stateless


class Preparation(Stateless):
    """Applies `changes`, as the key `prepare` names them, to mono signals at `sample_rate` Hz."""

    def __init__(
        self, *, sample_rate: int = 16000, changes: Sequence[Any] = ("edges", "level")
    ) -> None:
        self.sample_rate = sample_rate
        self.changes = changes

    def transform(self, signals: Iterable[np.ndarray]) -> list[np.ndarray]:
        """One float32 signal for each of `signals`."""
        return [self.with_offset(signal)[0] for signal in signals]

    def with_offset(self, signal: np.ndarray) -> tuple[np.ndarray, float]:
        """The prepared signal, and the second of the given one at which it starts."""
        seed = str(zlib.crc32(np.ascontiguousarray(signal).data))
        return apply_changes(signal, self.sample_rate, self.changes, seed)
