"""A declared protocol that uses all of `Node`, and folds all that it sees into its state."""

import math
from typing import Annotated, NamedTuple

import networkx as nx

import distsrc

LAST_ROUND = 12
PRIME = 1_000_003


class Note(NamedTuple):
    stamp: int
    weight: float
    is_odd: bool
    recent: distsrc.Ints
    heard: distsrc.IdSet


def fold(digest, value):
    return (digest * 31 + value) % PRIME


class Base(distsrc.Node, message=Note):
    digest: int = 7
    heard: distsrc.IdSet

    def start(self):
        if self.input is not None:
            self.heard.add(self.number)
            self.digest = int(10 * self.input)

    def absorb(self, value, times=1):
        for _ in range(times):
            self.digest = fold(self.digest, value)


class Medley(Base):
    SPREAD = 0.25
    total: float
    last: tuple[int, float]
    recent: Annotated[distsrc.Ints, "window"] = -1
    by_link: Annotated[distsrc.Floats, "degree"]
    spoke: Annotated[distsrc.IdSet, "degree"]
    flags: Annotated[distsrc.Bools, 3] = True

    def start(self):
        super().start()
        given = self.input
        self.absorb(bool(given) + 2 * (not given) + 4 * (given == 0.75) + 8 * (given != 0))
        self.total = float(given) if given else -1.0
        self.receive([])

    def receive(self, inbox):
        self.absorb(self.round + len(inbox) + self.liar + self.label, times=2)
        for sender, note in inbox:
            link = self.neighbors.index(sender)
            self.spoke.add(link)
            self.by_link[link] += note.weight
            self.heard |= note.heard
            self.absorb(sender + note[0] + note.is_odd + note.recent.sum())
            self.last = sender, note.weight
        for id in self.heard:
            self.absorb(id)
        if inbox:
            self.recent[self.round % len(self.recent)] = inbox[-1][0]
            self.flags[self.round % 3] = not self.flags[0]
        self.report_progress(len(self.heard))
        self.measure("total", self.total)
        if self.round < LAST_ROUND:
            self.act()
        elif self.round > self.settings.get("patience", 10**6):
            self.claim(self.total)

    @property
    def note(self):
        recent = self.recent[: self.random.randint(0, self.settings["window"])]
        return Note(self.round, self.total, self.digest % 2 == 1, recent, self.heard)

    def act(self):
        self.total += self.random.gauss(0, self.SPREAD) + math.sqrt(self.random.uniform(1, 2))
        for _ in range(1 if self.settings.steady else self.random.randrange(4)):
            action = 0.0 if self.settings.steady else self.random.random()
            if action < 0.3:
                self.broadcast(self.note, ids=self.settings.sizes[self.round % 3])
            elif action < 0.8 and self.neighbors:
                self.send(self.random.choice(self.neighbors), self.note)
            else:
                self.wake(after=self.random.randrange(1, 50, 7))

    def result(self):
        return self.digest, self.total


def network(seed):
    """A graph with a hub and an isolated node, and some mix of faults."""
    graph = nx.gnm_random_graph(40, 70, seed=seed)
    graph.add_edges_from((0, node) for node in range(1, 39))
    graph.add_node(40)
    for tail, head in graph.edges:
        graph[tail][head]["lag"] = 1 + (tail * head + seed) % 3 * 20
    links = list(graph.edges)[::5]
    mixes = [
        {},
        {"crash": 0.2},
        {"loss": 0.2, "delay": 3},
        {"delay": 45, "liars": 0.3},
        {"loss": 0.3, "burst": 3, "awake": 0.5, "crash": 0.4, "restart": 3},
        {"bandwidth": 2, "latency": "lag", "outages": [(*link, 2, 6) for link in links]},
    ]
    return graph, mixes[seed % 6] | (mixes[seed // 6 % 6] if seed >= 12 else {})


def observe(seed, tables=True, **options):
    """All of a run that must not depend on how it was run."""
    graph, faults = network(seed)
    settings = {"window": 4, "sizes": [0, 1, 5], "steady": seed // 6 == 1}
    inputs = {node: node / 4 for node in range(0, 40, 3)}
    options |= dict.fromkeys(["trace", "nodes", "messages"], tables) | faults
    done = distsrc.run(graph, Medley, inputs, settings=settings, seed=seed, state=True, **options)
    del done.traffic["bytes_between_ranks"]
    state = {name: array.tolist() for name, array in done.state.items()}
    always = done.results, state, done.traffic, done.rounds, done.stopped, done.nearest
    return repr(always), repr((done.trace, done.nodes, done.messages))
