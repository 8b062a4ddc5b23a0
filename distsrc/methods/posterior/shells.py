"""How well distance from a candidate tells the infected from the healthy."""

import math

import numpy as np

from distsrc.graph.traversal import expand
from distsrc.methods.posterior.neighborhood import Neighborhood
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel
from distsrc.parallel.world import World

SMOOTHING = 0.5


def shell_scores(region: Neighborhood, candidates: Ints, world: World) -> Floats:
    """Collective."""
    mine = candidates[world.share(len(candidates))]
    return world.concatenate(_score(region.graph.indptr, region.graph.indices, region.states, mine))


@kernel
def _score(indptr: Ints, indices: Ints, states: Ints, candidates: Ints) -> Floats:
    scores = np.zeros(len(candidates))
    seen_by = np.zeros(len(states), np.int32)
    queue = np.empty(len(states) + 1, np.int32)
    marked = 0
    for state in states:
        marked += state != 0
    for place, candidate in enumerate(candidates):
        queue[0], seen_by[candidate] = candidate, place + 1
        start, end, missing = 0, 1, marked
        while True:
            shell, hits = queue[start:end], 0
            for node in shell:
                hits += states[node] != 0
            share = (hits + SMOOTHING) / (len(shell) + 2 * SMOOTHING)
            scores[place] += hits * math.log(share) + (len(shell) - hits) * math.log1p(-share)
            missing -= hits
            if not missing:
                break
            start = end
            for node in shell:
                end = expand(indptr, indices, node, queue, end, seen_by, place + 1)
    return scores
