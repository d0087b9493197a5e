"""Reductions along one axis."""

from __future__ import annotations

from ..ir.attributes import AXIS, NAN_MODE
from ..ir.dtypes import DRAFT
from ..ir.graph import Shape
from ..ir.opkind import OpKind as Op
from ..ir.type_rows import NUMBERS
from .context import OpContext
from .shape_functions import axis_of, replaced


def reduce(context: OpContext) -> Shape | None:
    axis = axis_of(context, shape := context.shapes[0])
    return shape and replaced(shape, axis, 1)


def arg_reduce(context: OpContext) -> Shape | None:
    axis = axis_of(context, shape := context.shapes[0])
    return shape and replaced(shape, axis)


# fmt: off
_REDUCE = "input:T[+] -> output:T"
_ARG_REDUCE = "input:I[+] -> output:O"
_ARG_TYPES = ("i8|fp8|float i32; i16 i32 +EXT-INT16; int|i64|fp8|float i64")

ROWS = (
    Op("reduce_all", 49, _REDUCE, "bool", reduce, [AXIS], traits="reduces"),
    Op("reduce_any", 50, _REDUCE, "bool", reduce, [AXIS], traits="reduces"),
    Op("reduce_max", 51, _REDUCE, "int|i64|float", reduce, [AXIS, NAN_MODE],
       traits="reduces compares"),
    Op("reduce_min", 52, _REDUCE, "int|i64|float", reduce, [AXIS, NAN_MODE],
       traits="reduces compares"),
    Op("reduce_product", 53, _REDUCE, "float", reduce, [AXIS], traits="reduces"),
    Op("reduce_sum", 54, _REDUCE, NUMBERS, reduce, [AXIS], traits="reduces"),
    Op("argmax", 1, _ARG_REDUCE, _ARG_TYPES, arg_reduce, [AXIS, NAN_MODE],
       table="ArgMax", traits="reduces gives_index compares"),
    Op("argmin", 101, _ARG_REDUCE, _ARG_TYPES, arg_reduce, [AXIS, NAN_MODE],
       table="ArgMin", needs="EXT-ARGMIN", since=DRAFT, traits="reduces gives_index compares"),
)
# fmt: on
