"""The part of a graph that bears on a snapshot, and the likely sources in it.

The likelihood methods work in this part alone, so their cost does not follow the whole graph.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.subgraph import subgraph
from distsrc.graph.traversal import expand, hop_distances, root_of
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel
from distsrc.observations.states import HEALTHY, INFECTED, RECOVERED
from distsrc.result import Result

FEW_ARCS = 16_000  # cheap to take in, whatever the outbreak's size
WIDEST_LEVEL = 4  # in outbreaks' worth of arcs; small worlds pass it at once, and maps never
WITNESSES = 32
HEALTHY_HANDICAP = 2.0  # hops


@dataclass(kw_only=True)
class LikelihoodResult(Result):
    """The highest score wins.

    Attributes
    ----------
    scored
        How many candidates were scored.
    exhaustive
        Whether those were all the nodes that could have been the source.
    """

    scored: int
    exhaustive: bool


class Neighborhood(NamedTuple):
    """A connected part of a graph that holds every infected and recovered node."""

    graph: Graph
    nodes: Ints  # their numbers in the whole graph, ascending
    degrees: Ints  # in the whole graph
    states: Ints
    depths: Ints  # hops to the nearest infected or recovered node

    @property
    def marked(self) -> Ints:
        return np.flatnonzero(self.states)

    @property
    def whole(self) -> bool:
        """Whether this is an entire component."""
        return int(self.degrees.sum()) == len(self.graph.indices)

    @property
    def exposure(self) -> Floats:
        """The share of each node's neighbours that are infected or recovered."""
        _, neighbors = self.graph.rows(self.marked)
        return np.bincount(neighbors, minlength=len(self.nodes)) / self.degrees.clip(1)

    def hops_from(self, node: int) -> Ints:
        return hop_distances(self.graph.indptr, self.graph.indices, int(node))

    def reach(self, node: int) -> int:
        """Hops from a node to the farthest marked one."""
        return int(self.hops_from(node)[self.marked].max())

    def part(self, kept: Ints) -> "Neighborhood":
        return Neighborhood(subgraph(self.graph, kept), *(column[kept] for column in self[1:]))


def neighborhood_of(graph: Graph, infected: Ints, recovered: Ints, least: int = 0) -> Neighborhood:
    """The surroundings of a snapshot, of `least` nodes or more if there are that many.

    They join up the marked nodes, and then reach as far again as those lie apart, since an old
    outbreak is a ring round its source. In a small world that would be everything, so they end
    where they widen sharply.
    """
    marked = np.concatenate([infected, recovered])

    def region(reach: int) -> Neighborhood:
        depths, seen = np.zeros(graph.node_count, np.int32), np.zeros(graph.node_count, np.uint8)
        seen[marked] = 1
        nodes = np.sort(_explore(graph.indptr, graph.indices, marked, reach, least, depths, seen))
        states = np.zeros(len(nodes), np.int8)
        states[np.searchsorted(nodes, infected)] = INFECTED
        states[np.searchsorted(nodes, recovered)] = RECOVERED
        degrees = graph.indptr[nodes + 1] - graph.indptr[nodes]
        return Neighborhood(subgraph(graph, nodes), nodes, degrees, states, depths[nodes] - 1)

    near = region(1)
    span = near.reach(near.marked[0])
    return near if near.whole or span <= near.depths.max() else region(span)


def central_nodes(region: Neighborhood) -> Ints:
    """All nodes, from the nearest to a well-spread sample of the marked ones to the farthest.

    A healthy source must have recovered, and has mostly left infected neighbours.
    """
    marked = region.marked
    farthest, squares = np.zeros(len(region.nodes), np.int32), np.zeros(len(region.nodes))
    apart = region.hops_from(marked[0])[marked]
    witnesses = min(WITNESSES, len(marked))
    for taken in range(witnesses):
        hops = region.hops_from(marked[apart.argmax()])
        apart = np.minimum(apart, hops[marked]) if taken else hops[marked]
        np.maximum(farthest, hops, out=farthest)
        squares += np.square(hops, dtype=np.float64)
    handicap = HEALTHY_HANDICAP * (region.states == HEALTHY) * (1 - region.exposure)
    return np.argsort(farthest + np.sqrt(squares / witnesses) + handicap, kind="stable")


@kernel
def _explore(
    indptr: Ints, indices: Ints, marked: Ints, reach: int, least: int, depths: Ints, seen: Ints
) -> Ints:
    """Search outward from all marked nodes at once, a level at a time, noting depths from 1."""
    found = np.empty(len(depths) + 1, np.int32)
    origin = np.empty(len(depths), np.int32)  # the place in `marked` that a node was reached from
    groups = np.empty(len(marked), np.int32)  # union-find over those places
    for place, node in enumerate(marked):
        found[place], origin[node], groups[place], depths[node] = node, place, place, 1
    start, count, pieces = 0, len(marked), len(marked)
    depth = total = widest = 0
    while start < count:
        level, arcs = found[start:count], 0
        for node in level:
            arcs += indptr[node + 1] - indptr[node]
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                if pieces == 1:
                    break
                if depths[neighbor]:
                    one, other = root_of(groups, origin[node]), root_of(groups, origin[neighbor])
                    groups[one] = other
                    pieces -= one != other
        total += arcs
        if depth == 0:
            widest = WIDEST_LEVEL * arcs + FEW_ARCS
        enough = pieces == 1 and count >= least
        if enough and (arcs > widest or (depth >= reach and total > FEW_ARCS)):
            break
        start, depth = count, depth + 1
        for node in level:
            first = count
            count = expand(indptr, indices, node, found, count, seen, 1)
            for new in found[first:count]:
                origin[new], depths[new] = origin[node], depth + 1
    return found[:count]
