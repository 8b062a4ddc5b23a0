"""Reverse infection over links that carry only a few IDs a round.

An ID may queue at a node, so its receipt time no longer tells its distance, and it carries a hop
count instead. Sending the smallest (hops, ID) pairs first is the pipelining of Lenzen and Peleg
("Efficient distributed source detection with limited bandwidth", 2013): all counts are right
after about K / bandwidth + diameter rounds. The coordinator decides once the network is quiet.
"""

from heapq import heappop, heappush

from distsrc.engine.nodes.node import Inbox, Node

UNKNOWN = 2**30 - 1  # hops
BYTES_PER_ID = 80  # a hop count, and a pair in the queue


class PipelinedFlood(Node):
    """IDs are 0..K-1, in label order. The settings are `observed`, which is K, and `bandwidth`."""

    held = 0

    def start(self) -> None:
        self.hops: list[int] = []
        self.unsent: list[int] = []  # a heap of hops * K + ID; an improved pair leaves a stale one
        if self.input is not None:
            self.receive([(None, {self.input: 0})])

    def receive(self, inbox: Inbox) -> None:
        observed = self.settings["observed"]
        hops = self.hops = self.hops or [UNKNOWN] * observed
        unsent, held = self.unsent, self.held
        for _, offers in inbox:
            for id, count in offers.items():
                if count < hops[id]:
                    held += hops[id] == UNKNOWN
                    hops[id] = count
                    heappush(unsent, count * observed + id)
        if held > self.held:
            self.held = held
            self.report_progress(held)

        offers, bandwidth = {}, self.settings["bandwidth"]
        while unsent and len(offers) < bandwidth:
            count, id = divmod(heappop(unsent), observed)
            if count == hops[id]:
                offers[id] = count + 1
        if offers:
            self.broadcast(offers, ids=len(offers))
        if unsent:
            self.wake()
