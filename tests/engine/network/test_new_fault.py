"""A new fault is one file and one line of the registry."""

import json
import shutil
from pathlib import Path

import distsrc

FAULT = '''
from distsrc.engine.network.fault import Fault


class Uphill(Fault):
    """A message to a higher node takes some further rounds."""

    def __init__(self, graph, seed, uphill):
        self.slowdown = uphill

    def carry(self, transit):
        transit.rounds += self.slowdown * (transit.receivers > transit.senders)
'''
LINE = '    Entry("uphill", Option("uphill", WHOLE, "Rounds more to a higher node.", 0)),\n'
PROTOCOL = """
import distsrc

class Far(distsrc.Node):
    def start(self):
        if self.number == 0:
            self.send(1, 0)

    def receive(self, inbox):
        self.claim(0)
"""


def test_it_reaches_the_command_line_and_every_protocol(cli, tmp_path):
    network = (
        shutil.copytree(Path(distsrc.__file__).parent, tmp_path / "distsrc") / "engine/network"
    )
    (network / "uphill.py").write_text(FAULT)
    registry = network / "registry.py"
    registry.write_text(registry.read_text().replace("FAULTS = (\n", "FAULTS = (\n" + LINE))
    (tmp_path / "path.txt").write_text("".join(f"{node} {node + 1}\n" for node in range(8)))
    (tmp_path / "infected.txt").write_text("0\n8\n")
    (tmp_path / "far.py").write_text(PROTOCOL)

    def locate(*options):
        done = cli("locate", "path.txt", "--infected", "infected.txt", "--json", *options)
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        return found["source"], found["rounds"]

    assert locate("--uphill", 2) == ("2", 6)
    assert locate("--uphill", 2, "--protocol", "far.py:Far") == ("1", 3)
