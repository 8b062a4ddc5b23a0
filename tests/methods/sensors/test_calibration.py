import networkx as nx
import numpy as np
import pytest

import distsrc
from tests.methods.sensors.cases import outbreak, random_graph


@pytest.mark.parametrize(
    ("method", "options"), [(distsrc.gaussian, {}), (distsrc.synthetic_likelihood, {"draws": 20})]
)
def test_sets_hold_the_source_about_as_often_as_promised(method, options):
    graph, held, hits = distsrc.as_graph(nx.random_regular_graph(3, 30, seed=1)), [], []
    for seed in range(40):
        times = outbreak(graph, 4, seed, source=seed % 30, std=0.5)
        result = method(graph, times, mean=1, std=0.5, confidence=0.75, **options)
        assert result.candidates[0] == result.source
        held.append(seed % 30 in result.candidates)
        hits.append(seed % 30 == result.source)
    assert np.mean(hits) < 0.45
    assert 0.6 <= np.mean(held) <= 0.9
    assert "delays of mean 1 and deviation 0.5" in result.confidence_model


def test_a_set_stays_within_the_active_subtree():
    tree = random_graph(4, size=40)
    seen = distsrc.simulate_delays(tree, 7).observe(range(0, 40, 4), directions=True)
    result = distsrc.gaussian(tree, seen, confidence=0.99, top=40)
    assert 7 in result.candidates
    assert set(result.candidates) <= set(dict(result.ranking)) < set(tree)
