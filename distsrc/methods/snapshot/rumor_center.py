"""The rumor centre of Shah and Zaman: the node whose infection orders are likeliest."""

import math

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.graph import Graph
from distsrc.graph.subgraph import subgraph
from distsrc.graph.traversal import expand
from distsrc.methods.job import Job
from distsrc.methods.wrapper import Scores, method
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel
from distsrc.native.vectors import index
from distsrc.notices import Progress
from distsrc.parallel.world import World
from distsrc.result import Result

MAX_WORK = 10**12  # arcs searched by a rank: about half an hour
ROOTS_AT_ONCE = 256


@method
def rumor_center(job: Job) -> Scores[Result]:
    """Find the source of an outbreak without recovery, whose infected nodes are connected.

    A node's score is the logarithm of the number of orders in which the infection can cover its
    breadth-first tree of the cases, times the probability of the breadth-first order. On a regular
    tree that is the snapshot's probability. Recovered nodes count with the infected.

    Examples
    --------
    >>> import networkx
    >>> rumor_center(networkx.path_graph(11), [2, 3, 4, 5, 6]).source
    4
    """
    nodes = job.observations.cases
    outbreak = subgraph(job.graph, nodes)
    if outbreak.components.any():
        apart = nodes[[0, int(outbreak.components.argmax())]]
        first, other = map(str, job.graph.labels.take(apart))
        raise InputError(
            "the rumor centre needs connected infected nodes, but no path of them joins "
            f"{first!r} to {other!r}; reverse-infection and dmp allow for recovery"
        )

    # Each infection takes one edge off the outbreak's boundary, and adds the node's others.
    growth = job.graph.indptr[nodes + 1] - job.graph.indptr[nodes] - 2
    logs = np.log(np.arange(growth.clip(1).sum() + 3).clip(1))
    orders = math.lgamma(len(nodes) + 1)
    if np.ptp(growth):
        sizes: Ints = np.ones(len(nodes), np.int64)
        scores = orders - _search_all(outbreak, sizes, growth, logs, job.world).sum(axis=1)
        searched = len(nodes)
    else:  # all orders are equally likely, so the trees that hang from the cycles need no search
        peeled, parents, sizes = _peel(outbreak.indptr, outbreak.indices)
        core = np.flatnonzero(parents < 0)
        boundaries = 2 + growth[:-1].cumsum()
        scores = np.full(len(nodes), orders - logs[sizes[peeled]].sum() - logs[boundaries].sum())
        sums = _search_all(subgraph(outbreak, core), sizes[core], growth, logs, job.world)
        scores[core] -= sums[:, 0]
        _reroot(peeled, parents, sizes, scores)
        searched = len(core)

    rounding = np.finfo(float).eps * len(nodes) * logs[-1] * (searched + 8)
    return Scores(nodes, scores, Result, tolerance=rounding)


def _search_all(graph: Graph, sizes: Ints, growth: Ints, logs: Floats, world: World) -> Floats:
    if graph.node_count * len(graph.indices) > MAX_WORK * world.size:
        raise InputError(
            f"the rumor centre would search {graph.edge_count:,} edges from each of "
            f"{graph.node_count:,} nodes, which takes too long: use more ranks, or jordan-center"
        )
    roots = np.arange(graph.node_count)[world.share(graph.node_count)]
    sums, progress = np.empty((len(roots), 2)), Progress()
    for start in range(0, len(roots), ROOTS_AT_ONCE):
        progress("scored %d of %d candidates", start * world.size, graph.node_count)
        batch = slice(start, start + ROOTS_AT_ONCE)
        sums[batch] = _search(graph.indptr, graph.indices, sizes, growth, logs, roots[batch])
    return world.concatenate(sums)


@kernel
def _peel(indptr: Ints, indices: Ints) -> tuple[Ints, Ints, Ints]:
    """Take off leaves until cycles or one node are left.

    Gives the nodes in the order taken, what each hung from (else -1), and the size of its tree.
    """
    count = len(indptr) - 1
    degrees, peeled = np.empty(count, np.int64), np.empty(count, np.int64)
    parents, sizes = np.empty(count, np.int64), np.empty(count, np.int64)
    for node in range(count):
        degrees[node], parents[node], sizes[node] = indptr[node + 1] - indptr[node], -1, 1
    taken = 0
    for node in range(count):
        while degrees[node] == 1:
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                if parents[neighbor] < 0:
                    parents[node] = neighbor
            peeled[taken], degrees[node] = node, 0
            taken += 1
            sizes[parents[node]] += sizes[node]
            node = parents[node]
            degrees[node] -= 1
    return peeled[:taken], parents, sizes


@kernel
def _search(
    indptr: Ints, indices: Ints, sizes: Ints, growth: Ints, logs: Floats, roots: Ints
) -> Floats:
    """Two sums of logarithms for each root's breadth-first search.

    One is over the sizes of its subtrees, and one over the boundary's before each infection.
    """
    count, sums = len(sizes), np.zeros((len(roots), 2))
    queue, parent_place = np.empty(count + 1, np.int32), np.zeros(count + 1, np.int32)
    seen_by, below = np.zeros(count, np.int32), np.zeros(count, np.int64)
    for turn, root in enumerate(roots):
        queue[0], seen_by[root] = root, turn + 1
        head, tail = 0, 1
        while tail < count:
            first_child = tail
            tail = expand(indptr, indices, queue[head], queue, tail, seen_by, turn + 1)
            for child in range(first_child, tail):
                parent_place[child] = head
            head += 1
        boundary, subtrees, boundaries = 2, 0.0, 0.0
        for place in range(count - 1, -1, -1):
            size = below[place] + sizes[index(queue[place])]
            below[index(parent_place[place])] += size
            below[place] = 0
            subtrees += logs[index(size)]
        for node in queue[: count - 1]:
            boundary += growth[index(node)]
            boundaries += logs[index(boundary)]
        sums[turn, 0], sums[turn, 1] = subtrees, boundaries
    return sums


@kernel
def _reroot(peeled: Ints, parents: Ints, sizes: Ints, scores: Floats) -> None:
    """Moving the root across a bridge changes only the sizes at its two ends."""
    for node in peeled[::-1]:
        change = math.log(sizes[node] / (len(sizes) - sizes[node]))
        scores[node] = scores[parents[node]] + change
