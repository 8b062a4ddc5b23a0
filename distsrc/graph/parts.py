"""Ways to cut a graph into numbered parts, which are later dealt round the ranks."""

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.subgraph import subgraph
from distsrc.graph.traversal import breadth_first
from distsrc.native.arrays import Ints
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix
from distsrc.notices import counted, log

MAX_PARTS = 2**16
PART_NODES = 1024  # small enough that a local outbreak spans many parts
SMALLEST_PART = 16
PARTS_PER_RANK = 16
SLOW_METIS_EDGES = 1_000_000
LOCALITY_SAMPLES = 16


def part_count(node_count: int, ranks: int = 16) -> int:
    """How many parts let that many ranks share any outbreak evenly."""
    wanted = max(node_count // PART_NODES, PARTS_PER_RANK * ranks)
    return max(1, min(wanted, node_count // SMALLEST_PART, MAX_PARTS))


def block_parts(node_count: int, count: int) -> Ints:
    """Even runs of consecutive labels."""
    bounds = np.arange(count + 1) * node_count // count
    return np.arange(count, dtype=np.int32).repeat(np.diff(bounds))


@kernel
def hash_parts(nodes: Ints, count: int) -> Ints:
    parts = np.empty_like(nodes)
    for place, node in enumerate(nodes):
        parts[place] = mix(0, node) % count
    return parts


def metis_parts(graph: Graph, count: int) -> Ints:
    """Even parts with few edges between them. Parts with near numbers tend to lie side by side."""
    if count == 1 or not graph.edge_count:
        return block_parts(graph.node_count, count)
    import pymetis

    if graph.edge_count > SLOW_METIS_EDGES:
        log.info(
            "METIS is cutting %s into %s",
            *map(counted, (graph.edge_count, count), ("edge", "part")),
        )
    index = pymetis.zero_copy_dtype()
    arrays = (np.asarray(array, index) for array in (graph.indptr, graph.indices))
    cut = pymetis.part_graph(count, pymetis.CSRAdjacency(*arrays), recursive=False)
    return np.asarray(cut.vertex_part).astype(np.int32)


def has_locality(graph: Graph) -> bool:
    """Whether a ball the size of a part keeps most of its edges inside, as on roads or a mesh.

    Where it does not, as in a random or a social graph, METIS is at its slowest and still cuts
    most of the edges.
    """
    inside = arcs = 0
    for center in np.random.default_rng(0).choice(graph.indices, LOCALITY_SAMPLES):
        ball = breadth_first(graph.indptr, graph.indices, center, limit=PART_NODES)
        inside += len(subgraph(graph, np.sort(ball)).indices)
        arcs += int(graph.degrees[ball].sum())
    return 2 * inside > arcs
