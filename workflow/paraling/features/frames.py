"""The frame matrices of many clips, read one clip at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

DEFAULT_HOP = 0.01


@dataclass(frozen=True, eq=False)
class Frames:
    """One array per clip, with time as its first axis. The arrays are shared: never write to them.

    `read` may go to disk, so estimators pass over the clips in order and keep only what they need.
    """

    read: Callable[[int], np.ndarray]
    lengths: np.ndarray
    hop: float = DEFAULT_HOP
    names: tuple[str, ...] | None = None
    speakers: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        arrays: "FramesLike",
        *,
        hop: float = DEFAULT_HOP,
        names: Sequence[str] | None = None,
        speakers: Sequence[str] | np.ndarray | None = None,
    ) -> "Frames":
        """Wrap arrays that are in memory. Frames pass through as they are."""
        if isinstance(arrays, Frames):
            return arrays
        held = [np.asarray(array) for array in arrays]
        return cls(
            held.__getitem__,
            np.array([len(array) for array in held], np.int64),
            hop,
            None if names is None else tuple(names),
            None if speakers is None else np.asarray(speakers),
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, clip: int) -> np.ndarray:
        return self.read(clip)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.read, range(len(self)))

    def take(self, clips: Sequence[int] | np.ndarray) -> "Frames":
        """These clips, by position, still unread."""
        chosen = np.asarray(clips, np.int64)
        return replace(
            self,
            read=lambda clip: self.read(int(chosen[clip])),
            lengths=self.lengths[chosen],
            speakers=None if self.speakers is None else self.speakers[chosen],
        )

    def map(
        self, change: Callable[[np.ndarray], np.ndarray], names: Sequence[str] | None = None
    ) -> "Frames":
        """Apply a change that keeps each clip's length, whenever a clip is read."""
        return replace(
            self,
            read=lambda clip: change(self.read(clip)),
            names=None if names is None else tuple(names),
        )

    def like(self, joined: np.ndarray, names: Sequence[str] | None = None) -> "Frames":
        """Cut an array with a row for each of our frames into the same clips."""
        ends = np.cumsum(self.lengths)
        return replace(
            self,
            read=lambda clip: joined[ends[clip] - self.lengths[clip] : ends[clip]],
            names=None if names is None else tuple(names),
        )

    def joined(self) -> np.ndarray:
        """All frames in one array. For narrow frames only: LLDs may not fit in memory."""
        return np.concatenate(list(self))


FramesLike = Frames | Sequence[np.ndarray]
