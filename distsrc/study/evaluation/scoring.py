"""What a ranking earns against the true source. A tie earns what a random pick from it would."""

from hashlib import sha256
from typing import NamedTuple

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.traversal import hop_distances
from distsrc.native.arrays import Ints
from distsrc.result import Standings


class Credit(NamedTuple):
    """`place` is the source's, from 1, in the middle of its tie; `None` if it was not ranked."""

    hit: float = 0.0
    top_k: float = 0.0
    place: float | None = None


def credit(standings: Standings, source: int, top: int = 1) -> Credit:
    if not len(found := np.flatnonzero(standings.nodes == source)):
        return Credit()
    tier = standings.tiers[found[0]]
    ahead, end = np.searchsorted(standings.tiers, [tier, tier + 1]).tolist()
    hit, top_k = (min(max(k - ahead, 0) / (end - ahead), 1.0) for k in (1, top))
    return Credit(hit, top_k, (ahead + end + 1) / 2)


class Truth:
    """An outbreak's source, and how far guesses lie from it."""

    def __init__(self, graph: Graph, source: int) -> None:
        self.graph, self.source = graph, source
        self._hops: Ints | None = None

    def hops(self, nodes: Ints) -> Ints:
        """The search is made once, and only when a guess is wrong."""
        if self._hops is None:
            if (nodes == self.source).all():
                return np.zeros(len(nodes), np.int32)
            self._hops = hop_distances(self.graph.indptr, self.graph.indices, self.source)
        return self._hops[nodes]


def derive_seed(*parts: object) -> int:
    """A seed that depends on these values alone. It is short enough to survive a spreadsheet."""
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:6])
