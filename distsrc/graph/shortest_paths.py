"""Dijkstra's search, over lengths that lie alongside a graph's `indices`."""

import numpy as np

from distsrc.native.arrays import Array, Floats, Ints
from distsrc.native.compiled import inline, kernel

NOBODY = -1


@kernel
def shortest_paths(
    indptr: Ints, indices: Ints, lengths: Floats, source: int
) -> tuple[Floats, Ints]:
    """Each node's distance from `source`, or infinity, and the node before it, or `NOBODY`.

    Of several nodes that come before it on shortest paths, the lowest is taken.
    """
    distances = np.full(len(indptr) - 1, np.inf)
    previous = np.full(len(distances), NOBODY, np.int32)
    # A node enters the heap anew each time it comes nearer, and its older entries are skipped.
    keys, nodes = np.empty(len(indices) + 2), np.empty(len(indices) + 2, np.int32)
    distances[source], keys[0], nodes[0], size = 0.0, 0.0, source, 1
    while size:
        distance, node = keys[0], nodes[0]
        size -= 1
        _refill_top(keys, nodes, size)
        if distance > distances[node]:
            continue
        for arc in range(indptr[node], indptr[node + 1]):
            neighbor, reach = indices[arc], distance + lengths[arc]
            if reach < distances[neighbor]:
                distances[neighbor], previous[neighbor] = reach, node
                _lift(keys, nodes, size, reach, neighbor)
                size += 1
            elif reach == distances[neighbor] and reach > distance:
                previous[neighbor] = min(previous[neighbor], node)
    return distances, previous


@inline
def _lift(keys: Floats, nodes: Array, hole: int, key: float, node: int) -> None:
    """Put an entry in a binary heap, at a vacant leaf or above it."""
    while hole > 0:
        parent = (hole - 1) >> 1
        if keys[parent] <= key:
            break
        keys[hole], nodes[hole] = keys[parent], nodes[parent]
        hole = parent
    keys[hole], nodes[hole] = key, node


@inline
def _refill_top(keys: Floats, nodes: Array, size: int) -> None:
    """Sink the hole at the top to a leaf, which needs no guessed branch, and fill it from there."""
    hole = 0
    while 2 * hole + 2 <= size:
        child = 2 * hole + 1 + (keys[2 * hole + 2] < keys[2 * hole + 1])
        keys[hole], nodes[hole] = keys[child], nodes[child]
        hole = child
    _lift(keys, nodes, hole, keys[size], nodes[size])
