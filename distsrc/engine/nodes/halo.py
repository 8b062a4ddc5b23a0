"""Per-node programs' messages between shards. A broadcast crosses each border once."""

from functools import cached_property

import numpy as np

from distsrc.engine.nodes.messages import (
    EVERYONE,
    LOW_HALF,
    NOBODY,
    Messages,
    fan_out,
    groups,
    objects,
    rows_of,
)
from distsrc.engine.nodes.payloads import decode, encode, seal, unseal
from distsrc.engine.shard import Shard
from distsrc.native.arrays import Array, Ints, frozen


class Halo:
    """A round's messages for a border are one msgpack record, cut into pieces at any byte."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        borders = shard.borders
        self._seating = (
            frozen(borders.seat_indptr, np.int64),
            frozen(borders.seat_borders, np.int32),
        )
        self._outgoing: dict[int, Array] = {}
        self._incoming = [bytearray() for _ in borders.ghosts]

    def queue(self, messages: Messages) -> None:
        if not (self._incoming and len(messages.senders)):
            return
        routes = fan_out(*self._seating, messages.senders, self._border_of[messages.targets])
        for border, places in groups(routes >> 32):
            senders, targets, ids, payloads = rows_of(messages, routes[places] & LOW_HALF)
            nodes = self._shard.nodes
            columns = [nodes[senders], np.where(targets == EVERYONE, EVERYONE, nodes[targets]), ids]
            record = [np.array(columns, np.int64).tobytes(), list(map(unseal, payloads))]
            self._outgoing[border] = np.frombuffer(encode(record), np.uint8)

    def pack(self, border: int, buffer: Array) -> tuple[int, bool]:
        if (rest := self._outgoing.pop(border, None)) is None:
            return 0, False
        size = min(len(rest), len(buffer))
        buffer[:size] = rest[:size]
        if size < len(rest):
            self._outgoing[border] = rest[size:]
        return size, size < len(rest)

    def unpack(self, border: int, piece: Array) -> None:
        self._incoming[border].extend(piece.data)

    def arrivals(self) -> list[Messages]:
        """What ghosts have sent since the last call."""
        arrived = []
        for record in filter(None, self._incoming):
            columns, payloads = decode(record)
            record.clear()
            senders, targets, ids = np.frombuffer(columns, np.int64).reshape(3, -1)
            targets = np.where(targets == EVERYONE, EVERYONE, self.local_numbers(targets))
            sealed = objects(list(map(seal, payloads)))
            arrived.append(Messages(self.local_numbers(senders), targets, ids, sealed))
        return arrived

    def local_numbers(self, nodes: Ints) -> Ints:
        """Of some of the graph's nodes, each an own node or a ghost."""
        ascending, local = self._directory
        return local[ascending.searchsorted(nodes)]

    @cached_property
    def _directory(self) -> tuple[Ints, Ints]:
        order = self._shard.nodes.argsort(kind="stable")
        return self._shard.nodes[order], order

    @cached_property
    def _border_of(self) -> Ints:
        """The border that each target lies beyond. `EVERYONE` and `NOBODY` map to themselves."""
        borders = np.full(len(self._shard.nodes) + 2, NOBODY)
        for border, ghosts in enumerate(self._shard.borders.ghosts):
            borders[ghosts] = border
        borders[EVERYONE] = EVERYONE
        return borders
