import math
from importlib import import_module
from itertools import permutations

import networkx as nx
import pytest

from distsrc import InputError, as_graph, rumor_center, simulate_sir


def test_on_a_regular_tree_a_score_is_the_probability_of_the_snapshot():
    tree, infected = nx.random_labeled_tree(6, seed=1), range(6)
    for node in infected:
        nx.add_star(tree, [node, *range(len(tree), len(tree) + 5 - tree.degree[node])])
    expected = dict.fromkeys(infected, 0)
    for order in permutations(infected):
        expected[order[0]] += math.prod(
            nx.cut_size(tree, order[:i], [order[i]]) / nx.cut_size(tree, order[:i])
            for i in range(1, 6)
        )
    scores = dict(rumor_center(tree, infected).ranking)
    assert {node: math.exp(score) for node, score in scores.items()} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_graphs_use_the_breadth_first_tree_of_the_infected(seed):
    graph = nx.gnm_random_graph(60, 70 + 15 * seed, seed)
    graph = graph if seed % 4 else nx.random_regular_graph(3, 60, seed)
    infected = simulate_sir(graph, recover=0, until=25, redraw=True).infected
    expected = {}
    for root in infected:
        tree = nx.bfs_tree(graph.subgraph(infected), root, sort_neighbors=sorted)
        sizes = [len(nx.descendants(tree, node)) + 1 for node in tree]
        order = list(tree)
        boundaries = [sum(graph.degree[n] - 2 for n in order[:i]) + 2 for i in range(1, len(tree))]
        expected[root] = math.log(math.factorial(len(tree)) / math.prod(sizes + boundaries))
    assert dict(rumor_center(graph, infected, top=60).ranking) == pytest.approx(expected)


def test_hubs_are_not_taken_for_the_source():
    """The count of orders alone names the source of about 1 in 30 of these."""
    graph = as_graph(nx.barabasi_albert_graph(1000, 2, seed=0))
    runs = [simulate_sir(graph, infect=0.2, recover=0, until=30, seed=seed) for seed in range(400)]
    assert sum(rumor_center(graph, run.infected).source == run.source for run in runs) > 60


@pytest.mark.parametrize("infected", [[], [2, 8]])
def test_the_recovered_count_as_reached(infected):
    path, reached = nx.path_graph(11), range(2, 9)
    result = rumor_center(path, infected, recovered=set(reached) - set(infected))
    assert result.ranking == rumor_center(path, reached).ranking


def test_large_outbreaks_and_ties():
    result = rumor_center(nx.path_graph(5002), range(1, 5001))
    assert (result.source, result.tied) == (2500, 2)
    assert result.ranking[0][1] == pytest.approx(math.log(math.comb(4999, 2499) / 2**4999))
    assert rumor_center(nx.cycle_graph(300), range(300)).tied == 300
    assert rumor_center(nx.empty_graph(3), [1]).ranking == [(1, 0)]


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="no path of them joins '2' to '8'"):
        rumor_center(nx.path_graph(11), [2, 3, 8])
    monkeypatch.setattr(import_module("distsrc.methods.snapshot.rumor_center"), "MAX_WORK", 100)
    with pytest.raises(InputError, match="takes too long"):
        rumor_center(nx.cycle_graph(20), range(20))
