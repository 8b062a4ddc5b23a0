"""The shell likelihood: how well distance from a candidate tells the infected from the healthy."""

import math
from collections.abc import Iterable

import numpy as np

from distsrc.errors import check_count
from distsrc.graph.adapters import GraphLike
from distsrc.graph.labels import Label
from distsrc.methods.job import start_job
from distsrc.methods.posterior.neighborhood import (
    LikelihoodResult,
    Scene,
    central_nodes,
    marked_nodes,
    survey,
)
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel
from distsrc.parallel.world import Comm, World
from distsrc.result import rank

SHORTLIST = 256
SMOOTHING = 0.5


def shell_likelihood(
    graph: GraphLike,
    infected: Iterable[Label],
    *,
    recovered: Iterable[Label] | None = None,
    shortlist: int = SHORTLIST,
    top: int = 10,
    comm: Comm = None,
) -> LikelihoodResult:
    """Find the source from the healthy nodes as well as the infected, without knowing the rates.

    The nodes at each distance from a candidate, out to the farthest infected, form a shell with
    its own smoothed share of infected. The score is the binomial log-likelihood of all shells.

    Parameters
    ----------
    recovered
        Nodes known to have recovered. They count with the infected.
    shortlist
        How many of the most central nodes to score.

    Examples
    --------
    >>> import networkx
    >>> shell_likelihood(networkx.path_graph(11), [2, 8]).source
    5
    """
    with start_job("shell-likelihood", graph, comm, top, shortlist=shortlist) as job:
        shortlist = max(check_count("shortlist", shortlist), job.top)
        scene = survey(job.graph, *marked_nodes(job.graph, infected, recovered), shortlist)
        candidates = central_nodes(scene)[:shortlist]
        scores = shell_scores(scene, candidates, job.world)
        standings = rank(
            scene.nodes[candidates], scores, job.top, lowest_wins=False, tolerance=-1e-12 * scores
        )
        exhaustive = scene.whole and len(candidates) == len(scene.nodes)
        return job.result(LikelihoodResult, standings, scored=len(scores), exhaustive=exhaustive)


def shell_scores(scene: Scene, candidates: Ints, world: World) -> Floats:
    """Collective."""
    mine = candidates[world.share(len(candidates))]
    return world.concatenate(_score(scene.graph.indptr, scene.graph.indices, scene.states, mine))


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
                for neighbor in indices[indptr[node] : indptr[node + 1]]:
                    queue[end] = neighbor  # kept only if new: a branch here would mispredict
                    end += seen_by[neighbor] != place + 1
                    seen_by[neighbor] = place + 1
    return scores
