"""The baseline that reverse infection was published against."""

from collections.abc import Iterable

import numpy as np

from distsrc.graph.adapters import GraphLike
from distsrc.graph.labels import Label
from distsrc.methods.job import start_job
from distsrc.native.arrays import Ints
from distsrc.observations.snapshots import infected_nodes
from distsrc.parallel.memory import Memory
from distsrc.parallel.world import Comm
from distsrc.protocols.flood.waves import Floods
from distsrc.result import Result, Standings

FIRST_ROUNDS = 128


def closeness_center(
    graph: GraphLike,
    infected: Iterable[Label],
    *,
    partition: str | None = None,
    memory: Memory = None,
    top: int = 10,
    comm: Comm = None,
) -> Result:
    """Rank the nodes by their sum of distances to the infected nodes, lowest first.

    Examples
    --------
    >>> import networkx
    >>> closeness_center(networkx.path_graph(9), [0, 1, 8], top=2).ranking
    [(1, 8), (0, 9)]
    """
    with start_job("closeness-center", graph, comm, top, partition=partition, memory=memory) as job:
        origins = infected_nodes(job.graph, infected)
        job.check_agreed(origins)
        floods, rounds = Floods(job.engine(partition, memory)), FIRST_ROUNDS
        while (standings := _leaders_within(floods, origins, rounds, job.top)) is None:
            rounds *= 4
        return job.result(Result, standings)


def _leaders_within(floods: Floods, origins: Ints, rounds: int, top: int) -> Standings | None:
    """The standings, if a flood of some rounds proves them. So the cost follows the outbreak."""
    engine, (tally, quiet) = floods.engine, floods.spread(origins, rounds)
    missing = len(origins) - tally["ids"].astype(np.int64)
    complete = np.flatnonzero(missing == 0)
    standings = engine.elect(complete, tally["receipt_sum"][complete], top)
    if quiet:
        return standings
    if len(standings.nodes) < top:
        return None
    least_sums = tally["receipt_sum"] + missing * (rounds + 1)
    rivals = np.count_nonzero((missing > 0) & (least_sums <= standings.scores[-1]))
    return None if engine.total(int(rivals)) else standings
