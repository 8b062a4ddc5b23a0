"""Envelopes that are held for a uniform number of rounds, so that a later one may overtake."""

from distsrc.engine.network.fault import NEVER, Fault, Transit
from distsrc.engine.network.links import Links, fates
from distsrc.graph.graph import Graph


class Delay(Fault):
    is_fused = True

    def __init__(self, graph: Graph, seed: int, delay: int) -> None:
        self.links, self.slowdown = Links(delay=delay, seed=seed), delay

    def carry(self, transit: Transit) -> None:
        transit.rounds += fates(
            self.links, transit.rounds, transit.senders, transit.receivers
        ).clip(max=NEVER)
