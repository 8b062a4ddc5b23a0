"""Per-node programs' messages between shards. A broadcast goes to each peer once."""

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
from distsrc.engine.nodes.payloads import decode, encode, freeze, thaw
from distsrc.engine.shard import Shard
from distsrc.native.arrays import Array, Ints, frozen


class Halo:
    """A round's messages for a peer are one msgpack record, cut into pieces at any byte."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        boundary = shard.boundary
        self._peers_of_own = (
            frozen(boundary.indptr, np.int64),
            frozen(boundary.peers, np.int32),
        )
        self._outgoing: dict[int, Array] = {}
        self._incoming = [bytearray() for _ in boundary.ghosts]

    def queue(self, messages: Messages) -> None:
        if not (self._incoming and len(messages.senders)):
            return
        routes = fan_out(*self._peers_of_own, messages.senders, self._owners[messages.targets])
        for peer, places in groups(routes >> 32):
            senders, targets, ids, payloads = rows_of(messages, routes[places] & LOW_HALF)
            nodes = self._shard.nodes
            columns = [nodes[senders], np.where(targets == EVERYONE, EVERYONE, nodes[targets]), ids]
            record = [np.array(columns, np.int64).tobytes(), list(map(thaw, payloads))]
            self._outgoing[peer] = np.frombuffer(encode(record), np.uint8)

    def pack(self, peer: int, buffer: Array) -> tuple[int, bool]:
        if (rest := self._outgoing.pop(peer, None)) is None:
            return 0, False
        size = min(len(rest), len(buffer))
        buffer[:size] = rest[:size]
        if size < len(rest):
            self._outgoing[peer] = rest[size:]
        return size, size < len(rest)

    def unpack(self, peer: int, piece: Array) -> None:
        self._incoming[peer].extend(piece.data)

    def arrivals(self) -> list[Messages]:
        """What ghosts have sent since the last call."""
        arrived = []
        for record in filter(None, self._incoming):
            columns, payloads = decode(record)
            record.clear()
            senders, targets, ids = np.frombuffer(columns, np.int64).reshape(3, -1)
            targets = np.where(targets == EVERYONE, EVERYONE, self.local_numbers(targets))
            frozen_payload = objects(list(map(freeze, payloads)))
            arrived.append(Messages(self.local_numbers(senders), targets, ids, frozen_payload))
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
    def _owners(self) -> Ints:
        """The peer that owns each target. `EVERYONE` and `NOBODY` map to themselves."""
        owners = np.full(len(self._shard.nodes) + 2, NOBODY)
        for peer, ghosts in enumerate(self._shard.boundary.ghosts):
            owners[ghosts] = peer
        owners[EVERYONE] = EVERYONE
        return owners
