"""Scoring a few candidates exactly, on a graph whose whole table of routes is too costly."""

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.methods.sensors.routing.core import OUTSIDE, core_of
from distsrc.methods.sensors.routing.routes import route_searcher
from distsrc.native.arrays import Array, Ints, offsets_of
from distsrc.native.compiled import inline, kernel
from distsrc.notices import Progress
from distsrc.observations.arrivals import ArrivalTimes
from distsrc.parallel.world import World

EARLIEST = 32  # sensors in the cheap pass: on most graphs, one page of routes


def earliest_reports(evidence: ArrivalTimes) -> ArrivalTimes:
    """The reports of the sensors that were reached soonest, which say most about the source."""
    delays = np.concatenate([times - times.min() for _, times in evidence.by_cascade()])
    in_turn = evidence.nodes[np.argsort(delays, kind="stable")]
    _, firsts = np.unique(in_turn, return_index=True)
    chosen = in_turn[np.sort(firsts)[:EARLIEST]]
    return evidence.select(np.flatnonzero(np.isin(evidence.nodes, chosen)))


def union_of_trees(graph: Graph, candidates: Ints, sensors: Ints, world: World) -> Graph:
    """The graph cut down to the trees from some candidates to the sensors. Collective.

    Those candidates' scores are the same in it as in the whole graph.
    """
    core = core_of(graph, graph.weights, sensors)
    starts, ends = np.unique(core.anchors[candidates]), core.anchors[sensors]
    searcher, _ = route_searcher(core, starts)
    page, steps = searcher.new_page(), (searcher.steps >> searcher.shift).astype(np.int64)
    used, progress = np.zeros(core.size, np.uint8), Progress()
    for first in range(0, len(starts), searcher.lanes)[world.rank :: world.size]:
        some = starts[first : first + searcher.lanes]
        searcher.fill(page, some)
        for lane, start in enumerate(some.tolist()):
            progress("searching from candidate %d of %d", first + lane + 1, len(starts))
            routes = page[:, lane]
            _mark_tree(core.indptr, core.indices, steps, routes, searcher.shift, start, ends, used)

    kept = (core.anchors != OUTSIDE) & (world.reduce(used, "max")[core.anchors] > 0)
    arcs = kept.repeat(graph.degrees) & kept[graph.indices]
    weights = None if graph.weights is None else graph.weights[arcs]
    return Graph(offsets_of(arcs)[graph.indptr], graph.indices[arcs], graph.labels, weights)


@kernel
def _mark_tree(
    indptr: Ints,
    indices: Ints,
    steps: Ints,
    routes: Array,
    shift: int,
    start: int,
    ends: Ints,
    used: Array,
) -> None:
    """Mark the shortest path from `start` to each of `ends` that comes first in label order."""
    # Back from the ends, find the nodes on any shortest path.
    stack, wanted = np.empty(len(routes), np.int32), np.zeros(len(routes), np.bool_)
    for place, node in enumerate(ends):
        stack[place], wanted[node] = node, True
    size = len(ends)
    while size:
        size -= 1
        node = stack[size]
        for arc in range(indptr[node], indptr[node + 1]):
            neighbor = indices[arc]
            if _gap(routes, shift, neighbor, node) == steps[arc] and not wanted[neighbor]:
                stack[size], wanted[neighbor] = neighbor, True
                size += 1

    # A depth-first walk through those meets each by its first path.
    parents, next_arcs = stack, np.empty(len(routes), np.int64)
    node, arc = start, indptr[start]
    while node != start or arc < indptr[start + 1]:
        if arc == indptr[node + 1]:
            node, arc = parents[node], next_arcs[parents[node]]
        elif wanted[indices[arc]] and _gap(routes, shift, node, indices[arc]) == steps[arc]:
            parents[indices[arc]], next_arcs[node], wanted[indices[arc]] = node, arc + 1, False
            node, arc = indices[arc], indptr[indices[arc]]
        else:
            arc += 1

    in_tree = np.zeros(len(routes), np.bool_)
    used[start] = in_tree[start] = True
    for node in ends:
        while not in_tree[node]:
            used[node] = in_tree[node] = True
            node = parents[node]


@inline
def _gap(routes: Array, shift: int, nearer: int, farther: int) -> np.int64:
    return (np.int64(routes[farther]) >> shift) - (np.int64(routes[nearer]) >> shift)
