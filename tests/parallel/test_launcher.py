import os
import subprocess
import sys
from subprocess import PIPE

import pytest

from distsrc.parallel.launcher import launched

STEP = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0"
SHELL = f"{STEP} SLURM_PTY_PORT=4000"
GENERATE = "generate", "grid", "grid.txt", "--nodes", "4"


@pytest.fixture
def launched_with(monkeypatch):
    def find(settings):
        monkeypatch.setattr(os, "environ", dict(word.split("=") for word in settings.split()))
        try:
            return launched()
        finally:
            monkeypatch.undo()

    return find


@pytest.mark.parametrize(
    ("settings", "launch"),
    [
        ("", None),
        ("SLURM_NTASKS=4 SLURM_PROCID=0", None),
        ("PMI_SIZE= PMI_ID=none", None),
        (STEP, (4, 0)),
        (f"{STEP} PMIX_RANK=0", (4, 0)),
        (f"{STEP} PMI_ID=2", (None, 2)),
        (f"{STEP} DISTSRC_ALONE=1", None),
        (f"{STEP} DISTSRC_ALONE=0", (4, 0)),
        ("MV2_COMM_WORLD_SIZE=3 MV2_COMM_WORLD_RANK=1 PMI_ID=1", (3, 1)),
        ("PALS_RANKID=5", (None, 5)),
        ("PMIX_RANK=0", (None, 0)),
        (SHELL, None),
        (f"{SHELL} PMI_SIZE=4 PMI_RANK=0", None),
        (f"{STEP} SLURM_STEP_ID=4294967290", None),
        (f"{SHELL} PMI_SIZE=2 PMI_RANK=0 MPI_LOCALNRANKS=2", (2, 0)),
        (f"{SHELL} OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=0", (2, 0)),
        (f"{SHELL} SLURM_PROCID=1", (4, 1)),
    ],
)
def test_what_launchers_set(launched_with, settings, launch):
    assert launched_with(settings) == launch


def test_a_slurm_shell_is_told_from_a_task_that_was_started_in_one(launched_with):
    assert launched_with(f"{SHELL} SLURM_TASK_PID={os.getpid()}") == (4, 0)
    for leads, launch in (True, None), (False, (4, 0)):
        with subprocess.Popen("cat", stdin=PIPE, stdout=PIPE, start_new_session=leads) as task:
            assert launched_with(f"{SHELL} SLURM_TASK_PID={task.pid}") == launch


def test_the_other_tasks_of_a_slurm_shell_do_not_wait_for_the_first(launched_with):
    for output, launch in (subprocess.DEVNULL, None), (PIPE, (4, 1)):
        with subprocess.Popen("cat", stdin=PIPE, stdout=output) as task:
            assert launched_with(f"{SHELL} SLURM_PROCID=1 SLURM_TASK_PID={task.pid}") == launch


def test_hydras_port_makes_one_job_at_the_thread_level_needed(mpiexec):
    about = subprocess.run([*mpiexec, "--version"], capture_output=True, text=True).stdout
    script = (
        "from distsrc.parallel.launcher import launched_comm; size = launched_comm().size\n"
        "from mpi4py import MPI; assert (size, MPI.Query_thread()) == (2, MPI.THREAD_FUNNELED)"
    )
    port = ["-pmi-port"] * ("HYDRA" in about)
    subprocess.run(
        [*mpiexec, *port, "-n", "2", sys.executable, "-c", script], check=True, timeout=99
    )


def test_a_farm_of_commands_is_told_how_to_run_alone(python, tmp_path):
    script = (
        "import os, sys; from distsrc.cli.main import main\n"
        "sys.argv[1:] = f'generate grid farm{os.getpid()}.txt --nodes 4'.split(); main()"
    )
    done = python("-c", script, ranks=2)
    assert (done.returncode, done.stderr.count("DISTSRC_ALONE=1")) == (2, 1)
    assert not list(tmp_path.glob("farm*"))
    done = python("-c", script, ranks=2, env={"DISTSRC_ALONE": "1"})
    assert done.stdout.count("wrote") == len(list(tmp_path.glob("farm*"))) == 2


@pytest.mark.parametrize("close_fds", [True, False])
def test_a_child_of_an_mpi_program_is_told_how_to_run_alone(on_ranks, close_fds):
    script = f"""
        import os, subprocess, sys
        command, answer = [sys.executable, "-m", "distsrc", *{GENERATE}], []
        for alone in "01":
            env = os.environ | {{"DISTSRC_ALONE": alone}}
            done = subprocess.run(command, env=env, close_fds={close_fds}, capture_output=True)
            answer.append([done.returncode, b"DISTSRC_ALONE=1" in done.stderr])
    """
    assert on_ranks(2, script) == [[2, True], [0, False]]


def test_a_later_rank_that_finds_itself_alone_says_so(cli):
    done = cli(*GENERATE, env={"PALS_RANKID": "1"})
    assert done.returncode == 2
    assert "started at least 2 processes, but MPI sees a world of 1" in done.stderr


def test_a_launcher_that_mpi_does_not_know_is_refused(cli):
    done = cli("demo", env={"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"})
    assert (done.returncode, done.stdout) == (2, "")
    assert "started 4 processes, but MPI sees a world of 1" in done.stderr


def test_a_plain_process_needs_no_mpi(python):
    script = """if True:
        import sys, distsrc, networkx
        assert distsrc.reverse_infection(networkx.path_graph(3), [0, 2]).source == 1
        assert "mpi4py" not in sys.modules
    """
    done = python("-c", script, env={"SLURM_NTASKS": "4"})
    assert done.returncode == 0, done.stderr
