"""A rough clustering that gives the states of an HMM different sounds to start from."""

import warnings

import numpy as np


def ordered_centres(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` k-means centres in order along the first axis; repeated if points are too few."""
    from scipy.cluster.vq import kmeans2

    centres = np.unique(points, axis=0)
    if len(centres) > count:
        with warnings.catch_warnings(action="ignore"):  # an empty cluster just keeps its centre
            centres = kmeans2(centres, count, minit="++", rng=seed)[0]
    return centres[np.argsort(centres[:, 0])][np.arange(count) * len(centres) // count]
