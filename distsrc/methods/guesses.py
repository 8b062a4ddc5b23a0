"""Naive guesses, which any method worth its cost should beat. They keep to the right component."""

from weakref import WeakKeyDictionary

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.methods.job import Job
from distsrc.methods.snapshot.closeness_center import closeness_center
from distsrc.methods.wrapper import Scores, method
from distsrc.result import Result, Standings

LANDMARKS = 1024

_middles: WeakKeyDictionary[Graph, dict[tuple[int, int], Standings]] = WeakKeyDictionary()


@method
def random(job: Job) -> Scores[Result]:
    """All nodes tie, which earns exactly what a random pick would on average."""
    nodes = job.observations.candidates
    return Scores(nodes, np.zeros(len(nodes), np.int64), Result)


@method
def earliest_sensor(job: Job) -> Scores[Result]:
    """The sensors, each by how soon it was reached after the first of a cascade."""
    cascades = job.observations.timed().by_cascade()
    nodes, lags = map(np.concatenate, zip(*((n, t - t.min()) for n, t in cascades), strict=True))
    by_lag = lags.argsort(kind="stable")
    sensors, firsts = np.unique(nodes[by_lag], return_index=True)
    return Scores(sensors, lags[by_lag][firsts], Result, lowest_wins=True)


@method
def middle(job: Job) -> Scores[Result]:
    """The nodes by their sum of hops to all others, or on a large graph to a sample of them."""
    graph, top = job.graph, job.top + len(job.ruled_out)
    component, known = (
        int(graph.components[job.observations.cases[0]]),
        _middles.setdefault(graph, {}),
    )
    if (component, top) not in known:
        members = np.flatnonzero(graph.components == component)
        landmarks = np.random.default_rng(0).permutation(members)[:LANDMARKS]
        known[component, top] = closeness_center(
            graph, graph.labels.take(landmarks), top=top
        ).standings
    return Scores(*known[component, top][:2], Result, lowest_wins=True)
