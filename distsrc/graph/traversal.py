"""Walks over a whole graph's adjacency arrays."""

import numpy as np

from distsrc.native.arrays import Ints
from distsrc.native.compiled import inline, kernel

UNREACHED = -1


@kernel
def hop_distances(indptr: Ints, indices: Ints, source: int) -> Ints:
    """Hops from `source` to each node, or `UNREACHED`."""
    hops = np.full(len(indptr) - 1, UNREACHED, np.int32)
    queue = np.empty(len(hops), np.int32)
    hops[source], queue[0] = 0, source
    head, tail = 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            if hops[neighbor] == UNREACHED:
                hops[neighbor] = hops[node] + 1
                queue[tail] = neighbor
                tail += 1
    return hops


@kernel
def find_components(indptr: Ints, indices: Ints) -> Ints:
    """For each node, the lowest node of its component, by union-find."""
    parent = np.empty(len(indptr) - 1, np.int32)
    for node in range(len(parent)):
        parent[node] = root = node
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            if neighbor > node:
                break
            other = root_of(parent, neighbor)
            parent[max(root, other)] = root = min(root, other)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return parent


@inline
def root_of(parent: Ints, node: int) -> int:
    """The root of a node's tree in a union-find forest, halving the path to it."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def copy_rows(indptr: Ints, indices: Ints, rows: Ints, size: int) -> Ints:
    """The entries of some rows, `size` in all, end to end."""
    copied = np.empty(size, np.int32)
    filled = 0
    for row in rows:
        for entry in indices[indptr[row] : indptr[row + 1]]:
            copied[filled] = entry
            filled += 1
    return copied
