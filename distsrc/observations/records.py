"""What was seen of an outbreak, as the files give it and the estimators take it."""

from dataclasses import dataclass
from datetime import datetime

from distsrc.graph.labels import Label
from distsrc.native.arrays import Floats


@dataclass(frozen=True)
class Snapshot:
    """The nodes that were infected at one moment, and any known to have recovered."""

    infected: list[Label]
    recovered: list[Label]


@dataclass(frozen=True)
class Arrivals:
    """Sensors' reports, a row each. A sensor may be listed more than once.

    Attributes
    ----------
    times
        NaN where the sensor was not reached.
    senders
        The neighbour that each sensor was reached from, or `None` where that is unknown.
    cascades
        The name of each row's cascade, if there are several.
    path, lines
        Where the rows were read, for messages.
    epoch, unit
        For times that were dates: the moment of time 0, and the unit, such as `"days"`.
    """

    sensors: list[Label]
    times: Floats
    senders: list[Label | None] | None = None
    cascades: list[str] | None = None
    path: str | None = None
    lines: list[int] | None = None
    epoch: datetime | None = None
    unit: str | None = None
