"""Latency, bursts, sleep, bandwidth, restarts, outages and liars, against their definitions."""

from itertools import groupby

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import distsrc

UNLIKELY = 1e-4  # the seeds are fixed, so a pass is a pass for good


class Beacon(distsrc.Node):
    """Broadcasts the round of sending whenever it acts, and notes what it hears and when."""

    def start(self):
        self.began, self.acted, self.heard = self.round, [], []
        self.receive([])

    def receive(self, inbox):
        self.acted.append(self.round)
        self.heard += [(sender, sent, self.round) for sender, sent in inbox]
        if self.round < self.settings.rounds:
            self.broadcast(self.round + 1, ids=self.settings.get("ids", 1))
            self.wake()

    def result(self):
        return self


def beacons(graph, rounds, ids=1, **faults):
    return distsrc.run(graph, Beacon, settings={"rounds": rounds, "ids": ids}, **faults).results


def test_each_link_takes_its_latency():
    graph = nx.gnm_random_graph(20, 50, seed=0)
    for tail, head in graph.edges:
        graph[tail][head]["lag"] = 1 + (tail * head) % 7 * 9
    for receiver, node in beacons(graph, 3, latency="lag").items():
        links = graph[receiver].items()
        expected = [(at, sent, sent + link["lag"] - 1) for at, link in links for sent in (1, 2, 3)]
        assert sorted(node.heard) == sorted(expected)


@pytest.mark.parametrize(("loss", "burst"), [(0.2, 5), (0.6, 2), (0.3, 1)])
def test_losses_come_in_geometric_runs_at_the_overall_rate(loss, burst):
    rounds, pairs = 60, nx.Graph((2 * pair, 2 * pair + 1) for pair in range(400))
    lost = np.ones((800, rounds), bool)
    for receiver, node in beacons(pairs, rounds, loss=loss, burst=burst).items():
        lost[receiver, [sent - 1 for _, sent, _ in node.heard]] = False
    for round in 0, 1, rounds - 1:
        assert stats.binomtest(int(lost[:, round].sum()), 800, loss).pvalue > UNLIKELY
    ends = {False: loss / (1 - loss) / burst, True: 1 / burst}
    for earlier in False, True:  # whatever the round before held, as in a Markov chain
        for state, probability in ends.items():
            after = lost[:, 2:][(lost[:, 1:-1] == state) & (lost[:, :-2] == earlier)]
            if len(after):
                changes = int((after != state).sum())
                assert stats.binomtest(changes, len(after), probability).pvalue > UNLIKELY
    runs = [len(list(run)) for row in lost for state, run in groupby(row) if state]
    assert np.mean(runs) == pytest.approx(burst, rel=0.1)
    assert abs(np.corrcoef(lost[::2].ravel(), lost[1::2].ravel())[0, 1]) < 0.06


@pytest.mark.parametrize("awake", [0.05, 0.4])
def test_a_node_acts_with_its_probability_and_its_mail_waits(awake):
    nodes, rounds = beacons(nx.cycle_graph(200), 200, awake=awake), 200
    acted = np.array([np.isin(range(1, rounds), node.acted) for node in nodes.values()])
    assert stats.binomtest(int(acted.sum()), acted.size, awake).pvalue > UNLIKELY
    for beside in np.roll(acted, 1, axis=0), np.roll(acted, 1, axis=1):
        table = stats.contingency.crosstab(acted.ravel(), beside.ravel()).count
        assert stats.chi2_contingency(table).pvalue > UNLIKELY
    for node in nodes.values():
        assert all(at == min(r for r in node.acted if r >= sent) for _, sent, at in node.heard)
    sent = sum(2 * (round < rounds) for node in nodes.values() for round in node.acted)
    assert sum(len(node.heard) for node in nodes.values()) == sent


@pytest.mark.parametrize(("ids", "bandwidth"), [(10, 1), (7, 3), (3, 3), (2, 5), (0, 1)])
def test_a_link_is_a_queue(ids, bandwidth):
    expected, waiting = [], []
    for round in range(1, 100):
        waiting += [[round, ids]] * (round <= 6)
        room = bandwidth
        while waiting and waiting[0][1] <= room:
            room -= waiting[0][1]
            expected.append((0, waiting.pop(0)[0], round))
        if waiting:
            waiting[0][1] -= room
    assert beacons(nx.path_graph(2), 6, ids, bandwidth=bandwidth)[1].heard == expected


def test_a_node_restarts_afresh():
    first, middle, _ = beacons(nx.path_graph(3), 9, crash={1: 3}, restart=4).values()
    assert (middle.began, middle.heard[:2]) == (7, [(0, 7, 7), (2, 7, 7)])
    assert [sent for _, sent, _ in first.heard][:3] == [1, 2, 8]


@pytest.mark.parametrize(
    "text",
    [
        None,
        "b a 2 3\nb c 5\n",
        "# links\nfrom,to,first,last\nb,a,2,3\nb,c,5,\n",
        "start;end;u;v\r\n2;3;a;b\r\n5;;c;b\r\n",
    ],
)
def test_a_link_is_down_both_ways_and_heals(tmp_path, text):
    outages = [("a", "b", 2, 3), ("b", "c", 5, None)]
    if text:
        (outages := tmp_path / "outages.csv").write_text(text)
    nodes = beacons(nx.path_graph("abc"), 6, outages=outages)
    assert [sent for _, sent, _ in nodes["a"].heard] == [1, 4, 5, 6]
    assert [sent for _, sent, _ in nodes["c"].heard] == [1, 2, 3, 4]
    assert len(nodes["b"].heard) == 8


class Reporter(distsrc.Node):
    def result(self):
        return self.liar, self.input, self.settings.observed


def test_liars_report_as_infected():
    done = distsrc.detect(nx.path_graph(4000), [0, 1], protocol=Reporter, liars=0.1, crash=0.1)
    liars = {node for node, (liar, _, _) in done.results.items() if liar}
    assert stats.binomtest(len(liars), 4000, 0.1).pvalue > UNLIKELY
    assert {node for node, (_, ill, _) in done.results.items() if ill} == liars | {0, 1}
    assert done.results[0][2] == len(liars | {0, 1})
    assert distsrc.reverse_infection(nx.path_graph(11), [0, 2], liars=[10]).source == 5


def test_lying_sensors_draw_a_time_evenly_from_the_span():
    times = {node: 5 + 3 * (node % 2) for node in range(2000)}
    done = distsrc.detect(nx.path_graph(2100), times, protocol=Reporter, liars=0.5)
    rows = [(node, liar, time) for node, (liar, time, _) in done.results.items()]
    assert all(time == times.get(node) for node, liar, time in rows if not liar or node >= 2000)
    false = [time for _, liar, time in rows[:2000] if liar]
    assert stats.kstest(false, stats.uniform(5, 3).cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"awake": 0}, "awake"),
        ({"awake": float("nan")}, "awake"),
        ({"burst": 0.5, "loss": 0.1}, "burst"),
        ({"burst": 2, "loss": 0.9}, "at most 0.6667"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"restart": 0, "crash": 0.1}, "restart"),
        ({"liars": 1.5}, "liars"),
        ({"liars": [9]}, "no node '9'"),
        ({"outages": [(0, 2, 1, 2)]}, "no link between '0' and '2'"),
        ({"outages": [(0, 1, 3, 2)]}, "last round"),
        ({"outages": [(0, 1)]}, "an outage is"),
        ({"latency": "half"}, "whole number of rounds"),
        ({"latency": "none"}, "no number as its 'none'"),
        ({"watch": [0]}, "need messages"),
        ({"messages": True, "watch_rounds": "5-2"}, "last round"),
    ],
)
def test_nonsense_is_refused(options, complaint):
    graph = nx.path_graph(3)
    nx.set_edge_attributes(graph, 1.5, "half")
    with pytest.raises(distsrc.InputError, match=complaint):
        distsrc.run(graph, Reporter, **options)
