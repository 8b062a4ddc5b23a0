"""Compiling a user's functions as they are written, and saying plainly why one cannot be."""

import inspect
import linecache
import operator
import random
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaWarning, TypingError
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.untyped_passes import IRProcessing
from numba.extending import is_jitted, overload

from distsrc.engine.compiled.primitives import (
    CLOSE,
    OPEN,
    check_fits,
    equal,
    present,
    refusal,
    truth,
    unequal,
)
from distsrc.errors import InputError
from distsrc.native.structs import INLINE, Property, Struct

_PLACE = re.compile(r"‹(.*?)›", re.DOTALL)  # a finished report, on its way up through numba
_LIBRARIES = sys.stdlib_module_names | {"numba", "numpy", "scipy", "networkx", "distsrc"}
_OF_NUMBERS = abs, float, int, max, min, round
_UNCHECKED = {"flat", "ctypes", "itemset", "as_strided", "carray", "farray"}
_UNDECLARED = "self.{0} is not declared; annotate it in the class, as in `{0}: int`"
_ADVICE = {
    r"yield in a closure|generator": "a generator expression cannot be compiled; put it in "
    "square brackets, or write a loop",
    r"Unknown attribute 'label' of type node": "self.label needs a graph with integer labels; "
    "use self.number",
    r"Unknown attribute '(\w+)' of type node": _UNDECLARED,
    r"Unknown attribute '(\w+)' of type settings": "there is no setting {0} that is a number or an "
    "array of numbers",
    r"Unknown attribute '(\w+)' of type (\w+)": "{1} has no {0} in compiled code",
    r"Unknown attribute '(\w+)'": "{0} is not available in compiled code",
    r"NameError: name '(\w+)'": "the name {0} is not defined",
    r"Untyped global name 'reversed'": "reversed cannot be compiled; write [::-1]",
    r">{3} (min|max)\([^\n]*key=": "{0} takes no key in compiled code; compare tuples, as in "
    "{0}([(value, sender) for sender, value in inbox])",
    r"DictType\[undefined": "the type of an empty dict cannot be told; put an entry in, or use an "
    "array",
    r"Untyped global name '(\w+)'|reflected|Cannot (?:determine|infer) Numba type": "this uses an "
    "object that compiled code cannot; keep to numbers, tuples, arrays and functions of those",
    r"Cannot unify (\S+) and (\S+) for": "a variable is both {0} and {1}; give it one type",
    r"Cannot infer the type|imprecise": "the type of an empty list cannot be told; put a value in",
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
        passes.add_pass_after(_Adapt, IRProcessing)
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


@register_pass(mutates_CFG=False, analysis_only=False)
class _Adapt(FunctionPass):  # type: ignore[misc]
    """Rewrites what numba would refuse, or would let through unchecked."""

    _name = "adapt_node_code"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code, function = state.func_ir, state.func_id.func
        for block in code.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                block.body += _Rewriter(code, function, block.scope, statement.loc).rewrite(
                    statement
                )
        code._definitions = build_definitions(code.blocks)
        return True


class _Rewriter:
    def __init__(self, code: Any, function: Any, scope: Any, place: Any) -> None:
        self.code, self.function, self.scope, self.place = code, function, scope, place
        self.statements: list[Any] = []

    def rewrite(self, statement: Any) -> list[Any]:
        if isinstance(statement, ir.SetAttr):  # numba would cut a float down to an integer
            name = self.bind(ir.Const(statement.attr, self.place))
            self.bind(self.call(_assign, statement.target, name, statement.value))
            return self.statements
        if isinstance(statement, ir.Assign):
            statement.value = self.value(statement.value)
        return [*self.statements, statement]

    def value(self, value: Any) -> Any:
        if self.is_super(value):
            return ir.Const(None, self.place)
        if isinstance(value, ir.Global | ir.FreeVar):
            if self.is_own_class(value.value):  # of which only members are used
                return ir.Const(None, self.place)
            return self.compiled(value.name, value.value) or value
        if _is(value, "getattr"):
            return self.attribute(value)
        if _is(value, "inplace_binop") and not isinstance(self.definition(value.rhs), ir.Const):
            self.bind(self.call(check_fits, value.lhs, value.rhs))
        if _is(value, "call") and isinstance(ufunc := self.constant(value.func), np.ufunc):
            for target, operand in product(value.args[ufunc.nin :], value.args[: ufunc.nin]):
                self.bind(self.call(check_fits, target, operand))
        if _is(value, "call"):
            self.check_repeatable(callee := self.constant(value.func))
            self.complete_fields(value, callee)
        if _is(value, "binop"):
            return self.comparison(value)
        if _is(value, "unary") and value.fn is operator.not_:
            value.value = self.truth_of(value.value)
        if _is(value, "call") and any(self.constant(value.func) is each for each in _OF_NUMBERS):
            value.args = [self.bind(self.call(present, argument)) for argument in value.args]
        if _is(value, "call") and len(value.args) == 1:
            if self.constant(value.func) is bool:  # as in every `if`
                value.args = [self.truth_of(value.args[0])]
            method, inbox = self.definition(value.func), self.definition(value.args[0])
            is_receive = _is(method, "getattr") and method.attr == "receive"
            if is_receive and _is(inbox, "build_list") and not inbox.items:  # which has no type
                inbox.op = "build_tuple"
                value.args = [self.bind(ir.Expr.getattr(self.own_self(), "_no_mail", self.place))]
        return value

    def check_repeatable(self, callee: Any) -> None:
        """numba has generators of its own for these, which no seed of the run reaches."""
        if isinstance(getattr(callee, "__self__", None), random.Random | np.random.RandomState):
            words = "this draw would differ from run to run; draw from self.random"
            raise TypingError(str(refusal(words)), self.place)

    def complete_fields(self, call: Any, callee: Any) -> None:
        """numba does not know a named tuple's defaults."""
        for name, default in getattr(callee, "_field_defaults", {}).items():
            if call.vararg is None and name not in (
                *callee._fields[: len(call.args)],
                *dict(call.kws),
            ):
                call.kws = [*call.kws, (name, self.bind(ir.Global(name, default, self.place)))]

    def truth_of(self, variable: Any) -> Any:
        """Of a value that may be None, as an input may. numba prunes branches on comparisons."""
        found = self.definition(variable)
        is_plain = _is(found, "binop") or isinstance(found, ir.Const | ir.Global | ir.FreeVar)
        return variable if is_plain else self.bind(self.call(truth, variable))

    def comparison(self, value: Any) -> Any:
        functions = {operator.eq: equal, operator.ne: unequal}
        if isinstance(right := self.definition(value.rhs), ir.Const) and type(right.value) is bool:
            functions |= {operator.is_: equal, operator.is_not: unequal}
        function = functions.get(value.fn)
        return self.call(function, value.lhs, value.rhs) if function else value

    def attribute(self, value: Any) -> Any:
        if value.attr in _UNCHECKED:
            raise TypingError(str(refusal(f"{value.attr} checks no index; use []")), self.place)
        if self.is_super(self.definition(value.value)):
            owner = inspect.getclosurevars(self.function).nonlocals["__class__"]
            name = f"{value.attr} after {self.function.translator.classes.index(owner)}"
            return ir.Expr.getattr(self.own_self(), name, self.place)
        if self.is_own_class(owner := self.constant(value.value)):
            member = getattr(owner, value.attr)
            return self.compiled(value.attr, member) or ir.Global(value.attr, member, self.place)
        if isinstance(owner, ModuleType):
            return self.compiled(value.attr, getattr(owner, value.attr, None)) or value
        return value

    def is_own_class(self, value: Any) -> bool:
        return any(value is cls for cls in self.function.translator.classes)

    def is_super(self, value: Any) -> bool:
        value = self.definition(value.func) if _is(value, "call") else value
        return isinstance(value, ir.Global) and value.value is super

    def compiled(self, name: str, value: Any) -> Any:
        """A user's own function is compiled too, even if it already was, to check its indices."""
        function = value.py_func if is_jitted(value) else value
        if inspect.isfunction(function) and not _in_library(function):
            return ir.Global(name, self.function.translator(function), self.place)
        return None

    def definition(self, variable: Any) -> Any:
        return guard(get_definition, self.code, variable)

    def constant(self, variable: Any) -> Any:
        found = self.definition(variable)
        if _is(found, "getattr"):
            owner = self.constant(found.value)
            return getattr(owner, found.attr, None) if isinstance(owner, ModuleType) else None
        return found.value if isinstance(found, ir.Global | ir.FreeVar) else None

    def own_self(self) -> Any:
        return self.scope.get(self.code.arg_names[0])

    def call(self, function: Any, *arguments: Any) -> Any:
        callee = self.bind(ir.Global(function.__name__, function, self.place))
        return ir.Expr.call(callee, arguments, (), self.place)

    def bind(self, value: Any) -> Any:
        variable = self.scope.redefine("$adapted", self.place)
        self.statements.append(ir.Assign(value, variable, self.place))
        return variable


def _is(value: Any, operation: str) -> bool:
    return isinstance(value, ir.Expr) and value.op == operation


def _in_library(function: FunctionType) -> bool:
    module = str(function.__module__)
    return module.partition(".")[0] in _LIBRARIES and not module.startswith("distsrc.protocols.")


def _assign(target: Any, name: str, value: Any) -> None:
    setattr(target, name, value)


@overload(_assign, jit_options=INLINE, prefer_literal=True)
def _assign_member(target, name, value):  # type: ignore[no-untyped-def]
    if not isinstance(name, types.StringLiteral):
        return None
    if not (isinstance(target, Struct) and target.name.startswith("node")):
        raise refusal(f"only the node's own state can be set, and not this {name.literal_value}")
    member = target.members.get(name.literal_value)
    if not (isinstance(member, Property) and member.set):
        raise refusal(_UNDECLARED.format(name.literal_value))
    store = member.set
    return lambda target, name, value: store(target, value)
