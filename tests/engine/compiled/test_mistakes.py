"""Mistakes in a declared class, and the cache of its code."""

import re
import textwrap
from typing import Annotated

import networkx as nx
import numpy as np
import pytest

import distsrc
from distsrc import InputError, NodeError


class Refused(Exception):
    pass


def peek(values, index):
    return values[index]


class Clumsy(distsrc.Node, message=distsrc.IdSet):
    counts: Annotated[distsrc.Ints, 3]
    seen: distsrc.IdSet
    few: Annotated[distsrc.IdSet, 4]

    def start(self):
        self.broadcast(self.seen)

    def receive(self, inbox):
        self.broadcast(self.seen)
        self.counts[0] += 1
        if self.round == 3 and self.number >= 2:
            self.slip(self.settings.slip, inbox, 10**9 * self.counts[0])

    def slip(self, which, inbox, far):
        if which == 0:
            self.counts[far] = 1
        elif which == 1:
            self.counts[1] = peek(self.counts, -far)
        elif which == 2:
            self.send(0, self.seen)
        elif which == 3:
            self.counts[1] = inbox[far][0]
        elif which == 4:
            self.counts[1] = self.neighbors[-3]
        elif which == 5:
            self.counts[1] = far // self.counts[2]
        elif which == 6:
            raise Refused("no")
        elif which == 7:
            self.few.add(far)
        elif which == 8:
            self.seen.add(3)
        elif which == 9:
            inbox[0][1].clear()
        elif which == 10:
            self.seen |= self.few
        elif which == 11:
            self.counts = self.counts[:2]
        elif which == 12:
            self.wake(0)
        elif which == 13:
            self.claim(np.nan)
        elif which == 14:
            self.counts[1] = self.input + 1
        elif which == 15:
            self.broadcast(self.few)
        elif which == 16:
            self.counts[1] = self.random.randrange(0)
        elif which == 17:
            self.counts += self.counts[:2]


CAUSES = [
    "IndexError: index 3000000000 is out of bounds",
    "IndexError: index -3000000000 is out of bounds",
    "cannot send to 0, which is not a neighbour",
    "IndexError",
    "IndexError",
    "ZeroDivisionError",
    "Refused: no",
    "out of the set's range",
    "3 is not the number of an observed node",
    "read-only",
    "not declared with the same size",
    "an array of length 3",
    "whole number from 1",
    "finite number",
    "TypeError",
    "not declared with the same size",
    "empty range",
    "could not be broadcast",
]


@pytest.mark.parametrize(("slip", "cause"), list(enumerate(CAUSES)))
def test_a_mistake_is_the_same_error_both_ways(slip, cause):
    errors = []
    for compiled in True, False:
        with pytest.raises(NodeError, match=f"node 'c' failed in round 3: .*{cause}") as caught:
            options = {"settings": {"slip": slip}, "compiled": compiled}
            distsrc.run(nx.path_graph("abcde"), Clumsy, {"a": 1}, **options)
        errors.append((str(caught.value), type(caught.value.__cause__)))
    assert errors[0] == errors[1]


def test_all_ranks_raise_it_and_refuse_too_much_mail(on_ranks):
    script = """
        import distsrc, networkx
        from tests.engine.compiled.test_mistakes import Clumsy

        answer = []
        for size, options in (9, {}), (300, {"memory": "200K"}):
            try:
                graph = networkx.path_graph(size) if size < 10 else networkx.complete_graph(size)
                distsrc.run(graph, Clumsy, {0: 1}, settings={"slip": 2}, comm=comm, **options)
            except (distsrc.NodeError, distsrc.InputError) as error:
                answer.append(str(error))
    """
    failed, refused = on_ranks(2, script)
    assert failed.startswith("node 2 failed in round 3: ValueError: cannot send to 0")
    assert "raise --memory" in refused


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("memory", ["35K", "100K"])
def test_mail_that_outgrows_the_memory_is_refused_with_a_size_that_will_do(memory, compiled):
    def run(memory):
        options = {"settings": {"slip": -1}, "max_rounds": 2, "compiled": compiled}
        return distsrc.run(nx.complete_graph(150), Clumsy, {0: 1}, memory=memory, **options)

    with pytest.raises(InputError, match="22,350 messages") as caught:
        run(memory)
    assert run(re.search(r"needs (\S+)", str(caught.value))[1]).rounds == 2


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("self.other = 1", "self.other is not declared"),
        ("self.count = self.number / 2", "expected a whole number, not a float"),
        ("self.broadcast((1, 2))", "expected a whole number, not a tuple of 2"),
        ("self.count = sum(n for n in self.neighbors)", "square brackets"),
        ("self.count = self.settings.patience", "no setting patience"),
        ("self.count = self.label", "use self.number"),
        ("self.count = TABLE[1]", "keep to numbers"),
        ("self.count = self.neighbors + 1", "compiled code has no add"),
        ("import os", "top of the file"),
        ("self.count = random.randrange(3)", "draw from self.random"),
        ("self.count = numpy.random.randint(3)", "draw from self.random"),
        ("self.count = min(self.neighbors, key=lambda n: -n)", "min takes no key"),
        ("self.count = list(reversed(self.neighbors))[0]", "reversed cannot"),
        ("self.count = {}.get(1, 0)", "empty list, dict or set"),
    ],
)
def test_what_cannot_be_compiled_is_named_with_its_line(tmp_path, line, advice):
    (path := tmp_path / "mine.py").write_text(
        "import distsrc, numpy, random\nTABLE = {1: 2}\n"
        "class Mine(distsrc.Node, message=int):\n    count: int\n"
        f"    def start(self):\n        self.helper()\n    def helper(self):\n        {line}\n"
    )
    with pytest.raises(
        InputError, match=rf"mine\.py, line 8: cannot compile Mine: .*{advice}"
    ) as caught:
        distsrc.run(nx.path_graph("ab"), f"{path}:Mine")
    assert "nopython" not in str(caught.value)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("seen: set", "seen is declared as set; use int"),
        ("seen: distsrc.Ints", "seen needs a size"),
        ("seen: Annotated[distsrc.Ints, 'k']", "no such setting"),
        ("seen: int = None", "cannot start as None"),
        ("round: int", "needs the name round"),
    ],
)
def test_a_bad_declaration_is_named_with_its_line(tmp_path, line, advice):
    (path := tmp_path / "mine.py").write_text(
        "import distsrc\nfrom typing import Annotated\n"
        f"class Mine(distsrc.Node, message=int):\n    count: int\n    {line}\n"
    )
    with pytest.raises(InputError, match=rf"mine\.py, line 5: .*{advice}"):
        distsrc.run(nx.path_graph(2), f"{path}:Mine", compiled=False)


def test_state_that_outgrows_the_memory_is_refused():
    class Hoarder(distsrc.Node, message=int):
        table: Annotated[distsrc.Floats, 2**40]

    with pytest.raises(InputError, match=r"needs 16\.1T"):
        distsrc.run(nx.path_graph(2), Hoarder, compiled=False)


def test_code_is_kept_on_disk_and_is_never_stale(python, tmp_path):
    script = textwrap.dedent(
        """
        import distsrc, helper, networkx
        from distsrc.engine.compiled import native

        exec('''class Mine(distsrc.Node, message=int):
            value: int
            def start(self):
                self.value = helper.scaled(self.number) + self.settings.offset
            def result(self):
                return self.value''')
        for offset in 0, 5:
            print(distsrc.run(networkx.path_graph(2), Mine, settings={"offset": offset}).results[1])
        (code,) = native._loaded.values()
        print(len(code.act.stats.cache_misses))
        """
    )
    seen, unique = [], tmp_path.stat().st_mtime_ns % 2**40  # so no earlier run has compiled it
    for factor in unique, unique, unique + 1:
        helper = f"FACTOR = {factor}\ndef scaled(x):\n    return FACTOR * x\n"
        (tmp_path / "helper.py").write_text(helper)
        done = python("-B", "-c", script)
        assert done.returncode == 0, done.stderr
        first, second, misses = map(int, done.stdout.split())
        assert (first, second) == (factor, factor + 5)
        seen.append(misses)
    assert seen == [1, 0, 1]
