"""The user's names for the nodes, held in label order.

A node's number is its place in that order, so comparing numbers settles every tie. The order is
numeric when every label is a plain integer, and otherwise by code point.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np

from distsrc.errors import InputError
from distsrc.native.arrays import Array, Ints, frozen, offsets_of

Label: TypeAlias = Any  # any hashable; callers know their own type better than we do

MISSING = -1
SUGGESTION_REACH = 20_000
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Labels(ABC):
    """A read-only sequence of distinct labels, with look-up in both directions."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, nodes: Ints) -> list[Label]:
        """The labels of some nodes."""

    @abstractmethod
    def find(self, labels: Sequence[Label] | Array) -> Ints:
        """The node of each label, or of a label's text, and `MISSING` where there is none."""

    def texts(self) -> list[str]:
        """The labels as a file spells them, in order."""
        return list(map(str, self))

    def checksum(self) -> int:
        return crc32("\0".join(self.texts()).encode(errors="surrogatepass"))

    def nearest(self, text: str) -> str | None:
        """The label that a misspelt one most resembles, if any is close."""
        nodes = range(len(self))
        # Comparing spellings is slow, so a large graph offers only the labels that sort nearby.
        middle = bisect_left(nodes, text, key=lambda node: str(self[node]))
        nearby = nodes[max(0, middle - SUGGESTION_REACH) : middle + SUGGESTION_REACH]
        known = {str(label).casefold(): str(label) for label in self.take(np.array(nearby, int))}
        close = get_close_matches(text[:200].casefold(), known, n=1, cutoff=0.75)
        return known[close[0]] if close else None

    def __getitem__(self, node: int | np.integer[Any]) -> Label:
        return self.take(np.array([node]))[0]

    def __iter__(self) -> Iterator[Label]:
        return iter(self.take(np.arange(len(self))))


class IntegerLabels(Labels):
    """Ascending 64-bit integers."""

    def __init__(self, values: Ints) -> None:
        self.values = frozen(values, np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, nodes: Ints) -> list[Label]:
        return self.values[nodes].tolist()

    def checksum(self) -> int:
        return crc32(self.values.data)

    def find(self, labels: Sequence[Label] | Array) -> Ints:
        wanted, usable = as_integers(labels)
        if not len(self):
            return np.full(len(wanted), MISSING)
        first, last = self.values[[0, -1]].tolist()
        if last - first == len(self) - 1:
            nodes = wanted.clip(first, last) - first
            return np.where(usable & (nodes + first == wanted), nodes, MISSING)
        nodes = np.searchsorted(self.values, wanted).clip(max=len(self) - 1)
        return np.where(usable & (self.values[nodes] == wanted), nodes, MISSING)


class TextLabels(Labels):
    """UTF-8 strings end to end, in byte order, which is also code point order.

    Two flat arrays can be mapped from a file or shared between ranks, unlike Python strings.
    """

    def __init__(self, text: Array, offsets: Ints) -> None:
        self.text = frozen(text, np.uint8)
        self.offsets = frozen(offsets, np.int64)

    @classmethod
    def from_sorted(cls, labels: Sequence[str]) -> "TextLabels":
        encoded = [label.encode() for label in labels]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def checksum(self) -> int:
        return crc32(self.text.data, crc32(self.offsets.data))

    def take(self, nodes: Ints) -> list[Label]:
        text = self.text.data
        starts, ends = self.offsets[:-1][nodes].tolist(), self.offsets[1:][nodes].tolist()
        return [str(text[start:end], "utf-8") for start, end in zip(starts, ends, strict=True)]

    def find(self, labels: Sequence[Label] | Array) -> Ints:
        if 20 * len(labels) > len(self):  # a dictionary of all is then quicker than many searches
            node_of = dict(zip(self, range(len(self)), strict=True))
            return np.array([node_of.get(str(label), MISSING) for label in labels], np.int64)
        text, offsets, nodes = self.text.data, self.offsets.data, range(len(self))

        def spelling(node: int) -> bytes:
            return text[offsets[node] : offsets[node + 1]].tobytes()

        def search(label: Label) -> int:
            wanted = str(label).encode(errors="surrogatepass")
            node = bisect_left(nodes, wanted, key=spelling)
            return node if node in nodes and spelling(node) == wanted else MISSING

        return np.fromiter(map(search, labels), np.int64, len(labels))


class ObjectLabels(Labels):
    """The caller's own node objects, ordered by their text."""

    def __init__(self, objects: Sequence[Hashable]) -> None:
        if set(map(type, objects)) == {int}:
            self.objects: list[Label] = sorted(objects)
        else:
            texts = list(map(_steady_text, objects))
            if "" in texts or "\0" in "".join(texts):
                unfit = next(text for text in texts if not text or "\0" in text)
                raise InputError(f"a node's label may not be empty or hold NUL, as {unfit!r} does")
            keys: list[Any] = texts
            if all(map(PLAIN_INTEGER.fullmatch, texts)):
                keys = list(map(int, texts))
            if len(set(texts)) < len(texts):  # as for 1 and "1"
                keys = list(zip(keys, map(_steady_repr, objects), strict=True))
            self.objects = [objects[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]
        self.node_of = dict(zip(self.objects, range(len(objects)), strict=True))

    @cached_property
    def _node_of_text(self) -> dict[str, int]:
        return {str(label): node for node, label in enumerate(self.objects)}

    def texts(self) -> list[str]:
        return list(map(_steady_text, self.objects))

    def __len__(self) -> int:
        return len(self.objects)

    def take(self, nodes: Ints) -> list[Label]:
        return [self.objects[node] for node in nodes.tolist()]

    def find(self, labels: Sequence[Label] | Array) -> Ints:
        def search(label: Label) -> int:
            with suppress(KeyError, TypeError):
                return self.node_of[label]
            return self._node_of_text.get(str(label), MISSING)

        return np.fromiter(map(search, labels), np.int64, len(labels))


def distinct_texts(labels: Labels) -> list[str]:
    """The labels' texts, if a file can tell them apart."""
    if len(set(texts := labels.texts())) < len(texts):
        raise InputError("two nodes have labels with the same text, which a file cannot tell apart")
    return texts


def _steady_text(label: Label) -> str:
    """A label's text, less what differs between processes: addresses, and the order of a set."""
    text = str(label)
    varies = ("frozenset(" in text or " at 0x" in text) and not isinstance(label, str)
    return _steady_repr(label) if varies else text


def _steady_repr(label: Label) -> str:
    if isinstance(label, frozenset):
        return f"frozenset({{{', '.join(sorted(map(_steady_repr, label)))}}})"
    if isinstance(label, tuple):
        return f"({', '.join(map(_steady_repr, label))})"
    return repr(label) if isinstance(label, str) else _ADDRESS.sub("", repr(label))


def as_integers(labels: Sequence[Label] | Array) -> tuple[Ints, Array | bool]:
    """Labels as 64-bit integers, and which of them are one."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "i":
        return labels.astype(np.int64), True
    if set(map(type, labels)) <= {int, np.int64, np.int32}:
        with suppress(OverflowError):
            return np.array(labels, np.int64), True
    values = [_as_integer(label) for label in labels]
    usable = np.array([value is not None for value in values], bool)
    return np.array([value or 0 for value in values], np.int64), usable


def _as_integer(label: Label) -> int | None:
    whole = PLAIN_INTEGER.fullmatch(label) if isinstance(label, str) else _is_whole(label)
    return int(label) if whole and -(2**63) <= int(label) < 2**63 else None


def _is_whole(label: Label) -> bool:
    return isinstance(label, Real) and label % 1 == 0
