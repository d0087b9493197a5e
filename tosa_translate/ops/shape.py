"""Operators that compute shapes. Their shape functions also give the value, where it is known."""

from __future__ import annotations

import operator
from collections.abc import Callable

from ..ir.attributes import AXIS, Attribute, flag
from ..ir.dtypes import DRAFT
from ..ir.graph import DYNAMIC, Shape
from ..ir.opkind import OpKind as Op
from ..ir.opkind import ShapeFunction
from ..ir.type_rows import MOVABLE
from .context import OpContext, need, spell, unpredictable
from .shape_functions import axis_of


def dim(context: OpContext) -> None:
    axis = axis_of(context, shape := context.shapes[0])
    if shape and shape[axis] != DYNAMIC:
        context.value = (shape[axis],)


def elementwise(function: Callable[..., int], *defined: tuple[int, int | None]) -> ShapeFunction:
    """`defined` has for each operand the least and greatest value for which there is a result."""

    def shape_function(context: OpContext) -> None:
        known = [context.values(i) for i in range(len(context.operands))]
        operands = [values for values in known if values is not None]
        if len(operands) < len(known):
            return
        for values, (low, high) in zip(operands, defined, strict=False):
            if not all(low <= value <= (high or value) for value in values):
                raise unpredictable(f"an operand is {spell(values)}")
        result = tuple(map(function, *operands))
        context.value = result if all(abs(value) < 2**63 for value in result) else None

    return shape_function


def concat(context: OpContext) -> Shape:
    lengths = [tensor.type.size for tensor in context.op.inputs]
    need(lengths and min(lengths) >= 1, "there must be an input, and none may be empty")
    context.use_level("MAX_TENSOR_LIST_SIZE", len(lengths))
    parts = [context.values(i) for i in range(len(lengths))]
    if None not in parts:
        context.value = tuple(value for part in parts for value in part or ())
    return (sum(lengths),)


def slice_(context: OpContext) -> Shape | None:
    values, starts, sizes = (context.values(i) for i in range(3))
    if starts is None or sizes is None:
        return None
    (start,), (size,), length = starts, sizes, context.sizes["L"]
    need(start >= 0, "start must not be negative", f"it is {start}")
    need(size >= 1, "size must be 1 or more", f"it is {size}")
    need(start + size <= length, "the slice must lie in the input", f"{start} + {size} > {length}")
    context.value = values and values[start : start + size]
    return (size,)


def assert_equal(context: OpContext) -> None:
    if (a := context.values(0)) and (b := context.values(1)):
        loose = context.attributes["allow_broadcast"]
        equal = all(x == y or (loose and 1 in (x, y)) for x, y in zip(a, b, strict=True))
        need(equal, "the shapes must be equal", f"they are {list(a)} and {list(b)}")


def _shape_op(
    name: str, opcode: int, signature: str, function: ShapeFunction, *attributes: Attribute
) -> Op:
    return Op(
        name,
        opcode,
        signature,
        "",
        function,
        attributes,
        needs="EXT-SHAPE",
        since=DRAFT,
        traits="computes_shape",
    )


# fmt: off
_SHAPE_UNARY = "input:shape[L]! -> output:shape[L]"
_SHAPE_BINARY = "input1:shape[L]! input2:shape[L]! -> output:shape[L]"
_DIVISION = ((0, None), (1, None))

ROWS = (
    Op("dim", 79, "input1:T[+] -> output:shape[1]", f"{MOVABLE}|mxfp|mxint8|fp8ue8m0|scaled",
       dim, [AXIS], needs="EXT-SHAPE", since=DRAFT, traits="sign_blind computes_shape"),
    _shape_op("concat_shape", 80, "*input:shape! -> output:shape", concat),
    _shape_op("add_shape", 81, _SHAPE_BINARY, elementwise(operator.add)),
    _shape_op("sub_shape", 82, _SHAPE_BINARY, elementwise(operator.sub)),
    _shape_op("mul_shape", 83, _SHAPE_BINARY, elementwise(operator.mul)),
    _shape_op("slice_shape", 84, "input:shape[L]! start:i32[1]! size:i32[1]! -> output:shape",
              slice_),
    _shape_op("exp2_shape", 85, _SHAPE_UNARY, elementwise(lambda n: 1 << n, (0, 62))),
    _shape_op("log2_ceil_shape", 86, _SHAPE_UNARY,
              elementwise(lambda n: (n - 1).bit_length(), (1, None))),
    _shape_op("log2_floor_shape", 87, _SHAPE_UNARY,
              elementwise(lambda n: n.bit_length() - 1, (1, None))),
    _shape_op("max_shape", 88, _SHAPE_BINARY, elementwise(max)),
    _shape_op("min_shape", 89, _SHAPE_BINARY, elementwise(min)),
    _shape_op("mod_shape", 90, _SHAPE_BINARY, elementwise(operator.mod, *_DIVISION)),
    _shape_op("div_ceil_shape", 91, _SHAPE_BINARY,
              elementwise(lambda a, b: -(-a // b), *_DIVISION)),
    _shape_op("div_floor_shape", 92, _SHAPE_BINARY,
              elementwise(operator.floordiv, *_DIVISION)),
    _shape_op("assert_equal_shape", 93, "input1:shape[L]! input2:shape[L]! ->", assert_equal,
              flag("allow_broadcast")),
)
# fmt: on
