"""The result of reverse infection, in any of its forms."""

from dataclasses import dataclass, field

from distsrc.engine.records import ProtocolResult, Table
from distsrc.engine.rounds import Engine
from distsrc.graph.labels import Label
from distsrc.methods.wrapper import Scores
from distsrc.protocols.flood.waves import Gathering
from distsrc.result import NOT_IN_JSON, RANKING


@dataclass(kw_only=True)
class CenterResult(ProtocolResult):
    """The ranking holds the centres, scored by receipt sum.

    Attributes
    ----------
    infected
        How many IDs there were.
    radius
        The round in which some node first held every ID, or `None` if none did.
    receipt_sum
        The sum of the rounds in which the source received them.
    centers
        How many nodes held every ID in that round.
    nearest
        Of an undecided run: the nodes that held the most IDs, and how many.
    receipts
        If asked for, a table of when some nodes received each ID.
    """

    infected: int
    radius: int | None
    receipt_sum: int | None
    centers: int
    nearest: list[tuple[Label, int]] | None = field(default=None, metadata=RANKING)
    receipts: Table | None = field(default=None, repr=False, metadata=NOT_IN_JSON)


def verdict(engine: Engine, gathering: Gathering, top: int) -> Scores[CenterResult]:
    """The coordinator's ranking of the nodes that claimed, with the fields that describe it."""
    nodes, sums, _ = engine.elect(gathering.holders, gathering.receipt_sums, top)
    centers = engine.total(len(gathering.holders))
    fields = {
        "stopped": "decided",
        "radius": gathering.round if centers else None,
        "receipt_sum": int(sums[0]) if centers else None,
        "centers": centers,
    }
    return Scores(nodes, sums, CenterResult, fields, lowest_wins=True)
