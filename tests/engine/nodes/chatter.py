"""A protocol that uses all of `Node` at random, and a plain simulator to hold it against."""

import random
from collections import defaultdict
from copy import deepcopy

import networkx as nx

import distsrc

PAYLOADS = (
    None,
    -7,
    2**80,
    0.5,
    "é\ud800",
    b"\0",
    (1, ("a", 2)),
    [1, (2, 3)],
    {1: "x", (2, 3): None},
    {"deep": [[1], {"er": (2, [3])}]},
)
LAST_ROUND = 6


class Chatter(distsrc.Node):
    """Sends, broadcasts and sleeps at random, records all that it hears, and then defaces it."""

    def start(self):
        self.log = []
        self.generator = random.Random(f"{self.label!r} {self.input}")
        self.act()

    def receive(self, inbox):
        self.log.append((self.round, deepcopy(inbox)))
        for _, payload in inbox:
            deface(payload)
        if self.round < LAST_ROUND:
            self.act()

    def act(self):
        for _ in range(self.generator.randrange(4)):
            payload, ids = deepcopy(self.generator.choice(PAYLOADS)), self.generator.randrange(3)
            action = self.generator.random()
            if action < 0.3:
                self.broadcast(payload, ids=ids)
            elif action < 0.8 and self.neighbors:
                self.send(self.generator.choice(self.neighbors), payload, ids=ids)
            else:
                self.wake(after=self.generator.randint(1, 4))
            deface(payload)

    def result(self):
        return self.log


def deface(value):
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            deface(item)
    if isinstance(value, list | dict):
        value.clear()


def random_graph(seed):
    """Perhaps in pieces, with isolated nodes, and with numbers, text or tuples as labels."""
    generator = random.Random(seed)
    size = generator.randint(2, 24)
    graph = nx.gnm_random_graph(size, generator.randint(1, 2 * size), seed=seed)
    name = generator.choice(
        [lambda node: 7 * node - 20, str, "n{}".format, lambda node: (node, "x")]
    )
    return nx.relabel_nodes(graph, name)


def observe(seed, **options):
    """All of a run that must not depend on the ranks."""
    graph = random_graph(seed)
    inputs = dict.fromkeys(graph, seed)
    result = distsrc.run(graph, Chatter, inputs, seed=seed, trace=True, nodes=True, **options)
    return result.results, result.trace, result.nodes


def simulate(seed, crash):
    """What `observe` should give, by dicts and lists. `crash` is each doomed node's round."""
    graph = random_graph(seed)
    order = list(distsrc.as_graph(graph).labels)
    mail, timers, nodes = [], set(), {}

    class Plain(Chatter):
        round = 0

        def send(self, neighbor, payload, ids):
            mail.append((self.label, neighbor, deepcopy(payload), ids))

        def broadcast(self, payload, ids):
            for neighbor in self.neighbors:
                self.send(neighbor, payload, ids)

        def wake(self, after):
            timers.add((self.round + after, self.label))

    for label in order:
        node = nodes[label] = Plain()
        node.label, node.input = label, seed
        node.neighbors = tuple(sorted(graph[label], key=order.index))
        node.start()

    traffic, sent, received = {}, dict.fromkeys(order, 0), dict.fromkeys(order, 0)
    for round in range(1, LAST_ROUND + 5):
        Plain.round = round
        live = {label for label in order if round < crash.get(label, round + 1)}
        sending = [message for message in mail if message[0] in live]
        mail.clear()
        inboxes, links = defaultdict(list), {message[:2] for message in sending}
        for sender, receiver, payload, _ in sending:
            inboxes[receiver].append((sender, payload))
        for sender, receiver in links:
            sent[sender] += 1
            received[receiver] += receiver in live
        ids = sum(message[3] for message in sending)
        traffic[round] = len({sender for sender, _ in links}), ids, len(links)
        for label in order:
            if label in live and (label in inboxes or (round, label) in timers):
                nodes[label].receive(inboxes[label])
    return {label: node.log for label, node in nodes.items()}, traffic, sent, received
