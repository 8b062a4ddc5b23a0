"""Reverse infection with no coordinator: nodes know their label, their neighbours and their state.

The IDs flood as usual, and four sweeps of one spanning tree do the coordinator's work:

1. `JOIN`. Every infected node starts a tree, and a node leaves any tree for one of a lower root.
2. `COUNT`. A node reports its subtree's infected once all its neighbours are in its tree. Only the
   lowest root hears from everyone (an echo with extinction). By then twice its eccentricity has
   passed, which is at least the diameter, so the flood is complete.
3. `CALL` goes down the tree, and `VOTE` brings up each subtree's best node.
4. `VERDICT` goes down, and each node halts as it passes it on.
"""

from typing import Any, NamedTuple

from distsrc.engine.nodes.node import Inbox, Node
from distsrc.graph.labels import Label

IDS, JOIN, COUNT, CALL, VOTE, VERDICT = range(6)
NO_ROOT = 2**31
BYTES_PER_ID = 16


class Verdict(NamedTuple):
    radius: int
    receipt_sum: int
    source: int
    infected: int


class LeaderlessFlood(Node):
    """An ID is a node's `number`. An infected node's `input` is not `None`."""

    root = NO_ROOT
    held = 0
    best: tuple[int, ...]  # (eccentricity, receipt sum, number) of the subtree's best node
    verdict: Verdict | None = None
    # An ID that a neighbour passes on is at most two rounds old here, so older ones are forgotten.
    recent: tuple[tuple[int, ...], ...] = ((), ())

    def start(self) -> None:
        self.gains: dict[int, int] = {}  # how many IDs came in each round
        if self.input is not None:
            self.flood({self.number})
            self.join(self.number, None, None)
            self.echo()

    def receive(self, inbox: Inbox) -> None:
        ids: set[int] = set()
        control = []
        for sender, message in inbox:
            if message[0] == IDS:
                ids.update(message[1])
            else:
                control.append((sender, *message))
        self.flood(ids)
        # The lowest root first, so that the node changes trees at most once in a round.
        for sender, kind, *content in sorted(control, key=lambda message: message[1:3]):
            self.handle(sender, kind, *content)

    def flood(self, ids: set[int]) -> None:
        ids.difference_update(*self.recent)
        if new := tuple(ids):
            self.recent = new, self.recent[0]
            self.gains[self.round] = len(new)
            self.held += len(new)
            self.report_progress(self.held)
            self.broadcast((IDS, new), ids=len(new))

    def handle(self, sender: Label, kind: int, *content: Any) -> None:
        if kind == JOIN:
            root, number, its_parent = content
            if root < self.root:
                self.join(root, sender, number)
            if root == self.root and its_parent != self.number:  # a child answers with its COUNT
                self.awaited -= 1
                self.echo()
        elif kind == COUNT and content[0] == self.root:
            self.children.append(sender)
            self.infected += content[1]
            self.awaited -= 1
            self.echo()
        elif kind == CALL:
            self.call()
        elif kind == VOTE:
            self.best = min(self.best, content)
            self.awaited -= 1
            self.vote()
        elif kind == VERDICT:
            self.halt(Verdict(*content))

    def join(self, root: int, parent: Label, parent_number: int | None) -> None:
        self.root, self.parent = root, parent
        self.children: list[Label] = []
        self.awaited = len(self.neighbors)
        self.infected = int(self.input is not None)
        self.broadcast((JOIN, root, self.number, parent_number))

    def echo(self) -> None:
        if self.awaited:
            return
        if self.root == self.number:
            self.call()
        else:
            self.send(self.parent, (COUNT, self.root, self.infected))

    def call(self) -> None:
        self.best = (NO_ROOT,) * 3 if self.ruled_out else (*self.standing, self.number)
        self.awaited = len(self.children)
        for child in self.children:
            self.send(child, (CALL,))
        self.vote()

    def vote(self) -> None:
        if self.awaited:
            return
        if self.root == self.number:
            self.halt(Verdict._make((*self.best, self.infected)))
        else:
            self.send(self.parent, (VOTE, *self.best))

    def halt(self, verdict: Verdict) -> None:
        self.verdict = verdict
        for child in self.children:
            self.send(child, (VERDICT, *verdict))

    def result(self) -> Verdict | None:
        return self.verdict

    @property
    def standing(self) -> tuple[int, int]:
        """The eccentricity and the receipt sum."""
        return max(self.gains), sum(round * ids for round, ids in self.gains.items())
