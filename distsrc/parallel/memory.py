"""How much memory a rank may spend, and how much it has."""

import os
import re
import resource
import sys
from contextlib import suppress
from functools import cache
from io import FileIO
from pathlib import Path
from typing import TypeAlias

import numpy as np

from distsrc.errors import InputError
from distsrc.parallel.world import World

Memory: TypeAlias = int | str | None  # bytes, or text such as "2G"; None for a safe share

_PREFIXES = "KMGT"
_SIZE = re.compile(rf"(\d+\.?\d*|\.\d+)\s*(?:([{_PREFIXES}])I?)?B?")


def budget(memory: Memory, world: World) -> int:
    """The bytes that each rank may spend: by default, an even share of half its host. Collective.

    All ranks get the smallest, so that they make the same plans.
    """
    allowed = _host_memory() // (2 * world.host_size) if memory is None else parse_size(memory)
    return int(world.reduce(np.array([allowed]), "min")[0])


def parse_size(size: int | str) -> int:
    match = _SIZE.fullmatch(str(size).strip().upper())
    if not match or float(match[1]) == 0:
        raise InputError(f"memory must be a size such as 512M or 2G, not {size!r}")
    power = _PREFIXES.index(match[2]) + 1 if match[2] else 0
    return int(min(float(match[1]) * 1024**power, 2**62))


def format_size(size: float) -> str:
    """A size that `parse_size` reads, rounded up so that it can be offered as enough."""
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_PREFIXES))
    return f"{np.ceil(10 * size / 1024**power) / 10:g}{('B' + _PREFIXES)[power]}"


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":  # where getrusage would count the process that started this one
        with FileIO("/proc/self/status") as status:
            return 1024 * int(status.read(4096).partition(b"VmHWM:")[2].split(None, 1)[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@cache
def _host_memory() -> int:
    """The host's memory, or less where a container or a scheduler confines this process."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controller else "memory.max"
            for level in Path(group), *Path(group).parents:
                with suppress(OSError, ValueError):
                    limits.append(
                        int(Path(f"/sys/fs/cgroup/{controller}{level}", name).read_text())
                    )
    return min(limits)
