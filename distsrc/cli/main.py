"""The `distsrc` program: its commands, and how each of them starts and ends."""

import atexit
import gc
import logging
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import click

from distsrc import __version__
from distsrc.cli.terminal import Stderr, printable
from distsrc.errors import InputError, NodeError, describe_failure
from distsrc.notices import log
from distsrc.parallel.launcher import launched

# Each is the function `command` in the module of its name, which imports numerics only when run.
COMMANDS = (
    "demo",
    "locate",
    "info",
    "convert",
    "generate",
    "simulate",
    "place",
    "evaluate",
    "reproduce",
    "scale",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"distsrc.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="distsrc")
def program() -> None:
    """Find where an outbreak, a rumour or a worm started on a network.

    Commands run as plain processes, or unchanged under `mpirun -n N` or `srun`.
    """


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would hang an MPI job
    for library in "OPENBLAS", "MKL", "OMP":  # the ranks already fill the cores
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # spares the exit a walk through all of numba's objects
    log.addHandler(Stderr())
    log.setLevel(logging.INFO)

    _, rank = launched() or (1, int(os.environ.get("PMIX_RANK", 0)))
    if rank:  # only the first rank speaks, even to give --help
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    try:
        sys.exit(program.main(prog_name="distsrc", standalone_mode=False))
    except click.ClickException as error:
        if rank == 0:
            error.show()
    except NodeError as error:
        sys.exit(1 if rank else describe_failure(error).rstrip())
    except InputError as error:
        if rank == 0:
            print(f"distsrc: {printable(str(error))}", file=sys.stderr)
    sys.exit(2)
