"""The numbers that edges may carry, and how an edge's repeats are merged into one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distsrc.native.arrays import Bools, Floats, Ints


class Attribute(NamedTuple):
    """The option that names an attribute's column, and the rule for an edge's repeats."""

    option: str
    merge: np.ufunc


# An option's first attribute is its own. Any other is held only where some edge repeats.
ATTRIBUTES = {
    "weights": Attribute("weight", np.minimum),
    "flows": Attribute("flow", np.add),
    "weight_sums": Attribute("weight", np.add),  # so that a weight can be read as a flow
    "latencies": Attribute("latency", np.minimum),
}
OPTIONS = {
    option: [name for name in ATTRIBUTES if ATTRIBUTES[name].option == option]
    for option, _ in ATTRIBUTES.values()
}


def sorted_arcs(
    tails: Ints, heads: Ints, columns: Mapping[str, Floats]
) -> tuple[Ints, dict[str, Floats]]:
    """Each edge once in each direction, as ascending `tail << 32 | head`, and its attributes."""
    arcs: Ints = np.empty((2, len(tails)), np.int64)
    for half, high, low in (arcs[0], tails, heads), (arcs[1], heads, tails):
        half[:] = high
        half <<= 32
        np.bitwise_or(half, low, out=half, dtype=np.int64, casting="unsafe")
    arcs = arcs.reshape(-1)
    if columns:
        order = arcs.argsort()
        arcs = arcs[order]
        columns = {option: column.take(order, mode="wrap") for option, column in columns.items()}
        del order
    else:
        arcs.sort()

    first = np.ones(len(arcs), bool)
    np.not_equal(arcs[1:], arcs[:-1], out=first[1:])
    repeated = not first.all()
    arrays: dict[str, Floats] = {}
    for option, column in columns.items():
        names = OPTIONS[option]
        if repeated:
            _order_repeats(column, arcs)
            arrays |= {name: _merged(column, first, ATTRIBUTES[name].merge) for name in names}
        else:
            arrays[names[0]] = column  # every rule would give the same
    return arcs[first] if repeated else arcs, arrays


def _merged(column: Floats, first: Bools, merge: np.ufunc) -> Floats:
    """One value for each run of repeats. Unlike `reduceat`, this needs no index for every arc."""
    merged, later = column[first], np.flatnonzero(~first)
    merge.at(merged, later - np.arange(1, len(later) + 1), column[later])
    return merged


def _order_repeats(column: Floats, arcs: Ints) -> None:
    """Sort each arc's values, or the rounding of their sum would follow the order of the edges."""
    third = arcs[2:] == arcs[:-2]  # two values add up alike in either order
    if third.any() and (column != column.round()).any():
        places = np.flatnonzero(np.convolve(third, [True] * 3))
        column[places] = column[places][np.lexsort((column[places], arcs[places]))]
