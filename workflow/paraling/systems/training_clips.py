"""How much each training clip counts, and its target as a class."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from paraling.corpus.dataset import Clip
from paraling.parts.stage import digest

TARGET_BINS = 3
_MOST_RATIO = 3


def corpus_weights(corpora: Sequence[str], borrower: str | None) -> np.ndarray | None:
    """A weight for each clip, given its corpus, such that no corpus drowns another.

    The corpora that lend to a `borrower` together weigh no more than it does. Otherwise none
    weighs more than three times the smallest, and the mean is 1. None stands for equal weights.
    """
    sizes = Counter(corpora)
    if len(sizes) < 2:
        return None
    most = sizes[borrower] / (len(sizes) - 1) if borrower else _MOST_RATIO * min(sizes.values())
    weights = np.array([1 if name == borrower else min(1, most / sizes[name]) for name in corpora])
    if weights.min() == 1:
        return None
    return weights if borrower else weights / weights.mean()


def thinned(clips: Sequence[Clip], y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For an estimator that takes no weights, a mask that keeps a share of the clips instead.

    Each class of a corpus keeps that share. Clips' names decide, so a copy goes with its source.
    """
    alike = defaultdict(set)
    for clip, label, share in zip(clips, y, weights / weights.max(), strict=True):
        alike[clip.corpus, label if y.dtype.kind != "f" else None, share].add(clip.key)
    kept = {
        key
        for (*_, share), keys in alike.items()
        for key in sorted(keys, key=digest)[: math.ceil(share * len(keys))]
    }
    return np.array([clip.key in kept for clip in clips])


def binned(target: np.ndarray) -> np.ndarray:
    """Classes of about equal size; at least two wherever the target varies."""
    edges = np.unique(np.quantile(target, np.arange(1, TARGET_BINS) / TARGET_BINS))
    bins = np.searchsorted(edges, target, side="left" if edges[0] < target.max() else "right")
    return np.array([f"bin {number + 1}" for number in bins])
