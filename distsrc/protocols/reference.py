"""Reverse infection as a per-node program: the specification that the compiled flood must equal."""

from itertools import chain

from distsrc.engine.nodes.node import Inbox, Node


class ReverseInfection(Node):
    """Pass on each new ID, and claim on holding them all. An infected node's `input` is true.

    The settings are `observed`, the number of IDs, and perhaps `need`, the smaller number that
    makes a quorum, and `resend`, to repeat every ID in every round.
    """

    def start(self) -> None:
        self.receipts: dict[int, int] = {}  # the round in which each ID came, in order of coming
        if self.input:
            self.take({self.number})

    def receive(self, inbox: Inbox) -> None:
        heard = set(chain.from_iterable(ids for _, ids in inbox))
        self.take(heard.difference(self.receipts))

    def take(self, new: set[int]) -> None:
        self.receipts |= dict.fromkeys(new, self.round)
        self.report_progress(len(self.receipts))

        need = self.settings.get("need", self.settings.observed)
        if len(self.receipts) >= need:
            self.claim(sum(list(self.receipts.values())[:need]))

        if self.settings.get("resend"):
            self.broadcast(tuple(self.receipts), ids=len(self.receipts))
            self.wake()
        elif new:
            self.broadcast(tuple(new), ids=len(new))
