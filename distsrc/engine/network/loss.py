"""Envelopes that are dropped."""

from distsrc.engine.network.fault import Fault, Transit
from distsrc.engine.network.links import DROPPED, Links, fates
from distsrc.graph.graph import Graph


class Loss(Fault):
    is_fused = True

    def __init__(self, graph: Graph, seed: int, loss: float) -> None:
        self.links = Links(loss=loss, seed=seed)

    def carry(self, transit: Transit) -> None:
        transit.lost |= (
            fates(self.links, transit.rounds, transit.senders, transit.receivers) == DROPPED
        )
