"""Spread with a random delay on each edge, where a node is reached along its quickest path."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from distsrc.errors import InputError, check_choice, check_count, check_positive
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.graph.shortest_paths import NOBODY, shortest_paths
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform
from distsrc.notices import notice
from distsrc.observations.records import Arrivals

LAWS = ("gaussian", "exponential", "geometric")
_GAUSSIAN, _EXPONENTIAL = LAWS.index("gaussian"), LAWS.index("exponential")


class Law(NamedTuple):
    """How the delay of an edge of weight 1 is distributed."""

    name: str
    mean: float
    std: float

    def draw(self, graph: Graph, seed: int) -> Floats:
        """A delay for each edge, the same in both directions, alongside `graph.indices`."""
        weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights.copy()
        if self.name == "geometric" and self.mean * weights.min(initial=math.inf) < 1:
            raise InputError(
                "geometric delays are whole numbers from 1 up, so mean must be at least "
                f"{1 / weights.min():g}, not {self.mean:g}"
            )
        law = LAWS.index(self.name)
        _turn_into_delays(graph.indptr, graph.indices, weights, law, self.mean, self.std, seed)
        return weights


def delay_law(law: str = "gaussian", mean: float = 1.0, std: float | None = None) -> Law:
    """Check a law's options. Only the Gaussian law has a deviation of its own."""
    law, mean = check_choice("law", law, LAWS), check_positive("mean", mean)
    if std is not None:
        std = check_positive("std", std)
    if law == "gaussian":
        return Law(law, mean, mean / 4 if std is None else std)
    implied = mean if law == "exponential" else math.sqrt(mean * max(mean - 1, 0))
    if std is not None and not math.isclose(std, implied, abs_tol=1e-5 * mean):
        notice(f"std is unused: {law} delays of mean {mean:g} have a deviation of {implied:g}")
    return Law(law, mean, implied)


@dataclass(frozen=True, eq=False)
class Cascade:
    """One simulated spread, which left its source at time 0.

    Attributes
    ----------
    reached_at, reached_from
        By node number: the time, or infinity, and the neighbour, or -1.
    """

    graph: Graph
    source: Label
    reached_at: Floats
    reached_from: Ints

    @cached_property
    def times(self) -> dict[Label, float]:
        """When each node was reached. Those in other components are left out."""
        nodes = np.flatnonzero(np.isfinite(self.reached_at))
        times = self.reached_at[nodes].tolist()
        return dict(zip(self.graph.labels.take(nodes), times, strict=True))

    @cached_property
    def directions(self) -> dict[Label, Label]:
        """The neighbour that each node but the source was reached from."""
        nodes, take = np.flatnonzero(self.reached_from != NOBODY), self.graph.labels.take
        return dict(zip(take(nodes), take(self.reached_from[nodes]), strict=True))

    def observe(self, sensors: Iterable[Label], *, directions: bool = False) -> Arrivals:
        """What some sensors would report, as the estimators take it."""
        nodes, labels = self.graph.nodes_of(sensors), self.graph.labels
        times, senders = self.reached_at[nodes], None
        if directions:
            known = self.reached_from[nodes].tolist()
            senders = [None if sender == NOBODY else labels[sender] for sender in known]
        return Arrivals(labels.take(nodes), np.where(np.isinf(times), np.nan, times), senders)


def simulate_delays(
    graph: GraphLike,
    source: Label | None = None,
    *,
    law: str = "gaussian",
    mean: float = 1.0,
    std: float | None = None,
    weight: str | bool | None = None,
    seed: int = 0,
) -> Cascade:
    """Spread from a source, with an independent random delay on each edge.

    Parameters
    ----------
    source
        By default, a node drawn evenly.
    law
        `"gaussian"` (redrawn until positive), `"exponential"`, or `"geometric"` (1, 2, 3, ...).
    mean, std
        Of one edge's delay. Only the Gaussian law takes `std`, by default a quarter of the mean.
    weight
        The edge attribute that holds the weights. An edge of weight w has a mean of w × `mean`,
        and under the Gaussian law a variance of w × `std`².

    Examples
    --------
    >>> import networkx
    >>> cascade = simulate_delays(networkx.path_graph("abc"), "a", law="geometric", mean=1)
    >>> cascade.times, cascade.directions
    ({'a': 0.0, 'b': 1.0, 'c': 2.0}, {'b': 'a', 'c': 'b'})
    """
    graph, seed = as_graph(graph, weight), check_count("seed", seed, least=0)
    delays = delay_law(law, mean, std).draw(graph, seed)
    if not graph.node_count:
        raise InputError("the graph has no nodes")
    if source is None:
        start = int(np.random.default_rng(seed).integers(graph.node_count))
    else:
        start = int(graph.nodes_of([source])[0])
    paths = shortest_paths(graph.indptr, graph.indices, delays, start)
    return Cascade(graph, graph.labels[start], *paths)


@kernel
def _turn_into_delays(
    indptr: Ints, indices: Ints, weights: Floats, law: int, mean: float, std: float, seed: int
) -> None:
    stream = mix(seed, law)
    # Rows ascend, so each node's arcs to lower nodes come up in the order that they lie in.
    reverse = indptr.copy()
    for node in range(len(indptr) - 1):
        for arc in range(reverse[node], indptr[node + 1]):
            neighbor, weight = indices[arc], weights[arc]
            key = mix(mix(stream, node), neighbor)
            weights[arc] = _delay(key, law, mean * weight, std * math.sqrt(weight))
            weights[reverse[neighbor]] = weights[arc]
            reverse[neighbor] += 1


@inline
def _delay(key: int, law: int, mean: float, std: float) -> float:
    if law == _GAUSSIAN:
        while True:
            radius = math.sqrt(2 * _exponential(key))
            delay = mean + std * radius * math.cos(2 * math.pi * uniform(mix(key, 0)))
            if delay > 0:
                return delay
            key = mix(key, 1)
    if law == _EXPONENTIAL:
        return mean * _exponential(key)
    return 1 + np.floor(_exponential(key) / -math.log1p(-1 / mean))


@inline
def _exponential(key: int) -> float:
    return -math.log(1 - uniform(key))
