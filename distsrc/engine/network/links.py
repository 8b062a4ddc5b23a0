"""The hash that decides an envelope's loss and delay, in the form that kernels inline."""

from typing import NamedTuple

import numpy as np

from distsrc.native.arrays import Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform

DROPPED = -1
STREAM = 1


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
