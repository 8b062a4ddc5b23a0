"""Per-node programs' messages as columns. Payloads stay objects; kernels see only addresses."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from distsrc.native.arrays import Array, Bools, Ints
from distsrc.native.compiled import kernel

EVERYONE, NOBODY = -1, -2  # in place of a target
LOW_HALF = 2**32 - 1


class Messages(NamedTuple):
    """Messages as they were sent, a row each, between local numbers."""

    senders: Ints
    targets: Ints
    ids: Ints
    payloads: Array  # frozen


class Deliveries(NamedTuple):
    """Messages on the links, a row for each receiver of each: by receiver, then by sender."""

    links: Ints  # receiver's local number << 32 | sender's number in the graph
    opens_envelope: Bools
    senders: Array  # labels
    payloads: Array


Columns = TypeVar("Columns", Messages, Deliveries)


def rows_of(table: Columns, rows: Array) -> Columns:
    return type(table)._make([column[rows] for column in table])


def joined(parts: Sequence[Columns]) -> Columns:
    first = parts[0]
    return (
        first
        if len(parts) == 1
        else type(first)._make(map(np.concatenate, zip(*parts, strict=True)))
    )


def objects(values: list[Any]) -> Array:
    """A flat array, even of tuples."""
    return np.fromiter(values, object, len(values))


def groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, and the places that hold it, ascending."""
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts)[1:], strict=True)


@kernel
def fan_out(indptr: Ints, indices: Ints, senders: Ints, targets: Ints) -> Ints:
    """`target << 32 | message` for each copy. `EVERYONE` is the sender's row of `indices`."""
    count = 0
    for message, sender in enumerate(senders):
        target = targets[message]
        count += indptr[sender + 1] - indptr[sender] if target == EVERYONE else target != NOBODY
    routes = np.empty(count, np.int64)
    count = 0
    for message, sender in enumerate(senders):
        if targets[message] == EVERYONE:
            for target in indices[indptr[sender] : indptr[sender + 1]]:
                routes[count] = np.int64(target) << 32 | message
                count += 1
        elif targets[message] != NOBODY:
            routes[count] = targets[message] << 32 | message
            count += 1
    return routes
