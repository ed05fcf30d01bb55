"""The frame matrices of many clips, read one clip at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, overload

import numpy as np

from paraling.errors import ParalingError
from paraling.parameters import check_positive

DEFAULT_HOP = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Frames:
    """A sequence with one (frames, columns) matrix for each clip, and what is known about them.

    Make one with `Frames.of`. An integer index gives a clip's matrix, which is shared and must not
    be written to. A slice, an array of positions or a boolean mask gives `Frames` again.

    The hop, names and speakers survive cross-validation, pickling and `list(frames)`. Slices of a
    clip's matrix, and arithmetic on it, keep the hop and the speaker but not the names.

    Attributes
    ----------
    read : callable
        Gives the matrix at a position. It may go to disk, so estimators read clips in order.
    lengths : array of shape (clips,)
        Each clip's number of frames.
    hop : float
        The time from one frame to the next, in seconds.
    names : tuple of str, or None
        The columns' names. By openSMILE's names, estimators find the energy and the pitch.
    speakers : array of shape (clips,), or None
        Each clip's speaker.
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
        hop: float | None = None,
        names: Sequence[str] | None = None,
        speakers: Sequence[str] | np.ndarray | None = None,
    ) -> "Frames":
        """Wrap one (frames, columns) matrix for each clip. The clips may differ in length.

        `hop` is in seconds, `names` has a name for each column, and `speakers` one for each clip.
        What is not given is kept from the `Frames` that the matrices came from. Other matrices
        are taken to have a hop of 0.01 s.
        """
        frames = arrays if isinstance(arrays, Frames) else _gathered(list(arrays), hop)
        if hop is not None:
            check_positive("hop", hop)
            frames = replace(frames, hop=hop)
        if names is not None:
            frames = replace(frames, names=tuple(names))
        if speakers is not None:
            if len(speakers) != len(frames):
                raise ParalingError(f"There are {len(speakers)} speakers for {len(frames)} clips.")
            frames = replace(frames, speakers=np.asarray(speakers))
        return frames

    @property
    def shape(self) -> tuple[int]:
        """(clips,). scikit-learn would split an object without a shape into lists."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.lengths)

    @overload
    def __getitem__(self, clips: int | np.integer) -> np.ndarray: ...
    @overload
    def __getitem__(self, clips: slice | Sequence[int] | np.ndarray) -> "Frames": ...
    def __getitem__(self, clips: Any) -> "np.ndarray | Frames":
        if not isinstance(clips, int | np.integer):
            chosen = np.arange(len(self))[clips]
            return self.take(chosen) if chosen.ndim else self[int(chosen)]
        matrix = np.asarray(self.read(int(clips))).view(_ClipMatrix)
        speaker = None if self.speakers is None else self.speakers[clips]
        matrix.origin = _Origin(self.hop, self.names, speaker)
        return matrix

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[clip] for clip in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the matrices themselves, since `read` may be a closure over open files."""
        held = list(self.arrays())
        return Frames, (held.__getitem__, self.lengths, self.hop, self.names, self.speakers)

    def __repr__(self) -> str:
        return f"Frames({len(self)} clips, {self.lengths.sum()} frames, hop={self.hop})"

    def arrays(self) -> Iterator[np.ndarray]:
        """Each clip as a plain array, which is quicker to compute with but remembers nothing."""
        return map(self.read, range(len(self)))

    def take(self, clips: Sequence[int] | np.ndarray) -> "Frames":
        """The clips at these positions. None is read yet."""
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
        """Apply `change` to each matrix as it is read. It must keep the number of frames."""
        return replace(
            self,
            read=lambda clip: change(self.read(clip)),
            names=None if names is None else tuple(names),
        )

    def like(self, joined: np.ndarray, names: Sequence[str] | None = None) -> "Frames":
        """Cut an array that has a row for each of these frames into the same clips."""
        ends = np.cumsum(self.lengths)
        return replace(
            self,
            read=lambda clip: joined[ends[clip] - self.lengths[clip] : ends[clip]],
            names=None if names is None else tuple(names),
        )

    def joined(self) -> np.ndarray:
        """All clips' frames in one array, which for wide frames may not fit in memory."""
        return np.concatenate(list(self.arrays()))


FramesLike = Frames | Sequence[np.ndarray]


class _Origin(NamedTuple):
    """What a clip's matrix remembers of the `Frames` that it came from."""

    hop: float
    names: tuple[str, ...] | None = None
    speaker: Any = None


class _ClipMatrix(np.ndarray):
    """A clip's matrix with its origin, so that a list of them can become `Frames` again.

    Slices and results forget the names, since their columns may be others.
    """

    origin: _Origin

    def __array_finalize__(self, source: Any) -> None:
        hop, _, speaker = _origin_of(source)
        self.origin = _Origin(hop, None, speaker)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Sums and the like have no frames, so they are plain arrays or numbers."""
        if array.ndim == self.ndim > 0:
            return super().__array_wrap__(array, context, False)
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray.view, (np.asarray(self), _ClipMatrix), self.origin

    def __setstate__(self, origin: Any) -> None:
        self.origin = origin

    def __deepcopy__(self, memo: Any) -> "_ClipMatrix":
        copied = self.copy()
        copied.origin = self.origin
        return copied


def _origin_of(array: Any) -> _Origin:
    return array.origin if isinstance(array, _ClipMatrix) else _Origin(DEFAULT_HOP)


def _gathered(arrays: list[Any], hop: float | None) -> Frames:
    """Frames with the hop, names and speakers that all the arrays remember."""
    origins = [_origin_of(array) for array in arrays]
    hops, names = {origin.hop for origin in origins}, {origin.names for origin in origins}
    if hop is None and len(hops) > 1:
        raise ParalingError(
            f"The clips' frames are {min(hops):g} s and {max(hops):g} s apart, where a plain array "
            f"counts as {DEFAULT_HOP} s. Give their one hop with `Frames.of(matrices, hop=...)`."
        )
    speakers = [origin.speaker for origin in origins]
    held = [np.asarray(array) for array in arrays]
    return Frames(
        held.__getitem__,
        np.array([len(array) for array in held], np.int64),
        min(hops, default=DEFAULT_HOP),
        names.pop() if len(names) == 1 else None,
        np.array(speakers) if speakers and all(one is not None for one in speakers) else None,
    )
