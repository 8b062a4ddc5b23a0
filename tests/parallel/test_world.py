import signal
import subprocess
import sys

import pytest

from distsrc import InputError
from distsrc.parallel.memory import format_size, parse_size


def test_collectives_in_small_pieces(on_ranks):
    script = """
        import numpy as np
        from distsrc.parallel.collective import collective

        with collective(comm) as world:
            table = world.shared_array((7, 5), np.int16)
            table[world.share(7)] = world.rank
            world.complete(table)
            answer = [
                table[:, 4].tolist(),
                world.concatenate(np.full((3 * world.rank, 2), world.rank))[:, 1].tolist(),
                world.reduce(np.arange(9) * world.rank, "sum").tolist(),
                world.map(str, range(4)),
                list(world.any([0, world.rank == 2])),
            ]
    """
    assert on_ranks(3, script, env={"DISTSRC_MESSAGE_LIMIT": "20"}) == [
        [0, 0, 1, 1, 2, 2, 2],
        [1] * 3 + [2] * 6,
        list(range(0, 27, 3)),
        ["0", "1", "2", "3"],
        [0, 1],
    ]


def test_bad_input_is_raised_on_every_rank_and_leaves_the_communicator_usable(on_ranks):
    script = """
        import distsrc, networkx

        halves = comm.Split(comm.rank % 2)
        try:
            distsrc.reverse_infection(networkx.path_graph(5), [9], comm=halves)
        except distsrc.InputError as error:
            answer = [str(error)]
        answer.append(distsrc.reverse_infection(networkx.path_graph(5), [0, 4], comm=halves).source)
        halves.Free()
        try:
            distsrc.reverse_infection(networkx.path_graph(5), [comm.rank], comm=comm)
        except distsrc.InputError as error:
            answer.append("the same observations" in str(error))
    """
    assert on_ranks(3, script) == ["the graph has no node '9'", 2, True]


@pytest.mark.parametrize(
    ("failure", "status"), [("KeyError('lonely')", 1), ("distsrc.InputError('lonely')", 2)]
)
def test_a_failure_on_one_rank_ends_the_job(python, failure, status):
    script = f"""if True:
        import distsrc, distsrc.parallel.mpi
        from distsrc.parallel.collective import collective
        from mpi4py.MPI import COMM_WORLD

        distsrc.parallel.mpi.PATIENCE_SECONDS = 0.2
        with collective(COMM_WORLD) as world:
            if world.rank == 1:
                raise {failure}
            world.gather(None)
    """
    done = python("-c", script, ranks=3)
    assert done.returncode == status
    assert "rank 1" in done.stderr
    assert "lonely" in done.stderr


def test_ctrl_c_ends_the_job(mpiexec, tmp_path):
    (tmp_path / "graph.txt").write_text("a b\nb c\n")
    (tmp_path / "infected.txt").write_text("a\nc\n")
    endless = "--loss 0.999999999999 --resend --trace trace.csv"
    command = f"-m distsrc locate graph.txt --infected infected.txt {endless}".split()
    with subprocess.Popen(
        [*mpiexec, "-n", "2", sys.executable, *command],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        try:
            assert any("round" in line for line in job.stderr)  # progress: it is under way
            job.send_signal(signal.SIGINT)
            job.communicate(timeout=20)  # returns once every rank has let go of the pipe
        finally:
            job.terminate()
    assert job.returncode != 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graph.txt", "infected.txt"]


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


def test_sizes():
    assert [parse_size(size) for size in (5, "1M", "1.5 GiB", "2kb")] == [5, 2**20, 3 * 2**29, 2048]
    assert all(size <= parse_size(format_size(size)) < 1.11 * size for size in (1, 1025, 10**9))
    for size in "0", "-1G", "much":
        with pytest.raises(InputError):
            parse_size(size)
