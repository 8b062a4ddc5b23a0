"""On a tree, the side that each sensor was reached from narrows the candidates."""

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING
from distsrc.graph.traversal import UNREACHED, hop_distances
from distsrc.native.arrays import Ints, frozen
from distsrc.native.compiled import kernel
from distsrc.notices import notice
from distsrc.observations.arrivals import Evidence


def admitted_nodes(graph: Graph, evidence: Evidence, *, directed: bool) -> Ints:
    """The nodes that can be the source: the sensors' component, or its active subtree."""
    component = np.flatnonzero(graph.components == graph.components[evidence.nodes[0]])
    reports, senders = _reported_senders(graph, evidence)
    if not len(reports):
        return component
    if not directed:
        notice("directions are unused: only gaussian and pinto read them")
    elif not is_tree(graph, evidence):
        notice("directions are unused, because the graph has cycles")
    else:
        return _active_subtree(graph, evidence, reports, senders)
    return component


def is_tree(graph: Graph, evidence: Evidence) -> bool:
    """Whether the sensors' component has no cycle."""
    degrees = graph.degrees[graph.components == graph.components[evidence.nodes[0]]]
    return bool(degrees.sum() < 2 * len(degrees))


def _reported_senders(graph: Graph, evidence: Evidence) -> tuple[Ints, Ints]:
    """The reports that have a direction, and the neighbours that they name."""
    listed = evidence.arrivals.senders
    labels = [listed[row] for row in evidence.rows.tolist()] if listed else []
    reports = np.flatnonzero([label is not None for label in labels])
    if not len(reports):
        return reports, reports
    senders = graph.find([label for label in labels if label is not None])
    stray = _first_stranger(graph.indptr, graph.indices, evidence.nodes[reports], senders)
    if stray != MISSING:
        report = reports[stray]
        sensor, sender = str(graph.labels[evidence.nodes[report]]), str(labels[report])
        raise evidence.refuse(
            [report], f"{sensor!r} was reached from {sender!r}, which is not its neighbour"
        )
    return reports, senders


def _active_subtree(graph: Graph, evidence: Evidence, reports: Ints, senders: Ints) -> Ints:
    sensors, indptr, indices = evidence.nodes[reports], graph.indptr, graph.indices
    # Root the tree anywhere. If any node suits all directions, then the deepest sender that lies
    # below its sensor does, or the root where there is none.
    depths = hop_distances(indptr, indices, int(senders[0]))
    witness = np.argmax(depths[senders] * (depths[senders] > depths[sensors]))
    start = int(senders[witness])
    hops = hop_distances(indptr, indices, start)
    if len(against := np.flatnonzero(hops[senders] > hops[sensors])):
        pair = [witness, against[0]]
        claims = zip(
            graph.labels.take(sensors[pair]), graph.labels.take(senders[pair]), strict=True
        )
        both = " and ".join(f"{str(sensor)!r} from {str(sender)!r}" for sensor, sender in claims)
        raise evidence.refuse(
            reports[pair].tolist(),
            f"the directions contradict each other: no source reaches {both}",
        )
    walled = frozen(np.where(np.isin(indices, sensors), np.int32(start), indices), np.int32)
    return np.flatnonzero(hop_distances(indptr, walled, start) != UNREACHED)


@kernel
def _first_stranger(indptr: Ints, indices: Ints, nodes: Ints, others: Ints) -> int:
    """The first place at which `others` holds no neighbour of `nodes`, or `MISSING`."""
    for place in range(len(nodes)):
        arc, end = indptr[nodes[place]], indptr[nodes[place] + 1]
        while arc < end and indices[arc] != others[place]:
            arc += 1
        if arc == end:
            return place
    return MISSING
