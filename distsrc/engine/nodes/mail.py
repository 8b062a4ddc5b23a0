"""Getting a round's messages from a shard's outbox, over faulty links, into inboxes.

A link's faults and counts are applied on the shard of its receiver.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice, repeat
from operator import call
from typing import Any, TypeAlias

import numpy as np

from distsrc.engine.network.fault import Transit
from distsrc.engine.network.network import Network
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
from distsrc.engine.nodes.payloads import Frozen, freeze, thaw
from distsrc.engine.shard import Shard
from distsrc.errors import check_count
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.native.arrays import Bools, Ints
from distsrc.native.compiled import kernel

Inbox: TypeAlias = list[tuple[Label, Any]]

FEW_MESSAGES = 600


class Mail:
    """One shard's mail. In each round: `collect`, the exchange through `halo`, then `dispatch`.

    Attributes
    ----------
    addresses, payloads
        The outbox. An address is `sender << 32 | receiver`, or `~sender` for a broadcast, in local
        numbers. Payloads are frozen.
    in_flight
        Deliveries, by the round in which they arrive.
    sent, received
        The envelopes that each own node or ghost sent to this shard, and that each own node got.
    """

    def __init__(self, graph: Graph, shard: Shard, network: Network) -> None:
        self.graph, self.shard, self.network = graph, shard, network
        self.crash_rounds = network.begin(shard).crashes
        self.labels = objects(graph.labels.take(shard.nodes))
        self.halo = Halo(shard)
        self.addresses: list[int] = []
        self.payloads: list[Frozen] = []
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

    def freeze(self, payload: Any) -> Frozen:
        """Freeze a payload for the outbox, and count it if each receiver will need a copy."""
        frozen_payload = freeze(payload)
        self._mutable_count += callable(frozen_payload)
        return frozen_payload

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
            ours if self._in_order and not shard.boundary.ghosts else self._by_sender(ours)
        )
        if not len(senders):
            return 0, 0, 0
        routes = fan_out(shard.indptr, shard.indices, senders, targets)
        routes.sort()
        columns, opens = np.empty((2, len(routes)), np.int64), np.empty(len(routes), bool)
        counts = _cross_links(routes, senders, ids, shard.nodes, self.sent, columns, opens)
        deliveries = Deliveries(routes, opens, self.labels[columns[0]], payloads[columns[1]])
        if not self.network:
            self.in_flight[round].append(deliveries)
            return *counts, 0
        ends = routes & LOW_HALF, shard.nodes[routes >> 32].astype(np.int64)
        rounds, lost = np.full(len(routes), round), np.zeros(len(routes), bool)
        self.network.carry(transit := Transit(*ends, ids[columns[1]], rounds, lost))
        kept = np.flatnonzero(~transit.lost)
        for arrival, rows in groups(transit.rounds[kept]):
            self.in_flight[arrival].append(rows_of(deliveries, kept[rows]))
        return *counts, int(np.count_nonzero(transit.lost & opens))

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
            payloads = map(thaw if self._any_fixed else call, payloads)
        pairs = zip(due.senders.tolist(), payloads)  # noqa: B905
        receivers, sizes = columns[:2, :count].tolist()
        if alive > FEW_MESSAGES:  # all at once, they would keep the garbage collector busy
            return receivers, map(list, map(islice, repeat(pairs), sizes))
        listed, end = list(pairs), 0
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
    routes: Ints, senders: Ints, ids: Ints, nodes: Ints, sent: Ints, columns: Ints, opens: Bools
) -> tuple[int, int]:
    """Turn the routes into links, and count ID messages and envelopes.

    `columns` gets the sender and message of each, and `opens` whether it opens an envelope.
    """
    id_messages = envelopes = 0
    for row, route in enumerate(routes):
        message = columns[1, row] = route & LOW_HALF
        sender = columns[0, row] = senders[message]
        routes[row] = route - message | nodes[sender]
        opens[row] = row == 0 or routes[row] != routes[row - 1]
        sent[sender] += opens[row]
        envelopes += opens[row]
        id_messages += ids[message]
    return id_messages, envelopes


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
