"""Lowerings of matrix products and convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from ..build.op_builder import OpBuilder
from ..ir.dtypes import I8, I16, I32
from ..ir.graph import DYNAMIC, Operator, Tensor
from ..ops.context import need, static_shape
from ..ops.shape_functions import in_rank
from ..ops.window import products_per_result
from .rearranging import permute

LARGEST_PRODUCT = 255 * 255  # of two i8, each less its zero point


def transpose_second_operand(op: Operator, b: OpBuilder) -> Tensor | None:
    """matmul_t(a, b) = matmul(a, transpose(b))"""
    lhs, rhs, *zero_points = op.inputs
    if rhs.shape is None:
        return None
    *batch, rows, columns = range(len(rhs.shape))
    swapped = b.create("transpose", rhs, perms=(*batch, columns, rows))
    return b.create("matmul", lhs, swapped, *zero_points, dtype=op.outputs[0].dtype)


def one_batch_axis(op: Operator, b: OpBuilder) -> Tensor | None:
    """matmul(a, b) = matmul(a as [shared, own * H, C], b as [shared, C, own * W])

    A batch axis that only one operand has joins its rows or columns, so nothing is repeated.
    """
    left, right = map(static_shape, op.inputs[:2])
    if len(left) == len(right) == 3 and left[0] == right[0]:
        return None
    product, restore_axes = product_of_rank_3(op, b)
    return restore_axes(product)


def product_of_rank_3(op: Operator, b: OpBuilder) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Of a matmul or matmul_t; and a function that gives such a tensor the operator's own axes."""
    lhs, rhs, *zero_points = op.inputs
    rank = max(len(static_shape(lhs)), len(static_shape(rhs)))
    left, right = in_rank(lhs.sizes, rank), in_rank(rhs.sizes, rank)
    *batch, row, column = range(rank)
    summed, kept = (row, column) if op.kind == "matmul" else (column, row)  # of rhs
    shared = [axis for axis in batch if left[axis] == right[axis]]
    only_a = [axis for axis in batch if left[axis] > right[axis]]
    only_b = [axis for axis in batch if left[axis] < right[axis]]
    sizes = (*map(max, left[:row], right[:row]), left[row], right[kept])
    groups = shared, [*only_a, row], [*only_b, column]
    n, h, w = (math.prod(sizes[axis] for axis in group) for group in groups)
    order = [axis for group in groups for axis in group]
    lhs = permute(b, lhs, left, order, (n, h, left[column]))
    rhs = permute(b, rhs, right, [*shared, *only_a, summed, *only_b, kept], (n, left[column], w))
    product = b.create("matmul", lhs, rhs, *zero_points, dtype=op.outputs[0].dtype)
    shape, back = tuple(sizes[axis] for axis in order), [*map(order.index, range(rank))]
    return product, lambda tensor: permute(b, tensor, shape, back, sizes)


def _terms(op: Operator) -> int:
    """How many products are summed for one element of the result."""
    if op.kind.traits.convolution:
        need(op.inputs[1].type.is_static, "the sizes must be known")
        return products_per_result(op)
    length = (op.inputs[0].shape or (DYNAMIC,))[-1]
    need(length != DYNAMIC, "the sizes must be known")
    return length


def _in_i32(op: Operator, b: OpBuilder, operands: list[Tensor], bias: Tensor | None) -> Tensor:
    """`operands` are two of i8, and then their zero points."""
    if not op.kind.traits.convolution:
        return b.copy(op, *operands, dtype=I32)
    bias = b.cast(bias, I32) if bias else b.constant(I32, [0])
    return b.copy(op, *operands[:2], bias, *operands[2:], dtype=I32, acc_type=I32)


def wrap_narrow_result(op: Operator, b: OpBuilder) -> Tensor | None:
    """product(a, b) in i8 or i16 = cast(product(a, b) in i32), for operands of i8"""
    lhs, rhs, dtype = *op.inputs[:2], op.outputs[0].dtype
    if lhs.dtype is not I8 or rhs.dtype is not I8 or dtype not in (I8, I16):
        return None
    need(_terms(op) * LARGEST_PRODUCT - I16.range[0] <= I32.range[1], "the sum must fit i32")
    bias = op.inputs[2] if op.kind.traits.convolution else None
    return b.cast(_in_i32(op, b, [lhs, rhs, *op.inputs[-2:]], bias), dtype)


def _bytes(b: OpBuilder, tensor: Tensor, zero_point: Tensor) -> list[tuple[Tensor, Tensor]]:
    """From the lowest up, each as an i8 and its zero point. Only the highest has a sign."""
    if tensor.dtype is I8:
        return [(tensor, zero_point)]
    need(zero_point.is_constant, "the zero point must be known to be 0")
    *low, top = (
        b.cast(_shifted_right(b, tensor, bits), I8) for bits in range(0, tensor.dtype.bits, 8)
    )
    unsigned = [(b.create("bitwise_xor", byte, -128), b.constant(I8, [-128])) for byte in low]
    return [*unsigned, (top, b.constant(I8, [0]))]


def _shifted_right(b: OpBuilder, tensor: Tensor, bits: int) -> Tensor:
    return b.shift_right(tensor, bits) if bits else tensor


def multiply_bytewise(op: Operator, b: OpBuilder) -> Tensor | None:
    """product(a, b) = the sum of product(byte i of a, byte j of b) << 8 (i + j), wrapped

    This is long multiplication with carries, since an add of i32 must not overflow in TOSA.
    """
    lhs, rhs, dtype = *op.inputs[:2], op.outputs[0].dtype
    accumulator = op.attributes.get("acc_type", dtype)
    if not {lhs.dtype, rhs.dtype, dtype} <= {I8, I16, I32} or lhs.dtype is rhs.dtype is I8:
        return None
    need(accumulator.is_plain_integer and accumulator.bits >= dtype.bits, "the sum must be as wide")
    per_column = min(lhs.dtype.width, rhs.dtype.width, dtype.width) * _terms(op) * LARGEST_PRODUCT
    need(per_column + (1 << 23) + 255 <= I32.range[1], "a column and its carry must fit i32")
    left, right = _bytes(b, lhs, op.inputs[-2]), _bytes(b, rhs, op.inputs[-1])
    carry: list[Tensor] = []
    result: list[Tensor] = []
    for column in range(dtype.width):
        pairs = [(x, y) for i, x in enumerate(left) for j, y in enumerate(right) if i + j == column]
        terms = [_in_i32(op, b, [x[0], y[0], x[1], y[1]], None) for x, y in pairs] + carry
        if op.kind.traits.convolution:
            terms.append(_bias_byte(op, b, column))
        total = reduce(partial(b.create, "add"), terms)
        carry = [_shifted_right(b, total, 8)]
        byte = b.create("bitwise_and", total, 255)
        result.append(b.shift_left(byte, 8 * column) if column else byte)
    return b.cast(reduce(partial(b.create, "bitwise_or"), result), dtype)


def _bias_byte(op: Operator, b: OpBuilder, index: int) -> Tensor:
    bias = b.cast(op.inputs[2], I32)
    ones = (1,) * (len(static_shape(op.inputs[1])) - 1)
    bias = b.reshape(bias, ones + static_shape(bias))
    return b.create("bitwise_and", _shifted_right(b, bias, 8 * index), 255)
