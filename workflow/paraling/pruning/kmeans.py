"""K-means++ clusters of frames in Fisher space (section 2.2)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from paraling.errors import ParalingError
from paraling.features.frames import Frames, FramesLike
from paraling.features.inputs import as_frames
from paraling.parameters import check_count
from paraling.pruning.checks import matrices
from paraling.pruning.lloyd import nearest_centres, refine_centres
from paraling.pruning.point_tree import build_tree
from paraling.pruning.seeding import seed_centres

MAX_FITTED_POINTS = 2_000_000
BATCH_POINTS = 2**18


class FrameClusters(TransformerMixin, BaseEstimator):
    """Cluster frames of a few dimensions, blind to class, and give each its nearest centre.

    Above `MAX_FITTED_POINTS` frames, a seeded sample of that size places the centres.

    Fitted: `centres_` (clusters, dimensions), with fewer rows if fewer points are distinct.
    """

    array_shapes = "centres_:ka"

    def __init__(self, *, clusters: int = 500, seed: int = 0) -> None:
        self.clusters = clusters
        self.seed = seed

    def fit(self, X: FramesLike, y: object = None) -> Self:
        check_count("clusters", self.clusters, least=1)
        check_count("seed", self.seed, least=0)
        rng = np.random.default_rng(self.seed)
        tree = build_tree(_sample(as_frames(X), rng))
        self.centres_ = refine_centres(tree, seed_centres(tree, self.clusters, rng))
        return self

    def transform(self, X: FramesLike) -> Frames:
        """The int32 id of each frame's nearest centre."""
        check_is_fitted(self)
        frames = as_frames(X)
        points = np.concatenate(list(matrices(frames, self.centres_.shape[1])))
        ids = np.empty(len(points), np.int32)
        for start in range(0, len(points), BATCH_POINTS):
            batch = slice(start, start + BATCH_POINTS)
            ids[batch] = nearest_centres(build_tree(points[batch]), self.centres_)
        return frames.like(ids)


def _sample(frames: Frames, rng: np.random.Generator) -> np.ndarray:
    total = frames.lengths.sum()
    if not total:
        raise ParalingError("X holds no frames; clustering needs at least one.")
    if total <= MAX_FITTED_POINTS:
        return np.concatenate(list(matrices(frames)))
    chosen = np.zeros(total, bool)
    chosen[rng.choice(total, MAX_FITTED_POINTS, replace=False, shuffle=False)] = True
    rows = frames.like(chosen)
    return np.concatenate([matrix[rows[clip]] for clip, matrix in enumerate(matrices(frames))])
