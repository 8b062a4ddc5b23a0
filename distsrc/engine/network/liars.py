"""Nodes that report falsely: a healthy one as infected, and a sensor with a time at random."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from distsrc.engine.network.fault import Fault, NodeFates
from distsrc.engine.shard import Shard
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix, uniform
from distsrc.observations import Observations, observe

STREAM, TIME_STREAM = 5, 6


class Liars(Fault):
    is_fused = True

    def __init__(self, graph: Graph, seed: int, liars: Any) -> None:
        super().__init__(graph, seed)
        if isinstance(liars, str | PathLike):
            from distsrc.files.snapshots import read_nodes

            liars = read_nodes(liars, graph)
        if isinstance(liars, float):
            self.nodes: Ints = np.flatnonzero(
                _draw(np.arange(graph.node_count), seed, STREAM) < liars
            )
        else:
            self.nodes = np.unique(graph.nodes_of(liars))

    def begin(self, shard: Shard, fates: NodeFates) -> None:
        fates.liars[shard.locate(self.nodes)[1]] = True

    def falsify(self, observations: Observations) -> Observations:
        """A liar in another component than the outbreak cannot be heard."""
        graph, seen = self.graph, observations
        heard = self.nodes[graph.components_of(self.nodes) == graph.components_of(seen.cases[:1])]
        if (arrivals := seen.arrivals) is None:
            return replace(
                seen,
                infected=np.union1d(seen.infected, heard),
                recovered=np.setdiff1d(seen.recovered, heard),
                susceptible=np.setdiff1d(seen.susceptible, heard),
            )
        if len(arrivals.names) > 1:  # which no protocol takes
            return seen
        lying = np.intersect1d(heard, np.union1d(seen.infected, seen.susceptible))
        first, last = arrivals.times.min(), arrivals.times.max()
        false = first + (last - first) * _draw(lying.astype(np.int64), self.seed, TIME_STREAM)
        reports: dict[Any, float | None] = dict.fromkeys(graph.labels.take(seen.susceptible))
        for nodes, times in (arrivals.nodes, arrivals.times), (lying, false):
            reports |= zip(graph.labels.take(nodes), times.tolist(), strict=True)
        told = replace(observe(graph, reports), left_aside=seen.left_aside)
        vars(told)["ruled_out"] = np.setdiff1d(seen.ruled_out, lying)
        return told


@kernel
def _draw(nodes: Ints, seed: int, stream: int) -> Floats:
    drawn = np.empty(len(nodes))
    for place, node in enumerate(nodes):
        drawn[place] = uniform(mix(mix(seed, stream), node))
    return drawn
