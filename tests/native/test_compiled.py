"""The kernel cache, on a small module of its own so that the package's stays warm."""

import pytest

RUN = "from outer import twice; print(twice(1))"


@pytest.fixture(autouse=True)
def modules(tmp_path):
    (tmp_path / "inner.py").write_text(
        "from distsrc.native.compiled import inline\n@inline\ndef step(x): return x + 1\n"
    )
    (tmp_path / "outer.py").write_text(
        "from distsrc.native.compiled import kernel\nfrom inner import step\n"
        "@kernel\ndef twice(x): return step(step(x))\n"
    )


def test_one_of_four_cold_ranks_compiles_and_the_next_run_none(python):
    script = f"{RUN}; print('compiled' * len(twice.stats.cache_misses))"
    cold, warm = (python("-c", script, ranks=4) for _ in range(2))
    assert cold.stdout.count("3") == warm.stdout.count("3") == 4
    assert (cold.stdout.count("compiled"), warm.stdout.count("compiled")) == (1, 0)
    assert "compiling" in cold.stderr
    assert "compiling" not in warm.stderr


def test_a_change_in_another_file_and_a_damaged_index_are_noticed(python, tmp_path):
    assert python("-c", RUN).stdout == "3\n"
    inner = tmp_path / "inner.py"
    inner.write_text(inner.read_text().replace("+ 1", "+ 10"))
    assert python("-c", RUN).stdout == "21\n"
    (index,) = tmp_path.glob("__pycache__/*.nbi")
    index.write_bytes(b"")
    assert python("-c", RUN).stdout == "21\n"


def test_nowhere_to_cache(python, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the way stops even root
    assert python("-c", RUN, env={"XDG_CACHE_HOME": str(tmp_path / "__pycache__")}).stdout == "3\n"
