"""Carrying a round's mail to a rank's peers, the ranks that hold its neighbours, in pieces."""

from collections.abc import Callable, Iterator
from time import perf_counter
from typing import TypeAlias, cast

from mpi4py import MPI

from distsrc.native.arrays import Array, aligned_bytes
from distsrc.parallel.mpi import MpiWorld, message_limit
from distsrc.parallel.world import Costs, World

LAST, MORE = 0, 1  # a piece's tag

# Writes the next mail for a peer into a buffer, and gives its bytes and whether more follows.
Pack: TypeAlias = Callable[[int, Array], tuple[int, bool]]


class Exchange:
    def __init__(self, world: World, peers: list[int], piece_bytes: int) -> None:
        world = cast(MpiWorld, world)
        self._comm, self._monitor = world.comm, world.monitor
        self._ranks = peers  # elsewhere a peer is known by its place in this list
        self._peers, self._status = list(range(len(peers))), MPI.Status()
        self._piece_bytes = min(piece_bytes, message_limit())
        self._outgoing: list[Array] = []
        self._incoming: list[Array] = []
        self.reserve(self._piece_bytes)

    def reserve(self, record_bytes: int) -> None:
        """Make a piece large enough for one record that cannot be split."""
        size = max(self._piece_bytes, record_bytes)
        if not self._outgoing or size != len(self._outgoing[0]):
            self._outgoing = [aligned_bytes(size) for _ in self._ranks]
            self._incoming = [aligned_bytes(size) for _ in self._ranks]

    def carry(self, pack: Pack, costs: Costs) -> Iterator[tuple[int, Array]]:
        """Send all that is packed, and yield each (peer, piece) that arrives. Collective.

        Every rank swaps its n-th pieces with all its peers at once, so none can wait in a circle.
        """
        sending = receiving = self._peers
        status, monitor = self._status, self._monitor
        monitor.begun += 1
        monitor.exchanging = True
        while sending or receiving:
            started = perf_counter()
            requests, unfinished = [], []
            for peer in sending:
                size, more = pack(peer, self._outgoing[peer])
                piece, tag = self._outgoing[peer][:size], MORE if more else LAST
                requests.append(self._comm.Isend(piece, self._ranks[peer], tag))
                costs.bytes += size
                unfinished += [peer] * more
            sending = unfinished

            packed = perf_counter()
            arrivals, unfinished = [], []
            for peer in receiving:
                while not self._comm.Iprobe(self._ranks[peer], MPI.ANY_TAG, status):
                    monitor.pause(packed)
                arrivals.append((peer, self._incoming[peer][: status.count]))
                unfinished += [peer] * (status.tag == MORE)
            receiving = unfinished

            heard = perf_counter()
            requests += [self._comm.Irecv(piece, self._ranks[peer]) for peer, piece in arrivals]
            monitor.wait(*requests)
            costs.wait += heard - packed
            costs.exchange += perf_counter() - heard + packed - started
            for peer, piece in arrivals:
                if len(piece):
                    yield peer, piece
        monitor.exchanging = False
