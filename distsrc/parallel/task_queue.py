"""The MPI side of `tasks.stream`.

The tasks are dealt among the hosts, and a host's ranks each take the next when they are free. They
count in shared memory, so none has to wait for an answer from a rank that is busy with a task.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any, cast

import msgpack
import numpy as np
from mpi4py import MPI

from distsrc.errors import InputError
from distsrc.parallel.mpi import MpiWorld
from distsrc.parallel.world import World

_FINISHED, _FAILED = -1, -2  # in place of a task's number, in a rank's last message to rank 0


class TaskQueue:
    """The ranks at work on some numbered tasks. Rank 0 takes its turns too."""

    def __init__(self, world: World, count: int) -> None:
        comms = cast(MpiWorld, world).comms
        self._world, self._comm = world, comms.everyone
        self._working = world.size - 1
        self._early: dict[int, Any] = {}  # results that came before their turn to be kept
        self._sending: deque[MPI.Request] = deque()

        # Shuffled, or a pattern in the tasks' costs could fall in step with the deal.
        deals = np.tile(comms.host_of, (count // world.size + 1, 1))
        hosts = np.random.default_rng(0).permuted(deals, axis=1).ravel()[:count]
        ours = np.flatnonzero(hosts == comms.host_of[world.rank]).tolist()
        world.any([0])  # what follows blocks, so first make sure that no rank has failed
        places = takewhile(lambda place: place < len(ours), comms.shared.counter())
        self._turns: Iterator[int] = (ours[place] for place in places)
        world.host_barrier()

    def work(self, task: Callable[[int], Any], keep: Callable[[Any], None]) -> None:
        # No `finally`: any other failure must abort the job without waiting for the other ranks.
        failure = None
        try:
            self._deliver(task) if self._world.rank else self._collect(task, keep)
        except (InputError, MemoryError) as error:
            failure = error
        self._leave(bool(failure)) if self._world.rank else self._stop_workers()
        with self._world.agreement():
            if failure:
                raise failure

    def _deliver(self, task: Callable[[int], Any]) -> None:
        sending = self._sending
        for number in self._turns:
            sending.append(self._comm.Isend(msgpack.packb((number, task(number))), 0))
            while sending and sending[0].Test():
                sending.popleft()
            if self._comm.Iprobe(0):  # told to stop early
                return

    def _leave(self, failed: bool) -> None:
        self._comm.Send(msgpack.packb((_FAILED if failed else _FINISHED, None)), 0)
        MPI.Request.Waitall(self._sending)
        self._comm.Recv(bytearray(), 0)

    def _collect(self, task: Callable[[int], Any], keep: Callable[[Any], None]) -> None:
        kept = 0
        while _FAILED not in self._early:
            while kept in self._early:
                keep(self._early.pop(kept))
                kept += 1
            if self._comm.Iprobe():
                self._receive()
            elif (number := next(self._turns, None)) is not None:
                self._early[number] = task(number)
            elif self._working:
                self._receive()
            else:
                return

    def _stop_workers(self) -> None:
        stops = [self._comm.Isend(b"", rank) for rank in range(1, self._world.size)]
        while self._working:
            self._receive()
        MPI.Request.Waitall(stops)

    def _receive(self) -> None:
        status = MPI.Status()
        message = self._comm.Mprobe(status=status)
        message.Recv(packed := bytearray(status.count))
        number, result = msgpack.unpackb(packed)
        self._early[number] = result
        self._working -= number < 0
