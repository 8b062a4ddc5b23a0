"""Finding out whether a launcher started this process, and joining the ranks that it started."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from distsrc.errors import InputError

ALONE = "DISTSRC_ALONE"
_RUN_ALONE = f"To run each process on its own, set {ALONE}=1"

# The variables for a rank and for the job's size, with the innermost launcher first.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),  # MVAPICH's mpirun_rsh
    ("PMI_RANK", "PMI_SIZE"),  # the Hydra of MPICH and Intel MPI, Flux, and srun --mpi=pmi2
    ("PMI_ID", None),  # Hydra's -pmi-port
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),  # not SLURM_NTASKS, which a batch script has too
    ("PALS_RANKID", None),  # HPE Cray's mpiexec
    ("PMIX_RANK", None),
)
# Set by an mpiexec that runs inside a Slurm step, and never by Slurm itself.
_MPIEXEC_MARKS = "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_LOCALNRANKS", "FLUX_TASK_RANK"
_INTERACTIVE_STEP = str(0xFFFFFFFA)  # the id of the step in which salloc starts its shell


class Launch(NamedTuple):
    size: int | None  # which some launchers tell only to MPI
    rank: int


class LaunchError(InputError):
    """The ranks cannot be joined, so each process must speak for itself."""


def launched() -> Launch | None:
    """How many processes a launcher says it started, and which this is. `None` for a plain one."""
    if os.environ.get(ALONE, "") not in ("", "0"):
        return None
    for rank, size in _LAUNCHERS:
        if (count := _number(size or rank)) is not None:
            launch = Launch(count if size else None, _number(rank) or 0)
            return None if _in_slurm_shell(launch.rank) else launch
    return None


def launched_comm() -> Any:
    """The communicator of a launched job, or `None` for a process on its own. Collective.

    MPI is imported only here, because the import can crash on a login node.
    """
    launch = launched()
    if launch is None or launch.size == 1:
        return None
    if "mpi4py.MPI" not in sys.modules and _rank_is_taken():
        raise LaunchError(
            f"this process was started by an MPI program, and cannot join its job. {_RUN_ALONE}"
        )
    try:
        import mpi4py

        mpi4py.rc.thread_level = "funneled"  # for more, Open MPI may pass over its fastest network
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise LaunchError(
            "started by a launcher, but no MPI library would load: load your site's MPI module, "
            f"or on a laptop install distsrc's mpich extra ({str(error).splitlines()[0]}). "
            + _RUN_ALONE
        ) from None
    comm = MPI.COMM_WORLD
    least = max(launch.rank + 1, _number("MPI_LOCALNRANKS") or 1, _number("PALS_LOCAL_SIZE") or 1)
    if comm.size != launch.size if launch.size else comm.size < least:
        raise LaunchError(
            f"the launcher started {launch.size or f'at least {least}'} processes, but MPI sees a "
            f"world of {comm.size}. The launcher probably does not belong to the library that "
            f"mpi4py loaded ({MPI.get_vendor()[0]}): use that library's mpirun, or with srun add "
            f"--mpi=pmi2 for MPICH or --mpi=pmix for Open MPI (Intel MPI also needs "
            f"I_MPI_PMI_LIBRARY). {_RUN_ALONE}"
        )
    if any(command != sys.argv[1:] for command in comm.allgather(sys.argv[1:])):
        raise InputError(f"the ranks of one job were given different arguments. {_RUN_ALONE}")
    return comm


def started_by_srun() -> bool:
    """Whether a Slurm step holds this process, with no mpiexec in between."""
    return "SLURM_STEP_NUM_TASKS" in os.environ and not os.environ.keys() & _MPIEXEC_MARKS


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else None


def _in_slurm_shell(rank: int) -> bool:
    """Whether Slurm's variables describe the shell, from `salloc` or `srun --pty`, and not us."""
    if os.environ.keys() & _MPIEXEC_MARKS:
        return False
    if os.environ.get("SLURM_STEP_ID") == _INTERACTIVE_STEP:
        return rank == 0
    task = _number("SLURM_TASK_PID")
    if "SLURM_PTY_PORT" not in os.environ or task == os.getpid():
        return False
    # An srun typed into the shell passes the port on, but its tasks lead no session and write to
    # pipes. Under --pty itself, the first task leads one, and the others' output is thrown away.
    with suppress(OSError):
        if task is not None:
            return os.getsid(task) == task or Path(f"/proc/{task}/fd/1").samefile(os.devnull)
    return rank == 0


def _rank_is_taken() -> bool:
    """Whether we only inherited the launcher's variables, from a rank. MPI would abort or hang."""
    if (descriptor := _number("PMI_FD")) is not None:
        try:
            if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                return True
        except OSError:
            return True
    ancestor = os.getppid()
    with suppress(OSError):  # launchers give each rank a process group of its own
        while ancestor > 1 and os.getpgid(ancestor) == os.getpgrp():
            if b"/libmpi" in Path(f"/proc/{ancestor}/maps").read_bytes():
                return True
            ancestor = int(
                Path(f"/proc/{ancestor}/stat").read_bytes().rpartition(b")")[2].split()[1]
            )
    return False
