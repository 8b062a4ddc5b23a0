"""A new method, model of spread or file format is one new file and one line in a registry."""

import re
import shutil
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parent.parent

HOPS = """
from dataclasses import dataclass

from distsrc.graph.shortest_paths import shortest_paths
from distsrc.spread.model import Cascade, SpreadModel


@dataclass(frozen=True)
class Hops(SpreadModel):
    pace: float

    def spread(self, graph, source, seed):
        source = seed % graph.node_count if source is None else source
        delays = self.pace + 0.0 * graph.indices
        paths = shortest_paths(graph.indptr, graph.indices, delays, source)
        return Cascade(graph, graph.labels[source], *paths)
"""
HOPS_LINE = (
    'Spread("hops", "hops.Hops", "arrivals", "A fixed time for each hop.", '
    '(Option("pace", POSITIVE, "The time of a hop.", 1.0, sweep=True),)),'
)

ARROWS = """
import networkx

from distsrc.files.graphs.format import Format
from distsrc.graph.adapters import as_graph


def read(file, request):
    edges = (line.split(" -> ") for line in file.text.decode().splitlines())
    return as_graph(networkx.Graph(edges))


FORMAT = Format(read, [".arrows"])
"""


@pytest.fixture
def extend(tmp_path):
    """Put a copy of the package in the test's folder, where `python -m` finds it first."""
    package = shutil.copytree(ROOT / "distsrc", tmp_path / "distsrc")
    nx.write_edgelist(nx.path_graph(9), tmp_path / "path.txt", data=False)

    def add(file, code, registry, after, line):
        (package / file).write_text(code)
        before, found, rest = (package / registry).read_text().partition(after)
        assert found
        (package / registry).write_text(f"{before}{found}\n{line}{rest}")

    return add


def test_the_method_of_the_design_page(extend, cli_json, python, tmp_path):
    page = (ROOT / "docs/design.md").read_text()
    code, line = re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    file = "methods/snapshot/most_contacts.py"
    extend(file, code, "methods/registry.py", "METHODS = _named(", line)

    (tmp_path / "infected.txt").write_text("3\n5\n")
    chosen = "--infected", "infected.txt", "--method", "most-contacts"
    assert cli_json("locate", "path.txt", *chosen, ranks=2)["source"] == "4"
    assert cli_json("locate", "path.txt", *chosen, "--penalty", 0.25)["ranking"][1]["score"] == 0.75
    study = cli_json("evaluate", "path.txt", "--methods", "most-contacts", "--trials", 3)
    assert [(row["method"], row["trials"]) for row in study["summary"]] == [("most-contacts", 3)]

    shutil.copytree(ROOT / "tests", tmp_path / "tests", ignore=shutil.ignore_patterns("released"))
    checks = "tests/methods/test_contract.py", "--doctest-modules", f"distsrc/{file}"
    done = python("-m", "pytest", *checks, "-k", "most-contacts or most_contacts")
    assert done.returncode == 0, done.stdout
    assert int(re.findall(r"(\d+) passed", done.stdout)[-1]) >= 8


def test_a_model_of_spread(extend, cli_json, tmp_path):
    extend("spread/hops.py", HOPS, "spread/registry.py", "for spread in (", HOPS_LINE)
    cli_json("simulate", "hops", "path.txt", "seen.csv", "--source", 3, "--pace", 2, "--sensors", 9)
    rows = [row.split(",") for row in (tmp_path / "seen.csv").read_text().split()[1:]]
    assert [float(row[1]) for row in rows] == [2 * abs(int(row[0]) - 3) for row in rows]
    assert len(rows) == 9

    sweep = "--spread", "hops", "--pace", "1,2", "--sensors", 9, "--methods", "gaussian"
    study = cli_json("evaluate", "path.txt", *sweep, "--trials", 4)
    found = [row for row in study["summary"] if row["method"] == "gaussian"]
    assert [(row["pace"], row["hit_rate"]) for row in found] == [(1, 1), (2, 1)]


def test_a_file_format(extend, cli_json, tmp_path):
    line = '"arrows": "distsrc.files.graphs.arrows:FORMAT",'
    after = '"edges": "distsrc.files.graphs.edges.table:FORMAT",'
    extend("files/graphs/arrows.py", ARROWS, "files/graphs/__init__.py", after, line)
    (tmp_path / "trips.arrows").write_text("Le Havre -> Paris\nParis -> Lyon\n")
    (tmp_path / "infected.txt").write_text("Le Havre\nLyon\n")
    assert cli_json("locate", "trips.arrows", "--infected", "infected.txt")["source"] == "Paris"
