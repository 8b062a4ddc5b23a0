"""Naive guesses, which any method worth its cost should beat. They keep to the right component."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from distsrc.graph.adapters import GraphLike
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.methods.job import start_job
from distsrc.methods.snapshot.closeness_center import closeness_center
from distsrc.native.arrays import Ints
from distsrc.observations.arrivals import gather_evidence
from distsrc.observations.records import Arrivals
from distsrc.observations.snapshots import infected_nodes
from distsrc.result import Result, Standings, rank

LANDMARKS = 1024

_middles: WeakKeyDictionary[Graph, dict[tuple[int, int], Standings]] = WeakKeyDictionary()


def random(graph: GraphLike, observed: Iterable[Label] | Arrivals, *, top: int = 10) -> Result:
    """All nodes tie, which earns exactly what a random pick would on average."""
    with start_job("random", graph, None, top) as job:
        nodes = _members(job.graph, _component(job.graph, observed))
        zeros = np.zeros(len(nodes), np.int64)
        return job.result(Result, Standings(nodes, zeros, zeros))


def earliest_sensor(graph: GraphLike, arrivals: Arrivals, *, top: int = 10) -> Result:
    """The sensors, in the order in which they were reached."""
    with start_job("earliest-sensor", graph, None, top) as job:
        evidence = gather_evidence(job.graph, arrivals)
        return job.result(Result, rank(evidence.nodes, evidence.times, top, lowest_wins=True))


def middle(graph: GraphLike, observed: Iterable[Label] | Arrivals, *, top: int = 10) -> Result:
    """The nodes by their sum of hops to all others, or on a large graph to a sample of them."""
    with start_job("middle", graph, None, top) as job:
        graph = job.graph
        component, known = _component(graph, observed), _middles.setdefault(graph, {})
        if (component, top) not in known:
            landmarks = np.random.default_rng(0).permutation(_members(graph, component))[:LANDMARKS]
            ranked = closeness_center(graph, graph.labels.take(landmarks), top=top)
            known[component, top] = ranked.standings
        return job.result(Result, known[component, top])


def _component(graph: Graph, observed: Iterable[Label] | Arrivals) -> int:
    if isinstance(observed, Arrivals):
        return int(graph.components[gather_evidence(graph, observed).nodes[0]])
    return int(graph.components[infected_nodes(graph, observed)[0]])


def _members(graph: Graph, component: int) -> Ints:
    return np.flatnonzero(graph.components == component)
