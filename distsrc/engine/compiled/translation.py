"""Compiling a user's functions as they are written, and saying plainly why one cannot be."""

import linecache
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.errors import NumbaWarning, TypingError
from numba.core.untyped_passes import IRProcessing

from distsrc.engine.compiled.primitives import (
    CLOSE,
    OPEN,
)
from distsrc.engine.compiled.rewriting import UNDECLARED, Adapt
from distsrc.errors import InputError
from distsrc.native.structs import INLINE

_PLACE = re.compile(r"‹(.*?)›", re.DOTALL)  # a finished report, on its way up through numba
_ADVICE = {
    r"yield in a closure|generator": "a generator expression cannot be compiled; put it in "
    "square brackets, or write a loop",
    r"Unknown attribute 'label' of type node": "self.label needs a graph with integer labels; "
    "use self.number",
    r"Unknown attribute '(\w+)' of type node": UNDECLARED,
    r"Unknown attribute '(\w+)' of type settings": "there is no setting {0} that is a number or an "
    "array of numbers",
    r"Unknown attribute '(\w+)' of type (\w+)": "{1} has no {0} in compiled code",
    r"Unknown attribute '(\w+)'": "{0} is not available in compiled code",
    r"NameError: name '(\w+)'": "the name {0} is not defined",
    r"Untyped global name 'reversed'": "reversed cannot be compiled; write [::-1]",
    r">{3} (min|max)\([^\n]*key=": "{0} takes no key in compiled code; compare tuples, as in "
    "{0}([(value, sender) for sender, value in inbox])",
    r"Untyped global name '(\w+)'|reflected|Cannot (?:determine|infer) Numba type": "this uses an "
    "object that compiled code cannot; keep to numbers, tuples, arrays and functions of those",
    r"Cannot unify (\S+) and (\S+) for": "a variable is both {0} and {1}; give it one type",
    r"Cannot infer the type|imprecise|DictType\[undefined": "an empty list, dict or set has no "
    "type; put a value in",
    r"IMPORT_NAME": "import at the top of the file",
    r"LOAD_SUPER_ATTR": "call a base's method by its class, as in Base.start(self)",
    r"compiler re-entrant|recursi": "compiled code cannot be recursive; write a loop",
    r"setitem\(readonly": "an array in a message or a setting is read-only; copy it first",
    r">{3} ([^\n]+)": "compiled code has no {0}; change the types, or use another operation",
}


class Translator:
    """Gives each function of one class a compiled copy, which checks every index."""

    def __init__(self, classes: tuple[type, ...], tag: str) -> None:
        self.classes, self._tag = classes, tag
        self._compiled: dict[FunctionType, Any] = {}

    def __call__(self, function: FunctionType) -> Any:
        if function not in self._compiled:
            copy = _without_keyword_only(function)
            # numba links by name, and imports a function's module when it loads cached code.
            copy.__qualname__, copy.__module__ = f"{function.__qualname__}_{self._tag}", __name__
            copy.translator = self  # type: ignore[attr-defined]
            options = {
                "boundscheck": True,
                "error_model": "python",
                "pipeline_class": _Pipeline,
                **INLINE,
            }
            self._compiled[function] = numba.njit(copy, **options)
        return self._compiled[function]


def _without_keyword_only(function: FunctionType) -> FunctionType:
    """A copy in which such parameters are ordinary ones, since numba binds them wrongly."""
    code, named = function.__code__, function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    defaults = function.__defaults__ or ()
    for name in code.co_varnames[code.co_argcount : count]:
        defaults += (named.get(name),) if defaults or name in named else ()
    code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    parts = function.__globals__, function.__name__, defaults or None, function.__closure__
    return FunctionType(code, *parts)


@contextmanager
def reported(name: str, place: str) -> Iterator[None]:
    """Turn a failure to compile a class into a message with the user's file and line."""
    setting, numba.config.BOUNDSCHECK = numba.config.BOUNDSCHECK, numba.config.BOUNDSCHECK or None
    try:
        with warnings.catch_warnings(category=NumbaWarning, action="ignore"):
            yield
    except TypingError as error:
        found = _PLACE.search(str(error))
        place, words = found[1].split("\0") if found else (place, _explain(error))
        other_way = "To run it in plain Python, pass compiled=False or --compiled no."
        raise InputError(f"{place}: cannot compile {name}: {words}\n{other_way}") from None
    finally:
        numba.config.BOUNDSCHECK = setting


def _explain(error: Exception) -> str:
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    if ours := re.search(f"{OPEN}(.*?){CLOSE}", text):
        return ours[1]
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, text):
            return re.sub(r"(\w+)_[0-9a-f]{16}", r"\1", advice.format(*found.groups()))
    lines = (line.strip() for line in text.splitlines())
    cause = next((line for line in lines if line and not line.startswith(("Failed in", "- "))), "")
    cause = cause.rstrip(".") or "this is not supported"
    return f"{cause}; rewrite it with loops over numbers and arrays"


class _Pipeline(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(Adapt, IRProcessing)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: FunctionType) -> Any:
        try:
            return super().compile_extra(function)
        except Exception as error:
            if _PLACE.search(str(error)):
                raise
            file, line = function.__code__.co_filename, function.__code__.co_firstlineno
            place = getattr(error, "loc", None)
            lines = re.findall(rf'{re.escape(file)}(?:", line | \()(\d+)', str(error))
            if getattr(place, "filename", None) == file:
                line = place.line  # type: ignore[union-attr]
            elif lines:
                line = int(lines[0])
            source = linecache.getline(file, line).strip()
            words = _explain(error) + (f"\n    {source}" if source else "")
            raise TypingError(f"‹{file}, line {line}\0{words}›") from None
