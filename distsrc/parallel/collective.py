"""Joining the ranks of a communicator for the length of one call."""

from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from numbers import Number
from os import PathLike
from typing import Any
from zlib import crc32

import numpy as np

from distsrc.errors import InputError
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


def check_same(world: World, arguments: Mapping[str, Any]) -> None:
    """Refuse a call to which the ranks passed different arguments. Collective."""
    if world.size == 1:
        return
    first, *others = world.gather(
        {
            name: crc32(_spelled(value).encode(errors="surrogatepass"))
            for name, value in arguments.items()
        }
    )
    for name in first:
        if any(theirs.get(name) != first[name] for theirs in others):
            raise InputError(f"every rank must pass the same {name}")


def _spelled(value: Any) -> str:
    """A value as text that is the same in every process: with no address, and no hash order."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(crc32(value.tobytes()))
    if isinstance(value, Mapping):
        value = {_spelled(item) for item in value.items()}
    if isinstance(value, Set):
        return str(sorted(map(_spelled, value)))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, str | bytes | Number | PathLike | None):
        return str(value)
    return getattr(value, "__qualname__", type(value).__name__)
