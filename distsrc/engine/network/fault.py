"""What a fault can do to a run. Each fault is a subclass of `Fault`, in a file of its own."""

from dataclasses import dataclass

from distsrc.engine.shard import Shard
from distsrc.graph.graph import Graph
from distsrc.native.arrays import Bools, Ints

NEVER = 2**62  # as a round


@dataclass
class Transit:
    """One round's messages to a shard's nodes: by receiver, then by sender, then as sent.

    Attributes
    ----------
    senders, receivers
        The graph's node numbers, so that the partition cannot show in a hash of them.
    ids
        How many IDs each message counts as.
    rounds
        The round that each has come to: at first that of its sending, at last that of its arrival.
    """

    senders: Ints
    receivers: Ints
    ids: Ints
    rounds: Ints
    lost: Bools


@dataclass
class NodeFates:
    """What befalls each of a shard's own nodes.

    Attributes
    ----------
    crashes
        From this round on, it neither sends, receives nor claims.
    """

    crashes: Ints


class Fault:
    """A subclass takes its options as keywords, checks them, and overrides the steps it affects.

    Every random choice must be a hash of the seed, of the fault's own stream number, and of the
    round and the nodes that it concerns.

    Attributes
    ----------
    is_fused
        Whether the kernels compute this fault themselves, from `Network.links` and `NodeFates`.
    slowdown
        How many further rounds a hop may take, for the default limit on rounds.
    """

    is_fused = False
    slowdown = 0

    def __init__(self, graph: Graph, seed: int) -> None:
        self.graph, self.seed = graph, seed

    def begin(self, shard: Shard, fates: NodeFates) -> None:
        """Prepare for a run on a shard."""

    def carry(self, transit: Transit) -> None:
        """Mark messages as `lost`, or put off their `rounds`."""
