"""Changed rows on their way to other shards: each goes once to each peer that has its ghost.

A piece is some rows, then as many halo indices, so that the rows arrive aligned.
"""

import numpy as np

from distsrc.engine.shard import Boundary
from distsrc.native.arrays import Array, Ints
from distsrc.native.compiled import kernel
from distsrc.native.vectors import index, load, prefetch, store
from distsrc.protocols.flood.bits import blocks_in
from distsrc.protocols.flood.state import as_rows

QUEUE_BYTES = 8  # for each halo index
LOOKAHEAD = 48  # rows


class Halo:
    def __init__(self, boundary: Boundary, words: int) -> None:
        self.record_bytes = 8 * words + 4
        self._boundary = boundary
        self._words = words
        self._queue = np.empty(
            (len(boundary.halo_indices), 2), np.uint32
        )  # a sender and its halo index
        self._heads, self._tails = np.empty((2, len(boundary.ghosts)), np.int64)
        self._places = np.zeros(0, np.uint32)

    def queue(self, senders: Ints) -> None:
        """Sort a round's senders by peer."""
        if (boundary := self._boundary).ghosts:
            self._heads[:] = self._tails[:] = boundary.starts[:-1]
            routes = boundary.indptr, boundary.peers, boundary.halo_indices
            _enqueue(senders, *routes, self._tails, self._queue)

    def pack(self, rows: Array, peer: int, buffer: Array) -> tuple[int, bool]:
        head, tail = self._heads.item(peer), self._tails.item(peer)
        end = self._heads[peer] = min(tail, head + len(buffer) // self.record_bytes)
        if end > head:
            _gather(rows, self._queue[head:end], *self._fields(buffer, end - head))
        return (end - head) * self.record_bytes, end < tail

    def unpack(self, peer: int, piece: Array) -> tuple[Ints, Array, Ints]:
        """The ghosts that sent a piece, its rows, and the place of each ghost's."""
        packed, halo_indices = self._fields(piece, len(piece) // self.record_bytes)
        if len(self._places) < len(halo_indices):
            self._places = np.arange(2 * len(halo_indices), dtype=np.uint32)
        return self._boundary.ghosts[peer].take(halo_indices), packed, self._places

    def _fields(self, piece: Array, count: int) -> tuple[Array, Ints]:
        split = 8 * self._words * count
        return as_rows(piece[:split], self._words), piece[split : split + 4 * count].view(np.uint32)


@kernel
def _enqueue(
    senders: Ints, indptr: Ints, peers: Ints, halo_indices: Ints, tails: Ints, queue: Ints
) -> None:
    for sender in senders:
        for entry in range(index(indptr[sender]), index(indptr[sender + index(1)])):
            peer = index(peers[entry])
            tail = index(tails[peer])
            queue[tail, 0], queue[tail, 1] = sender, halo_indices[entry]
            tails[peer] += 1


@kernel
def _gather(rows: Array, queued: Ints, packed: Array, halo_indices: Ints) -> None:
    blocks = blocks_in(rows)
    for place in range(len(queued)):
        sender, halo_indices[place] = queued[place, 0], queued[place, 1]
        coming = queued[min(place + LOOKAHEAD, len(queued) - 1), 0]
        for block in range(blocks):
            prefetch(rows, coming * blocks + block)
            store(packed, place * blocks + block, load(rows, sender * blocks + block))
