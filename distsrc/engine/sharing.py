"""Holding one copy of a graph on each host, whatever the number of ranks there."""

import zlib
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from distsrc.errors import InputError
from distsrc.files.stored import StoredGraph
from distsrc.files.stored.labels import pack_labels, unpack_labels
from distsrc.graph.graph import Aliases, Dropped, Graph
from distsrc.native.arrays import CACHE_LINE, Array, frozen, offsets_of
from distsrc.parallel.world import World


def once_a_host(world: World, make: Callable[[], Graph], whole: bool = True) -> Graph:
    """The graph that the first rank of each host makes, in memory that the host shares. Collective.

    Unless the ranks need the `whole` graph, each just opens a stored one, to read its own part.
    The graph may not be used after the world's `collective` block.
    """
    if world.size == 1:
        return make()
    leads, graph, arrays, outline = world.host_rank == 0, None, {}, None
    with world.agreement():
        if leads:
            graph = make()
            if isinstance(graph, StoredGraph) and not whole:
                outline = {"fingerprint": graph.file.facts["fingerprint"]}
            else:
                arrays = _arrays_of(graph)
                outline = _outline(arrays, graph.dropped)
    outline, *others = filter(None, world.gather(outline))
    if any(other["fingerprint"] != outline["fingerprint"] for other in others):
        raise InputError("the graph is not the same on every host; copy one file to all of them")

    if "layout" not in outline:
        with world.agreement():
            return make() if graph is None else graph
    del graph
    return _graph_of(_share(world, arrays, outline["layout"]), Dropped(*outline["dropped"]))


def _outline(arrays: dict[str, Array], dropped: Dropped) -> dict[str, Any]:
    return {
        "fingerprint": reduce(lambda crc, array: zlib.crc32(array.data, crc), arrays.values(), 0),
        "layout": [(name, array.dtype.str, array.nbytes) for name, array in arrays.items()],
        "dropped": dropped,
    }


def _share(world: World, arrays: dict[str, Array], layout: list[Any]) -> dict[str, Array]:
    """Move the leader's arrays into one shared block, letting go of each as it is copied."""
    starts = offsets_of(np.array([size + -size % CACHE_LINE for *_, size in layout]))
    block, shared = world.shared_array(int(starts[-1]), np.uint8), {}
    for (name, dtype, size), start in zip(layout, starts, strict=False):
        array = block[start : start + size].view(dtype)
        if name in arrays:
            array[:] = arrays.pop(name)
        shared[name] = frozen(array, dtype)
    world.host_barrier()
    return shared


def _arrays_of(graph: Graph) -> dict[str, Array]:
    arrays = {name: getattr(graph, name) for name in ("indptr", "indices", "degrees", "components")}
    arrays |= pack_labels(graph.labels, "labels")
    if graph.weights is not None:
        arrays["weights"] = graph.weights
    if graph.aliases is not None:
        arrays |= pack_labels(graph.aliases.labels, "aliases")
        arrays["alias_nodes"] = np.ascontiguousarray(graph.aliases.nodes)
    return arrays


def _graph_of(arrays: dict[str, Array], dropped: Dropped) -> Graph:
    aliases = None
    if "alias_nodes" in arrays:
        aliases = Aliases(unpack_labels(arrays, "aliases"), arrays["alias_nodes"])
    labels, weights = unpack_labels(arrays, "labels"), arrays.get("weights")
    graph = Graph(arrays["indptr"], arrays["indices"], labels, weights, dropped, aliases)
    graph.degrees, graph.components = arrays["degrees"], arrays["components"]
    return graph
