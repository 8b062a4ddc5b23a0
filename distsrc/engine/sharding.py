"""Cutting a rank's shard out of a graph, with no messages and little memory beyond the shard's."""

from itertools import pairwise

import numpy as np

from distsrc.engine.partition import SCAN_LENGTH, Partition
from distsrc.engine.shard import Borders, Shard
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Ints, frozen, offsets_of
from distsrc.native.compiled import inline, kernel


def cut_shard(graph: Graph, partition: Partition, rank: int) -> tuple[Shard, list[int]]:
    """A rank's shard, from its own rows of the graph, and the rank beyond each border."""
    own = partition.nodes_of(rank).astype(np.int32)
    indptr, indices = graph.rows(own)
    degrees = np.diff(indptr).astype(np.int32)
    crossings = _split_links(own, indptr, indices, graph.node_count)
    crossings.sort()
    nodes, indptr = _add_ghosts(own, indptr, indices, crossings)
    del crossings

    # A stretch at a time, since in a small world the ghosts outnumber the own nodes many times.
    ghosts, beyond = nodes[len(own) :], np.empty(len(nodes) - len(own), np.int32)
    for start in range(0, len(ghosts), SCAN_LENGTH):
        beyond[start : start + SCAN_LENGTH] = partition.owners(ghosts[start : start + SCAN_LENGTH])
    peers, bounds, by_border = _sort_ghosts(len(own), beyond, partition.ranks)
    del beyond

    seating = _seat(len(own), indptr, indices, bounds, by_border)
    borders = Borders([by_border[start:end] for start, end in pairwise(bounds)], *seating)
    arrays = frozen(nodes, np.int32), frozen(indptr, np.int64), frozen(indices, np.int32)
    return Shard(len(own), *arrays, frozen(degrees, np.int32), borders), peers.tolist()


def _sort_ghosts(size: int, owners: Ints, ranks: int) -> tuple[Ints, Ints, Ints]:
    """The neighbouring ranks, where each one's ghosts start, and the ghosts in that order."""
    counts = np.bincount(owners, minlength=ranks)
    owners = owners.astype(np.min_scalar_type(ranks))  # NumPy sorts short integers by radix
    by_border = np.argsort(owners, kind="stable").astype(np.uint32)
    by_border += size
    return np.flatnonzero(counts), offsets_of(counts[counts > 0]), by_border


@kernel
def _add_ghosts(own: Ints, indptr: Ints, indices: Ints, crossings: Ints) -> tuple[Ints, Ints]:
    """The nodes and `indptr` with a row for each ghost, put in the room that `crossings` left."""
    count, last = len(own), -1
    for crossing in crossings:
        count += crossing >> 32 != last
        last = crossing >> 32
    nodes, starts = np.empty(count, np.int32), np.empty(count + 1, np.int64)
    for local in range(len(own)):
        nodes[local], starts[local] = own[local], indptr[local]
    count, last, filled = len(own), -1, indptr[-1]
    for crossing in crossings:
        if crossing >> 32 != last:
            last = nodes[count] = crossing >> 32
            starts[count] = filled
            count += 1
        indices[filled] = crossing & 0xFFFFFFFF
        filled += 1
    starts[count] = filled
    return nodes, starts


@kernel
def _seat(
    size: int, indptr: Ints, indices: Ints, bounds: Ints, ghosts: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """Seat each own node once at each border whose ghosts it is linked to. See `Borders`."""
    count = len(bounds) - 1
    ends, borders = np.zeros(size + 2, np.int64), np.empty(0, np.int32)
    last_seen = np.zeros(size, np.int32)
    for filling in range(2):  # count each node's seats, and then list their borders
        for border in range(count):
            stamp = filling * count + border + 1
            for ghost in ghosts[bounds[border] : bounds[border + 1]]:
                for node in indices[indptr[ghost] : indptr[ghost + 1]]:
                    if last_seen[node] != stamp:
                        last_seen[node] = stamp
                        if filling:
                            borders[ends[node + 1]] = border
                        ends[node + 2 - filling] += 1
        if not filling:
            for node in range(size):
                ends[node + 2] += ends[node + 1]
            borders = np.empty(ends[-1], np.int32)

    seats, starts = np.empty(len(borders), np.int32), np.zeros(count + 1, np.int64)
    for entry in range(len(borders)):
        seats[entry] = starts[borders[entry] + 1]
        starts[borders[entry] + 1] += 1
    for border in range(count):
        starts[border + 1] += starts[border]
    return starts, ends[:-1], borders, seats


@kernel
def _split_links(own: Ints, indptr: Ints, indices: Ints, node_count: int) -> Ints:
    """Renumber, in place, the links between own nodes. Return the rest as `ghost << 32 | own`."""
    # For each 32 nodes of the graph: a bit for each of ours, and above them how many come before.
    directory = np.zeros(node_count // 32 + 1, np.int64)
    for local in range(len(own) - 1, -1, -1):
        ours = directory[own[local] >> 5] & 0xFFFFFFFF | 1 << (own[local] & 31)
        directory[own[local] >> 5] = local << 32 | ours
    for arc, neighbor in enumerate(indices):
        entry, bit = directory[neighbor >> 5], 1 << (neighbor & 31)
        indices[arc] = (entry >> 32) + _count_bits(entry & bit - 1) if entry & bit else ~neighbor

    crossings = np.empty(len(indices) + 1, np.int64)
    kept = crossed = 0
    for local in range(len(own)):
        for end in indices[kept + crossed : indptr[local + 1]]:
            indices[kept], crossings[crossed] = end, np.int64(~end) << 32 | local
            kept += end >= 0
            crossed += end < 0
        indptr[local + 1] = kept
    return crossings[:crossed]


@inline
def _count_bits(bits: int) -> int:
    count = 0
    while bits:  # LLVM knows this loop, and makes it one instruction
        bits &= bits - 1
        count += 1
    return count
