"""The flood under faults, with resending as their remedy, and with each node's mail counted."""

from typing import NamedTuple

import numpy as np

from distsrc.engine.network.network import Network
from distsrc.engine.records import Wanted
from distsrc.engine.rounds import Engine, Status
from distsrc.native.arrays import Array, Ints, frozen
from distsrc.protocols.flood import kernels
from distsrc.protocols.flood.protocol import Flood, Watch, Workspace
from distsrc.protocols.flood.state import TALLY, Mail, new_rows, slot_size, words_for


class Conditions(NamedTuple):
    network: Network
    resend: bool
    goal: int  # the IDs that a node needs to claim
    max_rounds: int | None
    node_table: Wanted  # the table of each node's envelopes

    @property
    def slots(self) -> int:
        return self.network.links.delay + 1

    @property
    def keeps_fresh(self) -> bool:
        """Whether a whole row would say more than its new IDs, and so cannot stand for them."""
        return bool(self.network.links.loss or self.network.links.delay) and not self.resend

    def extra_bytes(self, words: int) -> int:
        """What a node needs beyond the fault-free flood."""
        return 8 * words * self.keeps_fresh + 16 + bool(self.node_table) * (16 + 4 * self.slots)


class FaultyFlood(Flood):
    """All IDs in one wave."""

    def __init__(
        self, engine: Engine, infected: Ints, conditions: Conditions, watch: Watch | None
    ) -> None:
        shard, network, words = engine.shard, conditions.network, words_for(len(infected))
        ids, origins = shard.locate(infected)
        space = Workspace(shard, words, conditions.slots)
        super().__init__(space, np.zeros(shard.size, TALLY), origins, ids, conditions.goal, watch)
        self.eligible = engine.eligible
        self.conditions, self.links = conditions, network.links
        if conditions.keeps_fresh:
            self.outgoing = new_rows(shard.size, words)
        self.crash_rounds = network.begin(shard).crashes
        self.alive = np.ones(shard.size, bool)
        self.last_news = 0  # the last round in which a live node was offered an ID that it lacked
        self.sends: Ints = np.zeros(shard.size, np.int32)
        self.received = np.zeros(shard.size if conditions.node_table else 0, np.int64)
        self.envelope_counts = np.zeros(
            len(self.mail.is_new) if conditions.node_table else 0, np.int32
        )

    def send(self, round: int) -> None:
        if self.crash_rounds is not None:
            self.alive = self.crash_rounds > round
        if self.conditions.resend:
            self.senders = np.flatnonzero(self.tally["ids"]).astype(np.uint32)
        if self.conditions.resend or self.crash_rounds is not None:
            self.senders = self.senders[self.alive[self.senders]]
            self.outgoing_traffic = self._traffic()
        super().send(round)

    def deliver(
        self, senders: Ints, rows: Array, places: Ints, transit: kernels.Transit | None = None
    ) -> None:
        shard, links = self.shard, self.links
        if self.conditions.resend and links.loss < 1 and self.last_news < self.round:
            neighbors = self.space.held, self.alive, shard.indptr, shard.indices
            if kernels.offers_news(*neighbors, senders, rows, places):
                self.last_news = self.round
        if links.loss or links.delay or self.conditions.node_table:
            names = shard.nodes if rows is self.outgoing else frozen(shard.nodes[senders], np.int32)
            transit = kernels.Transit(links, self.round, names, shard.nodes, self.envelope_counts)
        super().deliver(senders, rows, places, transit)

    def absorb(self, mail: Mail) -> Status:
        nodes, size = self.shard.size, slot_size(self.shard.size)
        start = size * (self.round % self.conditions.slots)
        due = Mail(
            mail.boxes[start : start + nodes],
            mail.is_new[start : start + size],
            mail.run_is_new[start // 64 : (start + size) // 64],
        )
        if self.crash_rounds is not None:
            due.is_new[:nodes] &= self.alive
            self._ids_before = self.tally["ids"].copy()
        if self.conditions.node_table:
            self.received += self.envelope_counts[start : start + nodes] * self.alive
            self.envelope_counts[start : start + nodes] = 0

        status = super().absorb(due)
        if self.conditions.resend:  # mail never ceases, but news does
            return status._replace(busy=self.round - self.last_news <= self.links.delay)
        return status._replace(busy=status.busy or bool(mail.run_is_new.any()))

    def _traffic(self) -> tuple[int, int, int]:
        """What the senders send, now that they are not just the nodes that last gained an ID."""
        links = self.shard.degrees[self.senders].astype(np.int64)
        ids = self.tally["ids"][self.senders]
        if not self.conditions.resend:
            ids -= self._ids_before[self.senders]
        return len(links), int(links @ ids), int(links.sum())
