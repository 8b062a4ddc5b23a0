"""A world of several ranks, on mpi4py."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from shutil import disk_usage
from typing import NamedTuple, NoReturn

import numpy as np
from mpi4py import MPI

from distsrc.errors import InputError, NodeError, describe_failure
from distsrc.native.arrays import CACHE_LINE, Array, offsets_of
from distsrc.notices import muted
from distsrc.parallel.world import Comm, Costs, Reduction, World

PATIENCE_SECONDS = 5.0  # how long a rank with bad input waits to hear that all have it
SHARED_MEMORY = Path("/dev/shm")
_OPERATIONS = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}


def message_limit() -> int:
    """The most bytes in one message. MPI counts fail at 2^31; tests lower the limit."""
    return int(os.environ.get("DISTSRC_MESSAGE_LIMIT", 2**30))


def finish(*requests: MPI.Request) -> float:
    """Wait, giving way to other processes, and return how long that took.

    MPI's own waits spin. With more ranks than cores, each would then last a scheduler's time slice.
    """
    started = time.perf_counter()
    while not MPI.Request.Testall(requests):
        os.sched_yield()
    return time.perf_counter() - started


class Channels(NamedTuple):
    """Our own communicators, so that our messages never meet the caller's."""

    everyone: MPI.Intracomm
    failures: MPI.Intracomm
    host: MPI.Intracomm
    leaders: MPI.Intracomm  # the first rank of each host; null on the others
    host_of: list[int]  # for each rank, its host's rank among the leaders


class MpiWorld(World):
    def __init__(self, channels: Channels, costs: Costs | None) -> None:
        super().__init__(costs)
        self.channels = channels
        self.comm = channels.everyone
        self.rank, self.size = self.comm.rank, self.comm.size
        self.host_rank, self.host_size = channels.host.rank, channels.host.size
        self.windows: list[MPI.Win] = []
        self._limit = message_limit()

    def reduce(self, values: Array, how: Reduction) -> Array:
        combined = np.array(values, order="C")
        for piece in self._pieces(combined.reshape(-1)):
            self.costs.wait += finish(self.comm.Iallreduce(MPI.IN_PLACE, piece, _OPERATIONS[how]))
        return combined

    def any(self, flags: Sequence[int]) -> Sequence[int]:
        combined = bytearray(flags)
        self.costs.wait += finish(self.comm.Iallreduce(MPI.IN_PLACE, combined, MPI.BOR))
        return combined

    def concatenate(self, values: Array) -> Array:
        lengths = np.full(self.size, len(values), np.int64)
        self.costs.wait += finish(self.comm.Iallgather(MPI.IN_PLACE, lengths))
        starts = offsets_of(lengths)
        whole = np.empty((starts[-1], *values.shape[1:]), values.dtype)
        whole[starts[self.rank] : starts[self.rank + 1]] = values
        bounds = starts * (whole.itemsize * math.prod(whole.shape[1:]))
        for piece in self._pieces(_bytes_of(whole)):
            within = bounds.clip(0, len(piece))
            layout = [piece, (np.diff(within), within[:-1]), MPI.BYTE]
            self.costs.exchange += finish(self.comm.Iallgatherv(MPI.IN_PLACE, layout))
            bounds -= len(piece)
        self.costs.bytes += values.nbytes * (self.size - 1)
        return whole

    def _shared_bytes(self, size: int) -> Array:
        with self.agreement():  # MPI would promise the bytes, and the first write would crash
            if (
                self.host_size > 1
                and SHARED_MEMORY.is_dir()
                and disk_usage(SHARED_MEMORY).free < size
            ):
                raise InputError(
                    f"the ranks of a host must share {size / 2**20:,.0f} MiB, and {SHARED_MEMORY} "
                    "has less; enlarge it (Docker: --shm-size), or run one rank a host"
                )
        mine = size + CACHE_LINE if self.host_rank == 0 else 0
        window = MPI.Win.Allocate_shared(mine, comm=self.channels.host)
        self.windows.append(window)
        memory, _ = window.Shared_query(0)
        start = -memory.address % CACHE_LINE
        return np.asarray(memory)[start : start + size]

    def complete(self, table: Array) -> None:
        self.host_barrier()
        leaders = self.channels.leaders
        if self.host_rank == 0 and leaders.size > 1:
            for rank, host in enumerate(self.channels.host_of):
                for piece in self._pieces(_bytes_of(table[self.share(len(table), rank)])):
                    self.costs.exchange += finish(leaders.Ibcast(piece, root=host))
                    self.costs.bytes += len(piece) * (leaders.size - 1) * (leaders.rank == host)
        self.host_barrier()

    def host_barrier(self) -> None:
        self.costs.wait += finish(self.channels.host.Ibarrier())

    def _pieces(self, flat: Array) -> Iterator[Array]:
        step = max(1, self._limit // flat.itemsize)
        return (flat[start : start + step] for start in range(0, len(flat), step))


@contextmanager
def joined(comm: Comm) -> Iterator[World]:
    """The MPI side of `collective`."""
    if isinstance(comm, MpiWorld):
        channels, costs = comm.channels, comm.costs
    elif isinstance(comm, MPI.Intracomm) and comm != MPI.COMM_NULL:
        if comm.size == 1:
            yield World()
            return
        channels, costs = _channels_of(comm), None
    else:
        raise InputError(f"comm must be an mpi4py communicator or None, not {comm!r}")

    world = MpiWorld(channels, costs)
    try:
        with muted(world.rank != 0):
            yield world
    except InputError as error:
        if not _everyone_failed(channels.failures):
            _abort(world, f"distsrc: on rank {world.rank}: {error}\n", status=2)
        _free_windows(world)
        raise
    except NodeError:  # which the engine raises on all ranks at once
        _free_windows(world)
        raise
    except BaseException as error:
        _abort(world, f"distsrc: rank {world.rank} failed\n{describe_failure(error)}", status=1)
    _free_windows(world)


@cache
def _channels_key() -> int:
    def release(comm: MPI.Comm, key: int, channels: Channels) -> None:
        for channel in channels[:-1]:
            channel.free()

    return MPI.Comm.Create_keyval(delete_fn=release)


def _channels_of(comm: MPI.Intracomm) -> Channels:
    """Made on first use, and kept with the caller's communicator until that is freed."""
    if (known := comm.Get_attr(_channels_key())) is not None:
        return known  # type: ignore[return-value]
    host = MPI.Intracomm(comm.Split_type(MPI.COMM_TYPE_SHARED, key=comm.rank))
    leaders = MPI.Intracomm(comm.Split(0 if host.rank == 0 else MPI.UNDEFINED, key=comm.rank))
    my_host = np.array([leaders.rank if host.rank == 0 else 0], np.int64)
    host.Bcast(my_host)
    host_of = np.empty(comm.size, np.int64)
    comm.Allgather(my_host, host_of)
    channels = Channels(comm.Dup(), comm.Dup(), host, leaders, host_of.tolist())
    comm.Set_attr(_channels_key(), channels)
    return channels


def _everyone_failed(failures: MPI.Intracomm) -> bool:
    arrival, deadline = failures.Ibarrier(), time.monotonic() + PATIENCE_SECONDS
    while not arrival.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def _abort(world: MpiWorld, report: str, status: int) -> NoReturn:
    sys.stderr.write(report)
    sys.stderr.flush()
    time.sleep(0.5)  # a launcher drops what it has not yet forwarded
    world.comm.Abort(status)


def _free_windows(world: MpiWorld) -> None:
    for window in world.windows:
        window.Free()


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)
