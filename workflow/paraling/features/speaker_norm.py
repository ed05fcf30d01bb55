"""Standardisation by each speaker's own mean and deviation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import non_empty_clips
from paraling.features.moments import mean_and_deviation
from paraling.features.stateless import Stateless

_CONSTANT = 1e-9  # a deviation below this share of the mean is rounding error


class SpeakerNormalisation(Stateless):
    """Give each feature mean 0 and deviation 1 within each speaker. A constant one becomes 0.

    No label is read, but a clip's result depends on the speaker's other clips in the same call.
    One vector has no deviation, so a speaker's only vector is standardised by all the call's
    vectors. Frames are always standardised by the speaker's own.
    """

    def transform(
        self, X: np.ndarray | FramesLike, speakers: Sequence[str] | np.ndarray | None = None
    ) -> np.ndarray | Frames:
        """Standardise (clips, features) vectors, or frames. `Frames` may bring their speakers."""
        if speakers is None and not isinstance(X, np.ndarray):
            speakers = non_empty_clips(X).speakers
        if speakers is None or len(speakers) != len(X):
            raise ParalingError("Speaker normalisation needs `speakers`, one for each clip.")
        owners = np.unique(np.asarray(speakers), return_inverse=True)[1]
        if isinstance(X, np.ndarray):
            return _standardised_vectors(X, owners)
        return _standardised_frames(non_empty_clips(X), owners)


@dataclass(frozen=True)
class _Statistics:
    count: int
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "_Statistics":
        return cls(len(rows), *mean_and_deviation(rows))

    def joined(self, other: "_Statistics") -> "_Statistics":
        count = self.count + other.count
        share, step = other.count / count, other.mean - self.mean
        within = (1 - share) * self.deviation**2 + share * other.deviation**2
        between = share * (1 - share) * step**2
        return _Statistics(count, self.mean + share * step, np.sqrt(within + between))

    def standardise(self, rows: np.ndarray) -> np.ndarray:
        varies = self.deviation > _CONSTANT * np.abs(self.mean)
        return ((rows - self.mean) / np.where(varies, self.deviation, np.inf)).astype(np.float32)


def _standardised_vectors(vectors: np.ndarray, owners: np.ndarray) -> np.ndarray:
    result = np.empty(vectors.shape, np.float32)
    alone = np.bincount(owners)[owners] == 1
    if alone.any():
        result[alone] = _Statistics.of(vectors).standardise(vectors[alone])
    for owner in np.unique(owners[~alone]):
        own = vectors[owners == owner]
        result[owners == owner] = _Statistics.of(own).standardise(own)
    return result


def _standardised_frames(frames: Frames, owners: np.ndarray) -> Frames:
    """One pass now for the statistics; each clip is standardised when it is read."""
    by_owner: dict[int, _Statistics] = {}
    for owner, clip in zip(owners, frames.arrays(), strict=True):
        own = _Statistics.of(clip)
        by_owner[owner] = by_owner[owner].joined(own) if owner in by_owner else own
    return replace(frames, read=lambda clip: by_owner[owners[clip]].standardise(frames.read(clip)))
