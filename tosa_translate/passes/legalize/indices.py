"""Lowerings of the operators that give or take positions."""

from __future__ import annotations

from ...ir.dtypes import I8, I16, I32, I64
from ...ir.graph import Operator, Tensor, numbers
from ...ops.shape_functions import replaced
from .legalizer import Legalizer, is_integer, static_shape


def argmin_as_argmax(op: Operator, legal: Legalizer) -> Tensor | None:
    """argmin(x) = argmax(-x); for integers argmax(-1 - x), which has no overflow"""
    x, dtype = op.inputs[0], op.inputs[0].dtype
    if dtype.floating:
        reversed_order = legal.create("negate", x, *[legal.zero_point(dtype)] * 2)
    elif dtype is I8:  # the Ethos-U55 has negate, and no bitwise operators
        reversed_order = legal.create("negate", x, legal.zero_point(I8), legal.zero_point(I8, -1))
    elif is_integer(dtype):
        reversed_order = legal.create("bitwise_not", x)
    else:
        return None
    return legal.create("argmax", reversed_order, dtype=op.outputs[0].dtype, **op.attributes)


def cast_the_index(op: Operator, legal: Legalizer) -> Tensor | None:
    """argmax(x) in another integer type = cast(argmax(x) in i32)"""
    if (dtype := op.outputs[0].dtype) not in (I8, I16, I64):
        return None
    return legal.cast(legal.copy(op, op.inputs, I32), dtype)


def argmax_by_comparing(op: Operator, legal: Legalizer) -> Tensor | None:
    """argmax(x) = reduce_min(select(x == reduce_max(x), position, length))"""
    x, axis = op.inputs[0], op.attributes["axis"]
    if x.dtype not in (I32, I64) or op.outputs[0].dtype is not I32:
        return None
    shape = static_shape(x)
    positions = legal.positions(replaced((1,) * len(shape), axis, shape[axis]))
    is_greatest = legal.create("equal", x, legal.create("reduce_max", x, axis=axis))
    candidates = legal.create("select", is_greatest, positions, shape[axis])
    return legal.reshape(legal.create("reduce_min", candidates, axis=axis), replaced(shape, axis))


def gather_each_row(op: Operator, legal: Legalizer) -> Tensor | None:
    """row_gather(values, i, n) = gather(values, [i, i + 1, ..., i + n - 1] for each i)"""
    if len(op.outputs) > 1 or (count := numbers(op.inputs[-1])) is None:
        return None
    values, indices, _ = op.inputs
    if (rows := count[0]) > 1:
        batches, width = static_shape(indices)
        offsets = legal.cast(legal.positions((1, 1, rows)), indices.dtype)
        indices = legal.create("add", legal.reshape(indices, (batches, width, 1)), offsets)
        indices = legal.reshape(indices, (batches, width * rows))
    return legal.create("gather", values, indices)
