"""Messages between shards. A broadcast goes to each peer once.

A round's mail for a peer is one record, cut into pieces at any byte: the count of its words, the
words, and any attachment. A message is its row of the outbox, with halo indices for its ends and
with its length in place of its key, and then its payload.
"""

from collections.abc import Callable, Iterator

import numpy as np

from distsrc.engine.mail.state import BYTES, ENDS, EVERYONE, IDS, KEY, LOW_HALF, ROW, Mail, mail_at
from distsrc.engine.shard import Shard
from distsrc.native.arrays import Array, Ints, frozen
from distsrc.native.compiled import kernel


class Halo:
    def __init__(self, shard: Shard, mail: Mail) -> None:
        self._mail, self._boundary = mail, shard.boundary
        ghosts, starts, indptr, peers, halo_indices = shard.boundary
        self._addresses = np.empty(len(shard.nodes) - shard.size, np.int64)  # of the ghosts
        for peer, theirs in enumerate(ghosts):
            self._addresses[theirs - shard.size] = peer << 32 | np.arange(len(theirs))
        self._own = np.empty(len(peers), np.int32)  # by peer and halo index
        if ghosts:
            self._own[starts[peers] + halo_indices] = np.arange(shard.size).repeat(np.diff(indptr))
        self._outgoing: dict[int, Array] = {}
        self._incoming = [bytearray() for _ in ghosts]

    def queue(self, attach: Callable[[Ints], bytes] | None) -> None:
        """Make each peer's record. `attach` is told the rows of the outbox that are in it."""
        ghosts, _, indptr, peers, indices = self._boundary
        records, starts, rows, row_starts = _write(
            self._mail.address, len(ghosts), indptr, peers, indices, self._addresses
        )
        for peer in np.flatnonzero(np.diff(row_starts)).tolist():
            record = records[starts[peer] : starts[peer + 1]].view(np.uint8)
            if attach:
                attachment = attach(rows[row_starts[peer] : row_starts[peer + 1]])
                record = np.append(record, np.frombuffer(attachment, np.uint8))
            self._outgoing[peer] = record

    def pack(self, peer: int, buffer: Array) -> tuple[int, bool]:
        if (rest := self._outgoing.pop(peer, None)) is None:
            return 0, False
        size = min(len(rest), len(buffer))
        buffer[:size] = rest[:size]
        if size < len(rest):
            self._outgoing[peer] = rest[size:]
        return size, size < len(rest)

    def unpack(self, peer: int, piece: Array) -> None:
        self._incoming[peer].extend(piece.data)

    def admit(self) -> Iterator[bytearray]:
        """Add what each peer has sent to the outbox, as its ghosts' mail. Yield the attachments."""
        for peer, record in enumerate(self._incoming):
            if record:
                self._incoming[peer] = bytearray()
                words = np.frombuffer(record, np.int64, len(record) // 8)
                ghosts = frozen(self._boundary.ghosts[peer], np.uint32)
                _read(self._mail.address, words, ghosts, self._own[self._boundary.starts[peer] :])
                yield record[8 * words[0] :]


@kernel
def _write(
    address: int, count: int, indptr: Ints, peers: Ints, indices: Ints, ghosts: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """The records of `count` peers and the rows in those, each with where every peer's start."""
    mail = mail_at(address)
    outbox, words, size = mail.outbox, mail.words, mail.size
    ends, row_ends = np.ones(count + 2, np.int64), np.zeros(count + 2, np.int64)
    ends[:2], records, rows = 0, ends[:0], ends[:0]
    for filling in range(2):  # measure the records, and then fill them
        for place in range(mail.crossing_count):
            row = mail.due_tags[place]
            sender, target = outbox[ROW * row + ENDS] >> 32, outbox[ROW * row + ENDS] & LOW_HALF
            message = outbox[ROW * row + KEY] & LOW_HALF
            ghost, length = (
                EVERYONE if target == EVERYONE else ghosts[target - size],
                words[message],
            )
            for entry in range(indptr[sender], indptr[sender + 1]):
                if target != EVERYONE and ghost >> 32 != peers[entry]:
                    continue
                slot = peers[entry] + 2 - filling
                if filling:
                    record, rows[row_ends[slot]] = records[ends[slot] :], row
                    record[ENDS], record[KEY] = indices[entry] << 32 | ghost & LOW_HALF, length
                    record[IDS], record[BYTES] = outbox[ROW * row + IDS], outbox[ROW * row + BYTES]
                    for word in range(1, length):
                        record[ROW - 1 + word] = words[message + word]
                ends[slot] += ROW - 1 + length
                row_ends[slot] += 1
        if not filling:
            for peer in range(count):
                ends[peer + 2] += ends[peer + 1]
                row_ends[peer + 2] += row_ends[peer + 1]
            records, rows = np.empty(ends[-1], np.int64), np.empty(row_ends[-1], np.int64)
            for peer in range(count):
                records[ends[peer + 1]] = ends[peer + 2] - ends[peer + 1]
                ends[peer + 1] += 1
    return records, ends[:-1], rows, row_ends[:-1]


@kernel
def _read(address: int, record: Ints, ghosts: Ints, own: Ints) -> None:
    mail, at, last = mail_at(address), 1, -1
    mail.has_ghosts = True
    while at < record[0]:
        sender, target = (
            int(np.int64(ghosts[record[at + ENDS] >> 32])),
            record[at + ENDS] & LOW_HALF,
        )
        length, row, place = record[at + KEY], ROW * mail.posted, mail.word_count
        mail.copy_count += (
            mail.indptr[sender + 1] - mail.indptr[sender] if target == EVERYONE else 1
        )
        mail.is_regular &= target == EVERYONE and sender != last
        mail.room -= 8 * (ROW + length)
        if mail.room >= 0:
            for column in range(ROW):
                mail.outbox[row + column] = record[at + column]
            mail.outbox[row + ENDS] = sender << 32 | (target if target == EVERYONE else own[target])
            mail.outbox[row + KEY] = np.int64(mail.nodes[sender]) << 32 | place
            mail.words[place] = length
            for word in range(1, length):
                mail.words[place + word] = record[at + ROW - 1 + word]
            mail.posted += 1
            mail.word_count += length
        at, last = at + ROW - 1 + length, sender
