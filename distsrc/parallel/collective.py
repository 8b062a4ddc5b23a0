"""Joining the ranks of a communicator for the length of one call."""

from collections.abc import Iterator
from contextlib import contextmanager

from distsrc.parallel.world import Comm, World


@contextmanager
def collective(comm: Comm) -> Iterator[World]:
    """The world of a communicator, for the length of one call.

    An `InputError` that all ranks raise passes through. Any other failure would leave the other
    ranks waiting for ever, so it is reported and the job is aborted.
    """
    if comm is None or type(comm) is World:
        yield World()
        return
    from distsrc.parallel.mpi import joined

    with joined(comm) as world:
        yield world
