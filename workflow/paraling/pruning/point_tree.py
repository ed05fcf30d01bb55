"""A k-d tree over points, whose leaves are laid out for vector instructions."""

from typing import NamedTuple

import numpy as np

from paraling.compiled import kernel

LEAF_SIZE = 128
SPLIT_SAMPLE = 32


class PointTree(NamedTuple):
    """Nodes are in depth-first order, so a walk needs no stack.

    A node's left child is the next node, and its subtree has `2 * span - 1` nodes. Every leaf is
    full: copies of one point fill up the last.
    """

    size: int  # the number of points, without the copies
    order: np.ndarray  # (leaves * LEAF_SIZE,) the row that each slot came from
    leaves: np.ndarray  # (leaves, dimensions, LEAF_SIZE) float32
    first: np.ndarray  # (nodes,) the first leaf below the node
    span: np.ndarray  # (nodes,) the number of leaves below it
    depth: np.ndarray  # (nodes,)
    low: np.ndarray  # (nodes, dimensions) the corners of its bounding box
    high: np.ndarray


def build_tree(points: np.ndarray) -> PointTree:
    """The tree of a float32 (points, dimensions) array that has at least one row."""
    size, dimensions = points.shape
    leaf_count = -(-size // LEAF_SIZE)
    first, span, depth = np.zeros((3, 2 * leaf_count - 1), np.int64)
    span[0] = leaf_count
    order = np.arange(size, dtype=np.int32)
    _split_nodes(points, order, np.empty(size, np.float32), first, span, depth)
    order = np.pad(order, (0, -size % LEAF_SIZE), mode="edge")
    leaves = points.take(order, axis=0).reshape(leaf_count, LEAF_SIZE, dimensions)
    low, high = np.empty((2, len(span), dimensions), np.float32)
    tree = PointTree(size, order, leaves.transpose(0, 2, 1).copy(), first, span, depth, low, high)
    _bound_nodes(tree)
    return tree


@kernel()
def right_child(span: np.ndarray, node: int) -> int:
    return node + 2 * span[node + 1]


@kernel()
def leaf_distances(
    leaves: np.ndarray, leaf: int, centres: np.ndarray, centre: int, squared: np.ndarray
) -> None:
    """Write the squared distance from a centre to each point of a leaf."""
    coordinate = centres[centre, 0]
    for slot in range(len(squared)):
        offset = leaves[leaf, 0, slot] - coordinate
        squared[slot] = offset * offset
    for axis in range(1, centres.shape[1]):
        coordinate = centres[centre, axis]
        for slot in range(len(squared)):
            offset = leaves[leaf, axis, slot] - coordinate
            squared[slot] += offset * offset


@kernel()
def _split_nodes(
    points: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    first: np.ndarray,
    span: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Halve each node's leaves along its widest axis."""
    for node in range(len(span)):
        if span[node] == 1:
            continue
        half = span[node] // 2
        left, right = node + 1, node + 2 * half
        first[left], first[right] = first[node], first[node] + half
        span[left], span[right] = half, span[node] - half
        depth[left] = depth[right] = depth[node] + 1
        start = first[node] * LEAF_SIZE
        stop = min(start + span[node] * LEAF_SIZE, len(points))
        axis = _widest_axis(points, order, start, stop)
        for slot in range(start, stop):
            keys[slot] = points[order[slot], axis]
        _select(keys, order, start, stop, first[right] * LEAF_SIZE)


@kernel()
def _widest_axis(points: np.ndarray, order: np.ndarray, start: int, stop: int) -> int:
    """The axis along which a sample of the points spreads most. A poor choice costs only speed."""
    widest, widest_extent = 0, 0.0
    for axis in range(points.shape[1]):
        low = high = points[order[start], axis]
        for slot in range(start, stop, (stop - start) // SPLIT_SAMPLE):
            low = min(low, points[order[slot], axis])
            high = max(high, points[order[slot], axis])
        if high - low > widest_extent:
            widest, widest_extent = axis, high - low
    return widest


@kernel()
def _select(keys: np.ndarray, order: np.ndarray, start: int, stop: int, middle: int) -> None:
    """Quickselect: afterwards no key before `middle` exceeds one from `middle` on."""
    while start < middle < stop:
        # A scrambled position keeps sorted or periodic keys from giving bad pivots again and again.
        pivot = keys[start + (start * 40503 + stop * 2654435761) % 1000000007 % (stop - start)]
        border = _partition(keys, order, start, stop, pivot)
        if border == start:  # the pivot is the least key: set all its copies aside at once
            border = _partition(keys, order, start, stop, np.nextafter(pivot, np.float32(np.inf)))
            if border >= middle:
                return
        if border > middle:
            stop = border
        else:
            start = border


@kernel()
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, bound: float) -> int:
    """Move keys below the bound to the front. Always swapping avoids an unpredictable branch."""
    border = start
    for slot in range(start, stop):
        key, row = keys[slot], order[slot]
        keys[slot], order[slot] = keys[border], order[border]
        keys[border], order[border] = key, row
        border += key < bound
    return border


@kernel()
def _bound_nodes(tree: PointTree) -> None:
    leaves, low, high = tree.leaves, tree.low, tree.high
    for node in range(len(tree.span) - 1, -1, -1):
        for axis in range(leaves.shape[1]):
            if tree.span[node] > 1:
                right = right_child(tree.span, node)
                least = min(low[node + 1, axis], low[right, axis])
                most = max(high[node + 1, axis], high[right, axis])
            else:
                leaf = tree.first[node]
                least = most = leaves[leaf, axis, 0]
                for slot in range(leaves.shape[2]):
                    least = min(least, leaves[leaf, axis, slot])
                    most = max(most, leaves[leaf, axis, slot])
            low[node, axis], high[node, axis] = least, most
