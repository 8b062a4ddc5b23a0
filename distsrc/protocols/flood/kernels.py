"""One round of the flood on one shard.

`deliver` ORs each sender's row into its neighbours' mailboxes. `absorb` has each node with mail
keep what is new to it, and lists those nodes as the next round's senders. Mail from other shards
goes through the same `deliver`, with ghosts as its senders.

The obvious nested loops wait on memory where the graph is a small world, and mispredict every
node's two or three neighbours where it is a road map. So envelopes are listed a batch at a time,
with no branch, and delivered in one flat loop that fetches mailboxes well ahead.
"""

from typing import NamedTuple

import numpy as np

from distsrc.engine.network.links import DROPPED, Links, fate, round_key
from distsrc.native.arrays import Array, Bools, Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.vectors import index, load, lowest_bit, prefetch, store
from distsrc.protocols.flood.bits import (
    LANES,
    blocks_in,
    copy_lanes,
    fill_lanes,
    size,
    take_flags,
    union,
    without,
)
from distsrc.protocols.flood.state import Mail

BATCH = 2048  # envelopes
LOOKAHEAD = 128  # blocks of mail
NODE_LOOKAHEAD = 32

ONE = np.uint64(1)
SILENT = np.uint32(2**32 - 1)


class Transit(NamedTuple):
    """What happens to envelopes on their way, where they do not simply arrive."""

    links: Links
    round: int
    sender_nodes: Ints  # the graph's number for the sender of each row
    receiver_nodes: Ints
    envelope_counts: Ints  # unless empty, it counts the envelopes in each mailbox


@kernel
def deliver(
    mail: Mail,
    indptr: Ints,
    indices: Ints,
    senders: Ints,
    rows: Array,
    places: Ints,
    transit: Transit | None,
) -> tuple[int, int]:
    """Send each sender's row, `rows[place]`, to own neighbours. Count handled and dropped."""
    origins = np.empty(BATCH + 2 * LANES, np.uint32)
    targets = np.empty(BATCH + LANES + LOOKAHEAD, np.uint32)
    handled = dropped = sender = arc = end = place = 0
    while arc < end or sender < len(senders):
        count = 0
        while count < BATCH and (arc < end or sender < len(senders)):
            if arc >= end:
                node, place = index(senders[index(sender)]), places[index(sender)]
                arc, end = indptr[node], indptr[node + ONE]
                prefetch(indptr, _ahead(senders, sender, NODE_LOOKAHEAD))
                prefetch(indices, indptr[_ahead(senders, sender, NODE_LOOKAHEAD // 2)])
                prefetch(rows, place * blocks_in(rows))
                sender += 1
            listed = min(end - arc, LANES)
            fill_lanes(origins, count, place)
            if arc + LANES <= len(indices):
                copy_lanes(targets, count, indices, arc)
            else:
                for lane in range(listed):
                    targets[count + lane] = indices[arc + lane]
            count += listed
            arc += listed
        kept = count if transit is None else _travel(transit, mail, origins, targets, count)
        _merge(mail, rows, origins, targets, kept)
        handled += count
        dropped += count - kept
    return handled, dropped


@inline
def _merge(mail: Mail, rows: Array, origins: Ints, targets: Ints, count: int) -> None:
    boxes, is_new, run_is_new = mail
    blocks = blocks_in(boxes)
    lookahead = -(-LOOKAHEAD // blocks)
    for envelope in range(count):
        origin, target = origins[envelope], targets[envelope]
        coming = targets[index(envelope + lookahead)]  # past the batch it is junk, and harmless
        for block in range(blocks):
            prefetch(boxes, coming * blocks + block)
            at = target * blocks + block
            store(boxes, at, union(load(boxes, at), load(rows, origin * blocks + block)))
        is_new[target] = run_is_new[index(target >> 6)] = True


@inline
def _travel(transit: Transit, mail: Mail, origins: Ints, targets: Ints, count: int) -> int:
    """Close up a batch over its lost envelopes, and aim the rest at their rounds' slots."""
    links, round, sender_nodes, receiver_nodes, envelope_counts = transit
    key, slots = round_key(links, round), links.delay + 1
    now, slot_size = round % slots, len(mail.is_new) // slots
    delays = np.empty(count, np.int64)
    for envelope in range(count):
        ends = sender_nodes[origins[envelope]], receiver_nodes[targets[envelope]]
        delays[envelope] = fate(links, key, *ends)
    kept = 0
    for envelope in range(count):
        slot = now + delays[envelope]
        slot -= slots * (slot >= slots)
        origins[index(kept)] = origins[envelope]
        targets[index(kept)] = targets[envelope] + slot * slot_size
        kept += delays[envelope] != DROPPED
    if len(envelope_counts):
        for envelope in range(kept):
            envelope_counts[targets[envelope]] += 1
    return kept


@kernel
def absorb(
    mail: Mail,
    held: Array,
    fresh: Array,
    tally: Array,
    round: int,
    degrees: Ints,
    has_sent: Array,
    senders: Ints,
    used_groups: Bools,
) -> tuple[int, int, int, int]:
    """Let the nodes read their mail, and list those that gained an ID.

    `fresh` gets what they gained, unless it is `held` itself. Bit `round % 8` of `has_sent`, unless
    that is empty, tells that an earlier wave has counted a node's envelopes of the next round.

    Returns the number of senders, their ID messages and envelopes, and the most IDs that one has.
    """
    boxes, blocks = mail.boxes, blocks_in(held)
    readers = senders[: _list_readers(mail, senders, used_groups)]
    lookahead = -(-NODE_LOOKAHEAD // blocks)
    id_messages = envelopes = most = 0
    for reader in range(len(readers)):
        node, coming = readers[reader], _ahead(readers, reader, lookahead)
        prefetch(tally, coming)
        gained = 0
        for block in range(blocks):
            prefetch(boxes, coming * blocks + block)
            prefetch(held, coming * blocks + block)
            at = node * blocks + block
            read, known = load(boxes, at), load(held, at)
            store(fresh, at, without(read, known))
            store(held, at, union(read, known))
            gained += size(without(read, known))
        sends = np.int64(gained > 0)
        readers[reader] = node if sends else SILENT

        record = tally[node]
        record.ids += gained
        record.receipt_sum += gained * round
        record.last_round = max(record.last_round, round * sends)
        most = max(most, record.ids)

        id_messages += gained * degrees[node]
        if len(has_sent):
            counted = has_sent[node]
            has_sent[node] = counted | sends << round % 8
            sends &= ~counted >> round % 8
        envelopes += sends * degrees[node]

    count = 0
    for node in readers:
        senders[index(count)] = node
        count += node != SILENT
    return count, id_messages, envelopes, most


@inline
def _list_readers(mail: Mail, readers: Ints, used_groups: Bools) -> int:
    """List the nodes with new mail, ascending, and mark it as read."""
    _, is_new, run_is_new = mail
    count = 0
    for group in range(len(run_is_new) // 64):
        runs = take_flags(run_is_new, 64 * group)
        used_groups[group] |= runs != 0
        while runs:
            first = 64 * (64 * group + lowest_bit(runs))
            runs &= runs - ONE
            flags = take_flags(is_new, first)
            while flags:
                readers[index(count)] = first + lowest_bit(flags)
                flags &= flags - ONE
                count += 1
    return count


@kernel
def count_sends(senders: Ints, sends: Ints) -> None:
    for sender in senders:
        sends[sender] += 1


@kernel
def add_multiple(totals: Ints, counts: Ints, factor: int) -> None:
    for node in range(len(totals)):
        totals[node] += factor * counts[node]


@kernel
def offers_news(
    held: Array, alive: Bools, indptr: Ints, indices: Ints, senders: Ints, rows: Array, places: Ints
) -> bool:
    """Whether some sender's row has an ID that a live neighbour lacks."""
    blocks = blocks_in(held)
    for number, sender in enumerate(senders):
        for node in indices[indptr[sender] : indptr[sender + 1]]:
            for block in range(blocks if alive[node] else 0):
                offered = load(rows, places[number] * blocks + block)
                if size(without(offered, load(held, node * blocks + block))):
                    return True
    return False


@kernel
def record_receipts(
    gainers: Ints, held: Array, row_of: Ints, noted: Array, receipts: Array, round: int
) -> int:
    """Note the round beside each ID that a watched node has just gained. Return how many.

    `held` and `noted` are matrices of words. `row_of` counts the watched nodes from 1.
    """
    recorded = 0
    for node in gainers:
        row = row_of[node] - 1
        for word in range(held.shape[1] if row >= 0 else 0):
            gained = held[node, word] & ~noted[row, word]
            noted[row, word] |= gained
            while gained:
                receipts[row, 64 * word + lowest_bit(gained)] = round
                gained &= gained - ONE
                recorded += 1
    return recorded


@inline
def _ahead(nodes: Ints, place: int, distance: int) -> int:
    return nodes[index(min(place + distance, len(nodes) - 1))]
