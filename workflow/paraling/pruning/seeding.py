"""Greedy K-means++ (Arthur and Vassilvitskii, 2007) on a tree of the points.

A new centre changes only the points near it, so each draw and each trial touches a few leaves.
"""

from typing import NamedTuple

import numpy as np

from paraling.compiled import kernel
from paraling.pruning.point_tree import LEAF_SIZE, PointTree, leaf_distances, right_child


class _Costs(NamedTuple):
    """Squared distances to the nearest centre so far."""

    point: np.ndarray  # (leaves, LEAF_SIZE)
    total: np.ndarray  # (nodes,) the sum below each node
    worst: np.ndarray  # (nodes,) the largest below each node


def seed_centres(tree: PointTree, clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `clusters` of the points: fewer when no distinct point is left."""
    clusters = min(clusters, tree.size)
    trials = 2 + int(np.log(clusters))
    nodes = len(tree.span)
    point_costs = np.where(np.arange(len(tree.order)) < tree.size, np.inf, 0).astype(np.float32)
    costs = _Costs(
        point_costs.reshape(-1, LEAF_SIZE), np.zeros(nodes), np.full(nodes, np.inf, np.float32)
    )
    centres = np.empty((clusters, tree.leaves.shape[1]), np.float32)
    draws = rng.random((clusters, trials))
    scratch = np.empty(nodes, np.int64), *np.empty((2, LEAF_SIZE), np.float32)
    return centres[: _seed(tree, costs, int(rng.integers(tree.size)), draws, centres, *scratch)]


@kernel()
def _seed(
    tree: PointTree,
    costs: _Costs,
    chosen: int,
    draws: np.ndarray,
    centres: np.ndarray,
    reached: np.ndarray,
    squared: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Start at the point `chosen`, add the best of each row of draws, and count the centres."""
    for centre in range(len(centres)):
        if centre > 0:
            best_gain = -1.0
            for trial in range(draws.shape[1]):
                candidate = _draw(tree, costs, draws[centre, trial])
                count = _place(tree, costs, candidate, centres, centre, reached)
                gain = _gain(tree, costs, centres, centre, reached[:count], squared, gains)
                if gain > best_gain:
                    chosen, best_gain = candidate, gain
        count = _place(tree, costs, chosen, centres, centre, reached)
        _accept(tree, costs, centres, centre, reached[:count], squared)
        if costs.total[0] == 0:
            return centre + 1
    return len(centres)


@kernel()
def _draw(tree: PointTree, costs: _Costs, uniform: float) -> int:
    """Draw a point with probability proportional to its cost, and never one of cost 0."""
    node, remaining = 0, uniform * costs.total[0]
    while tree.span[node] > 1:
        left, right = node + 1, right_child(tree.span, node)
        if remaining < costs.total[left] or costs.total[right] == 0:
            node = left
        else:
            remaining -= costs.total[left]
            node = right
    leaf, drawn = tree.first[node], 0
    for slot in range(LEAF_SIZE):
        if costs.point[leaf, slot] > 0 and remaining >= 0:
            drawn = slot
            remaining -= costs.point[leaf, slot]
    return leaf * LEAF_SIZE + drawn


@kernel()
def _place(
    tree: PointTree,
    costs: _Costs,
    point: int,
    centres: np.ndarray,
    centre: int,
    reached: np.ndarray,
) -> int:
    """Put the centre on a point, and list the nodes in which it may lower a cost."""
    for axis in range(centres.shape[1]):
        centres[centre, axis] = tree.leaves[point // LEAF_SIZE, axis, point % LEAF_SIZE]
    node = count = 0
    while node < len(tree.span):
        to_box = np.float32(0)
        for axis in range(centres.shape[1]):
            coordinate = centres[centre, axis]
            offset = min(max(coordinate, tree.low[node, axis]), tree.high[node, axis]) - coordinate
            to_box += offset * offset
        if to_box < costs.worst[node]:
            reached[count] = node
            count += 1
            node += 1
        else:
            node += 2 * tree.span[node] - 1
    return count


@kernel()
def _gain(
    tree: PointTree,
    costs: _Costs,
    centres: np.ndarray,
    centre: int,
    reached: np.ndarray,
    squared: np.ndarray,
    gains: np.ndarray,
) -> float:
    """How much the centre would lower the total cost. One sum per slot vectorises."""
    for slot in range(len(gains)):
        gains[slot] = 0
    for node in reached:
        if tree.span[node] == 1:
            leaf = tree.first[node]
            leaf_distances(tree.leaves, leaf, centres, centre, squared)
            for slot in range(len(gains)):
                gains[slot] += max(costs.point[leaf, slot] - squared[slot], np.float32(0))
    total = 0.0
    for gain in gains:
        total += gain
    return total


@kernel()
def _accept(
    tree: PointTree,
    costs: _Costs,
    centres: np.ndarray,
    centre: int,
    reached: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Lower the costs that the centre improves, children before their parents."""
    for position in range(len(reached) - 1, -1, -1):
        node = reached[position]
        if tree.span[node] > 1:
            left, right = node + 1, right_child(tree.span, node)
            total = costs.total[left] + costs.total[right]
            worst = max(costs.worst[left], costs.worst[right])
        else:
            leaf, total, worst = tree.first[node], 0.0, np.float32(0)
            leaf_distances(tree.leaves, leaf, centres, centre, squared)
            for slot in range(len(squared)):
                cost = costs.point[leaf, slot] = min(costs.point[leaf, slot], squared[slot])
                total += cost
                worst = max(worst, cost)
        costs.total[node], costs.worst[node] = total, worst
