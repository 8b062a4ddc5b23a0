"""One rank's part of a graph: its own nodes, their links, and the borders that those cross."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints, frozen


class Borders(NamedTuple):
    """The nodes on each side of the border with each neighbouring shard.

    A node's *seat* at a border is its place, in label order, among its shard's nodes there. Both
    sides work that out alone, so a seat is all the address that a message needs.
    """

    ghosts: Sequence[Ints]  # for each border, the ghost in each seat on the far side
    starts: Ints  # our seats at all borders, numbered in a row: where each border's begin
    seat_indptr: Ints  # own node v has the entries seat_indptr[v]:seat_indptr[v + 1] below
    seat_borders: Ints
    seats: Ints


@dataclass(frozen=True)
class Shard:
    """Own nodes have the local numbers 0..size-1, in label order. Ghosts follow them.

    A ghost is another rank's node with a link to one of ours. It has no state here, only links.

    Attributes
    ----------
    nodes
        The graph's number for each local number.
    indptr, indices
        For each own node and each ghost, the *own* nodes that it is linked to.
    degrees
        Of the own nodes, in the whole graph.
    """

    size: int
    nodes: Ints
    indptr: Ints
    indices: Ints
    degrees: Ints
    borders: Borders

    def locate(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Which of some nodes of the graph are ours, as places in `nodes` and as local numbers."""
        own = self.nodes[: self.size]
        local = np.searchsorted(own, nodes.astype(own.dtype))
        places = np.flatnonzero(local < self.size)
        places = places[own[local[places]] == nodes[places]]
        return places, local[places]


def whole_shard(graph: Graph) -> Shard:
    """The shard of a lone rank, which shares the graph's arrays."""
    none = np.zeros(0, np.int32)
    nodes = frozen(np.arange(graph.node_count, dtype=np.int32), np.int32)
    borders = Borders([], np.zeros(1, np.int64), none, none, none)
    return Shard(graph.node_count, nodes, graph.indptr, graph.indices, graph.degrees, borders)
