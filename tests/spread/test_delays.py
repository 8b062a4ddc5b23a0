import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import distsrc
from distsrc.spread.delays import Delays
from distsrc.spread.registry import LAWS

LEAVES = 20_000


def star(weight=None):
    weights = None if weight is None else np.full(LEAVES, weight)
    hub, leaves = np.zeros(LEAVES, int), np.arange(1, LEAVES + 1)
    return distsrc.Graph.from_edges(hub, leaves, LEAVES + 1, weights)


@pytest.mark.parametrize(
    ("options", "weight", "expected"),
    [
        ({}, None, stats.truncnorm(-4, np.inf, 1, 0.25)),
        ({"mean": 1, "std": 2}, None, stats.truncnorm(-0.5, np.inf, 1, 2)),
        ({"mean": 2, "std": 0.5}, 4.0, stats.norm(8, 1)),
        ({"law": "exponential", "mean": 3}, None, stats.expon(scale=3)),
        ({"law": "exponential", "mean": 3}, 0.5, stats.expon(scale=1.5)),
        ({"law": "gamma"}, None, stats.gamma(16, scale=1 / 16)),
        ({"law": "gamma", "std": 2}, None, stats.gamma(0.25, scale=4)),
        ({"law": "gamma", "mean": 2, "std": 4}, 4.0, stats.expon(scale=8)),
        ({"law": "lognormal", "std": 2}, 4.0, stats.lognorm(np.log(2) ** 0.5, scale=8**0.5)),
    ],
)
def test_one_edge_follows_its_law(options, weight, expected):
    times = distsrc.simulate_delays(star(weight), 0, seed=1, **options).reached_at[1:]
    assert stats.kstest(times, expected.cdf).pvalue > 0.001


def test_geometric_delays_count_trials():
    times = distsrc.simulate_delays(star(), 0, law="geometric", mean=4).reached_at[1:]
    shares = np.bincount(times.astype(int))[:8] / LEAVES
    assert (times % 1 == 0).all()
    assert shares == pytest.approx(stats.geom(0.25).pmf(range(8)), abs=0.01)


def test_rival_paths_match_the_closed_form():
    # On a complete graph, the mean time to another node is H(n-1) / (n-1) (Janson 1999).
    graph = distsrc.as_graph(nx.complete_graph(10))
    times = [
        distsrc.simulate_delays(graph, 0, law="exponential", seed=seed).reached_at[1:]
        for seed in range(2000)
    ]
    assert np.mean(times) == pytest.approx(sum(1 / k for k in range(1, 10)) / 9, rel=0.04)


@pytest.mark.parametrize("law", LAWS)
def test_nodes_are_reached_along_quickest_paths(law):
    graph = distsrc.as_graph(nx.gnm_random_graph(200, 300, seed=2))
    cascade = distsrc.simulate_delays(graph, 5, law=law, mean=2, seed=3)
    delays = csr_array((Delays(law, 2).draw(graph, 3), graph.indices, graph.indptr))
    expected = dijkstra(delays, indices=5)
    assert (delays != delays.T).nnz == 0
    assert cascade.times == {node: time for node, time in enumerate(expected) if time < np.inf}
    assert set(cascade.directions) == set(cascade.times) - {5}
    for node, sender in cascade.directions.items():
        assert cascade.times[node] == cascade.times[sender] + delays[sender, node]


def test_an_isolated_source_reaches_itself_alone():
    graph = nx.Graph(["ab"])
    graph.add_node("z")
    cascade = distsrc.simulate_delays(graph, "z")
    seen = cascade.observe(["a", "z"], directions=True)
    assert (cascade.times, cascade.directions) == ({"z": 0}, {})
    assert np.array_equal(seen.times, [np.nan, 0], equal_nan=True)
    assert seen.senders == [None, None]


def test_sources_are_drawn_evenly():
    graph = distsrc.as_graph(nx.star_graph(9))
    sources = [distsrc.simulate_delays(graph, seed=seed).source for seed in range(2000)]
    assert stats.chisquare(np.bincount(sources)).pvalue > 0.001


@pytest.mark.parametrize(
    "options",
    [{"std": 0}, {"mean": -1}, {"law": "levy"}, {"law": "geometric", "mean": 0.5}, {"seed": -1}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(distsrc.InputError, match=list(options)[-1]):
        distsrc.simulate_delays(nx.path_graph(3), 0, **options)
