import bz2
import csv
import gzip
import lzma
import os
import zipfile

import pytest

from distsrc import InputError, read_graph
from distsrc.files import input_file
from distsrc.files.output import atomic_write, write_table

PATH = "".join(f"{node} {node + 1}\n" for node in range(500)).encode()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_truncated_archive_is_refused(save, compress):
    packed = compress(PATH)
    assert read_graph(save(packed)).edge_count == 500
    for size in len(packed) // 2, len(packed) - 1:
        with pytest.raises(InputError, match=r"file.txt: the archive is truncated"):
            read_graph(save(packed[:size]))


def test_sizes_past_the_limits_are_refused(save, workbook, monkeypatch):
    with (huge := save("", "huge")).open("wb") as file:
        file.truncate(2**35)  # a hole, which takes no room
    with pytest.raises(InputError, match="larger than the limit of 16,384 MiB"):
        read_graph(huge)
    monkeypatch.setattr(input_file, "FREE_UNPACKING", 0)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_graph(save(bz2.compress(b"1 2\n" * 50_000)))
    monkeypatch.setattr(input_file, "MAX_PACKING_RATIO", 1)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_graph(workbook([[1, 2]]))


def test_what_is_not_a_readable_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", PATH)
    for path, message in [
        (tmp_path / "absent", "cannot read .*absent: No such file"),
        (tmp_path, "Is a directory"),
        (tmp_path / "a.zip", "unpack it"),
        (None, "expected the path of a file"),
    ]:
        with pytest.raises(InputError, match=message):
            read_graph(path)


def test_a_pipe_can_be_read():
    out, into = os.pipe()
    with os.fdopen(out, "rb"):
        with os.fdopen(into, "wb") as file:
            file.write(gzip.compress(PATH))
        assert read_graph(f"/dev/fd/{out}").edge_count == 500


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save, tmp_path):
    path = save("old")
    with pytest.raises(KeyError), atomic_write(path) as file:
        file.write(b"new")
        raise KeyError
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    with pytest.raises(InputError, match=r"cannot write .*No such file"):
        write_table(tmp_path / "absent" / "a.csv", ["node"], [])


@pytest.mark.parametrize("nameless", [True, False])
def test_a_write_follows_a_link_and_keeps_the_mode(save, tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (path := save("old")).chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write_table(link, ["a", "b"], [(None, float("nan")), (1, 0.1)])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("a,b\n,\n1,0.1\n", 0o600)
    assert sorted(tmp_path.iterdir()) == [path, link]


def test_no_cell_is_a_formula(tmp_path):
    live = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1"]
    plain = ["-1", "-1.5e-07", "a=b", "'t Zand", "x;=1", 'x",=1']
    write_table(tmp_path / "a.csv", ["node"], zip(live + plain))
    with (tmp_path / "a.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["node", *("'" + cell for cell in live), *plain]


@pytest.mark.parametrize("ranks", [None, 3])
def test_the_command_reports_bad_input_once(cli, save, tmp_path, ranks):
    save(PATH, "graph.txt")
    save("1\n\x1b[2J\n", "infected.txt")
    done = cli("locate", "graph.txt", "--infected", "infected.txt", "--trace", "t.csv", ranks=ranks)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("infected.txt, line 2: the graph has no node") == 1
    assert "Traceback" not in done.stderr and "\x1b" not in done.stderr
    assert not (tmp_path / "t.csv").exists()
