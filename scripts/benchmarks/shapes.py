"""Inputs that nothing was tuned to: a graph of some shape and size, and what was seen on it."""

import math
from functools import cache, cached_property
from pathlib import Path

import numpy as np

import distsrc
from distsrc.files.output import write_table
from distsrc.graph.labels import TextLabels

SENSORS = 50


def random(size):
    return distsrc.generate("barabasi-albert", nodes=size)


def path(size):
    return distsrc.Graph.from_edges(np.arange(size - 1), np.arange(1, size), size)


def star(size):
    return distsrc.Graph.from_edges(np.zeros(size - 1, int), np.arange(1, size), size)


def dense(size):
    """As many edges as `random` has, which join half of all pairs."""
    nodes = math.isqrt(20 * size)
    joined = np.triu(np.random.default_rng(0).random((nodes, nodes)) < 0.5)
    return distsrc.Graph.from_edges(*joined.nonzero(), nodes)


def pieces(size):
    """Half of the nodes in one component, and the others in pairs."""
    pairs = np.arange(size // 2, size - 1, 2)
    tails, heads = random(size // 2).to_scipy().nonzero()
    return distsrc.Graph.from_edges(np.r_[tails, pairs], np.r_[heads, pairs + 1], size)


def text(size):
    graph = random(size)
    labels = TextLabels.from_sorted([f"host-{node:07}.example" for node in range(size)])
    return distsrc.Graph(graph.indptr, graph.indices, labels)


# The graph, and how many nodes are observed, if not the usual number.
SHAPES = {
    **{make.__name__: (make, None) for make in (random, path, star, dense, pieces, text)},
    "one": (random, 1),
    "all": (random, math.inf),
}
GRAPHS = tuple(shape for shape, (_, observed) in SHAPES.items() if observed is None)


@cache
class Workload:
    """Each part is made when it is first asked for. Files go in `folder`."""

    def __init__(self, shape, size, folder, infected=200):
        make, self.observed = SHAPES[shape]
        self.size, self.graph, self.most_infected = size, make(size), infected
        self.stem = Path(folder, f"{shape}-{size}")
        self.start = self.graph.node_count // 3
        self.source = self.graph.labels[self.start]

    @cached_property
    def cascade(self):
        return distsrc.simulate_delays(self.graph, self.source)

    @cached_property
    def reached(self):
        return self.graph.nodes_of(sorted(self.cascade.times, key=self.cascade.times.get))

    @cached_property
    def infected(self):
        """The first nodes that the spread reached."""
        count = self.observed or min(self.most_infected, len(self.reached) // 5)
        return self.graph.labels.take(self.reached[: min(count, len(self.reached))])

    @cached_property
    def times(self):
        """Of sensors drawn evenly from the nodes that it reached."""
        count = self.observed or min(SENSORS, len(self.reached) // 5)
        sensors = np.random.default_rng(0).permutation(self.reached)
        labels = self.graph.labels.take(sensors[: min(count, len(sensors))])
        return {label: self.cascade.times[label] for label in labels}

    @cached_property
    def matrix(self):
        return self.graph.to_scipy()

    @cached_property
    def igraph(self):
        import igraph

        ends = np.column_stack(self.matrix.nonzero())
        graph = igraph.Graph(n=self.graph.node_count, edges=ends[ends[:, 0] < ends[:, 1]])
        if isinstance(self.source, str):
            graph.vs["name"] = list(self.graph.labels)
        return graph

    @cached_property
    def networkx(self):
        import networkx

        return networkx.Graph(zip(*map(self.graph.labels.take, self.matrix.nonzero()), strict=True))

    def graph_file(self, suffix=".txt"):
        return self._file(suffix, lambda path: distsrc.write_graph(self.graph, path))

    def infected_file(self):
        return self._file(
            "-infected.csv", lambda path: write_table(path, ["node"], zip(self.infected))
        )

    def arrivals_file(self):
        rows = self.times.items()
        return self._file("-arrivals.csv", lambda path: write_table(path, ["node", "time"], rows))

    def output(self, suffix):
        return f"{self.stem}-output{suffix}"

    def _file(self, suffix, write):
        if not Path(path := f"{self.stem}{suffix}").exists():
            write(path)
        return path
