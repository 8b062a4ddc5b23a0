"""The vector instructions of the sensors' kernels. A line is one row of a page, as a vector."""

from typing import Any

from llvmlite import ir
from numba import types

from distsrc.native.vectors import WORD, call_llvm, in_each_lane, instruction


@instruction
def relax(_: Any, best: Any, offer: Any, mask: Any, step: Any) -> Any:
    """In each lane, the lesser of `best` and `(offer & mask) + step`, which does not wrap round."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        mask, step = (in_each_lane(builder, best.llvm, value) for value in arguments[2:])
        reach = _lanewise(builder, "uadd.sat", builder.and_(arguments[1], mask), step)
        return _lanewise(builder, "umin", arguments[0], reach)

    return best(best, offer, best.lane, best.lane), emit


@instruction
def differ(_: Any, first: Any, second: Any, mask: Any) -> Any:
    """Whether two lines differ within `mask` in any lane."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector, mask = first.llvm, in_each_lane(builder, first.llvm, arguments[2])
        changes = builder.and_(builder.xor(*arguments[:2]), mask)
        lanes, word = builder.icmp_unsigned("!=", changes, vector(None)), ir.IntType(vector.count)
        return builder.icmp_unsigned("!=", builder.bitcast(lanes, word), word(0))

    return types.boolean(first, second, first.lane), emit


@instruction
def lanes_holding(_: Any, line: Any, mask: Any, value: Any) -> Any:
    """A bit for each lane that is `value` within `mask`."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        mask, value = (in_each_lane(builder, line.llvm, each) for each in arguments[1:])
        lanes = builder.icmp_unsigned("==", builder.and_(arguments[0], mask), value)
        return builder.zext(builder.bitcast(lanes, ir.IntType(line.llvm.count)), WORD)

    return types.uint64(line, line.lane, line.lane), emit


@instruction
def pick(_: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """One of two unsigned numbers, chosen without a branch, for a condition that is a coin toss."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.uint64(types.boolean, types.uint64, types.uint64), emit


def _lanewise(builder: Any, name: str, first: Any, second: Any) -> Any:
    vector = first.type
    return call_llvm(builder, f"{name}.v{vector.count}{vector.element}", vector, first, second)
