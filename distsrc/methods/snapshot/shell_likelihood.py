"""The shell likelihood: how well distance from a candidate tells the infected from the healthy."""

from collections.abc import Iterable

from distsrc.errors import check_count
from distsrc.graph.adapters import GraphLike
from distsrc.graph.labels import Label
from distsrc.methods.job import start_job
from distsrc.methods.posterior.neighborhood import (
    LikelihoodResult,
    central_nodes,
    marked_nodes,
    neighborhood_of,
)
from distsrc.methods.posterior.shells import shell_scores
from distsrc.parallel.world import Comm
from distsrc.result import rank

SHORTLIST = 256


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
        region = neighborhood_of(
            job.graph, *marked_nodes(job.graph, infected, recovered), shortlist
        )
        candidates = central_nodes(region)[:shortlist]
        scores = shell_scores(region, candidates, job.world)
        standings = rank(
            region.nodes[candidates], scores, job.top, lowest_wins=False, tolerance=-1e-12 * scores
        )
        exhaustive = region.whole and len(candidates) == len(region.nodes)
        return job.result(LikelihoodResult, standings, scored=len(scores), exhaustive=exhaustive)
