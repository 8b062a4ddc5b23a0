"""Getting a round's messages from a shard's outbox, over faulty links, into inboxes.

A link's faults and counts are applied on the shard of its receiver.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice, repeat
from operator import call
from typing import Any

import numpy as np

from distsrc.engine.network.faults import DROPPED, Links, fate, round_key
from distsrc.engine.nodes.halo import Halo
from distsrc.engine.nodes.messages import (
    EVERYONE,
    LOW_HALF,
    NOBODY,
    Deliveries,
    Messages,
    fan_out,
    groups,
    joined,
    objects,
    rows_of,
)
from distsrc.engine.nodes.node import Inbox
from distsrc.engine.nodes.payloads import Sealed, seal, unseal
from distsrc.engine.shard import Shard
from distsrc.errors import check_count
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.native.arrays import Bools, Ints
from distsrc.native.compiled import kernel

FEW_LETTERS = 600


class Post:
    """One shard's mail. In each round: `collect`, the exchange through `halo`, then `dispatch`.

    Attributes
    ----------
    addresses, payloads
        The outbox. An address is `sender << 32 | receiver`, or `~sender` for a broadcast, in local
        numbers. Payloads are sealed.
    in_flight
        Deliveries, by the round in which they arrive.
    sent, received
        The envelopes that each own node or ghost sent to this shard, and that each own node got.
    """

    def __init__(self, graph: Graph, shard: Shard, links: Links, crash_rounds: Ints) -> None:
        self.graph, self.shard, self.links, self.crash_rounds = graph, shard, links, crash_rounds
        self.labels = objects(graph.labels.take(shard.nodes))
        self.halo = Halo(shard)
        self.addresses: list[int] = []
        self.payloads: list[Sealed] = []
        self.in_flight: defaultdict[int, list[Deliveries]] = defaultdict(list)
        self.sent, self.received = np.zeros((2, len(shard.nodes)), np.int64)
        self._weights: dict[int, int] = {}
        self._last_sent = np.zeros(shard.size, np.int64)
        self._mutable_count = 0  # in the outbox
        self._any_mutable = self._any_fixed = False  # of all payloads so far
        self._in_order = True  # whether the senders of the last outbox were

    def neighbors(self, node: int) -> tuple[Label, ...]:
        indptr, labels, _ = self._own_links
        return labels[indptr[node] : indptr[node + 1]]

    def link_addresses(self, node: int) -> dict[Label, int]:
        indptr, labels, addresses = self._own_links
        row = slice(indptr[node], indptr[node + 1])
        return dict(zip(labels[row], addresses[row]))  # noqa: B905 (a keyword doubles its cost)

    def weigh_last(self, ids: int) -> None:
        """Count the latest message as some number of IDs."""
        if type(ids) is not int or not 0 <= ids < 2**63:
            ids = check_count("ids", ids, 0)
        self._weights[len(self.payloads) - 1] = ids

    def seal(self, payload: Any) -> Sealed:
        """Seal a payload for the outbox, and count it if each receiver will need a copy."""
        sealed = seal(payload)
        self._mutable_count += callable(sealed)
        return sealed

    def collect(self, round: int) -> tuple[Messages, int, int]:
        """Empty the outbox. Also count the nodes that get to send, and the copies to deliver."""
        count, shard = len(self.addresses), self.shard
        senders = np.fromiter(self.addresses, np.int64, count)
        targets, ids = np.empty(count, np.int64), np.empty(count, np.int64)
        active, copies, self._in_order = _read_addresses(
            senders, targets, ids, shard.degrees, self.crash_rounds, round, self._last_sent
        )
        if self._weights:
            ids[list(self._weights)] = list(self._weights.values())
            self._weights.clear()
        self._any_mutable |= self._mutable_count > 0
        self._any_fixed |= self._mutable_count < count
        messages = Messages(senders, targets, ids, objects(self.payloads))
        self.addresses, self.payloads, self._mutable_count = [], [], 0
        self.halo.queue(messages)
        return messages, active, copies

    def dispatch(self, ours: Messages, round: int) -> tuple[int, int, int]:
        """Put all mail for own nodes on its links. Count ID messages, envelopes and dropped."""
        shard = self.shard
        senders, targets, ids, payloads = (
            ours if self._in_order and not shard.borders.ghosts else self._by_sender(ours)
        )
        if not len(senders):
            return 0, 0, 0
        routes = fan_out(shard.indptr, shard.indices, senders, targets)
        routes.sort()
        columns, opens = np.empty((3, len(routes)), np.int64), np.empty(len(routes), bool)
        kept, counts = _cross_links(
            routes, senders, ids, shard.nodes, self.links, round, self.sent, columns, opens
        )
        labels, payloads = self.labels[columns[0, :kept]], payloads[columns[1, :kept]]
        deliveries = Deliveries(routes[:kept], opens[:kept], labels, payloads)
        if self.links.delay:
            for held, rows in groups(columns[2, :kept]):
                self.in_flight[round + held].append(rows_of(deliveries, rows))
        else:
            self.in_flight[round].append(deliveries)
        return counts

    def deliver(self, round: int) -> tuple[list[int], Iterable[Inbox]]:
        """The live own nodes that have mail in a round, and their inboxes."""
        if not (parts := self.in_flight.pop(round, None)):
            return [], []
        due = joined(parts)
        if len(parts) > 1:
            due = rows_of(due, due.links.argsort(kind="stable"))
        columns = np.empty((3, len(due.links)), np.int64)
        count, alive = _sort_out(
            due.links, due.opens_envelope, self.crash_rounds, round, self.received, columns
        )
        if alive < len(due.links):
            due = rows_of(due, columns[2, :alive])
        payloads: Iterable[Any] = due.payloads.tolist()
        if self._any_mutable:
            payloads = map(unseal if self._any_fixed else call, payloads)
        letters = zip(due.senders.tolist(), payloads)  # noqa: B905
        receivers, sizes = columns[:2, :count].tolist()
        if alive > FEW_LETTERS:  # all at once, they would keep the garbage collector busy
            return receivers, map(list, map(islice, repeat(letters), sizes))
        listed, end = list(letters), 0
        return receivers, [listed[end : (end := end + size)] for size in sizes]

    def _by_sender(self, ours: Messages) -> Messages:
        """Own nodes' mail and the ghosts', in label order. None is left for a ghost."""
        arrivals = self.halo.arrivals()
        for arrived in arrivals:
            kinds = set(map(callable, arrived.payloads.tolist()))
            self._any_mutable |= True in kinds
            self._any_fixed |= False in kinds
        mail = joined([ours, *arrivals])
        mail.targets[mail.targets >= self.shard.size] = NOBODY
        return rows_of(mail, self.shard.nodes[mail.senders].argsort(kind="stable"))

    @cached_property
    def _own_links(self) -> tuple[memoryview, tuple[Label, ...], memoryview]:
        """Where each own node's links start, and the label and address that each leads to."""
        shard = self.shard
        indptr, ends = self.graph.rows(shard.nodes[: shard.size])
        if shard.size < self.graph.node_count:
            ends = self.halo.local_numbers(ends)
        addresses = np.repeat(np.arange(shard.size) << 32, shard.degrees) | ends
        return indptr.data, tuple(self.labels[ends].tolist()), addresses.data


# These fill arrays that they are given: to return a new one costs as much as a small round's work.


@kernel
def _read_addresses(
    senders: Ints,
    targets: Ints,
    ids: Ints,
    degrees: Ints,
    crash_rounds: Ints,
    round: int,
    last_sent: Ints,
) -> tuple[int, int, bool]:
    """Turn the addresses in `senders` into messages of one ID. Crashed nodes send to nobody.

    Returns `collect`'s counts, and whether the senders are in order.
    """
    active = copies = 0
    in_order = True
    for message, address in enumerate(senders):
        senders[message] = sender = ~address if address < 0 else address >> 32
        targets[message], ids[message] = NOBODY, 1
        in_order &= message == 0 or senders[message - 1] <= sender
        if degrees[sender] and round < crash_rounds[sender]:
            targets[message] = EVERYONE if address < 0 else address & LOW_HALF
            copies += degrees[sender] if address < 0 else 1
            active += last_sent[sender] != round
            last_sent[sender] = round
    return active, copies, in_order


@kernel
def _cross_links(
    routes: Ints,
    senders: Ints,
    ids: Ints,
    nodes: Ints,
    links: Links,
    round: int,
    sent: Ints,
    columns: Ints,
    opens: Bools,
) -> tuple[int, tuple[int, int, int]]:
    """Turn the routes that are not lost into links. Returns how many, and `dispatch`'s counts.

    `columns` gets the sender, message and delay of each, and `opens` whether it opens an envelope.
    """
    key, last_link = round_key(links, round), -1
    kept = id_messages = envelopes = dropped = held = 0
    for route in routes:
        receiver, message = route >> 32, route & LOW_HALF
        sender = senders[message]
        link = receiver << 32 | nodes[sender]
        if link != last_link:
            if links.loss or links.delay:
                held = fate(links, key, nodes[sender], nodes[receiver])
            sent[sender] += 1
            envelopes += 1
            dropped += held == DROPPED
        id_messages += ids[message]
        routes[kept], opens[kept] = link, link != last_link
        columns[0, kept], columns[1, kept], columns[2, kept] = sender, message, held
        kept += held != DROPPED
        last_link = link
    return kept, (id_messages, envelopes, dropped)


@kernel
def _sort_out(
    links: Ints, opens: Bools, crash_rounds: Ints, round: int, received: Ints, columns: Ints
) -> tuple[int, int]:
    """Count the live receivers and their deliveries.

    `columns` gets those receivers, the sizes of their inboxes, and those deliveries' places.
    """
    receivers, sizes, alive = columns[0], columns[1], columns[2]
    count = kept = 0
    for place, link in enumerate(links):
        receiver = link >> 32
        if round < crash_rounds[receiver]:
            if not count or receiver != receivers[count - 1]:
                receivers[count], sizes[count] = receiver, 0
                count += 1
            sizes[count - 1] += 1
            received[receiver] += opens[place]
            alive[kept] = place
            kept += 1
    return count, kept
