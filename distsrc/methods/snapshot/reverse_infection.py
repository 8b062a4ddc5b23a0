"""Reverse infection (Zhu and Ying): the infected nodes flood their IDs, and the first node to
hold them all is taken for the source.
"""

from collections.abc import Iterable
from math import ceil
from typing import Any

import numpy as np

from distsrc.engine.network.faults import Crash, Faults
from distsrc.engine.records import Table, Wanted, describe_run, save
from distsrc.errors import InputError, check_choice, check_count, check_positive, check_probability
from distsrc.graph.adapters import GraphLike
from distsrc.graph.labels import Label
from distsrc.methods.job import start_job
from distsrc.methods.snapshot.centers import CenterResult
from distsrc.methods.snapshot.flooding import OneFlood, Waves
from distsrc.native.arrays import Ints
from distsrc.observations.snapshots import infected_nodes
from distsrc.parallel.memory import Memory
from distsrc.parallel.world import Comm
from distsrc.protocols.flood.faulty import Conditions
from distsrc.protocols.flood.state import NOT_RECEIVED
from distsrc.protocols.flood.waves import Floods
from distsrc.result import Standings


def reverse_infection(
    graph: GraphLike,
    infected: Iterable[Label],
    *,
    loss: float = 0.0,
    delay: int = 0,
    crash: Crash = 0.0,
    crash_by: int | None = None,
    resend: bool = False,
    quorum: float = 1.0,
    max_rounds: int | None = None,
    seed: int = 0,
    bandwidth: int | None = None,
    coordinator: str | None = "central",
    rank_all: bool = False,
    receipts: Wanted = False,
    receipts_of: Iterable[Label] | None = None,
    trace: Wanted = False,
    nodes: Wanted = False,
    profile: Wanted = False,
    partition: str | None = None,
    memory: Memory = None,
    top: int = 10,
    comm: Comm = None,
) -> CenterResult:
    """Find the node whose farthest infected node is nearest, by passing messages.

    Ties go to the smallest sum of receipt times, and then to the lowest label.

    Parameters
    ----------
    loss, delay
        Each envelope is dropped with this probability, or held for 0 to this many further rounds.
    crash, crash_by
        Each node stops for good with this probability, in a round from 1 to `crash_by` (10). Or
        give `{node: round}`.
    resend
        Nodes send all that they hold in every round.
    quorum
        The share of the IDs that a node needs. Its receipt sum then counts only the first so many.
    bandwidth, coordinator
        At most this many IDs a link a round; `"none"` to have the nodes elect the source alone.
    rank_all
        Rank the whole component, by eccentricity and then receipt sum, instead of the centres.
    receipts, receipts_of
        A table of when the source, or the nodes named, received each ID. Like `trace`, `nodes` and
        `profile`, it is `True` to have the table in the result, or a path to save it as well.
    partition, memory
        How nodes are assigned to ranks, and what each rank may spend. Neither changes an answer.
    comm
        An mpi4py communicator, which makes the call collective.

    Examples
    --------
    >>> import networkx
    >>> result = reverse_infection(networkx.path_graph(11), [2, 8])
    >>> result.source, result.radius, result.receipt_sum, result.traffic.id_messages
    (5, 3, 6, 18)
    """
    options = {
        "loss": loss,
        "delay": delay,
        "crash": crash,
        "crash_by": crash_by,
        "resend": resend,
        "quorum": quorum,
        "max_rounds": max_rounds,
        "seed": seed,
        "bandwidth": bandwidth,
        "coordinator": coordinator,
        "rank_all": rank_all,
        "partition": partition,
        "memory": memory,
    }
    with start_job("reverse-infection", graph, comm, top, **options) as job:
        faults = Faults(loss, delay, crash, crash_by, seed)
        check_probability("quorum", check_positive("quorum", quorum))
        max_rounds = None if max_rounds is None else check_count("max_rounds", max_rounds, 0)
        check_choice("coordinator", coordinator or "none", ("central", "none"))
        leaderless = coordinator != "central"
        if receipts_of is not None and not receipts:
            raise InputError("receipts_of needs receipts")
        _refuse_mixtures(
            {
                "bandwidth": bandwidth is not None,
                "coordinator none": leaderless,
                "rank_all": rank_all,
            },
            {
                "faults": bool(faults),
                "resend": resend,
                "quorum": quorum < 1,
                "receipts": bool(receipts),
            },
        )
        origins = infected_nodes(job.graph, infected)
        job.check_agreed(origins)
        named = None if receipts_of is None else np.unique(job.graph.nodes_of(receipts_of))
        engine = job.engine(partition, memory)

        shared: dict[str, Any] = {
            "max_rounds": max_rounds,
            "trace": trace,
            "nodes": nodes,
            "profile": profile,
        }
        if bandwidth is not None:
            from distsrc.protocols.bandwidth import flood_with_bandwidth

            return flood_with_bandwidth(
                job, engine, origins, check_count("bandwidth", bandwidth), **shared
            )
        if leaderless:
            from distsrc.protocols.leaderless import flood_without_coordinator

            return flood_without_coordinator(job, engine, origins, **shared)

        floods = Floods(engine)
        flood: Waves | OneFlood
        if faults or resend or quorum < 1 or max_rounds is not None or trace or nodes:
            goal = max(1, ceil(round(quorum * len(origins), 6)))  # 0.28 × 25 is 7, not 8
            flood = OneFlood(floods, origins, Conditions(faults, resend, goal, max_rounds, nodes))
        else:
            flood = Waves(floods, origins)
        standings, fields = flood.decide(job.top)
        fields |= describe_run(engine, flood.log, trace, profile)
        fields |= {"infected": len(origins), "rounds": len(flood.log) - 1}
        if rank_all and fields["centers"]:
            standings = _rank_all(floods, origins, job.top)
        if receipts:
            named = standings.nodes[:1] if named is None else named
            fields["receipts"] = save(job.world, receipts, _receipts(flood, origins, named))
        return job.result(CenterResult, standings, **fields)


def _refuse_mixtures(exclusive: dict[str, bool], others: dict[str, bool]) -> None:
    chosen = [name for name, given in (exclusive | others).items() if given]
    if len(chosen) > 1 and chosen[0] in exclusive:
        raise InputError(f"{chosen[0]} cannot be combined with {chosen[1]}")


def _rank_all(floods: Floods, origins: Ints, top: int) -> Standings:
    """By eccentricity and then receipt sum, as the two digits of one number."""
    (tally, _), engine = floods.spread(origins), floods.engine
    reached = np.flatnonzero(tally["ids"])
    eccentricities, sums = tally["last_round"][reached], tally["receipt_sum"][reached]
    (base,) = engine.world.reduce(np.array([sums.max(initial=0) + 1]), "max")
    standings = engine.elect(reached, eccentricities * base + sums, top)
    return standings._replace(scores=standings.scores % base)


def _receipts(flood: Waves | OneFlood, origins: Ints, named: Ints) -> Table:
    engine = flood.floods.engine
    places, watched = engine.shard.locate(named)
    times = engine.world.in_order(places, flood.replay(watched, len(named))).ravel().tolist()
    return {
        "node": engine.graph.labels.take(named.repeat(len(origins))),
        "id": engine.graph.labels.take(origins) * len(named),
        "time": [None if time == NOT_RECEIVED else time for time in times],
    }
