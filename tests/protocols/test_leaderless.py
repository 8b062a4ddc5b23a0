import networkx as nx
import pytest

import distsrc
from distsrc.protocols.leaderless import LeaderlessFlood
from tests.protocols.per_node import centers_by_networkx, check_variant, outbreak


@pytest.mark.parametrize("seed", range(30))
def test_nodes_elect_the_same_source_and_the_extra_cost_is_told_apart(seed):
    graph, infected = outbreak(seed)
    result = check_variant(graph, infected, coordinator="none")
    assert result.informed == len(graph) - 3

    central, extra = distsrc.reverse_infection(graph, infected), result.extra
    assert result.rounds - extra.rounds == central.rounds
    assert result.traffic.id_messages - extra.id_messages == central.traffic.id_messages
    assert result.traffic.envelopes - extra.envelopes == central.traffic.envelopes
    depth = max(nx.single_source_shortest_path_length(graph, min(infected)).values())
    assert 5 * depth <= result.rounds <= 5 * depth + 1


@pytest.mark.parametrize("seed", range(30, 40))
def test_every_node_of_the_component_learns_the_verdict_without_any_setting(seed):
    class Ignorant(LeaderlessFlood):
        settings = None

    graph, infected = outbreak(seed)
    radius, [(source, total), *_] = centers_by_networkx(graph, infected)
    verdict = radius, total, sorted(graph).index(source), len(infected)
    component = nx.node_connected_component(graph, source)
    results = distsrc.run(graph, Ignorant, dict.fromkeys(infected, True)).results
    assert results == {node: verdict if node in component else None for node in graph}


@pytest.mark.parametrize("graph", [nx.empty_graph(2), nx.path_graph(4)])
def test_one_infected_node(graph):
    assert check_variant(graph, [1], coordinator="none").radius == 0


def test_a_round_limit_leaves_it_undecided():
    result = distsrc.reverse_infection(nx.path_graph(5), [0, 4], coordinator="none", max_rounds=3)
    assert (result.source, result.stopped, result.informed) == (None, "round limit", 0)
    assert result.nearest[:3] == [(1, 2), (2, 2), (3, 2)]
    assert "extra" not in result.to_dict()


def test_faults_are_refused():
    with pytest.raises(distsrc.InputError, match="cannot be combined"):
        distsrc.reverse_infection(nx.path_graph(3), [0, 2], coordinator="none", delay=1)
