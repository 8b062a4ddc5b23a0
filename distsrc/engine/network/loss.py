"""Envelopes that are dropped: each on its own, or in bursts.

With bursts, a link direction is a chain of two states (Gilbert, 1960), and loses all while it is
in the bad one. In each round the chain either forgets its state and draws a new one, or keeps it
(or flips it, if bursts are shorter than chance would make them). So the state follows from the
last round in which it forgot, and no link needs a memory.
"""

import numpy as np

from distsrc.engine.network.fault import Fault, Transit
from distsrc.engine.network.links import DROPPED, Links, fates, nearest_event
from distsrc.errors import InputError
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Bools, Ints
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix, uniform

BURST_STREAM = 3


class Loss(Fault):
    def __init__(self, graph: Graph, seed: int, loss: float, burst: float | None) -> None:
        self.links, self.is_fused = Links(loss=loss, seed=seed), not (burst and loss)
        if burst and loss:
            if loss > burst / (burst + 1) + 1e-12:
                raise InputError(
                    f"with bursts of {burst:g} rounds on average, and a round or more between "
                    f"them, loss can be at most {burst / (burst + 1):.4g}, not {loss:g}"
                )
            self.odds = loss, min(loss / (1 - loss) / burst, 1.0), 1 - 1 / burst

    def carry(self, transit: Transit) -> None:
        where = transit.rounds, transit.senders, transit.receivers
        if self.is_fused:
            transit.lost |= fates(self.links, *where) == DROPPED
        else:
            _lose_in_bursts(transit.lost, *where, self.links.seed, *self.odds)

    def has_severed(self, senders: Ints, receivers: Ints, round: int) -> Bools:
        return np.full(len(senders), self.links.loss == 1)


@kernel
def _lose_in_bursts(
    lost: Bools,
    rounds: Ints,
    senders: Ints,
    receivers: Ints,
    seed: int,
    loss: float,
    after_good: float,
    after_bad: float,
) -> None:
    """The last two are the probabilities of a bad round after a good one, and after a bad one."""
    forgets = 1 - abs(after_bad - after_good)
    for row, round in enumerate(rounds):
        key = mix(mix(seed, BURST_STREAM), senders[row] << 32 | receivers[row])
        since = max(nearest_event(mix(key, 0), forgets, round, -1), 0)
        probability = min(after_good, after_bad) / forgets if since else loss
        is_bad = uniform(mix(mix(key, 1), since)) < probability
        lost[row] |= is_bad ^ (after_bad < after_good and (round - since) % 2 == 1)
