"""How much memory a rank may spend, and how much it has."""

import os
import re
import resource
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from distsrc.errors import InputError
from distsrc.parallel.world import World

Memory: TypeAlias = int | str | None  # bytes, or text such as "2G"; None for a safe share

PROCESS_STATUS = Path("/proc/self/status")

_UNLIMITED = 2**62
_PREFIXES = "KMGT"
_SIZE = re.compile(rf"(\d+\.?\d*|\.\d+)\s*(?:([{_PREFIXES}])I?)?B?")


def budget(memory: Memory, world: World) -> int:
    """The bytes that each rank may spend: by default, half of what it could have. Collective.

    All ranks get the smallest, so that they make the same plans.
    """
    allowed = available(world.host_size) // 2 if memory is None else parse_size(memory)
    return int(world.reduce(np.array([allowed]), "min")[0])


def available(sharers: int = 1) -> int:
    """The most bytes that this process could have, if so many share its host evenly."""
    return min(_host_memory() // sharers, free_address_space())


def free_address_space() -> int:
    """What is left under this process's own limits, `ulimit -v` and `ulimit -d`."""
    left = [_UNLIMITED]
    for kind, field in (resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData"):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            left.append(max(limit - _process_status(field), 0))
    return min(left)


def parse_size(size: int | str) -> int:
    match = _SIZE.fullmatch(str(size).strip().upper())
    if not match or float(match[1]) == 0:
        raise InputError(f"memory must be a size such as 512M or 2G, not {size!r}")
    power = _PREFIXES.index(match[2]) + 1 if match[2] else 0
    return int(min(float(match[1]) * 1024**power, _UNLIMITED))


def format_size(size: float) -> str:
    """A size that `parse_size` reads, rounded up so that it can be offered as enough."""
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_PREFIXES))
    return f"{np.ceil(10 * size / 1024**power) / 10:g}{('B' + _PREFIXES)[power]}"


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if peak := _process_status("VmHWM"):  # getrusage would count the process that started this one
        return peak
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _process_status(field: str) -> int:
    """The bytes that Linux reports for this process under some name, or 0 if it does not."""
    with suppress(OSError):
        if found := re.search(rf"\n{field}:\s*(\d+)".encode(), PROCESS_STATUS.read_bytes()):
            return 1024 * int(found[1])
    return 0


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
    return min(*limits, _slurm_memory() or _UNLIMITED)


def _slurm_memory() -> int:
    """What the job asked for on this host, which not every site enforces by cgroups. 0 for all."""
    per_node, per_cpu, cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return 2**20 * (per_node or per_cpu * max(cpus, 1))
