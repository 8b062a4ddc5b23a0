"""Carrying a round's mail across the borders: to neighbouring ranks only, in bounded pieces."""

import os
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import TypeAlias, cast

from mpi4py import MPI

from distsrc.native.arrays import Array, aligned_bytes
from distsrc.parallel.mpi import MpiWorld, finish, message_limit
from distsrc.parallel.world import Costs, World

LAST, MORE = 0, 1  # a piece's tag

# Writes the next mail for a peer into a buffer, and gives its bytes and whether more follows.
Pack: TypeAlias = Callable[[int, Array], tuple[int, bool]]


class Exchange:
    def __init__(self, world: World, peers: list[int], piece_bytes: int) -> None:
        self._comm = cast(MpiWorld, world).comm
        self._peers = peers
        self._piece_bytes = min(piece_bytes, message_limit())
        self._outgoing: list[Array] = []
        self._incoming: list[Array] = []
        self.reserve(self._piece_bytes)

    def reserve(self, record_bytes: int) -> None:
        """Make a piece large enough for one record that cannot be split."""
        size = max(self._piece_bytes, record_bytes)
        if not self._outgoing or size != len(self._outgoing[0]):
            self._outgoing = [aligned_bytes(size) for _ in self._peers]
            self._incoming = [aligned_bytes(size) for _ in self._peers]

    def carry(self, pack: Pack, costs: Costs) -> Iterator[tuple[int, Array]]:
        """Send all that is packed, and yield each (border, piece) that arrives.

        Every rank swaps its n-th pieces with all its peers at once, so none can wait in a circle.
        """
        sending = receiving = list(range(len(self._peers)))
        status = MPI.Status()
        while sending or receiving:
            started = perf_counter()
            requests, unfinished = [], []
            for border in sending:
                size, more = pack(border, self._outgoing[border])
                piece, tag = self._outgoing[border][:size], MORE if more else LAST
                requests.append(self._comm.Isend(piece, self._peers[border], tag))
                costs.bytes += size
                unfinished += [border] * more
            sending = unfinished

            packed = perf_counter()
            arrivals, unfinished = [], []
            for border in receiving:
                while not self._comm.Iprobe(self._peers[border], MPI.ANY_TAG, status):
                    os.sched_yield()
                arrivals.append((border, self._incoming[border][: status.count]))
                unfinished += [border] * (status.tag == MORE)
            receiving = unfinished

            heard = perf_counter()
            requests += [self._comm.Irecv(piece, self._peers[border]) for border, piece in arrivals]
            finish(*requests)
            costs.wait += heard - packed
            costs.exchange += perf_counter() - heard + packed - started
            yield from (arrival for arrival in arrivals if len(arrival[1]))
