import sys
from pathlib import Path
from statistics import pvariance

import networkx as nx
import numpy as np
import pytest

import distsrc
from distsrc import detect
from distsrc.engine.nodes.loading import load_protocol
from distsrc.observations.records import Arrivals
from tests.protocols.per_node import outbreak

EXAMPLES = Path(__file__).parents[2] / "scripts" / "protocols"
CLOSENESS = f"{EXAMPLES / 'closeness.py'}:Closeness"
TIME_REVERSAL = f"{EXAMPLES / 'time_reversal.py'}:TimeReversal"


class Told(distsrc.Node):
    def result(self):
        return self.input, self.settings.observed


@pytest.fixture(autouse=True)
def restore_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("observations", "inputs"),
    [
        (np.array([2, 0, 2]), [True, None, True]),
        ({0: 0, 1: None, 2: 1.5}, [0.0, None, 1.5]),
        (Arrivals([2, 2, 1, 0], np.array([4.0, 3.0, np.nan, 1.0])), [1.0, None, 3.0]),
    ],
)
def test_nodes_are_told_what_was_observed(observations, inputs):
    results = detect(nx.path_graph(3), observations, protocol=Told).results
    assert list(results.values()) == [(each, 2) for each in inputs]


@pytest.mark.parametrize(
    ("observations", "complaint"),
    [
        ([], "no node is infected"),
        ([0, 3], "different components"),
        ({0: None}, "no sensor was reached"),
        (Arrivals([0, 1], np.ones(2), cascades=["a", "b"]), "one cascade, not 2"),
    ],
)
def test_unusable_observations_are_refused(observations, complaint):
    with pytest.raises(distsrc.InputError, match=complaint):
        detect(nx.Graph([(0, 1), (2, 3)]), observations, protocol=Told)


@pytest.mark.parametrize(
    ("source", "spec", "complaint"),
    [
        ("", "mine.py", "FILE.py:Class"),
        ("", "mine.py:", "FILE.py:Class"),
        ("", "other.py:A", "cannot read other.py: No such file"),
        ("class A: ...", "mine.py:A", "no subclass of distsrc.Node named A; it has none"),
        ("from distsrc import Node\nclass B(Node): ...", "mine.py:A", "it has B$"),
        ("\nclass A(", "mine.py:A", r"SyntaxError: .*mine.py, line 2"),
        ("\n\nimport nothing_of_the_kind", "mine.py:A", "mine.py, line 3: ModuleNotFoundError"),
        ("raise SystemExit(0)", "mine.py:A", "mine.py, line 1: SystemExit"),
    ],
)
def test_a_bad_protocol_file_is_explained(tmp_path, monkeypatch, source, spec, complaint):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(source)
    with pytest.raises(distsrc.InputError, match=complaint):
        load_protocol(spec)


def test_a_file_may_import_its_siblings_and_is_not_run_as_a_script(tmp_path):
    (tmp_path / "sibling_of_a_protocol.py").write_text("SCORE = 4")
    (tmp_path / "random.py").write_text(
        "import random, distsrc\n"
        "from sibling_of_a_protocol import SCORE\n"
        "class Mine(distsrc.Node):\n"
        "    def start(self): self.claim(random.choice([SCORE]))\n"
        "assert __name__ != '__main__'\n"
    )
    result = detect(nx.path_graph(2), [1], protocol=f"{tmp_path}/random.py:Mine")
    assert (result.method, result.ranking) == ("Mine", [(0, 4), (1, 4)])


@pytest.mark.parametrize("seed", range(6))
def test_the_closeness_example_minimises_the_sum_of_distances(seed):
    graph, infected = outbreak(seed)
    hops = [nx.single_source_shortest_path_length(graph, node) for node in infected]
    total, source = min((sum(each[node] for each in hops), node) for node in hops[0])
    assert detect(graph, infected, protocol=CLOSENESS).ranking[0] == (source, total)


def test_the_sensor_example_scores_the_variance_of_the_implied_starts():
    graph = nx.connected_watts_strogatz_graph(40, 4, 0.3, seed=2)
    times = distsrc.simulate_delays(graph, 17, std=0.05, seed=1).times
    reports = {sensor: times[sensor] for sensor in range(0, 40, 4)}
    result = detect(graph, reports, protocol=TIME_REVERSAL, top=40)
    hops = dict(nx.all_pairs_shortest_path_length(graph))
    starts = {node: [time - hops[node][at] for at, time in reports.items()] for node in graph}
    assert dict(result.ranking) == pytest.approx({node: pvariance(starts[node]) for node in graph})
    assert result.source == 17


def test_locate_runs_the_examples_on_four_ranks(cli_json, tmp_path):
    nx.write_edgelist(nx.path_graph("abcdefg"), tmp_path / "graph.txt", data=False)
    (tmp_path / "infected.txt").write_text("a\nb\ng\n")
    (tmp_path / "arrivals.csv").write_text("node,time\na,0\ng,2\n")
    options = "--infected", "infected.txt", "--protocol", CLOSENESS, "--nodes", "nodes.csv"
    found = cli_json("locate", "graph.txt", *options, ranks=4)
    assert (found["source"], found["rounds"], found["ranks"]) == ("b", 6, 4)
    assert (tmp_path / "nodes.csv").read_text().splitlines()[:3] == [
        "node,score,sent,received,bytes",
        "a,,2,3,4",
        "b,6,6,5,12",
    ]
    options = "--arrivals", "arrivals.csv", "--protocol", TIME_REVERSAL
    assert cli_json("locate", "graph.txt", *options)["source"] == "c"


def test_locate_reports_a_failing_node_on_three_ranks(cli, tmp_path):
    (tmp_path / "graph.txt").write_text("a b\nb c\n")
    (tmp_path / "infected.txt").write_text("a\n")
    (tmp_path / "mine.py").write_text(
        "import distsrc\n"
        "class Mine(distsrc.Node):\n"
        "    def start(self): self.broadcast(0)\n"
        "    def receive(self, inbox): 1 / (self.label != 'c')\n"
    )
    options = "--infected", "infected.txt", "--protocol", "mine.py:Mine", "--json"
    done = cli("locate", "graph.txt", *options, ranks=3)
    assert done.returncode == 1
    assert "node 'c' failed in round 1: ZeroDivisionError" in done.stderr
    assert '"source"' not in done.stdout
