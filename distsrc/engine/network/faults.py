"""Lost and late envelopes and crashed nodes, defined once for all protocols.

An envelope sent in round r is dropped, or arrives in round r + its delay. A node that crashes in
round r neither sends, receives nor claims in that round or any later one.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from distsrc.engine.network.registry import NETWORK_OPTIONS
from distsrc.engine.shard import Shard
from distsrc.errors import InputError, check_count
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform
from distsrc.options import by_name, check_options

DROPPED = -1
NEVER = 2**63 - 1
DEFAULT_CRASH_BY = 10
_LINKS, _CRASHES = 1, 2  # independent streams from one seed


class Links(NamedTuple):
    """What the links do to envelopes, in a form that kernels take."""

    loss: float = 0.0
    delay: int = 0
    seed: int = 0


@inline
def round_key(links: Links, round: int) -> int:
    return mix(mix(links.seed, _LINKS), round)


@inline
def fate(links: Links, key: int, sender: int, receiver: int) -> int:
    """`DROPPED`, or the further rounds that an envelope takes, from its `round_key` and its ends.

    The ends are the graph's node numbers, so the partition cannot show.
    """
    key = mix(key, sender << 32 | receiver)
    held = int(uniform(mix(key, 0)) * (links.delay + 1)) if links.delay else 0
    return DROPPED if uniform(key) < links.loss else held


class Network:
    """The faults of a run on a graph, from the options of the registry. It is false with none."""

    def __init__(self, graph: Graph, seed: int = 0, **given: Any) -> None:
        options = check_options("the network", by_name(*NETWORK_OPTIONS), given)
        self.links = Links(options["loss"], options["delay"], seed)
        self.crash, self.crash_by = options["crash"], options["crash_by"] or DEFAULT_CRASH_BY
        if isinstance(self.crash, float):
            return
        if options["crash_by"]:
            raise InputError("crash_by applies to a probability of crashing, not to a schedule")
        if not isinstance(self.crash, Mapping):
            from distsrc.files.snapshots import read_rounds

            self.crash = read_rounds(self.crash, graph)
        rounds = [check_count("a crash round", round) for round in self.crash.values()]
        self._schedule = graph.nodes_of(self.crash), np.array(rounds, np.int64)

    def __bool__(self) -> bool:
        return bool(self.links.loss or self.links.delay or self.crash)

    def crash_rounds(self, shard: Shard) -> Ints:
        """The round in which each own node crashes, or `NEVER`."""
        if isinstance(self.crash, float):
            own = shard.nodes[: shard.size]
            return _draw_crashes(own, self.crash, self.crash_by, self.links.seed)
        places, local = shard.locate(self._schedule[0])
        rounds = np.full(shard.size, NEVER)
        np.minimum.at(rounds, local, self._schedule[1][places])
        return rounds


@kernel
def _draw_crashes(nodes: Ints, probability: float, last_round: int, seed: int) -> Ints:
    rounds = np.full(len(nodes), NEVER)
    for place, node in enumerate(nodes):
        key = mix(mix(seed, _CRASHES), node)
        if uniform(key) < probability:
            rounds[place] = 1 + int(uniform(mix(key, 0)) * last_round)
    return rounds
