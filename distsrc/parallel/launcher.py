"""Finding out whether a launcher started this process, and joining the ranks that it started."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from distsrc.errors import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# Not SLURM_NTASKS, which the lone process of a batch script has too.
_SIZE_AND_RANK = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)


def launched() -> tuple[int, int] | None:
    """How many processes a launcher says it started, and which this is."""
    for size, rank in _SIZE_AND_RANK:
        if size in os.environ:
            return int(os.environ[size]), int(os.environ.get(rank, 0))
    return None


def launched_comm() -> Intracomm | None:
    """The communicator of a launched job, or `None` for a process on its own.

    MPI is imported only here, because the import can crash on a login node.
    """
    expected, _ = launched() or (None, None)
    if expected == 1 or (expected is None and "PMIX_RANK" not in os.environ):
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            "started by a launcher, but no MPI library would load: load your site's MPI module, "
            f"or on a laptop install distsrc's mpich extra ({str(error).splitlines()[0]})"
        ) from None
    if expected not in (None, MPI.COMM_WORLD.size):
        raise InputError(
            f"the launcher started {expected} processes, but MPI sees a world of "
            f"{MPI.COMM_WORLD.size}. The launcher probably does not belong to the library that "
            f"mpi4py loaded ({MPI.get_vendor()[0]}): use that library's mpirun, or with srun add "
            "--mpi=pmi2 for MPICH or --mpi=pmix for Open MPI"
        )
    return MPI.COMM_WORLD
