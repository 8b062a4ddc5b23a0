import math

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, correlation, effective_distance
from tests.methods.sensors.cases import outbreak, random_graph, scores


def pooled_r(lengths, cascades):
    """Pearson's r, with each cascade taken about its own means."""
    pairs = [np.array([(lengths[node], time) for node, time in each.items()]) for each in cascades]
    return np.corrcoef(np.concatenate([each - each.mean(axis=0) for each in pairs]).T)[0, 1]


@pytest.mark.parametrize("extra", [0, 3, 25])
@pytest.mark.parametrize("weight", [None, "km"])
@pytest.mark.parametrize("count", [1, 2])
def test_scores_are_pearsons_r(extra, weight, count):
    graph = random_graph(extra, size=25, extra=extra)
    cascades = [outbreak(graph, 9, seed, source=0) for seed in range(count)]

    def outward(tail, head, edge):
        return 1 - math.log(edge.get(weight, 1) / graph.degree(tail, weight))

    for method, length in (correlation, weight), (effective_distance, outward):
        expected = {
            node: pooled_r(
                nx.single_source_dijkstra_path_length(graph, node, weight=length), cascades
            )
            for node in graph
        }
        assert scores(method, graph, cascades, weight=weight) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("method", [correlation, effective_distance])
def test_no_variation_scores_zero(method):
    assert scores(method, nx.star_graph(3), {1: 1, 2: 2, 3: 4})[0] == 0
    assert set(scores(method, nx.cycle_graph(5), {1: 3, 2: 3, 3: 3}).values()) == {0}


def test_one_sensor_is_too_few():
    with pytest.raises(InputError, match="too few sensors"):
        correlation(nx.path_graph(3), {0: 1, 2: None})
