"""Nodes that act only in some rounds. What is due for a sleeping node waits until it wakes."""

from math import ceil

import numpy as np

from distsrc.engine.network.fault import NEVER, Fault, Transit
from distsrc.engine.network.links import nearest_event
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix

STREAM = 4


class Awake(Fault):
    def __init__(self, graph: Graph, seed: int, awake: float) -> None:
        self.seed, self.probability, self.slowdown = seed, awake, ceil(min(1 / awake, NEVER)) - 1

    def carry(self, transit: Transit) -> None:
        transit.rounds = self.postpone(transit.receivers, transit.rounds)

    def postpone(self, nodes: Ints, rounds: Ints) -> Ints:
        return _next_awake(nodes, rounds, self.probability, self.seed)


@kernel
def _next_awake(nodes: Ints, rounds: Ints, probability: float, seed: int) -> Ints:
    woken = np.empty(len(nodes), np.int64)
    for row, node in enumerate(nodes):
        woken[row] = nearest_event(mix(mix(seed, STREAM), node), probability, rounds[row], 1)
    return woken
