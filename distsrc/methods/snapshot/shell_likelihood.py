"""The shell likelihood: how well distance from a candidate tells the infected from the healthy."""

import numpy as np

from distsrc.methods.job import Job
from distsrc.methods.posterior.neighborhood import (
    LikelihoodResult,
    central_nodes,
    neighborhood_of,
)
from distsrc.methods.posterior.shells import shell_scores
from distsrc.methods.wrapper import Scores, method


@method
def shell_likelihood(job: Job, *, shortlist: int) -> Scores[LikelihoodResult]:
    """Find the source from the healthy nodes as well as the infected, without knowing the rates.

    The nodes at each distance from a candidate, out to the farthest infected, form a shell with
    its own smoothed share of infected. The score is the binomial log-likelihood of all shells.
    Recovered nodes count with the infected, and the `shortlist` holds the most central nodes.

    Examples
    --------
    >>> import networkx
    >>> shell_likelihood(networkx.path_graph(11), [2, 8]).source
    5
    """
    seen = job.observations
    region = neighborhood_of(job.graph, seen.infected, seen.recovered, shortlist)
    candidates = central_nodes(region)
    candidates = candidates[~np.isin(region.nodes[candidates], seen.ruled_out)][:shortlist]
    scores = shell_scores(region, candidates, job.world)
    exhaustive = region.whole and len(candidates) == len(np.setdiff1d(region.nodes, seen.ruled_out))
    fields = {"scored": len(scores), "exhaustive": exhaustive}
    return Scores(
        region.nodes[candidates], scores, LikelihoodResult, fields, tolerance=-1e-12 * scores
    )
