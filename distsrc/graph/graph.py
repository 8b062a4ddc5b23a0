"""A simple undirected graph, as sorted adjacency arrays and the user's labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.labels import MISSING, IntegerLabels, Label, Labels
from distsrc.native.arrays import Array, Floats, Ints, frozen, offsets_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_NODES = 2**31 - 1


class Dropped(NamedTuple):
    """The records that a simple graph has no place for. An edge's reverse is a repeat."""

    repeats: int = 0
    self_loops: int = 0


class Aliases(NamedTuple):
    """Other names that find a node, where a format has both ids and names."""

    labels: Labels
    nodes: Ints


class Graph:
    """A simple undirected graph. Get one from `read_graph`, `as_graph` or `Graph.from_edges`.

    Nodes are numbered 0..n-1 in label order. The neighbours of node `v` are
    `indices[indptr[v]:indptr[v + 1]]`, ascending, and `weights`, if any, lies alongside `indices`.
    The arrays are read-only.
    """

    def __init__(
        self,
        indptr: Ints,
        indices: Ints,
        labels: Labels,
        weights: Floats | None = None,
        dropped: Dropped = Dropped(),  # noqa: B008
        aliases: Aliases | None = None,
    ) -> None:
        self.indptr: Ints = frozen(indptr, np.int64)
        self.indices: Ints = frozen(indices, np.int32)
        self.weights: Floats | None = None if weights is None else frozen(weights, np.float64)
        self.labels = labels
        self.dropped = dropped
        self.aliases = aliases

    @classmethod
    def from_edges(
        cls,
        tails: Ints,
        heads: Ints,
        labels: Labels | int,
        weights: Floats | None = None,
        aliases: Aliases | None = None,
    ) -> Graph:
        """Join numbered nodes, dropping direction, self-loops and repeats.

        `labels` may be a count, for the labels 0..n-1. A repeated edge keeps its smallest weight.
        """
        count = len(labels) if isinstance(labels, Labels) else labels
        if count > MAX_NODES:
            raise InputError(f"{count:,} nodes are more than the limit of {MAX_NODES:,}")
        if not isinstance(labels, Labels):
            labels = IntegerLabels(np.arange(count))
        tails, heads, records = np.asarray(tails), np.asarray(heads), len(tails)
        if records and any(ends.min() < 0 or ends.max() >= count for ends in (tails, heads)):
            raise InputError(f"an edge names a node outside 0..{count - 1}")

        if (loops := tails == heads).any():
            tails, heads = tails[~loops], heads[~loops]
            weights = None if weights is None else weights[~loops]
        if weights is not None:
            _check_weights(tails, heads, weights, labels)
        arcs, weights = _sorted_arcs(tails, heads, weights)
        indptr = np.searchsorted(arcs, np.arange(count + 1) << 32)
        dropped = Dropped(repeats=len(tails) - len(arcs) // 2, self_loops=records - len(tails))
        return cls(indptr, arcs.astype(np.int32), labels, weights, dropped, aliases)

    @property
    def node_count(self) -> int:
        return len(self.labels)

    @property
    def edge_count(self) -> int:
        return len(self.indices) // 2

    @cached_property
    def degrees(self) -> Ints:
        return frozen(self.indptr[1:] - self.indptr[:-1], np.int32)

    @cached_property
    def components(self) -> Ints:
        """For each node, the lowest node of its connected component."""
        from distsrc.graph.traversal import find_components

        return frozen(find_components(self.indptr, self.indices), np.int32)

    def components_of(self, nodes: Ints) -> Ints:
        return self.components[nodes]

    def rows(self, nodes: Ints) -> tuple[Ints, Ints]:
        """The `indptr` and `indices` of some nodes alone. Neighbours keep their numbers."""
        from distsrc.graph.traversal import copy_rows

        indptr = offsets_of(self.indptr[nodes + 1] - self.indptr[nodes])
        return indptr, copy_rows(self.indptr, self.indices, nodes.astype(np.int64), indptr[-1])

    def find(self, labels: Sequence[Label] | Array) -> Ints:
        """The node of each label or alias, and `MISSING` where there is none."""
        nodes = self.labels.find(labels)
        if self.aliases is not None and len(missing := np.flatnonzero(nodes == MISSING)):
            found = self.aliases.labels.find([labels[place] for place in missing.tolist()])
            nodes[missing[found != MISSING]] = self.aliases.nodes[found[found != MISSING]]
        return nodes

    def nodes_of(self, labels: Iterable[Label]) -> Ints:
        """The node of each label. One that the graph lacks is an `InputError`."""
        if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            raise InputError(f"expected a collection of labels, such as [{labels!r}]")
        if isinstance(labels, np.ndarray) and labels.ndim == 2:  # a grid's nodes are pairs
            labels = map(tuple, labels.tolist())
        listed = labels if isinstance(labels, np.ndarray) and labels.ndim == 1 else list(labels)
        if len(listed) and isinstance(listed[0], bool | np.bool_):
            raise InputError("expected labels, not a mask of True and False")
        nodes = self.find(listed)
        if len(missing := np.flatnonzero(nodes == MISSING)):
            raise InputError(self.describe_missing(listed[missing[0]]))
        return nodes

    def describe_missing(self, label: Label) -> str:
        """Say that the graph lacks a label, and which one may have been meant."""
        text = str(label)
        nearest = self.labels.nearest(text)
        hint = "" if nearest is None else f"; did you mean {nearest!r}?"
        return f"the graph has no node {text!r}{hint}"

    def check_connected(self, nodes: Ints, what: str) -> None:
        """Refuse observations that no single source can explain."""
        components = self.components_of(nodes)
        if len(apart := np.flatnonzero(components != components[0])):
            first, other = map(str, self.labels.take(nodes[[0, apart[0]]]))
            raise InputError(
                f"no single source: the {what} {first!r} and {other!r} lie in different "
                "components of the graph"
            )

    def to_scipy(self) -> csr_array:
        """The symmetric adjacency matrix, in label order, holding the weights or else ones."""
        from scipy.sparse import csr_array

        values = np.ones(len(self.indices)) if self.weights is None else self.weights
        indptr = self.indptr.astype(np.int32 if len(self.indices) < 2**31 else np.int64)
        shape = (self.node_count, self.node_count)
        return csr_array((values, self.indices, indptr), shape=shape, copy=True)

    def __repr__(self) -> str:
        return f"<Graph of {self.node_count:,} nodes and {self.edge_count:,} edges>"


def _sorted_arcs(tails: Ints, heads: Ints, weights: Floats | None) -> tuple[Ints, Floats | None]:
    """Each edge once in each direction, as ascending `tail << 32 | head`, with its weight."""
    arcs: Ints = np.empty((2, len(tails)), np.int64)
    for half, high, low in (arcs[0], tails, heads), (arcs[1], heads, tails):
        half[:] = high
        half <<= 32
        np.bitwise_or(half, low, out=half, dtype=np.int64, casting="unsafe")
    arcs = arcs.reshape(-1)
    if weights is None:
        arcs.sort()
    else:
        order = arcs.argsort()
        arcs, weights = arcs[order], np.tile(weights, 2)[order]

    first = np.ones(len(arcs), bool)
    np.not_equal(arcs[1:], arcs[:-1], out=first[1:])
    if first.all():
        return arcs, weights
    if weights is not None:
        weights = np.minimum.reduceat(weights, np.flatnonzero(first))
    return arcs[first], weights


def _check_weights(tails: Ints, heads: Ints, weights: Floats, labels: Labels) -> None:
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))):
        tail, head = str(labels[tails[bad[0]]]), str(labels[heads[bad[0]]])
        raise InputError(
            f"the edge from {tail!r} to {head!r} has weight {weights[bad[0]]}; "
            "weights must be finite and above 0"
        )
