import pytest

from distsrc import InputError
from distsrc.parallel import memory
from distsrc.parallel.memory import format_size, parse_size, peak_memory

BUDGET = """
from distsrc.parallel.memory import budget
from distsrc.parallel.world import World
print(budget(None, World()))
"""


@pytest.mark.parametrize(
    ("env", "mebibytes"),
    [
        ({"SLURM_MEM_PER_NODE": "200"}, 100),
        ({"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "3"}, 150),
    ],
)
def test_the_budget_is_half_of_what_slurm_gave(python, env, mebibytes):
    assert int(python("-c", BUDGET, env=env).stdout) == mebibytes * 2**20


def test_slurms_zero_means_all_of_the_host(python):
    assert int(python("-c", BUDGET, env={"SLURM_MEM_PER_NODE": "0"}).stdout) > 2**27


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_the_budget_can_be_spent_under_a_ulimit(python, limit):
    script = f"from resource import *; setrlimit({limit}, (2**30, 2**30))\n{BUDGET}"
    done = python("-c", f"{script}bytes(budget(None, World()))", env={"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    assert 2**27 < int(done.stdout) <= 2**29


def test_the_peak_is_found_whatever_the_status_file_holds(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "PROCESS_STATUS", status := tmp_path / "status")
    assert 2**23 < peak_memory() < 2**36
    status.write_text("Name:\tpython\nVmRSS:\t5 kB\n")
    assert 2**23 < peak_memory() < 2**36
    status.write_bytes(b"Name:\t\xff\nGroups:\t" + b"1234567890 " * 9000 + b"\nVmHWM:\t  77 kB\n")
    assert peak_memory() == 77 * 1024


def test_sizes():
    assert [parse_size(size) for size in (5, "1M", "1.5 GiB", "2kb")] == [5, 2**20, 3 * 2**29, 2048]
    assert all(size <= parse_size(format_size(size)) < 1.11 * size for size in (1, 1025, 10**9))
    for size in "0", "-1G", "much":
        with pytest.raises(InputError):
            parse_size(size)
