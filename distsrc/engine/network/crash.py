"""Nodes that stop, at random or by a schedule, and perhaps come back."""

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
    def __init__(
        self, graph: Graph, seed: int, crash: Any, crash_by: int | None, restart: int | None
    ) -> None:
        super().__init__(graph, seed)
        self.restart, self.is_fused = restart, restart is None
        self.crash, self.crash_by = crash, crash_by or DEFAULT_CRASH_BY
        if isinstance(crash, float):
            return
        if crash_by:
            raise InputError("crash_by applies to a probability of crashing, not to a schedule")
        if isinstance(crash, list):
            raise InputError("crash must be a probability, a file, or a mapping of node to round")
        if not isinstance(crash, Mapping):
            from distsrc.files.snapshots import read_rounds

            crash = read_rounds(crash, graph)
        self.nodes = graph.nodes_of(crash)
        self.rounds = np.array(
            [check_count("a crash round", at) for at in crash.values()], int
        ).clip(max=NEVER)

    def begin(self, shard: Shard, fates: NodeFates) -> None:
        if isinstance(self.crash, float):
            crashes = _draw(shard.own, self.crash, self.crash_by, self.seed)
        else:
            (places, local), crashes = shard.locate(self.nodes), np.full(shard.size, NEVER)
            np.minimum.at(crashes, local, self.rounds[places])
        fates.crashes = crashes
        if self.restart:
            fates.restarts = crashes + min(self.restart, NEVER)


@kernel
def _draw(nodes: Ints, probability: float, last_round: int, seed: int) -> Ints:
    rounds = np.full(len(nodes), NEVER)
    for place, node in enumerate(nodes):
        key = mix(mix(seed, STREAM), node)
        if uniform(key) < probability:
            rounds[place] = min(1 + int(uniform(mix(key, 0)) * last_round), NEVER)
    return rounds
