import networkx as nx
import pytest

import distsrc
from distsrc import InputError, gaussian
from tests.methods.sensors.coverage import DELAYS, graph_of, refusals


def dates(tmp_path, graph, cells, **options):
    rows = (f"{node},{cell}" for node, cell in cells.items())
    (tmp_path / "dates.csv").write_text("\n".join(["node,time", *rows]))
    return distsrc.read_arrivals(tmp_path / "dates.csv", graph, **options)


@pytest.mark.parametrize("method", [gaussian, distsrc.pinto, distsrc.synthetic_likelihood])
def test_a_mean_in_hours_needs_its_unit(method, tmp_path):
    path = nx.path_graph(15)
    cells = {node: f"2021-03-16 {abs(node - 5):02}:00" for node in range(0, 15, 2)}
    with pytest.raises(InputError, match=r"span 0\.333 days.*--time-unit"):
        method(path, dates(tmp_path, path, cells), mean=1, std=0.25)
    assert method(path, dates(tmp_path, path, cells), mean=1 / 24, std=0.01).source == 5
    for unit in "hours", "days":
        method(path, dates(tmp_path, path, cells, time_unit=unit), mean=1, std=0.25)


@pytest.mark.parametrize("family", ["small world", "Barabási-Albert"])
def test_only_the_wrong_unit_is_refused(family):
    graph = graph_of(family)
    assert refusals(graph, "gaussian", 15, 50, days=1 / 24) == 50
    assert not any(
        refusals(graph, delays, count, 40, days=1) for delays in DELAYS for count in (3, 15)
    )


def test_a_short_span_can_be_true(tmp_path):
    tree = nx.balanced_tree(2, 4)
    for cell in "2021-03-16", "2021-03-16 {:02}:00":  # all the leaves are as far from the root
        cells = {leaf: cell.format(leaf * 7 % 16) for leaf in range(15, 31)}
        assert gaussian(tree, dates(tmp_path, tree, cells), mean=1).source == 0
