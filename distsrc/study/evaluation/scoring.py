"""What a ranking earns against the true source. A tie earns what a random pick from it would."""

from typing import NamedTuple

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.traversal import hop_distances
from distsrc.native.arrays import Ints
from distsrc.result import Standings


class Score(NamedTuple):
    """`place` is the source's, from 1, in the middle of its tie; `None` if it was not ranked."""

    hit: float = 0.0
    top_k: float = 0.0
    place: float | None = None


def score_ranking(standings: Standings, source: int, top: int = 1) -> Score:
    if not len(found := np.flatnonzero(standings.nodes == source)):
        return Score()
    tier = standings.tiers[found[0]]
    ahead, end = np.searchsorted(standings.tiers, [tier, tier + 1]).tolist()
    hit, top_k = (min(max(k - ahead, 0) / (end - ahead), 1.0) for k in (1, top))
    return Score(hit, top_k, (ahead + end + 1) / 2)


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
