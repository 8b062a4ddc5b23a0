"""What nodes may send: msgpack values, of which every receiver gets its own copy.

Tuples stay tuples and integers may be of any size, so that labels and bit sets come through.
"""

from collections.abc import Collection
from functools import partial
from typing import Any, TypeAlias

import msgpack
import numpy as np

Frozen: TypeAlias = Any  # a value that cannot change, or else a function that gives a fresh copy

ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_BASES: tuple[type, ...] = (int, float, list, dict)  # a `Counter`, say, arrives as a dict
_TUPLE, _LARGE_INTEGER = 126, 127  # msgpack extension codes


def freeze(payload: Any) -> Frozen:
    """Fix a payload as it is now. The common shapes are copied without being packed."""
    kind = type(payload)
    if kind in ATOMS or (kind is tuple and _all_frozen(payload)):
        return payload
    if (
        kind in (list, dict)
        and _all_frozen(payload)
        and (kind is list or _all_frozen(payload.values()))
    ):
        return payload.copy().copy
    return partial(decode, encode(payload))


def thaw(payload: Frozen) -> Any:
    return payload() if callable(payload) else payload


def encode(value: Any) -> bytes:
    return msgpack.packb(value, default=_plainer, strict_types=True, unicode_errors="surrogatepass")


def decode(packed: bytes | bytearray) -> Any:
    return msgpack.unpackb(
        packed, ext_hook=_restore, strict_map_key=False, unicode_errors="surrogatepass"
    )


def sizes_of(payloads: list[Frozen]) -> list[int]:
    """In bytes, as msgpack packs them, with a tuple as an array."""
    return list(map(len, map(_pack_plainly, payloads)))


def _all_frozen(values: Collection[Any]) -> bool:
    return ATOMS.issuperset(map(type, values)) or all(
        type(value) in ATOMS or (type(value) is tuple and _all_frozen(value)) for value in values
    )


def _plainer(value: Any) -> Any:
    """A form that msgpack takes, of a value that it does not."""
    if isinstance(value, tuple):
        return msgpack.ExtType(_TUPLE, encode(list(value)))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        size = value.bit_length() // 8 + 1
        return msgpack.ExtType(_LARGE_INTEGER, value.to_bytes(size, signed=True))
    for kind in _BASES:
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(
        "a payload is made of None, booleans, numbers, text, bytes, tuples, lists and dicts, "
        f"not of a {type(value).__name__}"
    )


_pack_plainly = msgpack.Packer(
    default=lambda value: value() if callable(value) else _plainer(value),
    unicode_errors="surrogatepass",
).pack


def _restore(code: int, packed: bytes) -> Any:
    if code == _TUPLE:
        return tuple(decode(packed))
    if code == _LARGE_INTEGER:
        return int.from_bytes(packed, signed=True)
    return msgpack.ExtType(code, packed)
