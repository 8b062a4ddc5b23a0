"""Faults as nodes see them, against their laws. The reference carries these over to the flood."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import distsrc

ROUNDS = 30
UNLIKELY = 1e-4  # the seeds are fixed, so a pass is a pass for good


class Beacon(distsrc.Node):
    """Sends two stamped messages in each round, and notes when each stamp arrives."""

    def start(self):
        self.heard = []
        self.receive([])

    def receive(self, inbox):
        self.heard += [(sender, sent, self.round - sent) for sender, sent in inbox]
        if self.round < ROUNDS:
            self.broadcast(self.round + 1)
            for neighbor in self.neighbors:
                self.send(neighbor, self.round + 1)
            self.wake()

    def result(self):
        return self.heard


def delays(size, **faults):
    """The result, and the delay of each (round, sender, receiver): -1 if it never arrived."""
    result = distsrc.run(nx.complete_graph(size), Beacon, **faults)
    held = np.full((ROUNDS, size, size), -1)
    for receiver, heard in result.results.items():
        assert set(Counter(heard).values()) <= {2}, "an envelope's messages share one fate"
        for sender, sent, delay in heard:
            held[sent - 1, sender, receiver] = delay
    return result, held


@pytest.mark.parametrize(("loss", "delay"), [(0.1, 0), (0.5, 1), (0, 4), (0.9, 2)])
def test_envelopes_are_dropped_or_held_uniformly(loss, delay):
    result, held = delays(24, loss=loss, delay=delay, seed=3)
    fates = held[:, ~np.eye(24, dtype=bool)].ravel()
    dropped = np.count_nonzero(fates == -1)
    assert (result.traffic.envelopes, result.traffic.dropped) == (len(fates), dropped)
    assert stats.binomtest(dropped, len(fates), loss).pvalue > UNLIKELY
    assert fates.max() == delay
    if delay:
        assert stats.chisquare(np.bincount(fates[fates >= 0])).pvalue > UNLIKELY


def test_fates_are_independent_across_rounds_links_directions_and_seeds():
    held, other_seed = (delays(24, loss=0.3, delay=2, seed=seed)[1] for seed in (0, 1))
    senders, receivers = np.triu_indices(23, 2)
    fates = held[1:, senders, receivers].ravel()
    for beside in (
        held[:-1, senders, receivers],
        held[1:, receivers, senders],
        held[1:, senders, receivers + 1],
        held[1:, senders + 1, receivers],
        other_seed[1:, senders, receivers],
    ):
        table = stats.contingency.crosstab(fates, beside.ravel()).count
        assert stats.chi2_contingency(table).pvalue > UNLIKELY
    assert np.array_equal(held, delays(24, loss=0.3, delay=2, seed=0)[1])


def test_total_loss_delivers_nothing():
    result, held = delays(3, loss=1)
    assert (held == -1).all()
    assert result.traffic.dropped == result.traffic.envelopes == 6 * ROUNDS


@pytest.mark.parametrize(("crash", "crash_by"), [(0.3, None), (1, 4)])
def test_nodes_crash_with_their_probability_in_a_uniform_round(crash, crash_by):
    last = crash_by or 10

    class Pulse(distsrc.Node):
        def start(self):
            self.receive([])

        def receive(self, inbox):
            self.last_alive = self.round
            if self.round <= last:
                self.wake()

        def result(self):
            return self.last_alive

    result = distsrc.run(nx.empty_graph(5000), Pulse, crash=crash, crash_by=crash_by, seed=5)
    *crashed, too_late, survivors = np.bincount(list(result.results.values()), minlength=last + 2)
    assert too_late == 0
    assert stats.binomtest(5000 - survivors, 5000, crash).pvalue > UNLIKELY
    assert stats.chisquare(crashed).pvalue > UNLIKELY
