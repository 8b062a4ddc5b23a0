from math import ceil

import networkx as nx
import pytest

import distsrc
from distsrc.protocols.bandwidth import PipelinedFlood
from tests.protocols.per_node import check_variant, outbreak


@pytest.mark.parametrize("bandwidth", [1, 2, 5, 1000])
def test_the_answer_is_that_of_unlimited_links_in_pipelined_time(bandwidth):
    for seed in range(15):
        graph, infected = outbreak(seed)
        result = check_variant(graph, infected, bandwidth=bandwidth)
        component = graph.subgraph(nx.node_connected_component(graph, infected[0]))
        batches = ceil(len(infected) / bandwidth)
        assert batches <= result.rounds <= batches + nx.diameter(component) + 1
        assert result.traffic.id_messages >= 2 * len(component.edges) * len(infected)


def test_no_link_carries_more_than_the_bandwidth():
    loads = set()

    class Metered(PipelinedFlood):
        def receive(self, inbox):
            assert len(dict(inbox)) == len(inbox)
            loads.update(len(offers) for _, offers in inbox)
            super().receive(inbox)

    inputs, settings = {node: node for node in range(30)}, {"observed": 30, "bandwidth": 3}
    distsrc.run(nx.barabasi_albert_graph(40, 2, seed=1), Metered, inputs, settings=settings)
    assert loads == {1, 2, 3}


def test_an_improved_count_is_sent_again():
    class Misled(PipelinedFlood):
        def start(self):
            super().start()
            if self.label == 1:
                self.receive([(None, {0: 9})])

        def result(self):
            return self.hops

    result = distsrc.run(nx.path_graph(4), Misled, {0: 0}, settings={"observed": 1, "bandwidth": 1})
    assert result.results == {0: [0], 1: [1], 2: [2], 3: [3]}


def test_a_round_limit_leaves_it_undecided():
    result = distsrc.reverse_infection(nx.path_graph(5), range(5), bandwidth=1, max_rounds=1)
    assert (result.source, result.radius, result.stopped) == (None, None, "round limit")
    assert result.nearest == [(1, 3), (2, 3), (3, 3), (0, 2), (4, 2)]


def test_a_lone_isolated_node_is_its_own_source():
    assert check_variant(nx.empty_graph(2), [1], bandwidth=1).traffic.envelopes == 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"quorum": 0.5}, "cannot be combined"), ({"memory": "64K"}, "needs .* of memory")],
)
def test_a_quorum_and_a_run_that_cannot_fit_are_refused(options, complaint):
    with pytest.raises(distsrc.InputError, match=complaint):
        distsrc.reverse_infection(nx.path_graph(200), range(200), bandwidth=1, **options)
