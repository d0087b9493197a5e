"""Elementwise arithmetic, logic, comparisons and activation functions."""

from __future__ import annotations

from ..ir.attributes import NAN_MODE, Attribute, flag
from ..ir.dtypes import I8, I16
from ..ir.graph import DYNAMIC, Shape
from ..ir.opkind import OpKind as Op
from ..ir.type_rows import NUMBERS
from .context import OpContext, need, spell
from .shape_functions import broadcast_shapes, same

TABLE_LENGTH = {I8: 256, I16: 513}


def broadcast(context: OpContext) -> Shape | None:
    shapes = [s for s, o in zip(context.shapes, context.operands, strict=True) if o.sizes is None]
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    ranked = [shape for shape in shapes if shape is not None]
    detail = "the shapes are " + " and ".join(map(spell, shapes))
    need(len(set(map(len, ranked))) == 1, "the inputs must have one rank", detail)
    unknown = [(DYNAMIC,) * len(ranked[0])] * (len(ranked) < len(shapes))
    return broadcast_shapes(
        ranked + unknown, "along each axis the sizes must be equal or 1", detail
    )


def clamp(context: OpContext) -> Shape | None:
    low, high = context.attributes["min_val"], context.attributes["max_val"]
    need(low <= high, "min_val must be at most max_val, and neither NaN", f"they are {low}, {high}")
    return context.shapes[0]


def table(context: OpContext) -> Shape | None:
    length, wanted = context.sizes["SIZE"], TABLE_LENGTH.get(context.op.inputs[0].dtype)
    fits = wanted is None or length in (wanted, DYNAMIC)
    need(fits, f"the table must have {wanted} entries", f"it has {length}")
    return context.shapes[0]


# fmt: off
_UNARY = "input1:T -> output:T"
_BINARY = "input1:T input2:T -> output:T"
_COMPARE = "input1:T input2:T -> output:bool"

ROWS = (
    Op("clamp", 11, "input:T -> output:T", "i8|float; i16 +EXT-INT16", clamp,
       [Attribute("min_val", "element"), Attribute("max_val", "element"), NAN_MODE],
       traits="elementwise compares"),
    Op("erf", 12, "input:T -> output:T", "float", same, traits="elementwise"),
    Op("sigmoid", 13, "input:T -> output:T", "float", same, traits="elementwise"),
    Op("tanh", 14, "input:T -> output:T", "float", same, traits="elementwise"),
    Op("table", 31, "input1:I table:I[SIZE]! -> output:O", "i8 i8; i16 i32 +EXT-INT16",
       table, traits="elementwise"),
    Op("abs", 32, _UNARY, NUMBERS, same, traits="elementwise"),
    Op("bitwise_not", 33, _UNARY, "int|i64", same, traits="elementwise sign_blind"),
    Op("ceil", 34, _UNARY, "float", same, traits="elementwise"),
    Op("clz", 35, _UNARY, "i32|i64", same, traits="elementwise sign_blind width_dependent"),
    Op("cos", 36, _UNARY, "float", same, traits="elementwise"),
    Op("exp", 37, _UNARY, "float", same, traits="elementwise"),
    Op("floor", 38, _UNARY, "float", same, traits="elementwise"),
    Op("log", 39, _UNARY, "float", same, traits="elementwise"),
    Op("logical_not", 40, _UNARY, "bool", same, traits="elementwise"),
    Op("negate", 41, "input1:T input1_zp:~T[1]! output_zp:~T[1]! -> output:T", "int|i64|float",
       same, traits="elementwise"),
    Op("reciprocal", 42, _UNARY, "float", same, traits="elementwise"),
    Op("rsqrt", 43, _UNARY, "float", same, traits="elementwise"),
    Op("sin", 44, _UNARY, "float", same, traits="elementwise"),
    Op("add", 15, _BINARY, f"{NUMBERS} +any", broadcast,
       traits="elementwise broadcasts commutative sign_blind"),
    Op("arithmetic_right_shift", 16, _BINARY, "int|i64", broadcast, [flag("round")],
       traits="elementwise broadcasts width_dependent"),
    Op("bitwise_and", 17, _BINARY, "int|i64", broadcast,
       traits="elementwise broadcasts commutative sign_blind"),
    Op("bitwise_or", 18, _BINARY, "int|i64", broadcast,
       traits="elementwise broadcasts commutative sign_blind"),
    Op("bitwise_xor", 19, _BINARY, "int|i64", broadcast,
       traits="elementwise broadcasts commutative sign_blind"),
    Op("intdiv", 20, _BINARY, "i32|i64 +any", broadcast, table="IntDiv",
       traits="elementwise broadcasts"),
    Op("logical_and", 21, _BINARY, "bool", broadcast, traits="elementwise broadcasts commutative"),
    Op("logical_left_shift", 22, _BINARY, "int|i64 +any", broadcast,
       traits="elementwise broadcasts sign_blind width_dependent"),
    Op("logical_right_shift", 23, _BINARY, "int|i64 +any", broadcast,
       traits="elementwise broadcasts sign_blind width_dependent"),
    Op("logical_or", 24, _BINARY, "bool", broadcast, traits="elementwise broadcasts commutative"),
    Op("logical_xor", 25, _BINARY, "bool", broadcast, traits="elementwise broadcasts commutative"),
    Op("maximum", 26, _BINARY, NUMBERS, broadcast, [NAN_MODE],
       traits="elementwise broadcasts commutative compares"),
    Op("minimum", 27, _BINARY, NUMBERS, broadcast, [NAN_MODE],
       traits="elementwise broadcasts commutative compares"),
    Op("mul", 28, "input1:I input2:I shift:i8[1]! -> output:O", f"i8|i16 i32; {NUMBERS} = +any",
       broadcast, traits="elementwise broadcasts commutative"),
    Op("pow", 29, _BINARY, "float", broadcast, traits="elementwise broadcasts"),
    Op("sub", 30, _BINARY, f"{NUMBERS} +any", broadcast,
       traits="elementwise broadcasts sign_blind"),
    Op("select", 45, "input1:bool input2:T input3:T -> output:T", "bool|int|i64|float",
       broadcast, traits="elementwise broadcasts sign_blind"),
    Op("equal", 46, _COMPARE, NUMBERS, broadcast,
       traits="elementwise broadcasts commutative sign_blind"),
    Op("greater", 47, _COMPARE, NUMBERS, broadcast, traits="elementwise broadcasts compares"),
    Op("greater_equal", 48, _COMPARE, NUMBERS, broadcast,
       traits="elementwise broadcasts compares"),
)
# fmt: on
