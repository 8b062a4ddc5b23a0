"""Nodes that stop, at random or by a schedule."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from distsrc.engine.network.fault import NEVER, Fault, NodeFates
from distsrc.engine.shard import Shard
from distsrc.errors import InputError, check_count
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix, uniform

DEFAULT_CRASH_BY = 10
STREAM = 2


class Crash(Fault):
    is_fused = True

    def __init__(self, graph: Graph, seed: int, crash: Any, crash_by: int | None) -> None:
        super().__init__(graph, seed)
        self.crash, self.crash_by = crash, crash_by or DEFAULT_CRASH_BY
        if isinstance(crash, float):
            return
        if crash_by:
            raise InputError("crash_by applies to a probability of crashing, not to a schedule")
        if not isinstance(crash, Mapping):
            from distsrc.files.snapshots import read_rounds

            crash = read_rounds(crash, graph)
        self.nodes = graph.nodes_of(crash)
        self.rounds = np.array([check_count("a crash round", at) for at in crash.values()], int)

    def begin(self, shard: Shard, fates: NodeFates) -> None:
        if isinstance(self.crash, float):
            fates.crashes = _draw(shard.own, self.crash, self.crash_by, self.seed)
        else:
            places, local = shard.locate(self.nodes)
            np.minimum.at(fates.crashes, local, self.rounds[places])


@kernel
def _draw(nodes: Ints, probability: float, last_round: int, seed: int) -> Ints:
    rounds = np.full(len(nodes), NEVER)
    for place, node in enumerate(nodes):
        key = mix(mix(seed, STREAM), node)
        if uniform(key) < probability:
            rounds[place] = min(1 + int(uniform(mix(key, 0)) * last_round), NEVER)
    return rounds
