"""Seeded properties: what is written reads back, and what is damaged is refused cleanly."""

import bz2
import gzip
import json
import lzma
import random
from contextlib import suppress

import networkx as nx
import pytest
from scipy.io import mmread, mmwrite

from distsrc import InputError, as_graph, read_arrivals, read_graph, read_snapshot
from distsrc.files.graphs import write_graph
from distsrc.files.output import write_table
from distsrc.files.snapshots import read_nodes

PIECES = [*"ab1 ,;|\t\n\r\"'=+-@#%\\<&é東\xa0\x1b{", "source", "target", "node", "NA", "007", "-1"]


def random_graph(seed):
    """Weighted, on the nodes 1..n, of which the last is isolated."""
    rng = random.Random(seed)
    count = rng.randint(4, 25)
    graph = nx.gnm_random_graph(count, rng.randint(1, 2 * count), seed)
    graph = nx.convert_node_labels_to_integers(graph, 1)
    graph.add_node(count + 1)
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = rng.choice([1, 0.1, rng.random(), rng.random() * 1e-20, 3e22])
    return graph


def awkward_labels(seed, count, pieces=PIECES):
    rng, labels = random.Random(seed), {"x"}
    while len(labels) < count:
        labels.add("".join(rng.choices(pieces, k=rng.randint(1, 3))))
    return rng.sample(sorted(labels), count)


def write_dimacs(graph, path):
    arcs = [f"a {u} {v} {weight}\n" for u, v, weight in graph.edges(data="weight")]
    path.write_text(f"p sp {len(graph)} {len(arcs)}\n" + "".join(arcs))


def write_metis(graph, path):
    rows = [" ".join(f"{v} {graph[u][v]['weight']}" for v in graph[u]) + "\n" for u in graph]
    path.write_text(f"{len(graph)} {graph.number_of_edges()} 1\n" + "".join(rows))


WRITERS = {
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
    "mtx": lambda graph, path: mmwrite(path, nx.to_scipy_sparse_array(graph)),
    "gr": write_dimacs,
    "graph": write_metis,
    "json": lambda graph, path: path.write_text(
        json.dumps(nx.node_link_data(graph, edges="edges"))
    ),
    "adjacency": lambda graph, path: path.write_text(json.dumps(nx.adjacency_data(graph))),
    "cyjs": lambda graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph))),
    "edgelist": nx.write_edgelist,
    "csv": lambda graph, path: nx.write_weighted_edgelist(graph, path, delimiter=","),
}
COMPRESSORS = bytes, gzip.compress, bz2.compress, lzma.compress


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_writers_files_read_back(tmp_path, edges_of, suffix):
    path = tmp_path / f"graph.{suffix}"
    for seed in range(12):
        graph = random_graph(seed)
        if suffix in ("edgelist", "csv"):
            graph.remove_nodes_from(list(nx.isolates(graph)))
        WRITERS[suffix](graph, path)
        path.write_bytes(COMPRESSORS[seed % 4](path.read_bytes()))
        found = read_graph(path, weight="weight")
        assert list(found.labels) == sorted(graph)
        assert edges_of(found) == {(u, v): weight for u, v, weight in graph.edges(data="weight")}


@pytest.mark.parametrize(
    "suffix", ["txt", "csv", "tsv", "graphml", "gexf", "gml", "txt.gz", "csv.xz", "bz2", "dsg"]
)
def test_our_files_read_back(tmp_path, edges_of, suffix):
    path = tmp_path / f"graph.{suffix}"
    pieces = [piece for piece in PIECES if piece != "\x1b" or suffix not in ("graphml", "gexf")]
    for seed in range(6 if suffix == "dsg" else 30):
        graph, weight = random_graph(seed), bool(seed % 2)
        numbers = [(node - 9) * 10 ** (seed % 17) for node in graph]
        labels = awkward_labels(seed, len(graph), pieces) if seed % 3 else numbers
        graph = as_graph(nx.relabel_nodes(graph, dict(zip(graph, labels, strict=True))), weight)
        if not seed % 3:  # by way of a file, for labels that are held as integers
            write_graph(graph, tmp_path / "first.csv")
            graph = read_graph(tmp_path / "first.csv", weight=weight)
        write_graph(graph, path)
        found = read_graph(path, weight=weight)
        assert (list(found.labels), edges_of(found)) == (list(graph.labels), edges_of(graph))


@pytest.mark.parametrize("suffix", ["txt", "csv", "graphml", "dsg"])
def test_weights_and_flows_are_written_unless_refused(tmp_path, suffix):
    path, network = tmp_path / f"graph.{suffix}", nx.Graph([(1, 2, {"weight": 2.5, "trips": 7})])
    for graph in network, nx.to_scipy_sparse_array(network):
        write_graph(graph, path)
        assert read_graph(path, weight=True).weights.tolist() == [2.5, 2.5]
    write_graph(network, path, flow="trips")
    graph = read_graph(path, weight=True, flow=True)
    assert (graph.weights.tolist(), graph.flows.tolist()) == ([2.5, 2.5], [7, 7])
    write_graph(network, path, weight=False)
    with pytest.raises(InputError, match=r"no (edge has the attribute ')?weight"):
        read_graph(path, weight=True)
    network.add_edge(2, 3)
    with pytest.raises(InputError, match="weight=False"):
        write_graph(network, path)


@pytest.mark.parametrize("kind", ["general", "symmetric"])
def test_repeated_matrix_entries_add_up_as_in_scipy(save, kind):
    entries = "3 3 4\n2 1 900\n2 1 100\n3 2 5\n1 2 2000\n"
    path = save(f"%%MatrixMarket matrix coordinate real {kind}\n{entries}", "a.mtx")
    expected = as_graph(mmread(path), weight=True)
    assert read_graph(path, weight=True).weights.tolist() == expected.weights.tolist()


def test_a_plain_list_suits_other_readers_and_keeps_isolated_nodes(save, tmp_path, caplog):
    for header, edges in ("p tw 3000 2\n1 2\n2 10\n", [(1, 2), (2, 10)]), ("p tw 3000 0\n", []):
        write_graph(read_graph(save(header)), tmp_path / "out")
        assert list(nx.read_edgelist(tmp_path / "out", nodetype=int).edges) == edges
        assert list(read_graph(tmp_path / "out").labels) == list(range(1, 3001))
    assert "dropped" not in caplog.text


def test_a_graph_of_several_blocks_reads_back(tmp_path):
    graph = as_graph(nx.to_scipy_sparse_array(nx.complete_graph(400)))
    write_graph(graph, tmp_path / "out")
    found = read_graph(tmp_path / "out")
    assert (found.edge_count, found.dropped.repeats) == (400 * 399 // 2, 0)


def test_an_edge_like_the_header_reads_back(tmp_path):
    write_graph(nx.Graph([("source", "target")]), tmp_path / "out.csv")
    assert read_graph(tmp_path / "out.csv").edge_count == 1


@pytest.mark.parametrize(
    ("edge", "name"), [((1, 2), "a.net"), ((1, "1"), "a.csv"), (("\x1b", "b"), "a.graphml")]
)
def test_what_would_not_read_back_is_not_written(tmp_path, edge, name):
    with pytest.raises(InputError):
        write_graph(nx.Graph([edge]), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["table.csv", "table.tsv"])
def test_our_tables_read_back_to_the_same_labels(tmp_path, name):
    path = tmp_path / name
    for seed in range(40):
        labels = awkward_labels(seed, 1 + seed % 12)
        graph = nx.path_graph(labels)
        write_table(path, ["node"], zip(labels))
        assert read_nodes(path, graph) == labels
        write_table(path, ["time", "node", "from"], [(-1.5, label, label) for label in labels])
        arrivals = read_arrivals(path, graph)
        assert arrivals.sensors == arrivals.senders == labels
        assert set(arrivals.times) == {-1.5}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.choice([rng.randrange(len(data) + 1), rng.randrange(30)])
        end = start + rng.choice([0, 1, 1, 5, 40, len(data)])
        noise = rng.choice([*PIECES, "", "9" * 25, "0", "[", "]", "*", ":", ".", "²"]).encode()
        data[start:end] = rng.choice([noise, noise, rng.randbytes(1), data[end : end + 30]])
    return bytes(data)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_graph_is_refused_or_read(tmp_path, save, suffix):
    rng, whole, refused = random.Random(suffix), tmp_path / f"whole.{suffix}", 0
    WRITERS[suffix](random_graph(2), whole)
    for trial in range(150):
        data = whole.read_bytes()
        data = damaged(data if trial % 10 else rng.choice(COMPRESSORS)(data), rng)
        path = save(data, f"damaged.{suffix}")
        try:
            assert read_graph(path, weight=trial % 2 == 0).node_count
        except InputError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > 20


def test_a_damaged_table_is_refused_or_read(save, workbook):
    rng, graph = random.Random(0), as_graph(nx.path_graph("abc"))
    book = workbook([["node", "time"], ["a", 1]]).read_bytes()
    for read, data in [
        (read_snapshot, b"Title\nnode,state\na,I\nb,R\nc,infected\n"),
        (read_arrivals, b"node;time;from;cascade\na;1,5;b;x\nb;1.234,5;;x\nc;;;y\n"),
        (read_arrivals, b"node,time\na,14/03/2020 9:30 pm\nb,2020-03-15T01:00\nc,3 Apr 20\n"),
        (read_arrivals, book),
    ]:
        for _ in range(100):
            with suppress(InputError):
                found = read(save(damaged(data, rng)), graph)
                assert set(found.sensors if read is read_arrivals else found.infected) <= set("abc")
