"""Nearest centres and Lloyd's iteration, by the filtering algorithm (Kanungo et al., 2002).

On the way down the tree, centres that are nearest to no part of a node's box are left behind.
"""

import numpy as np

from paraling.compiled import kernel
from paraling.pruning.point_tree import LEAF_SIZE, PointTree, leaf_distances

MAX_ROUNDS = 50
LOCAL_PASSES = 7
TOLERANCE = 3e-3  # the least relative fall in inertia that is worth another round
# Any step below twice the way to the mean lowers the inertia, and long steps need fewer passes.
STEP = 1.8
ROUNDING = 2.0**-21  # bounds the relative error, per axis, of two float32 squared distances


def nearest_centres(tree: PointTree, centres: np.ndarray) -> np.ndarray:
    """Each point's nearest centre, in the points' own order. Ties go to the first."""
    nearest = np.empty(tree.size, np.int32)
    nearest[tree.order] = _nearest_by_slot(tree, centres).ravel()
    return nearest


def refine_centres(tree: PointTree, centres: np.ndarray) -> np.ndarray:
    """Move the centres to a local minimum of the inertia. One without points stays in place.

    A round is one exact pass and several local ones, in which a point chooses only among the
    clusters that are present in its leaf. Those move the borders at a fraction of the cost.
    """
    centres = centres.copy()
    members = np.full((len(tree.leaves), LEAF_SIZE), -1, np.int32)
    sums, counts = np.zeros(centres.shape), np.zeros((len(centres), 1))
    squared_norms = np.square(tree.leaves, dtype=np.float64).sum(axis=1).ravel()[: tree.size].sum()
    present, rows = np.empty(LEAF_SIZE + 1, np.uint32), np.empty((2, LEAF_SIZE), np.float32)
    inertia = np.inf
    for _ in range(MAX_ROUNDS):
        nearest = _nearest_by_slot(tree, centres)
        for done in range(1 + LOCAL_PASSES):
            if done:
                _reassign(tree.leaves, centres, np.full(len(centres), -1), present, nearest, *rows)
            _move_members(tree, nearest, members, sums, counts)
            means = np.where(counts > 0, sums / np.maximum(counts, 1), centres)
            centres += STEP * (means - centres)
        previous, inertia = inertia, squared_norms - np.sum(sums * means)
        if previous - inertia <= TOLERANCE * abs(inertia):
            break
    return means.astype(np.float32)


def _nearest_by_slot(tree: PointTree, centres: np.ndarray) -> np.ndarray:
    levels = tree.depth.max() + 2
    candidates = np.tile(np.arange(len(centres), dtype=np.uint32), (levels, 1))
    nearest = np.zeros((len(tree.leaves), LEAF_SIZE), np.int32)
    scratch = np.empty((2, LEAF_SIZE), np.float32)
    _assign(tree, centres, candidates, np.full(levels, len(centres)), nearest, *scratch)
    return nearest


@kernel()
def _assign(
    tree: PointTree,
    centres: np.ndarray,
    candidates: np.ndarray,
    counts: np.ndarray,
    nearest: np.ndarray,
    squared: np.ndarray,
    least: np.ndarray,
) -> None:
    """Row d of `candidates` starts with the `counts[d]` centres that reach a node at depth d."""
    for node in range(len(tree.span)):
        depth = tree.depth[node]
        inherited, left = candidates[depth, : counts[depth]], candidates[depth + 1]
        counts[depth + 1] = _shortlist_centres(tree.low, tree.high, node, centres, inherited, left)
        if tree.span[node] == 1:
            shortlist = left[: counts[depth + 1]]
            _assign_leaf(tree.leaves, tree.first[node], centres, shortlist, nearest, squared, least)


@kernel()
def _reassign(
    leaves: np.ndarray,
    centres: np.ndarray,
    last_leaf: np.ndarray,
    present: np.ndarray,
    nearest: np.ndarray,
    squared: np.ndarray,
    least: np.ndarray,
) -> None:
    """Give each point the nearest of the centres that have a point in its leaf."""
    for leaf in range(len(leaves)):
        count = 0
        for slot in range(len(least)):
            centre = present[count] = np.uint32(nearest[leaf, slot])
            count += last_leaf[centre] != leaf
            last_leaf[centre] = leaf
        _assign_leaf(leaves, leaf, centres, present[:count], nearest, squared, least)


@kernel()
def _assign_leaf(
    leaves: np.ndarray,
    leaf: int,
    centres: np.ndarray,
    shortlist: np.ndarray,
    nearest: np.ndarray,
    squared: np.ndarray,
    least: np.ndarray,
) -> None:
    for slot in range(len(least)):
        least[slot] = np.inf
    for listed in shortlist:
        centre = np.int32(listed)
        leaf_distances(leaves, leaf, centres, np.int64(centre), squared)
        for slot in range(len(least)):
            nearest[leaf, slot] = centre if squared[slot] < least[slot] else nearest[leaf, slot]
            least[slot] = min(least[slot], squared[slot])


@kernel()
def _shortlist_centres(
    low: np.ndarray,
    high: np.ndarray,
    node: int,
    centres: np.ndarray,
    inherited: np.ndarray,
    left: np.ndarray,
) -> int:
    """Leave out the centres that the most central one beats everywhere in the node's box."""
    dimensions = centres.shape[1]
    central, central_reach = inherited[0], np.float32(np.inf)
    for centre in inherited:
        reach = np.float32(0)  # squared, to the box's farthest corner
        for axis in range(dimensions):
            coordinate = centres[centre, axis]
            offset = max(coordinate - low[node, axis], high[node, axis] - coordinate)
            reach += offset * offset
        if reach < central_reach:
            central, central_reach = centre, reach
    # The margin keeps near ties, so a point's centre never depends on which points share its box.
    margin = 4 * ROUNDING * (dimensions + 2) * central_reach
    count = 0
    for centre in inherited:
        lag = np.float32(0)  # behind the central one, at the corner that suits this centre best
        for axis in range(dimensions):
            own, rival = centres[centre, axis], centres[central, axis]
            at_low = (own - low[node, axis]) + (rival - low[node, axis])
            at_high = (own - high[node, axis]) + (rival - high[node, axis])
            lag += min((own - rival) * at_low, (own - rival) * at_high)
        left[count] = centre
        count += lag <= margin
    return count


@kernel()
def _move_members(
    tree: PointTree, nearest: np.ndarray, members: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    """Update the clusters' sums and counts for the points whose cluster changed."""
    for leaf in range(len(members)):
        for slot in range(min(LEAF_SIZE, tree.size - leaf * LEAF_SIZE)):
            old, new = members[leaf, slot], nearest[leaf, slot]
            if old == new:
                continue
            members[leaf, slot] = new
            for cluster, sign in ((old, -1.0), (new, 1.0)):
                if cluster >= 0:
                    counts[cluster, 0] += sign
                    for axis in range(sums.shape[1]):
                        sums[cluster, axis] += sign * tree.leaves[leaf, axis, slot]
