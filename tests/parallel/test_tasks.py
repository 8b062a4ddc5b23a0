import pytest

from distsrc.parallel.tasks import stream
from distsrc.parallel.world import World

SCRIPT = """
import time
from pathlib import Path
from distsrc.parallel.tasks import stream
from distsrc.parallel.collective import collective
from distsrc.errors import InputError

def refuse(number):
    if number == 7:
        raise InputError("not 7")
    return number

def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} never came"
        time.sleep(0.001)

answer = {}
with collective(comm) as world:
    def kept_of(task, count, keep=lambda value: value):
        kept = []
        try:
            stream(world, task, range(count), lambda value: kept.append(keep(value)))
        except InputError as error:
            return str(error)
        return world.gather(kept)[0]

    table = world.shared_array(3, int)
    table[world.rank] = world.rank
    world.complete(table)
    answer["shared"] = table.tolist()

    answer["none"], answer["one"] = kept_of(abs, 0), kept_of(abs, 1)
    answer["many"] = kept_of(lambda number: number * number, 500)
    answer["large"] = kept_of(lambda number: "x" * 300_000 * number, 6, len)
    answer["task refuses"] = kept_of(refuse, 1000)
    answer["keep refuses"] = kept_of(abs, 1000, refuse)

    # The first task outlasts all others, so no fixed share of them may be left to its rank.
    def uneven(number):
        if number == 0:
            wait_for(Path("last"))
        if number == 29:
            Path("last").touch()
        return world.rank
    ranks = kept_of(uneven, 30)
    answer["waited behind the long task"] = ranks[1:].count(ranks[0])

    # No other rank's later task ends before the first result was kept.
    def late(number):
        if number and world.rank:
            wait_for(Path("kept"))
        return number
    answer["early"] = kept_of(late, 5, lambda value: Path("kept").touch() or value)
"""
NO_WINDOWS = """
from mpi4py import MPI
from distsrc.parallel.shared import SharedMemory

def no_window(*_):
    raise MPI.Exception(MPI.ERR_INTERN)

if MPI.get_vendor()[0] != "Open MPI":  # which can really be made to lack them
    SharedMemory._open_window = no_window
"""


def test_one_rank_keeps_each_result_before_the_next_task():
    events = []
    stream(World(), lambda item: events.append(item) or item.upper(), "ab", events.append)
    assert events == ["a", "A", "b", "B"]


@pytest.mark.parametrize("windows", [True, False], ids=["shared windows", "none"])
def test_ranks_share_tasks_and_keep_results_in_order(on_ranks, windows):
    script, env = (SCRIPT, {}) if windows else (NO_WINDOWS + SCRIPT, {"OMPI_MCA_osc": "rdma"})
    assert on_ranks(3, script, env) == {
        "shared": [0, 1, 2],
        "none": [],
        "one": [0],
        "many": [number * number for number in range(500)],
        "large": [300_000 * number for number in range(6)],
        "task refuses": "not 7",
        "keep refuses": "not 7",
        "waited behind the long task": 0,
        "early": [0, 1, 2, 3, 4],
    }
