"""How a declared value lies in 64-bit words, as a node's state, as a setting, or in a message.

A number takes a word. An array or a set takes two: how far on its elements lie, and their count.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

from distsrc.engine.compiled.idset import new_set, size_of
from distsrc.engine.compiled.primitives import (
    array_at,
    check_fields,
    either_way,
    fail,
    length,
    read_only,
    real,
    truth,
    unaliased,
    whole,
)
from distsrc.native.arrays import Array
from distsrc.native.blocks import view

Code: TypeAlias = Callable[..., Any]
DTYPES: dict[type, Any] = {int: np.int64, float: np.float64, bool: np.bool_}
_STORED = DTYPES | {bool: np.uint8}  # numba's pointers cannot read a boolean
OBSERVED = "observed"


class Kind:
    """Each of these functions runs both ways. `observed` are the numbers of the observed nodes.

    Attributes
    ----------
    width
        The words that it takes in its place.
    load(words, at, observed), read(words, at, observed)
        The value: one that changes the words, and one that cannot.
    store(words, at, observed, value)
        Copies a value into its place, where there must be room for elements.
    extent(value)
        The further words that a value's elements need, and its declared size in bytes.
    lay_out(words, at, end, value)
        Makes room for its elements at `end`, and gives the end of that.
    """

    width: int
    load: Code
    read: Code
    store: Code
    extent: Code
    lay_out: Code


@either_way
def _no_room(words: Array, at: int, end: int, value: Any) -> int:
    return end


_CONVERT: dict[type, Code] = {int: whole, float: real, bool: truth}


class Number(Kind):
    width = 1

    def __init__(self, element: type) -> None:
        self.element, self.dtype = element, np.dtype(DTYPES[element])
        dtype, convert, size = _STORED[element], _CONVERT[element], self.dtype.itemsize

        def load(words: Array, at: int, observed: Array) -> Any:
            return convert(view(words, at, dtype)[0])

        def store(words: Array, at: int, observed: Array, value: Any) -> None:
            view(words, at, dtype)[0] = convert(value)

        self.load = self.read = either_way(load)
        self.store, self.extent = either_way(store), either_way(lambda value: (0, size))
        self.lay_out = _no_room

    def __repr__(self) -> str:
        return self.element.__name__


class Sequential(Kind):
    """An array or a set. In a node's state, `size` is a count, a setting's name, or `degree`."""

    width = 2

    def __init__(self, size: int | str | None, bits: int, count: Code) -> None:
        self.size, self.bits = size, bits

        def extent(value: Any) -> tuple[int, int]:
            return (count(value) * bits + 63) >> 6, (count(value) * bits + 7) >> 3

        def lay_out(words: Array, at: int, end: int, value: Any) -> int:
            words[at], words[at + 1] = end - at, count(value)
            return end + ((count(value) * bits + 63) >> 6)

        self.extent, self.lay_out = either_way(extent), either_way(lay_out)


class Vector(Sequential):
    def __init__(self, element: type, size: int | str | None) -> None:
        self.element, self.dtype = element, np.dtype(DTYPES[element])
        super().__init__(size, 8 * self.dtype.itemsize, length)
        dtype, stored, convert = DTYPES[element], _STORED[element], _CONVERT[element]

        @either_way
        def load(words: Array, at: int, observed: Array) -> Array:
            return array_at(view(words, at + words[at], dtype), words[at + 1])

        def store(words: Array, at: int, observed: Array, value: Any) -> None:
            if len(value) != words[at + 1]:
                fail(ValueError, "expected an array of length {}", words[at + 1])
            elements = view(words, at + words[at], stored)
            source = unaliased(value)
            for place in range(len(value)):
                elements[place] = convert(source[place])

        self.load, self.store = load, either_way(store)
        self.read = either_way(lambda words, at, observed: read_only(load(words, at, observed)))

    def __repr__(self) -> str:
        return f"{self.element.__name__}[{self.size!r}]"


class Set(Sequential):
    def __init__(self, size: int | str | None) -> None:
        super().__init__(OBSERVED if size is None else size, 1, size_of)
        self.by_number = by_number = size is None

        def loader(is_mutable: bool) -> Code:
            def load(words: Array, at: int, observed: Array) -> Any:
                lanes = view(words, at + words[at], np.uint32)
                return new_set((lanes, whole(words[at + 1]), observed, by_number, is_mutable))

            return either_way(load)

        self.load, self.read = load, _ = loader(True), loader(False)
        self.store = either_way(
            lambda words, at, observed, ids: load(words, at, observed)._copy(ids)
        )

    def __repr__(self) -> str:
        return "IdSet" if self.by_number else f"IdSet[{self.size!r}]"


class Fields(Kind):
    """A tuple, perhaps a named one. Each function is a chain of one for each field."""

    def __init__(self, kinds: Sequence[Kind], named: Any = None) -> None:
        self.kinds, self.named, count = kinds, named, len(kinds)
        self.width = sum(kind.width for kind in kinds)
        links: list[Code] = [
            either_way(lambda words, at, observed: ()),
            either_way(lambda words, at, observed, value: None),
            either_way(lambda value: (0, 0)),
            _no_room,
        ]
        offset = 0
        for place, kind in enumerate(kinds):
            links, offset = _chained(kind, place, offset, *links), offset + kind.width
        read, self.store, extent, self.lay_out = links

        def checked_extent(value: Any) -> tuple[int, int]:
            check_fields(value, count)
            return extent(value)

        self.extent = either_way(checked_extent)
        if named:
            self.read = either_way(lambda words, at, observed: named(*read(words, at, observed)))
        self.load = self.read = self.read if named else read

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        names = self.named._fields if self.named else [f"f{at}" for at in range(len(self.kinds))]
        return row_dtype(dict(zip(names, self.kinds, strict=True)))

    def __repr__(self) -> str:
        return f"{self.named.__name__ if self.named else 'tuple'}{list(self.kinds)}"


def _chained(kind: Kind, place: int, offset: int, *before: Code) -> list[Code]:
    read_before, store_before, extent_before, lay_out_before = before
    read_own, store_own, extent_own, lay_out_own = kind.read, kind.store, kind.extent, kind.lay_out

    def read(words: Array, at: int, observed: Array) -> Any:
        return read_before(words, at, observed) + (read_own(words, at + offset, observed),)  # noqa: RUF005

    def store(words: Array, at: int, observed: Array, value: Any) -> None:
        store_before(words, at, observed, value)
        store_own(words, at + offset, observed, value[place])

    def extent(value: Any) -> tuple[int, int]:
        earlier, own = extent_before(value), extent_own(value[place])
        return earlier[0] + own[0], earlier[1] + own[1]

    def lay_out(words: Array, at: int, end: int, value: Any) -> int:
        return lay_out_own(words, at + offset, lay_out_before(words, at, end, value), value[place])

    return [either_way(link) for link in (read, store, extent, lay_out)]


def row_dtype(kinds: dict[str, Any]) -> np.dtype[Any]:
    """For NumPy to see some values that lie end to end. An array or a set shows its two words."""
    formats = [
        (np.int64, 2) if isinstance(kind, Sequential) else kind.dtype for kind in kinds.values()
    ]
    *offsets, size = np.cumsum([0, *(8 * kind.width for kind in kinds.values())]).tolist()
    return np.dtype(
        {"names": list(kinds), "formats": formats, "offsets": offsets, "itemsize": size}
    )


number, vector, id_set, fields = map(cache, (Number, Vector, Set, Fields))
