"""Fixtures for running the product as users do: as a command, and under a real `mpiexec`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TIME_LIMIT = 240  # seconds; a cold run compiles kernels on a busy machine


@pytest.fixture(scope="session")
def mpiexec():
    """The launcher's command: `DISTSRC_MPIEXEC`, else the one beside this Python or on the path."""
    if chosen := os.environ.get("DISTSRC_MPIEXEC"):
        return shlex.split(chosen)
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    found = shutil.which("mpiexec", path=search)
    assert found, "no mpiexec: install the mpich extra"
    return [found]


@pytest.fixture
def python(mpiexec, tmp_path):
    """Run Python with some arguments in the test's folder, on `ranks` ranks if that is given."""

    def run(*arguments, ranks=None, env=None):
        launcher = [] if ranks is None else [*mpiexec, "-n", str(ranks)]
        with subprocess.Popen(
            [*launcher, sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,  # or it would pass for the child of any test that has loaded MPI
        ) as process:
            try:
                output = process.communicate(timeout=TIME_LIMIT)
            finally:
                process.terminate()  # unlike a kill, this lets a launcher end its ranks
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    return run


@pytest.fixture
def cli(python):
    """Run `distsrc ...` and return the finished process."""
    return lambda *arguments, **options: python("-m", "distsrc", *arguments, **options)


@pytest.fixture
def cli_json(cli):
    """Run `distsrc ... --json`, which must succeed, and return its object."""

    def run(*arguments, **options):
        done = cli(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def on_ranks(python, tmp_path):
    """Run a script that has `comm` and sets `answer`. All ranks must agree; return it, via JSON."""

    def run(ranks, script, env=None):
        path = tmp_path / "on_ranks.py"
        path.write_text(
            "import json\nfrom mpi4py.MPI import COMM_WORLD as comm\n"
            + textwrap.dedent(script)
            + "\nanswers = comm.gather(json.dumps(answer))\n"
            + "if comm.rank == 0:\n"
            + "    assert len(set(answers)) == 1, answers\n"
            + "    print(answers[0])\n"
        )
        done = python("-m", "mpi4py", path, ranks=ranks, env=env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of public graphs that `DISTSRC_DATA` names."""
    if "DISTSRC_DATA" not in os.environ:
        pytest.skip("DISTSRC_DATA is not set")
    return Path(os.environ["DISTSRC_DATA"]).resolve()
