"""Links that carry a few IDs a round each way. A message leaves with its last ID, and in order."""

import numpy as np

from distsrc.engine.network.fault import NEVER, Fault, NodeFates, Transit
from distsrc.engine.network.links import Arcs
from distsrc.engine.shard import Shard
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints
from distsrc.native.compiled import kernel


class Bandwidth(Fault):
    def __init__(self, graph: Graph, seed: int, bandwidth: int) -> None:
        self.graph, self.bandwidth = graph, min(bandwidth, NEVER)

    def begin(self, shard: Shard, fates: NodeFates) -> None:
        self.arcs = Arcs(self.graph, shard)
        self.queues = np.zeros((len(self.arcs), 2), np.int64)

    def carry(self, transit: Transit) -> None:
        _enqueue(self.queues, self.arcs.of(transit), transit.ids, transit.rounds, self.bandwidth)


@kernel
def _enqueue(queues: Ints, arcs: Ints, ids: Ints, rounds: Ints, bandwidth: int) -> None:
    """A queue is the round in which its last message leaves, and the IDs that leave in it."""
    for row, arc in enumerate(arcs):
        round, load = max(rounds[row], queues[arc, 0]), min(ids[row], NEVER)
        load += queues[arc, 1] if round == queues[arc, 0] else 0
        wait = max(load - 1, 0) // bandwidth
        rounds[row] = queues[arc, 0] = min(round + wait, NEVER)
        queues[arc, 1] = load - wait * bandwidth
