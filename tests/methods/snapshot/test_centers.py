import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import distsrc
from tests.oracle import answer_of, expected, random_case, without_traffic


@pytest.mark.parametrize("seed", range(40, 80))
def test_jordan_center_equals_scipy_and_its_traffic_ignores_memory(seed):
    matrix, infected = random_case(seed)
    answer = answer_of(distsrc.jordan_center(matrix, infected))
    assert without_traffic(answer) == without_traffic(expected(matrix, infected))
    assert answer_of(distsrc.jordan_center(matrix, infected, memory="600K")) == answer


@pytest.mark.parametrize(("centers", "infected"), [(300, 1000), (1000, 300)])
def test_jordan_center_with_hundreds_of_centers(centers, infected):
    matrix = nx.to_scipy_sparse_array(nx.complete_bipartite_graph(centers, infected))
    nodes = np.arange(centers, centers + infected)
    result = distsrc.jordan_center(matrix, nodes)
    assert without_traffic(answer_of(result)) == without_traffic(expected(matrix, nodes))
    assert result.centers == centers
    assert answer_of(distsrc.jordan_center(matrix, nodes, memory="128K")) == answer_of(result)


def test_jordan_center_sends_far_fewer_ids():
    grid = distsrc.generate("grid", nodes=10_000)
    few, all_ids = (
        method(grid, range(2000, 8000)).traffic.id_messages
        for method in (distsrc.jordan_center, distsrc.reverse_infection)
    )
    assert 20 * few < all_ids


@pytest.mark.parametrize("seed", range(10))
def test_closeness_center_equals_scipy(seed):
    matrix, infected = random_case(seed)
    sums = dijkstra(matrix, indices=infected).sum(axis=0)
    want = [(node, sums[node]) for node in np.argsort(sums, kind="stable") if sums[node] < np.inf]
    assert distsrc.closeness_center(matrix, infected, top=10**6).ranking == want


@pytest.mark.parametrize("infected", [[400, 410], [0, 1, 2, 126], [0, 1, 2, 900], [100, 300]])
@pytest.mark.parametrize("top", [1, 300])
def test_closeness_center_on_a_path_that_it_need_not_flood_whole(infected, top):
    sums = sorted((sum(abs(node - other) for other in infected), node) for node in range(3000))
    result = distsrc.closeness_center(nx.path_graph(3000), infected, top=top)
    assert result.ranking == [(node, total) for total, node in sums[:top]]
    assert result.tied == sum(total == sums[0][0] for total, _ in sums)


def test_three_ranks_agree_with_one(on_ranks):
    script = """
        import distsrc
        from tests import oracle
        watching = dict(receipts=True, receipts_of=[7, 2])
        answer = [
            (
                oracle.answer_of(distsrc.jordan_center(*case, partition="hash", comm=comm)),
                distsrc.closeness_center(*case, comm=comm).ranking,
                distsrc.reverse_infection(*case, rank_all=True, comm=comm).ranking,
                distsrc.reverse_infection(*case, comm=comm, **watching).receipts,
            )
            for case in map(oracle.random_case, (0, 2, 8, 11, 34))
        ]
    """
    assert on_ranks(3, script) == on_ranks(1, script)
