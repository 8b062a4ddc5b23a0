"""What the faults of links share: hashes that kernels inline, and a shard's numbered links."""

import math
from typing import NamedTuple

import numpy as np

from distsrc.engine.network.fault import Transit
from distsrc.engine.shard import Shard
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform

DROPPED = -1
STREAM = 1
LONGEST_SPAN = 2**32  # rounds, which is more than any run has


class Links(NamedTuple):
    loss: float = 0.0
    delay: int = 0
    seed: int = 0


@inline
def round_key(links: Links, round: int) -> int:
    return mix(mix(links.seed, STREAM), round)


@inline
def fate(links: Links, key: int, sender: int, receiver: int) -> int:
    """`DROPPED`, or the further rounds that an envelope takes, from its `round_key` and its ends.

    The ends are the graph's node numbers, so the partition cannot show.
    """
    key = mix(key, sender << 32 | receiver)
    held = int(uniform(mix(key, 0)) * (links.delay + 1)) if links.delay else 0
    return DROPPED if uniform(key) < links.loss else held


@kernel
def fates(links: Links, rounds: Ints, senders: Ints, receivers: Ints) -> Ints:
    drawn = np.empty(len(rounds), np.int64)
    for row, round in enumerate(rounds):
        drawn[row] = fate(links, round_key(links, round), senders[row], receivers[row])
    return drawn


@inline
def nearest_event(key: int, probability: float, round: int, step: int) -> int:
    """Of events that befall each round with a probability: the first from `round` on, if `step`
    is 1, or the last up to it, if `step` is -1. That is negative if there has been none.

    The rounds are cut into spans that expect one event each, within which the gaps are geometric.
    So this takes a few hashes, however rare the events are.
    """
    if probability == 0:
        return -1
    span, scale = int(min(1 / probability, LONGEST_SPAN)), math.log1p(-probability)
    first, found = round - round % span, -1
    while found < 0 <= first <= LONGEST_SPAN + round:
        gaps, at = mix(key, first), first - 1
        while True:
            gaps = mix(gaps, 0)
            at += 1 + int(min(math.log1p(-uniform(gaps)) / scale, span))
            if at >= first + span or (step < 0 and at > round):
                break
            if step < 0:
                found = at
            elif at >= round:
                return at
        first += step * span
    return found if step < 0 else first


class Arcs:
    """Numbers the links into a shard's nodes, in the order of the graph's rows."""

    def __init__(self, graph: Graph, shard: Shard) -> None:
        self._indptr, self._indices = graph.rows(shard.own)

    def __len__(self) -> int:
        return len(self._indices)

    def of(self, transit: Transit) -> Ints:
        return _find_arcs(self._indptr, self._indices, transit.local_receivers, transit.senders)


@kernel
def _find_arcs(indptr: Ints, indices: Ints, rows: Ints, ends: Ints) -> Ints:
    arcs = np.empty(len(rows), np.int64)
    for place, row in enumerate(rows):
        arc, count = indptr[row], indptr[row + 1] - indptr[row]
        while count > 1:
            arc += count // 2 * (indices[arc + count // 2] <= ends[place])
            count -= count // 2
        arcs[place] = arc
    return arcs
