"""Small random inputs for the sensor methods."""

import networkx as nx
import numpy as np

import distsrc


def random_graph(seed, size=16, extra=0):
    """A tree with some extra edges. Its decimal weights make many paths tie."""
    rng, graph = np.random.default_rng(seed), nx.random_labeled_tree(size, seed=seed)
    graph.add_edges_from(rng.choice(size, 2, replace=False).tolist() for _ in range(extra))
    nx.set_edge_attributes(graph, {edge: rng.integers(1, 4) / 10 for edge in graph.edges}, "km")
    return graph


def outbreak(graph, count, seed, source=None, jitter=0.0, **options):
    """The times at some random sensors."""
    rng = np.random.default_rng(seed)
    times = distsrc.simulate_delays(graph, source, seed=seed, **options).times
    sensors = rng.choice(list(times), count, replace=False).tolist()
    return {sensor: rng.normal(100 + times[sensor], jitter) for sensor in sensors}


def scores(method, graph, arrivals, **options):
    """Every candidate's score, best first."""
    return dict(method(graph, arrivals, top=10**9, **options).ranking)
