"""The infected nodes that a caller names, checked for any snapshot method."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.native.arrays import Ints


def infected_nodes(graph: Graph, infected: Iterable[Label]) -> Ints:
    """Distinct node numbers, ascending, that one source could have reached."""
    if isinstance(infected, Mapping) and _holds_states(infected):
        raise InputError("expected the infected nodes alone, not a mapping from node to state")
    nodes = np.sort(graph.nodes_of(infected))
    if not len(nodes):
        raise InputError("no node is infected, so there is no source to find")
    if (repeats := nodes[1:] == nodes[:-1]).any():
        nodes = np.delete(nodes, repeats.nonzero())
    graph.check_connected(nodes, "infected nodes")
    return nodes


def _holds_states(mapping: Mapping[Label, object]) -> bool:
    """Whether the values are states, some of them healthy, as other simulators give them."""
    values = Counter(map(str, mapping.values()))
    return bool(values.keys() & {"S", "R", "False"}) or values["0"] > 1  # one 0 may be a time
