"""Memory that the ranks of a host share, in MPI windows."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from shutil import disk_usage

import numpy as np
from mpi4py import MPI

from distsrc.errors import InputError
from distsrc.native.arrays import CACHE_LINE, Array, aligned_bytes
from distsrc.parallel.memory import format_size, free_address_space

SHARED_MEMORY = Path("/dev/shm")


class SharedMemory:
    """The open windows of a host. Its ranks allocate and free them together."""

    def __init__(self, host: MPI.Intracomm) -> None:
        self.comm, self.ranks_on_machine = host, host.size
        self.windows: list[MPI.Win] = []
        if host.size > 1 and not _has_shared_windows(host):
            self.comm = MPI.Intracomm(host.Split(host.rank))  # each rank is then its own host
            host.Free()

    def check_room(self, size: int) -> None:
        """MPI would promise the bytes, and the first write would crash."""
        if self.comm.size == 1:
            return
        need = f"the ranks of a host must share {format_size(size)}"
        if SHARED_MEMORY.is_dir() and disk_usage(SHARED_MEMORY).free < size:
            raise InputError(
                f"{need}, and {SHARED_MEMORY} has less; enlarge it (Docker: --shm-size), "
                "or run one rank a host"
            )
        if free_address_space() < size:
            raise InputError(f"{need}, which is past `ulimit -v`; raise that, or lower --memory")

    def allocate(self, size: int) -> Array:
        if self.comm.size == 1:
            return aligned_bytes(size)
        memory = self._open(size + CACHE_LINE)
        start = -memory.address % CACHE_LINE
        return np.asarray(memory)[start : start + size]

    def counter(self) -> Iterator[int]:
        """0, 1, 2 and so on, each to the one rank of the host that asks first."""
        if self.comm.size == 1:
            return count()
        memory = self._open(8)
        if self.comm.rank == 0:
            np.asarray(memory)[:] = 0
        return _fetch_and_add(self.windows[-1])

    def sync(self) -> None:
        """The memory fence that MPI 3.1, section 11.7, asks for on both sides of a barrier."""
        for window in self.windows:
            window.Sync()

    def free(self, keep: int) -> None:
        """Free all but the first few windows."""
        while len(self.windows) > keep:
            window = self.windows.pop()
            window.Unlock_all()
            window.Free()

    def _open(self, size: int) -> MPI.buffer:
        window = MPI.Win.Allocate_shared(size * (self.comm.rank == 0), comm=self.comm)
        window.Lock_all(MPI.MODE_NOCHECK)  # `Sync` is allowed only inside such an epoch
        self.windows.append(window)
        return window.Shared_query(0)[0]


def _has_shared_windows(host: MPI.Intracomm) -> bool:
    """Open MPI has none unless its `osc` component `sm` is allowed."""
    try:
        window = MPI.Win.Allocate_shared(1, comm=host)
    except MPI.Exception:
        return False
    try:
        window.Shared_query(0)
    except MPI.Exception:
        return False
    finally:
        window.Free()
    return True


def _fetch_and_add(window: MPI.Win) -> Iterator[int]:
    one, fetched = np.ones(1, np.int64), np.zeros(1, np.int64)
    while True:
        window.Fetch_and_op(one, fetched, 0)
        window.Flush(0)
        yield int(fetched[0])
