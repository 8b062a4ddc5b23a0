"""The options of the network, which every protocol takes. It loads no numerics."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from typing import Any

from distsrc.errors import check_probability
from distsrc.options import COUNT, PROBABILITY, WHOLE, Kind, Option, section


def _check_chance_or_table(name: str, value: Any) -> Any:
    """A probability, perhaps as text; or else a mapping, or the path of a table."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    return value if isinstance(value, Mapping | str | PathLike) else check_probability(name, value)


NETWORK_OPTIONS = section(
    "Faults (reverse-infection, --protocol)",
    Option("loss", PROBABILITY, "Chance that an envelope is dropped.", 0.0, sweep=True),
    Option("delay", WHOLE, "Hold each envelope for 0 to this many further rounds.", 0, sweep=True),
    Option(
        "crash",
        Kind("P|FILE", str, _check_chance_or_table),
        "Chance that a node stops for good, or a table or mapping of node and round.",
        0.0,
        sweep=True,
    ),
    Option(
        "crash_by",
        COUNT,
        "The last round in which a node may crash. [10]",
        sweep=True,
        needs=("crash",),
    ),
)
