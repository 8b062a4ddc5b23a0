"""What the per-node variants of reverse infection share: their start, and their result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from distsrc.engine.network.faults import Faults
from distsrc.engine.nodes.interpreter import Program, Programs
from distsrc.engine.records import Wanted, describe_run
from distsrc.engine.rounds import Engine, Run
from distsrc.methods.snapshot.centers import verdict
from distsrc.native.arrays import Ints
from distsrc.protocols.flood.waves import Gathering


class Standing(NamedTuple):
    """How a node that holds every ID compares with the others. The lowest is the source."""

    eccentricity: int
    receipt_sum: int


def infect(
    engine: Engine, program: type[Program], infected: Ints, bytes_per_id: int, **settings: Any
) -> Programs[Program]:
    """A program on each node, if their IDs will fit. An infected node's `input` is its place."""
    components_of, own = engine.graph.components_of, engine.shard.nodes[: engine.shard.size]
    reachable = np.count_nonzero(components_of(own) == components_of(infected[:1]))
    most = int(engine.world.reduce(np.array([reachable]), "max")[0])
    engine.require(most * len(infected) * bytes_per_id)
    return Programs(engine, program, infected, range(len(infected)), Faults(), settings)


def describe_centers(
    programs: Programs[Program],
    run: Run,
    standings: Mapping[int, Standing],
    radius: int | None,
    top: int,
    trace: Wanted,
    nodes: Wanted,
    profile: Wanted,
) -> dict[str, Any]:
    """The arguments of `Job.result`, from own nodes' standings. With no radius, it is undecided."""
    sums = {local: standing.receipt_sum for local, standing in standings.items()}
    centers = [local for local in sums if standings[local].eccentricity == radius]
    columns = np.array([centers, [sums[local] for local in centers]], np.int64)
    leaders, fields = verdict(programs.engine, Gathering(radius or 0, *columns), top)
    if radius is None:
        fields |= {"stopped": run.stopped, "nearest": programs.nearest(top)}
    fields |= describe_run(programs.engine, run.log, trace, profile)
    table = programs.node_table(nodes, sums)
    return {"standings": leaders, "rounds": run.rounds, "nodes": table, **fields}
