"""The vector instructions of the flood's kernels.

A node's IDs are a row of *blocks*, and a block is a vector. The rank of a `uint64` array tells its
kind of row: (nodes,) is one word, (nodes, 8) one wide block, and (nodes, blocks, 8) several. numba
compiles the kernels for the kinds that a run meets.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from distsrc.native.vectors import WORD, call_llvm, in_each_lane, instruction, pointer

WIDE = 8  # words in a wide block: one cache line
LANES = 16  # 32-bit integers that `copy_lanes` and `fill_lanes` write

_LANES = ir.VectorType(cgutils.int32_t, LANES)
_FLAGS = ir.VectorType(cgutils.int8_t, 64)


@instruction
def blocks_in(_: Any, rows: Any) -> Any:
    """Blocks a row. It is a constant where it is 1, so loops over it vanish."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(rows)(context, builder, arguments[0])
        return builder.extract_value(array.shape, 1) if rows.ndim == 3 else WORD(1)

    return types.int64(rows), emit


@instruction
def union(_: Any, first: Any, second: Any) -> Any:
    return first(first, second), lambda _, builder, __, blocks: builder.or_(*blocks)


@instruction
def without(_: Any, first: Any, second: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, blocks: Any) -> Any:
        return builder.and_(blocks[0], builder.not_(blocks[1]))

    return first(first, second), emit


@instruction
def size(_: Any, block: Any) -> Any:
    """The number of bits that are set."""

    def emit(_: Any, builder: Any, __: Any, blocks: Any) -> Any:
        counts = call_llvm(builder, f"ctpop.v{block.llvm.count}i64", block.llvm, blocks[0])
        return call_llvm(builder, f"vector.reduce.add.v{block.llvm.count}i64", WORD, counts)

    return types.int64(block), emit


@instruction
def take_flags(_: Any, flags: Any, start: Any) -> Any:
    """Clear 64 booleans, and return what they were as the bits of a word."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = pointer(context, builder, flags, arguments[0], arguments[1], _FLAGS)
        are_set = builder.icmp_unsigned("!=", builder.load(address, align=1), _FLAGS(None))
        builder.store(_FLAGS(None), address, align=1)
        return builder.bitcast(are_set, WORD)

    return types.uint64(flags, types.intp), emit


@instruction
def copy_lanes(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """`target[at : at + LANES] = source[start : start + LANES]`"""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = pointer(context, builder, target, arguments[0], arguments[1], _LANES)
        origin = pointer(context, builder, source, arguments[2], arguments[3], _LANES)
        builder.store(builder.load(origin, align=4), address, align=4)

    return types.void(target, types.intp, source, types.intp), emit


@instruction
def fill_lanes(_: Any, target: Any, at: Any, value: Any) -> Any:
    """`target[at : at + LANES] = value`"""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = pointer(context, builder, target, arguments[0], arguments[1], _LANES)
        builder.store(in_each_lane(builder, _LANES, arguments[2]), address, align=4)

    return types.void(target, types.intp, types.uint32), emit
