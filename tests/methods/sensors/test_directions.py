import re

import networkx as nx
import numpy as np
import pytest

import distsrc
from distsrc import InputError, gaussian
from tests.methods.sensors import dense
from tests.methods.sensors.cases import outbreak, random_graph, scores

DELAYS = {"mean": 1, "std": 0.25}


def active_subtree(tree, directions):
    hops = dict(nx.shortest_path_length(tree))
    return {
        node
        for node in tree
        if all(hops[node][sender] < hops[node][sensor] for sensor, sender in directions.items())
    }


def test_any_directions_leave_the_active_subtree_or_name_a_contradiction():
    outcomes = set()
    for seed in range(80):
        tree, rng = random_graph(seed, size=12), np.random.default_rng(seed)
        times = outbreak(tree, 4, seed)
        directions = {node: int(rng.choice(list(tree[node]))) for node in list(times)[1:]}
        active = active_subtree(tree, directions)
        outcomes.add(bool(active))
        if active:
            expected = {node: dense.likelihood(tree, node, [times], **DELAYS)[0] for node in active}
            found = scores(gaussian, tree, times, directions=directions, **DELAYS)
            assert found == pytest.approx(expected, abs=1e-8)
        else:
            with pytest.raises(InputError, match="contradict") as refusal:
                gaussian(tree, times, directions=directions, **DELAYS)
            named = re.findall(r"'(\d+)' from '(\d+)'", str(refusal.value))
            assert not active_subtree(tree, {int(node): int(sender) for node, sender in named})
    assert outcomes == {True, False}


def test_only_the_sensors_directions_are_read_from_a_simulation():
    path = nx.path_graph(9)
    cascade = distsrc.simulate_delays(path, 4)
    times = {sensor: cascade.times[sensor] for sensor in (1, 7)}
    found = scores(distsrc.pinto, path, times, directions=cascade.directions, **DELAYS)
    assert set(found) == {2, 3, 4, 5, 6}


def test_where_there_are_cycles_a_direction_rules_out_only_its_sensor(caplog):
    ring, times = nx.cycle_graph(6), {0: 1, 3: 2}
    found = gaussian(ring, times, directions={0: 1}, **DELAYS)
    expected = scores(gaussian, ring, times, **DELAYS)
    del expected[0]
    assert dict(found.ranking) == expected
    assert "the directions, as the graph has cycles" in found.left_aside[0] in caplog.text


@pytest.mark.parametrize("sender", [0, 3, "nobody"])
def test_a_sender_must_be_a_neighbour(sender):
    with pytest.raises(InputError, match=f"'0' was reached from '{sender}', which is not its"):
        gaussian(nx.path_graph(5), {0: 1, 4: 2}, directions={0: sender}, **DELAYS)
