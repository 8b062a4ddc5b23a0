"""In the centre methods a node that was never infected cannot win, but it still relays."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import distsrc
from tests.oracle import random_case


def standings(seed):
    """A case with its best healthy nodes ruled out, and the others' (eccentricity, sum, node)."""
    matrix, infected = random_case(seed)
    hops = dijkstra(matrix, indices=infected)
    keys = sorted(zip(hops.max(axis=0), hops.sum(axis=0), range(matrix.shape[0]), strict=True))
    barred = set(
        np.setdiff1d([node for *_, node in keys[: 5 + 20 * (seed % 3)]], infected).tolist()
    )
    left = [key for key in keys if key[2] not in barred and key[0] < np.inf]
    return matrix, infected, barred, left


@pytest.mark.parametrize("seed", range(20))
def test_the_best_of_the_other_nodes_wins(seed):
    matrix, infected, barred, left = standings(seed)
    centers = [(node, total) for reach, total, node in left if reach == left[0][0]]
    options = {"susceptible": barred, "top": 10**6}
    runs = [{}, {"trace": True}, {"memory": 140 * matrix.shape[0] + 9000}]
    runs += [{"bandwidth": 3}, {"coordinator": "none"}] * (len(infected) < 50)
    results = [distsrc.reverse_infection(matrix, infected, **options, **run) for run in runs]
    for result in *results, distsrc.jordan_center(matrix, infected, **options):
        assert (result.source, result.ranking) == (centers[0][0], centers)
        assert (result.radius, result.centers) == (left[0][0], len(centers))
    assert results[0].traffic == results[1].traffic == results[2].traffic

    everyone = distsrc.reverse_infection(matrix, infected, **options, rank_all=True)
    assert everyone.ranking == [(node, total) for _, total, node in left]
    closest = distsrc.closeness_center(matrix, infected, susceptible=barred, top=1)
    assert closest.ranking[0][::-1] == min(key[1:] for key in left)


def test_a_ring_from_its_file_on_two_ranks(cli, cli_json, tmp_path):
    nx.write_edgelist(nx.cycle_graph("abcdef"), tmp_path / "ring.txt", data=False)
    (tmp_path / "seen.csv").write_text("node,state\na,I\nb,S\nc,I\nd,R\ne,R\nf,R\n")
    command = "locate", "ring.txt", "--infected", "seen.csv", "--partition", "hash"
    found = cli_json(*command, ranks=2)
    assert (found["source"], found["tied"], found["left_aside"]) == ("a", 2, ["3 recovered nodes"])
    assert "left aside 3 recovered nodes" in " ".join(cli(*command).stdout.split())
