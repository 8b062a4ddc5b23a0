"""Bytes, the message log, metrics and results in the tables; and the commands that write them."""

import csv

import msgpack
import networkx as nx
import pytest

import distsrc

PROTOCOL = """
import distsrc

class Echo(distsrc.Node, message=int):
    heard: int
    first: int

    def start(self):
        if self.input:
            self.broadcast(self.number)

    def receive(self, inbox):
        if not self.heard:
            self.first = inbox[0][1]
            self.broadcast(self.first)
        self.heard += len(inbox)
        self.measure("heard", len(inbox))
        if inbox[-1][1] != self.first:
            self.claim(self.round)

    def result(self):
        return self.heard
"""


class Bulky(distsrc.Node):
    def start(self):
        self.broadcast(tuple(range(10_000)) if self.label == "b" else {"a": [1.5]})
        self.measure("tenths", 0.1)

    def receive(self, inbox):
        self.measure("senders", len(inbox))
        if self.round < 3:
            self.send(inbox[0][0], self.round, ids=2)


def test_bytes_are_msgpacks_on_every_link():
    large, small = len(msgpack.packb(range(10_000), default=list)), len(msgpack.packb({"a": [1.5]}))
    done = distsrc.run(nx.path_graph("abc"), Bulky, max_rounds=1, trace=True, nodes=True)
    assert (done.traffic.bytes, done.traffic.largest_message) == (2 * (large + small), large)
    assert (done.traffic.busiest_node, done.traffic.busiest_bytes) == ("b", 2 * large)
    assert (done.nodes["bytes"], "result" in done.nodes) == ([small, 2 * large, small], False)
    assert done.trace["bytes"] == [0, done.traffic.bytes]
    assert (done.trace["senders"], done.trace["tenths"]) == ([0, 4], [pytest.approx(0.3), 0])


def test_the_log_accounts_for_all_traffic_and_can_be_narrowed():
    def run(**narrowing):
        options = {"loss": 0.3, "delay": 1, "messages": True}
        done = distsrc.run(nx.complete_graph(6), Bulky, **options, **narrowing)
        return done.traffic, list(zip(*done.messages.values(), strict=True))

    traffic, rows = run()
    _, _, _, ids, sizes, arrivals, _ = zip(*rows, strict=True)
    assert (sum(ids), sum(sizes)) == (traffic.id_messages, traffic.bytes)
    assert arrivals.count(None) == traffic.dropped > 0
    assert rows[0][:3] + rows[0][-1:] == (1, 0, 1, "{'a': [1.5]}")
    narrowed = [row for row in rows if 2 in row[1:3] and row[0] in (2, 3)]
    assert run(watch=[2], watch_rounds="2-3")[1] == narrowed != []


def test_the_commands_take_a_compiled_protocol_and_the_network(cli, cli_json, tmp_path):
    (tmp_path / "echo.py").write_text(PROTOCOL)
    edges = "".join(f"{node},{node + 1},{3 if node < 2 else 1}\n" for node in range(8))
    (tmp_path / "path.csv").write_text("from,to,lag\n" + edges)
    (tmp_path / "infected.txt").write_text("0\n8\n")
    (tmp_path / "down.txt").write_text("0 1 20 30\n")
    assert cli("convert", "path.csv", "path.dsg", "--latency", "lag").returncode == 0
    network = "--latency", "lag", "--outages", "down.txt"
    case = "--infected", "infected.txt", *network

    assert cli_json("locate", "path.csv", *case)["source"] == "2"
    tables = "--messages", "log.csv", "--watch", "2", "--nodes", "nodes.csv", "--trace", "trace.csv"
    found = cli_json("locate", "path.dsg", *case, "--protocol", "echo.py:Echo", *tables, ranks=2)
    assert (found["source"], found["rounds"], found["traffic"]["busiest_node"]) == ("2", 6, "1")

    def column(file, name):
        with (tmp_path / file).open() as text:
            return [row[name] for row in csv.DictReader(text)]

    assert column("log.csv", "arrival") == ["6", "6"]
    assert column("nodes.csv", "result")[2] == "2"
    assert sum(map(int, column("trace.csv", "heard"))) == sum(
        map(int, column("nodes.csv", "result"))
    )

    study = "--protocol", "echo.py:Echo", "--trials", 3, "--compiled", "yes,no", "--awake", 0.5
    assert cli("evaluate", "path.csv", *study, *network, "-o", "trials.csv").returncode == 0
    rounds = column("trials.csv", "rounds")
    assert len(rounds) == 6
    assert all(rounds.count(each) % 2 == 0 and each for each in rounds)
