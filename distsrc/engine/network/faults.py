"""Lost and late envelopes and crashed nodes, defined once for all protocols.

An envelope sent in round r is dropped, or arrives in round r + its delay. A node that crashes in
round r neither sends, receives nor claims in that round or any later one.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from distsrc.engine.shard import Shard
from distsrc.errors import InputError, check_count, check_probability
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.native.arrays import Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform

Crash: TypeAlias = float | Mapping[Label, int]  # a probability, or each doomed node's round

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


class Faults:
    """The fault options of a run, checked. It is false if there are none."""

    def __init__(
        self,
        loss: float = 0.0,
        delay: int = 0,
        crash: Crash = 0.0,
        crash_by: int | None = None,
        seed: int = 0,
    ) -> None:
        self.links = Links(
            check_probability("loss", loss),
            check_count("delay", delay, 0),
            check_count("seed", seed, 0),
        )
        self.crash = crash if isinstance(crash, Mapping) else check_probability("crash", crash)
        if crash_by is not None and isinstance(crash, Mapping):
            raise InputError("crash_by applies to a probability of crashing, not to a schedule")
        self.crash_by = DEFAULT_CRASH_BY if crash_by is None else check_count("crash_by", crash_by)

    def __bool__(self) -> bool:
        return bool(self.links.loss or self.links.delay or self.crash)

    def crash_rounds(self, graph: Graph, shard: Shard) -> Ints:
        """The round in which each own node crashes, or `NEVER`."""
        if not isinstance(self.crash, Mapping):
            own = shard.nodes[: shard.size]
            return _draw_crashes(own, self.crash, self.crash_by, self.links.seed)
        scheduled = [check_count("a crash round", round) for round in self.crash.values()]
        places, local = shard.locate(graph.nodes_of(self.crash))
        rounds = np.full(shard.size, NEVER)
        np.minimum.at(rounds, local, np.array(scheduled, np.int64)[places])
        return rounds


@kernel
def _draw_crashes(nodes: Ints, probability: float, last_round: int, seed: int) -> Ints:
    rounds = np.full(len(nodes), NEVER)
    for place, node in enumerate(nodes):
        key = mix(mix(seed, _CRASHES), node)
        if uniform(key) < probability:
            rounds[place] = 1 + int(uniform(mix(key, 0)) * last_round)
    return rounds
