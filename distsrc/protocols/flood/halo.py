"""Changed rows on their way to other shards: each goes once to each border that its node is on.

A piece is some rows, then as many seats, so that the rows arrive aligned.
"""

import numpy as np

from distsrc.engine.shard import Borders
from distsrc.native.arrays import Array, Ints
from distsrc.native.compiled import kernel
from distsrc.native.vectors import index, load, prefetch, store
from distsrc.protocols.flood.bits import blocks_in
from distsrc.protocols.flood.state import as_rows

QUEUE_BYTES = 8  # for each seat
LOOKAHEAD = 48  # rows


class Halo:
    def __init__(self, borders: Borders, words: int) -> None:
        self.record_bytes = 8 * words + 4
        self._borders = borders
        self._words = words
        self._queue = np.empty((len(borders.seats), 2), np.uint32)  # a sender and its seat
        self._heads, self._tails = np.empty((2, len(borders.ghosts)), np.int64)
        self._places = np.zeros(0, np.uint32)

    def queue(self, senders: Ints) -> None:
        """Sort a round's senders by border."""
        if (borders := self._borders).ghosts:
            self._heads[:] = self._tails[:] = borders.starts[:-1]
            seating = borders.seat_indptr, borders.seat_borders, borders.seats
            _enqueue(senders, *seating, self._tails, self._queue)

    def pack(self, rows: Array, border: int, buffer: Array) -> tuple[int, bool]:
        head, tail = self._heads.item(border), self._tails.item(border)
        end = self._heads[border] = min(tail, head + len(buffer) // self.record_bytes)
        if end > head:
            _gather(rows, self._queue[head:end], *self._fields(buffer, end - head))
        return (end - head) * self.record_bytes, end < tail

    def unpack(self, border: int, piece: Array) -> tuple[Ints, Array, Ints]:
        """The ghosts that sent a piece, its rows, and the place of each ghost's."""
        packed, seats = self._fields(piece, len(piece) // self.record_bytes)
        if len(self._places) < len(seats):
            self._places = np.arange(2 * len(seats), dtype=np.uint32)
        return self._borders.ghosts[border].take(seats), packed, self._places

    def _fields(self, piece: Array, count: int) -> tuple[Array, Ints]:
        split = 8 * self._words * count
        return as_rows(piece[:split], self._words), piece[split : split + 4 * count].view(np.uint32)


@kernel
def _enqueue(
    senders: Ints, seat_indptr: Ints, seat_borders: Ints, seats: Ints, tails: Ints, queue: Ints
) -> None:
    for sender in senders:
        for entry in range(index(seat_indptr[sender]), index(seat_indptr[sender + index(1)])):
            border = index(seat_borders[entry])
            tail = index(tails[border])
            queue[tail, 0], queue[tail, 1] = sender, seats[entry]
            tails[border] += 1


@kernel
def _gather(rows: Array, queued: Ints, packed: Array, seats: Ints) -> None:
    blocks = blocks_in(rows)
    for place in range(len(queued)):
        sender, seats[place] = queued[place, 0], queued[place, 1]
        coming = queued[min(place + LOOKAHEAD, len(queued) - 1), 0]
        for block in range(blocks):
            prefetch(rows, coming * blocks + block)
            store(packed, place * blocks + block, load(rows, sender * blocks + block))
