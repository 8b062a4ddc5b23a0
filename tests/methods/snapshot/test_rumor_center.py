import math
from importlib import import_module
from itertools import permutations

import networkx as nx
import pytest

from distsrc import InputError, rumor_center, simulate_sir


def test_scores_count_the_infection_orders_of_a_tree():
    tree = nx.random_labeled_tree(6, seed=1)
    orders = dict.fromkeys(tree, 0)
    for order in permutations(tree):
        orders[order[0]] += all(set(tree[order[i]]) & set(order[:i]) for i in range(1, 6))
    scores = dict(rumor_center(tree, tree).ranking)
    assert {node: math.exp(score) for node, score in scores.items()} == pytest.approx(orders)


@pytest.mark.parametrize("seed", range(8))
def test_graphs_use_the_breadth_first_tree_of_the_infected(seed):
    graph = nx.gnm_random_graph(60, 70 + 15 * seed, seed)
    infected = simulate_sir(graph, recover=0, until=25, redraw=True).infected
    expected = {}
    for root in infected:
        tree = nx.bfs_tree(graph.subgraph(infected), root, sort_neighbors=sorted)
        sizes = [len(nx.descendants(tree, node)) + 1 for node in tree]
        expected[root] = math.log(math.factorial(len(infected)) // math.prod(sizes))
    assert dict(rumor_center(graph, infected, top=60).ranking) == pytest.approx(expected)


def test_large_outbreaks_and_ties():
    result = rumor_center(nx.path_graph(5000), range(5000))
    assert (result.source, result.tied) == (2499, 2)
    assert result.ranking[0][1] == pytest.approx(math.log(math.comb(4999, 2499)))
    assert rumor_center(nx.cycle_graph(300), range(300)).tied == 300
    assert rumor_center(nx.empty_graph(3), [1]).ranking == [(1, 0)]


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="no path of them joins '2' to '8'"):
        rumor_center(nx.path_graph(11), [2, 3, 8])
    monkeypatch.setattr(import_module("distsrc.methods.snapshot.rumor_center"), "MAX_WORK", 100)
    with pytest.raises(InputError, match="takes too long"):
        rumor_center(nx.cycle_graph(20), range(20))
