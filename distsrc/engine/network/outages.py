"""Links that are down, both ways, from a first round to a last."""

from os import PathLike
from typing import Any

import numpy as np

from distsrc.engine.network.fault import NEVER, Fault, Transit
from distsrc.errors import InputError, check_count
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Bools, Ints
from distsrc.native.compiled import kernel

FOR_GOOD = 10**6  # a run does not wait for an outage that lasts until this round


class Outages(Fault):
    def __init__(self, graph: Graph, seed: int, outages: Any) -> None:
        where = ""
        if isinstance(outages, str | PathLike):
            from distsrc.files.outages import read_outages

            where, outages = f"{outages}: ", read_outages(outages, graph)
        rows = [_checked(row) for row in outages]
        tails, heads = (graph.nodes_of([row[end] for row in rows]).astype(int) for end in (0, 1))
        distinct = np.unique(tails)
        indptr, indices = graph.rows(distinct)
        is_link = np.isin(tails << 32 | heads, distinct.repeat(np.diff(indptr)) << 32 | indices)
        for row in np.flatnonzero(~is_link)[:1]:
            tail, head = map(str, rows[row][:2])
            raise InputError(f"{where}the graph has no link between {tail!r} and {head!r}")
        links = _links(tails, heads)
        order = links.argsort()
        self.links = links[order]
        self.spans = np.array([row[2:] for row in rows], np.int64).reshape(-1, 2)[order]

    def carry(self, transit: Transit) -> None:
        ends = transit.senders, transit.receivers
        _lose(transit.lost, transit.rounds, *ends, self.links, self.spans)

    def has_severed(self, senders: Ints, receivers: Ints, round: int) -> Bools:
        for_good = (self.spans[:, 0] <= round) & (self.spans[:, 1] >= FOR_GOOD)
        return np.isin(_links(senders, receivers), self.links[for_good])


def _links(tails: Ints, heads: Ints) -> Ints:
    return np.minimum(tails, heads).astype(np.int64) << 32 | np.maximum(tails, heads)


def _checked(row: Any) -> tuple[Any, Any, int, int]:
    try:
        tail, head, first, last = row
    except (TypeError, ValueError):
        raise InputError(
            f"an outage is (node, node, first round, last round), not {row!r}"
        ) from None
    first = check_count("an outage's first round", first, 0)
    return tail, head, first, NEVER if last is None else check_count("its last round", last, first)


@kernel
def _lose(
    lost: Bools, rounds: Ints, senders: Ints, receivers: Ints, links: Ints, spans: Ints
) -> None:
    for row, round in enumerate(rounds):
        link = min(senders[row], receivers[row]) << 32 | max(senders[row], receivers[row])
        outage = np.searchsorted(links, link)
        while outage < len(links) and links[outage] == link:
            lost[row] |= spans[outage, 0] <= round <= spans[outage, 1]
            outage += 1
