"""The plan for a tree, from one pass up it and one pass down, whatever the number of sensors."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from distsrc.methods.sensors.routing.core import Core
from distsrc.methods.sensors.routing.plan import MERGE, ROOT, Plan
from distsrc.native.arrays import Array, Floats, Ints
from distsrc.native.compiled import inline, kernel

EMPTY = -1
Branch: TypeAlias = tuple[int, float]  # a subtree or `EMPTY`, and the length down to it


class TreePlanner:
    def __init__(self, core: Core, sensors: Ints) -> None:
        self.core, self.sensors = core, sensors

    def plans(self, candidates: Ints, sensors: Ints) -> Iterator[Plan]:
        """One plan for all the candidates. `sensors` are places among all sensors."""
        indptr, indices, lengths, *_ = self.core
        merges = np.empty(3 * self.core.size + len(sensors), MERGE)
        roots = np.empty(len(candidates), ROOT)
        merged = _plan(indptr, indices, lengths, self.sensors[sensors], candidates, merges, roots)
        yield Plan(merges[:merged], roots)


@kernel
def _plan(
    indptr: Ints,
    indices: Ints,
    lengths: Floats,
    sensors: Ints,
    candidates: Ints,
    merges: Array,
    roots: Array,
) -> int:
    size = len(indptr) - 1
    parents, inward, outward = np.zeros(size, np.int32), np.ones(size), np.ones(size)
    for node in range(size):
        for arc in range(indptr[node], indptr[node + 1]):
            length = lengths[arc] if len(lengths) else 1.0
            if indices[arc] < node:  # in preorder, only the parent comes earlier
                parents[node], inward[node] = indices[arc], length
            else:
                outward[indices[arc]] = length

    # Seen from a node: the sensors below it, and those outside its subtree. Seen from its parent:
    # the parent itself and the later siblings, and the outside together with the earlier siblings.
    below, outside = [(EMPTY, 0.0)] * size, [(EMPTY, 0.0)] * size
    later, earlier = [(EMPTY, 0.0)] * size, [(EMPTY, 0.0)] * size
    for number in range(len(sensors)):
        below[sensors[number]] = number, 0.0
    used = np.zeros(1, np.int64)
    last_child = np.zeros(size, np.int32)

    for node in range(size - 1, 0, -1):
        parent = parents[node]
        last_child[parent] = max(last_child[parent], node)
        later[node], branch = below[parent], _lengthen(below[node], inward[node])
        below[parent] = _join(below[parent], branch, merges, used, len(sensors))
    for node in range(1, size):
        parent = parents[node]
        others = _join(earlier[parent], later[node], merges, used, len(sensors))
        outside[node] = earlier[node] = _lengthen(others, outward[node])
        if node != last_child[parent]:
            branch = _lengthen(below[node], inward[node])
            earlier[parent] = _join(earlier[parent], branch, merges, used, len(sensors))
    for place, node in enumerate(candidates):
        whole = _join(below[node], outside[node], merges, used, len(sensors))
        roots[place].subtree, roots[place].length = whole
    return used[0]


@inline
def _lengthen(branch: Branch, length: float) -> Branch:
    return branch[0], branch[1] + length


@inline
def _join(left: Branch, right: Branch, merges: Array, used: Ints, sensor_count: int) -> Branch:
    if left[0] == EMPTY or right[0] == EMPTY:
        return right if left[0] == EMPTY else left
    merge = merges[used[0]]
    merge.left, merge.left_length = left
    merge.right, merge.right_length = right
    used[0] += 1
    return sensor_count + used[0] - 1, 0.0
