"""A declared class gives one run: compiled or plain, watched or not, on any ranks."""

import pickle
from typing import Annotated

import networkx as nx
import numpy as np
import pytest

import distsrc
from tests.engine.compiled.medley import Medley, network, observe


class Hops(distsrc.Node, message=int):
    hops: int = -1

    def start(self):
        if self.input:
            self.hops = 0
            self.broadcast(1)

    def receive(self, inbox):
        if self.hops < 0:
            self.hops = min([hops for _, hops in inbox])
            self.broadcast(self.hops + 1)
            if self.hops == self.settings.get("goal", -1):
                self.claim(self.number)

    def result(self):
        return None if self.hops < 0 else self.hops


@pytest.mark.parametrize("seed", range(36))
def test_compiled_and_plain_agree_bit_for_bit(seed):
    compiled = observe(seed)
    assert compiled == observe(seed, compiled=False)
    assert compiled[0] == observe(seed, tables=False)[0], "the fused faults are the same faults"


@pytest.mark.parametrize(("ranks", "piece"), [(2, 2**20), (3, 301)])
def test_ranks_partitions_and_tiny_pieces_change_nothing(on_ranks, ranks, piece):
    observe(0)  # so that the ranks find the code on disk
    script = """
        from tests.engine.compiled.medley import observe

        answer = []
        for seed in range(0, 30):
            options = {"partition": ["block", "hash"][seed // 2 % 2], "tables": seed % 5 == 0}
            together = observe(seed, comm=comm, compiled=seed != 4, **options)
            answer.append(together == observe(seed, **options))
    """
    assert on_ranks(ranks, script, {"DISTSRC_MESSAGE_LIMIT": str(piece)}) == [True] * 30


@pytest.mark.parametrize("compiled", [True, False])
def test_hops_equal_networkx(compiled):
    graph = nx.relabel_nodes(nx.gnm_random_graph(300, 330, seed=1), "n{}".format)
    hops = nx.single_source_shortest_path_length(graph, "n0")
    done = distsrc.run(graph, Hops, {"n0": True}, compiled=compiled, state=True, nodes=True)
    assert done.results == {node: hops.get(node) for node in graph}
    assert done.state.hops.tolist() == [hops.get(node, -1) for node in sorted(graph)]
    assert done.nodes["result"] == list(done.results.values())
    assert done.traffic.bytes == 8 * done.traffic.envelopes == 8 * sum(map(graph.degree, hops))
    assert pickle.loads(pickle.dumps(done)).results == done.results


def test_a_run_longer_than_a_leap_stops_where_it_should():
    path = nx.path_graph(10_000)
    assert distsrc.run(path, Hops, {0: True}).rounds == 10_000
    cut = distsrc.run(path, Hops, {0: True}, max_rounds=4097)
    assert (cut.rounds, cut.stopped, cut.results[4097], cut.results[4098]) == (
        4097,
        "round limit",
        4097,
        None,
    )
    assert cut.by_rank.work == [cut.traffic.envelopes]


@pytest.mark.parametrize("compiled", [True, False])
def test_a_node_that_is_ruled_out_cannot_win(compiled):
    def source(**evidence):
        options = {"protocol": Hops, "settings": {"goal": 2}, "compiled": compiled}
        return distsrc.detect(nx.path_graph(9), [4], **options, **evidence).source

    assert (source(), source(susceptible=[2]), source(susceptible=[2, 6])) == (2, 6, None)


def test_state_arrays_follow_the_graph():
    graph, _ = network(0)
    settings = {"window": 4, "sizes": [0, 1, 5], "steady": True}
    state = distsrc.run(graph, Medley, {3: 0.5, 9: 0.5}, settings=settings, state=True).state
    assert (state.recent.shape, state.flags.shape) == ((41, 4), (41, 3))
    assert state.heard.tolist() == [[True, True]] * 39 + [state.heard[39].tolist(), [False] * 2]
    assert state.spoke.all()
    assert len(state.by_link) == len(state.spoke) == 2 * graph.number_of_edges()


class Drawer(distsrc.Node, message=int):
    drawn: Annotated[distsrc.Floats, 5]

    def start(self):
        random = self.random
        self.drawn[0], self.drawn[1] = random.random(), random.gauss(3, 2)
        self.drawn[2], self.drawn[3] = random.expovariate(4), random.randrange(7)
        self.drawn[4] = random.randrange(2**40) / 2**40


def test_the_generator_follows_its_laws():
    from scipy import stats

    def draw(seed):
        return distsrc.run(nx.empty_graph(4000), Drawer, state=True, seed=seed, compiled=False)

    drawn = draw(0).state.drawn.T
    laws = {0: stats.uniform(), 1: stats.norm(3, 2), 2: stats.expon(scale=0.25), 4: stats.uniform()}
    assert all(stats.kstest(drawn[row], law.cdf).pvalue > 1e-4 for row, law in laws.items())
    assert stats.chisquare(np.bincount(drawn[3].astype(int), minlength=7)).pvalue > 1e-4
    beside = np.corrcoef([*drawn, np.roll(drawn[0], 1), draw(1).state.drawn[:, 0]])
    assert abs(beside - np.eye(7)).max() < 0.07
