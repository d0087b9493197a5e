"""Lowerings of the operators that give or take positions."""

from __future__ import annotations

import math
import struct

from ..build.op_builder import OpBuilder
from ..ir.dtypes import I8, I16, I32, I64
from ..ir.graph import Operator, Shape, Tensor, TensorType, numbers
from ..ops.context import static_shape
from ..ops.shape_functions import replaced
from ..support.data import Data


def _positions(b: OpBuilder, shape: Shape) -> Tensor:
    """The constant 0, 1, 2, ... in i32."""
    count = math.prod(shape)
    data = Data(I32.nbytes(count), lambda: [struct.pack(f"<{count}i", *range(count))])
    return b.constant_of(TensorType(I32, shape), data)


def argmin_as_argmax(op: Operator, b: OpBuilder) -> Tensor | None:
    """argmin(x) = argmax(-x); for integers argmax(-1 - x), which has no overflow"""
    x, dtype = op.inputs[0], op.inputs[0].dtype
    if dtype.floating:
        reversed_order = b.create("negate", x)
    elif dtype is I8:  # more consumers have this than `bitwise_not`
        reversed_order = b.create("negate", x, 0, -1)
    elif dtype.is_plain_integer:
        reversed_order = b.create("bitwise_not", x)
    else:
        return None
    return b.create("argmax", reversed_order, dtype=op.outputs[0].dtype, **op.attributes)


def cast_the_index(op: Operator, b: OpBuilder) -> Tensor | None:
    """argmax(x) in another integer type = cast(argmax(x) in i32)"""
    if (dtype := op.outputs[0].dtype) not in (I8, I16, I64):
        return None
    return b.cast(b.copy(op, dtype=I32), dtype)


def argmax_by_comparing(op: Operator, b: OpBuilder) -> Tensor | None:
    """argmax(x) = reduce_min(select(x == reduce_max(x), position, length))"""
    x, axis = op.inputs[0], op.attributes["axis"]
    if x.dtype not in (I32, I64) or op.outputs[0].dtype is not I32:
        return None
    shape = static_shape(x)
    positions = _positions(b, replaced((1,) * len(shape), axis, shape[axis]))
    is_greatest = b.create("equal", x, b.create("reduce_max", x, axis=axis))
    candidates = b.select(is_greatest, positions, shape[axis])
    return b.reshape(b.create("reduce_min", candidates, axis=axis), replaced(shape, axis))


def gather_each_row(op: Operator, b: OpBuilder) -> Tensor | None:
    """row_gather(values, i, n) = gather(values, [i, i + 1, ..., i + n - 1] for each i)"""
    if len(op.outputs) > 1 or (count := numbers(op.inputs[-1])) is None:
        return None
    values, indices, _ = op.inputs
    if (rows := count[0]) > 1:
        batches, width = static_shape(indices)
        offsets = b.cast(_positions(b, (1, 1, rows)), indices.dtype)
        indices = b.add(b.reshape(indices, (batches, width, 1)), offsets)
        indices = b.reshape(indices, (batches, width * rows))
    return b.create("gather", values, indices)
