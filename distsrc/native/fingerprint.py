"""A hash of all that numba would compile into a function, and of nothing else.

It reads the objects in memory, as the compiler does, so it also sees a constant that was computed
on import, and is not misled by a file that has been edited since.
"""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.extending import is_jitted

# What these define is known by its name and their versions.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_VERSIONS = sys.version, llvmlite.__version__, numba.__version__, np.__version__
_OF_NAMED_TUPLE = "_fields", "_field_defaults"
_PLAIN = frozenset({bool, bytes, float, int, str, type(None)})


def fingerprint(*values: object) -> str:
    """The same text in every process for the same values, and for all that they refer to."""
    words: list[str] = []
    seen: dict[int, object] = {}  # holding a value keeps its id from being reused
    waiting: list[Any] = [_VERSIONS, values]
    while waiting:
        value = waiting.pop()
        if type(value) in _PLAIN:
            words.append(repr(value))
        elif id(value) in seen:
            words.append(f"again {list(seen).index(id(value))}")
        else:
            if isinstance(value, FunctionType | type | list | dict) or is_jitted(value):
                seen[id(value)] = value  # since these may refer to themselves
            parts = _parts(value)
            words.append(f"{type(value).__name__} of {len(parts)}")
            waiting += parts
    return sha256("\n".join(words).encode()).hexdigest()


def _parts(value: Any) -> list[Any]:
    """The simpler values that determine one."""
    match value:
        case tuple() | list():
            return [*value, getattr(value, "_fields", None)]
        case dict():
            return list(value.items())
        case set() | frozenset():
            return sorted(value, key=repr)
        case np.ndarray():
            return [value.dtype, value.shape, value.strides, sha256(value.tobytes()).digest()]
        case np.generic():
            return [value.dtype, value.tobytes()]
        case Enum():
            return [value.name, value.value]
        case CodeType():
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_exceptiontable, value.co_consts, names, arguments]
        case ModuleType():
            return [value.__name__]
        case FunctionType() | type() if _in_library(value.__module__):
            return [value.__module__, value.__qualname__]
        case type() if "_fields" in vars(value):  # all that numba knows of a named tuple
            return [value.__module__, value.__qualname__, *map(vars(value).get, _OF_NAMED_TUPLE)]
        case type():
            members = {
                name: member
                for name, member in vars(value).items()
                if not name.startswith("__") or isinstance(member, FunctionType)
            }
            fields = repr(vars(value).get("__annotations__"))
            return [value.__qualname__, value.__bases__, members, fields, _source(value.__module__)]
        case FunctionType():
            return [*_function_parts(value), _source(value.__module__)]
        case property():
            return [value.fget]
        case numba.types.Dispatcher():
            return [value.dispatcher]
        case numba.types.Type():
            return [type(value), value.key]
        case _ if is_jitted(value):
            return [value.targetoptions, value.locals, *_function_parts(value.py_func)]
        case _ if hasattr(value, "__wrapped__"):  # an intrinsic, or a static method
            return [value.__wrapped__]
        case _ if repr(value) == object.__repr__(value):  # which shows only an address
            return [type(value), getattr(value, "__dict__", None)]
    return [type(value), repr(value)]


def _function_parts(function: FunctionType) -> list[Any]:
    names = list(dict.fromkeys(_names(function.__code__)))
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    # In a script, a variable may well have the name of an attribute that the function reads.
    is_ours = str(function.__module__).startswith("distsrc.")
    loaded = names if is_ours else _globals(function.__code__)
    named = [function.__globals__[name] for name in loaded if name in function.__globals__]
    values, modules = cells + named, set()
    for value in values:  # which grows, to follow `package.module.CONSTANT`
        if isinstance(value, ModuleType) and not (value in modules or _in_library(value.__name__)):
            modules.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *values]


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code names, in its inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _globals(code: CodeType) -> tuple[str, ...]:
    steps = dis.get_instructions(code)
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    for constant in code.co_consts:
        names += _globals(constant) if isinstance(constant, CodeType) else ()
    return tuple(dict.fromkeys(names))


def _in_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


@cache
def _source(module: str) -> bytes:
    """A plain function's or a class's file, for the overloads and models registered beside it."""
    with suppress(KeyError, AttributeError, OSError):  # typed at a prompt
        return sha256(Path(str(sys.modules[module].__file__)).read_bytes()).digest()
    return b""
