"""The fault-free flood of one wave of IDs, as a protocol that steps a whole shard at once."""

from dataclasses import dataclass

import numpy as np

from distsrc.engine.rounds import Status
from distsrc.engine.shard import Shard
from distsrc.native.arrays import Array, Bools, Ints
from distsrc.protocols.flood import kernels
from distsrc.protocols.flood.halo import Halo
from distsrc.protocols.flood.state import (
    GROUP,
    NOT_RECEIVED,
    Mail,
    new_mail,
    new_rows,
    slot_size,
    words_for,
)

NO_BITS = np.zeros(0, np.uint8)


class Workspace:
    """A shard's arrays for rows of one length, which wave after wave can use."""

    def __init__(self, shard: Shard, words: int, slots: int = 1) -> None:
        self.shard = shard
        self.words = words
        self.held = new_rows(shard.size, words)
        self.mail = new_mail(shard.size, words, slots)
        self.senders = np.empty(shard.size, np.uint32)
        self.halo = Halo(shard.boundary, words)
        self.used_groups = np.zeros(slot_size(shard.size) // GROUP, bool)

    def clear(self) -> None:
        """Forget the last wave, at a cost that follows how far it reached."""
        for start in (GROUP * np.flatnonzero(self.used_groups)).tolist():
            self.held[start : start + GROUP] = self.mail.boxes[start : start + GROUP] = 0
        self.used_groups[:] = False


class Watch:
    """The round in which each of some own nodes received each ID of a wave."""

    def __init__(self, shard: Shard, watched: Ints, ids: int) -> None:
        self.receipts = np.full((len(watched), ids), NOT_RECEIVED, np.int32)
        self.missing = self.receipts.size
        self._row_of = np.zeros(shard.size, np.int32)
        self._row_of[watched] = np.arange(1, len(watched) + 1)
        self._noted = np.zeros((len(watched), words_for(ids)), np.uint64)

    def record(self, gainers: Ints, held: Array, round: int) -> None:
        if self.missing:
            words = held.reshape(len(held), -1)[:, : self._noted.shape[1]]
            self.missing -= kernels.record_receipts(
                gainers, words, self._row_of, self._noted, self.receipts, round
            )


@dataclass
class Flood:
    """Nodes pass on each ID in the round after they first receive it.

    A node's neighbours already have all that it sent before, so its whole row can stand for the
    new IDs in it. That saves a third array of rows. Traffic counts only the new IDs.

    Attributes
    ----------
    tally
        What each node has received, added to that of earlier waves.
    origins, ids
        The own nodes that start with an ID, and its place in the wave.
    goal
        A node claims once its tally has this many IDs. With no goal, the flood is finished
        once the watched nodes have every ID.
    has_sent
        A bit for each round and node: whether an earlier wave has counted those envelopes.
    sends
        Counts the rounds in which each node sends.
    eligible
        The own nodes that may claim, unless all may.
    last_round
        A round, and the only nodes whose mail in it can still matter.
    """

    space: Workspace
    tally: Array
    origins: Ints
    ids: Ints
    goal: int | None = None
    watch: Watch | None = None
    has_sent: Array | None = None
    sends: Ints | None = None
    eligible: Bools | None = None
    last_round: tuple[int, Bools] | None = None

    def __post_init__(self) -> None:
        self.shard, self.mail, self.halo = self.space.shard, self.space.mail, self.space.halo
        self.record_bytes = self.halo.record_bytes
        self.outgoing = self.space.held
        self.senders = self.space.senders[:0]
        self.round = self.most_ids = self.work = self.dropped = 0
        self.outgoing_traffic = (0, 0, 0)  # the coming round's senders, ID messages and envelopes

    def start(self) -> Status:
        self.space.clear()
        words = self.mail.boxes.reshape(-1, self.space.words)
        words[self.origins, self.ids >> 6] = np.uint64(1) << (self.ids & 63).astype(np.uint64)
        self.mail.is_new[self.origins] = self.mail.run_is_new[self.origins >> 6] = True
        return self.absorb(self.mail)

    def send(self, round: int) -> None:
        self.round, self.work, self.dropped = round, 0, 0
        if self.last_round and round == self.last_round[0]:
            self.senders = self.senders[self.last_round[1].take(self.senders)]
        if self.sends is not None:
            kernels.count_sends(self.senders, self.sends)
        self.halo.queue(self.senders)

    def pack(self, peer: int, buffer: Array) -> tuple[int, bool]:
        return self.halo.pack(self.outgoing, peer, buffer)

    def unpack(self, peer: int, piece: Array) -> None:
        self.deliver(*self.halo.unpack(peer, piece))

    def step(self, round: int) -> Status:
        self.deliver(self.senders, self.outgoing, self.senders)
        return self.absorb(self.mail)

    def deliver(
        self, senders: Ints, rows: Array, places: Ints, transit: kernels.Transit | None = None
    ) -> None:
        handled, dropped = kernels.deliver(
            self.mail, self.shard.indptr, self.shard.indices, senders, rows, places, transit
        )
        self.work += handled
        self.dropped += dropped

    def absorb(self, mail: Mail) -> Status:
        space, round, watch, sent = self.space, self.round, self.watch, self.outgoing_traffic
        count, id_messages, envelopes, most = kernels.absorb(
            mail,
            space.held,
            self.outgoing,
            self.tally,
            round,
            self.shard.degrees,
            NO_BITS if self.has_sent is None else self.has_sent[round // 8],
            space.senders,
            space.used_groups,
        )
        self.senders, self.outgoing_traffic = space.senders[:count], (count, id_messages, envelopes)
        self.most_ids = max(self.most_ids, most)
        if watch:
            watch.record(self.senders, space.held, round)
        claimed = self.goal is not None and most >= self.goal
        if claimed and self.eligible is not None:
            allowed = self.senders[self.eligible[self.senders]]
            claimed = bool((self.tally["ids"][allowed] >= self.goal).any())
        waiting = self.goal is not None or not watch or watch.missing > 0
        counts = *sent, self.dropped, self.most_ids, self.work
        return Status(claimed, count > 0, waiting, False, *counts)
