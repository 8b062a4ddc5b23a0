import random

import networkx as nx
import pytest

import distsrc
from distsrc.observations import observe


def test_unreached_sensors_and_all_behind_them_are_no_source():
    path = nx.path_graph("abcdefg")
    for silent in "abcd", "d":
        times = {"e": 10, "f": 11, "g": 12} | dict.fromkeys(silent)
        result = distsrc.gaussian(path, times)
        assert (result.source, result.tied, result.unreached) == ("e", 1, len(silent))


@pytest.mark.parametrize("seed", range(30))
def test_candidates_are_those_that_reach_every_sensor_past_no_silent_one(seed):
    graph = nx.compose(
        nx.random_labeled_tree(14, seed=seed), nx.gnm_random_graph(14, seed % 5, seed)
    )
    sensors = random.Random(seed).sample(sorted(graph), 5)
    reached, silent = sensors[:2], sensors[2:]
    times = dict.fromkeys(reached, 1.0) | dict.fromkeys(silent)
    expected = nx.node_connected_component(nx.restricted_view(graph, silent, []), reached[0])
    if reached[1] not in expected:  # one of them passed it on unseen
        expected = set(graph) - set(silent)
    assert observe(distsrc.as_graph(graph), times).candidates.tolist() == sorted(expected)


def test_a_sensor_that_one_cascade_missed_is_no_source_but_passes_others_on():
    cascades = [{0: 2, 2: 0, 4: 2}, {2: None, 3: 5, 4: 6}]
    assert observe(distsrc.as_graph(nx.path_graph(5)), cascades).candidates.tolist() == [0, 1, 3, 4]


def test_evidence_that_rules_out_every_node_is_refused():
    with pytest.raises(distsrc.InputError, match="rule out every node"):
        distsrc.correlation(nx.cycle_graph(3), {0: 1, 1: 2, 2: 3}, directions={0: 1, 1: 2, 2: 0})


@pytest.mark.parametrize(
    "method", ["gaussian", "correlation", "effective-distance", "synthetic-likelihood"]
)
def test_routes_go_round_a_sensor_that_was_not_reached(method):
    for seed in range(5):
        graph = nx.random_regular_graph(4, 16, seed)
        nx.set_edge_attributes(graph, {(u, v): 1 + (u + v) % 3 for u, v in graph.edges}, "km")
        cut = graph.copy()
        cut.remove_edges_from(graph.edges([0, 1]))
        times = nx.single_source_dijkstra_path_length(cut, 2, weight="km")
        times = {node: times[node] for node in range(3, 16, 2)}
        options = {"method": method, "weight": "km", "top": 16}
        found = distsrc.locate(graph, arrivals=times | {0: None, 1: None}, **options)
        assert found.ranking == distsrc.locate(cut, arrivals=times, **options).ranking


def test_a_spread_can_go_the_long_way_round():
    times = {0: None, 1: 0, 4: 3, 7: 6, 11: 10}
    assert distsrc.gaussian(nx.cycle_graph(12), times, mean=1, std=0.2).source == 1
