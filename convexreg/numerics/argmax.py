"""An argmax that vectorises, for compiled loops in either precision.

LLVM vectorises a running maximum, but not the search for its position. So each candidate carries
its index in its lowest bits. Among 4,000 values in single precision that changes one by at most a
part in 2,000, and in double precision by a part in 10¹².

    mask = index_mask(len(values))
    best = maximum(best, with_index(values[i], i, mask))  # in the loop
    i = index_of(best, mask)                              # after it
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from convexreg.numerics.jit import compiled


@compiled(forceinline=True)
def index_mask(count: int) -> int:
    mask = 1
    while mask < count:
        mask = 2 * mask + 1
    return mask


@intrinsic
def with_index(typing_context: Any, value: Any = None, index: Any = None, mask: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(value.bitwidth)
        position, ones = (builder.trunc(argument, integer) for argument in arguments[1:])
        bits = builder.and_(builder.bitcast(arguments[0], integer), builder.not_(ones))
        return builder.bitcast(builder.or_(bits, position), arguments[0].type)

    return value(value, numba.int64, numba.int64), generate


@intrinsic
def index_of(typing_context: Any, value: Any = None, mask: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(value.bitwidth))
        return builder.and_(builder.zext(bits, arguments[1].type), arguments[1])

    return numba.int64(value, numba.int64), generate


@intrinsic
def maximum(typing_context: Any, left: Any = None, right: Any = None) -> Any:
    """max, in the one form that LLVM will vectorise as a running maximum."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        greater = builder.fcmp_ordered(">", *arguments, flags=("nnan", "nsz"))
        return builder.select(greater, *arguments, flags=("nnan", "nsz"))

    return left(left, left), generate
