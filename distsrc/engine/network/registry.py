"""The faults and their options, which every protocol takes. It loads no numerics."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from os import PathLike
from typing import Any

from distsrc.errors import check_probability
from distsrc.options import COUNT, PROBABILITY, WHOLE, Kind, Option, section


class Entry:
    """A fault's options. The module of its name, in this folder, has the class of its name."""

    def __init__(self, name: str, *options: Option) -> None:
        self.name = name
        self.options = section("The network (reverse-infection, --protocol)", *options)

    def load(self) -> Any:
        return getattr(import_module(f"{__package__}.{self.name}"), self.name.title())


def _check_probability_or_table(name: str, value: Any) -> Any:
    """A probability, perhaps as text; or else a mapping, or the path of a table."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    return value if isinstance(value, Mapping | str | PathLike) else check_probability(name, value)


LOSS = Option("loss", PROBABILITY, "Probability that an envelope is dropped.", 0.0, sweep=True)
DELAY = Option(
    "delay", WHOLE, "Hold each envelope for 0 to this many further rounds.", 0, sweep=True
)
CRASH = Option(
    "crash",
    Kind("P|FILE", str, _check_probability_or_table),
    "Probability that a node stops, or a table or mapping of node and round.",
    0.0,
    sweep=True,
)
CRASH_BY = Option(
    "crash_by",
    COUNT,
    "The last round in which a node may crash. [10]",
    sweep=True,
    needs=("crash",),
)

# In the order in which a message meets them.
FAULTS = (
    Entry("loss", LOSS),
    Entry("delay", DELAY),
    Entry("crash", CRASH, CRASH_BY),
)
NETWORK_OPTIONS = tuple(option for fault in FAULTS for option in fault.options)
