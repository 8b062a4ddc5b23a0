"""Joining the ranks of a communicator for the length of one call."""

from collections.abc import Iterator
from contextlib import contextmanager

from distsrc.parallel.world import Comm, World


@contextmanager
def collective(comm: Comm) -> Iterator[World]:
    """The world of a communicator, for the length of one call.

    Bad input, a lack of memory or a node's failure is raised on every rank, unless some rank is
    left waiting for one that has failed. Then, as on any other exception, the job is aborted.
    """
    if comm is None or type(comm) is World:
        yield World()
        return
    from distsrc.parallel.mpi import joined

    with joined(comm) as world:
        yield world
