import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import coo_array

from distsrc import Graph, InputError, as_graph
from distsrc.graph.labels import IntegerLabels, ObjectLabels, TextLabels
from distsrc.graph.traversal import hop_distances


@pytest.mark.parametrize("seed", range(8))
def test_edges_weights_components_and_hops_equal_networkx(seed):
    random = np.random.default_rng(seed)
    tails, heads = random.integers(40, size=(2, 20 * seed))
    weights = random.uniform(1, 9, len(tails))
    graph = Graph.from_edges(tails, heads, 40, weights)

    reference = nx.empty_graph(40)
    for weight, tail, head in sorted(zip(weights, tails, heads, strict=True), reverse=True):
        if tail != head:
            reference.add_edge(tail, head, weight=weight)
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(reference, range(40))).nnz == 0
    loops = int((tails == heads).sum())
    assert graph.dropped == (len(tails) - loops - reference.size(), loops)
    lowest = [min(nx.node_connected_component(reference, node)) for node in range(40)]
    assert graph.components.tolist() == lowest
    hops = nx.single_source_shortest_path_length(reference, 0)
    assert hop_distances(graph.indptr, graph.indices, 0).tolist() == [
        hops.get(node, -1) for node in range(40)
    ]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_any_networkx_graph_becomes_simple(kind):
    graph = as_graph(kind([("b", "a"), ("a", "b"), ("b", "b"), ("c", "b")]))
    assert (list(graph.labels), graph.indices.tolist()) == (["a", "b", "c"], [1, 0, 2, 1])


def test_a_matrix_need_not_be_symmetric_and_stored_zeros_are_no_edges():
    graph = as_graph(coo_array(([2.5, 0.0], ([0, 1], [1, 2])), shape=(3, 3)), weight=True)
    assert (graph.node_count, graph.indices.tolist(), graph.weights.tolist()) == (
        3,
        [1, 0],
        [2.5, 2.5],
    )


@pytest.mark.parametrize(
    ("graph", "weight", "complaint"),
    [
        ("graph.txt", None, "read_graph"),
        (coo_array((2, 3)), None, "square"),
        (nx.path_graph(2), "km", "no number as its 'km'"),
        (nx.Graph([(0, 1, {"km": 0})]), "km", "above 0"),
        (as_graph(nx.path_graph(2)), "km", "no weights"),
    ],
)
def test_bad_graphs(graph, weight, complaint):
    with pytest.raises(InputError, match=complaint):
        as_graph(graph, weight)


@pytest.mark.parametrize(
    "ordered", [[-3, 9, 10, 2**70], ["9", "10"], ["007", "10", "9"], [10, 9, "a"], [(0, 1), (1, 0)]]
)
def test_label_order_is_numeric_only_if_all_are_integers(ordered):
    assert list(ObjectLabels(ordered[::-1])) == ordered


@pytest.mark.parametrize("values", [[5, 6, 7], [5, 7, 9_000_000_000]])
def test_integer_labels_are_found_by_value_or_text(values):
    wanted = [7, "7", 7.0, np.uint8(5), "007", 7.5, 4, 2**80, None, float("nan")]
    seven = values.index(7)
    assert IntegerLabels(np.array(values)).find(wanted).tolist() == [seven] * 3 + [0] + [-1] * 6


@pytest.mark.parametrize("padding", [0, 500])
def test_text_labels(padding):
    names = sorted(["7", "Zürich", "北京", "a b", *(f"node{n}" for n in range(padding))])
    labels = TextLabels.from_sorted(names)
    assert list(labels) == names
    assert labels.find(["北京", 7, "Zurich"]).tolist() == [len(names) - 1, 0, -1]
    assert (labels.nearest("zurich"), labels.nearest("Quito")) == ("Zürich", None)


def test_flows_add_up_whatever_the_order_of_the_edges():
    random = np.random.default_rng(0)
    tails, heads = random.integers(12, size=(2, 400))
    flows, order = random.uniform(1, 9, 400), random.permutation(400)
    graph = Graph.from_edges(tails, heads, 12, values={"flow": flows})
    matrix = coo_array((flows, (tails, heads))).toarray()
    rows = np.arange(12).repeat(graph.degrees)
    assert graph.flows == pytest.approx((matrix + matrix.T)[rows, graph.indices])
    assert graph.weights is None
    weighted = Graph.from_edges(heads[order], tails[order], 12, flows[order])
    assert weighted.flows.tolist() == graph.flows.tolist()


def test_a_graph_keeps_its_weights_unless_told_and_shares_the_rest():
    graph = as_graph(nx.Graph([(0, 1, {"km": 2, "trips": 7})]), "km")
    components, bare = graph.components, as_graph(graph, weight=False)
    assert as_graph(graph) is graph and graph.flows is graph.weights
    assert bare.weights is None and bare.flows is None and graph.weights.tolist() == [2, 2]
    assert bare.components is components and bare.indices is graph.indices
    assert bare.fingerprint == as_graph(nx.path_graph(2)).fingerprint


def test_the_fingerprint_tells_edges_attributes_and_labels_apart():
    edge = [(0, 1, {"x": 2, "y": 3})]
    graphs = [nx.path_graph(nodes) for nodes in ([0, 1, 2], [1, 0, 2], [0, 1, 3], "abc", "abd")]
    graphs += [as_graph(nx.Graph(edge), *names) for names in ([], ["x"], ["y"], [None, "x"])]
    assert len({as_graph(graph).fingerprint for graph in graphs}) == len(graphs)


def test_the_fingerprint_is_the_same_in_every_process():
    program = """if True:
        import distsrc, networkx
        sets = [frozenset(pair) for pair in ("az", "by", "cx", "dw")]
        nodes = [*sets, (1, sets[0]), *(object() for _ in range(5))]
        print(distsrc.as_graph(networkx.path_graph(nodes)).fingerprint)
    """
    answers = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}, timeout=60
        )
        for seed in "12"
    }
    assert len(answers) == 1


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda two: Graph([0, 1], [1], two), "a label for each row"),
        (lambda two: Graph([0, 1, 3], [1, 0], two), "indptr must run"),
        (lambda two: Graph([0, 1, 2], [1, 0], two, [1.0]), "as long as"),
        (lambda two: Graph([0, 1, 2], [1, 0], two, colours=[1, 1]), "must be one of"),
        (lambda two: Graph.from_edges([0, 1], [1], two), "one head"),
        (lambda two: Graph.from_edges([0], [1], two, values={"flow": [-1]}), "flows must be"),
        (lambda _: as_graph(nx.path_graph(["a", ""])), "empty or hold NUL"),
        (lambda _: as_graph(nx.path_graph(["a", "b\0"])), "empty or hold NUL"),
    ],
)
def test_a_graph_checks_itself(make, complaint):
    with pytest.raises(InputError, match=complaint):
        make(IntegerLabels(np.arange(2)))
