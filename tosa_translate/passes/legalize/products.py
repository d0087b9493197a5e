"""Lowerings of matrix products and convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from ...ir.dtypes import I8, I16, I32
from ...ir.graph import DYNAMIC, Operator, Tensor
from ...ops.context import need
from .legalizer import Legalizer, is_integer, is_well_formed, static_shape

_LARGEST_PRODUCT = 255 * 255  # of two i8, each less its zero point


def transpose_second_operand(op: Operator, legal: Legalizer) -> Tensor | None:
    """matmul_t(a, b) = matmul(a, transpose(b))"""
    a, b, *zero_points = op.inputs
    if b.shape is None:
        return None
    *batch, rows, columns = range(len(b.shape))
    swapped = legal.create("transpose", b, perms=(*batch, columns, rows))
    return legal.create("matmul", a, swapped, *zero_points, dtype=op.outputs[0].dtype)


def one_batch_axis(op: Operator, legal: Legalizer) -> Tensor | None:
    """matmul(a, b) = matmul(a as [shared, own * H, C], b as [shared, C, own * W])

    A batch axis that only one operand has joins its rows or columns, so nothing is repeated.
    """
    left, right = map(static_shape, op.inputs[:2])
    if len(left) == len(right) == 3 and left[0] == right[0]:
        return None
    product, restore_axes = product_of_rank_3(op, legal)
    return restore_axes(product)


def product_of_rank_3(op: Operator, legal: Legalizer) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Of a matmul or matmul_t; and a function that gives such a tensor the operator's own axes."""
    a, b, *zero_points = op.inputs
    rank = max(len(static_shape(a)), len(static_shape(b)))
    left, right = ((1,) * (rank - len(shape)) + shape for shape in map(static_shape, (a, b)))
    *batch, row, column = range(rank)
    summed, kept = (row, column) if op.kind == "matmul" else (column, row)  # of b
    shared = [axis for axis in batch if left[axis] == right[axis]]
    only_a = [axis for axis in batch if left[axis] > right[axis]]
    only_b = [axis for axis in batch if left[axis] < right[axis]]
    sizes = (*map(max, left[:row], right[:row]), left[row], right[kept])
    groups = shared, [*only_a, row], [*only_b, column]
    n, h, w = (math.prod(sizes[axis] for axis in group) for group in groups)
    order = [axis for group in groups for axis in group]
    a = legal.permute(a, left, order, (n, h, left[column]))
    b = legal.permute(b, right, [*shared, *only_a, summed, *only_b, kept], (n, left[column], w))
    product = legal.create("matmul", a, b, *zero_points, dtype=op.outputs[0].dtype)
    shape, back = tuple(sizes[axis] for axis in order), [*map(order.index, range(rank))]
    return product, lambda tensor: legal.permute(tensor, shape, back, sizes)


def extend_bias(op: Operator, legal: Legalizer) -> None:
    """convolution(x, w, a narrower bias) = convolution(x, w, cast(bias, the result's type))"""
    x, weight, bias, *zero_points = op.inputs
    dtype = op.outputs[0].dtype
    if is_integer(bias.dtype) and is_integer(dtype) and bias.dtype.bits < dtype.bits:
        legal.rewriter.at(op)
        inputs = [x, weight, legal.cast(bias, dtype), *zero_points]
        if is_well_formed(Operator(op.kind, inputs, op.outputs, op.attributes)):
            legal.replace(op, legal.copy(op, inputs, dtype))


def _terms(op: Operator) -> int:
    """How many products are summed for one element of the result."""
    if not op.kind.traits.convolution:
        summed = (op.inputs[0].shape or (DYNAMIC,))[-1:]
    else:
        weight = static_shape(op.inputs[1])
        summed = weight[:2] if op.kind == "depthwise_conv2d" else weight[1:]
    need(DYNAMIC not in summed, "the sizes must be known")
    return math.prod(summed)


def _in_i32(op: Operator, legal: Legalizer, operands: list[Tensor], bias: Tensor | None) -> Tensor:
    """`operands` are two of i8, and then their zero points."""
    if not op.kind.traits.convolution:
        return legal.copy(op, operands, I32)
    bias = legal.cast(bias, I32) if bias else legal.zero_point(I32)
    return legal.copy(op, [*operands[:2], bias, *operands[2:]], I32, acc_type=I32)


def wrap_narrow_result(op: Operator, legal: Legalizer) -> Tensor | None:
    """product(a, b) in i8 or i16 = cast(product(a, b) in i32), for operands of i8"""
    a, b, dtype = *op.inputs[:2], op.outputs[0].dtype
    if a.dtype is not I8 or b.dtype is not I8 or dtype not in (I8, I16):
        return None
    need(_terms(op) * _LARGEST_PRODUCT - I16.range[0] <= I32.range[1], "the sum must fit i32")
    bias = op.inputs[2] if op.kind.traits.convolution else None
    return legal.cast(_in_i32(op, legal, [a, b, *op.inputs[-2:]], bias), dtype)


def _bytes(legal: Legalizer, tensor: Tensor, zero_point: Tensor) -> list[tuple[Tensor, Tensor]]:
    """From the lowest up, each as an i8 and its zero point. Only the highest has a sign."""
    if tensor.dtype is I8:
        return [(tensor, zero_point)]
    need(zero_point.is_constant, "the zero point must be known to be 0")
    *low, top = (
        legal.cast(_shifted_right(legal, tensor, bits), I8)
        for bits in range(0, tensor.dtype.bits, 8)
    )
    unsigned = [
        (legal.create("bitwise_xor", byte, -128), legal.zero_point(I8, -128)) for byte in low
    ]
    return [*unsigned, (top, legal.zero_point(I8))]


def _shifted_right(legal: Legalizer, tensor: Tensor, bits: int) -> Tensor:
    return legal.create("arithmetic_right_shift", tensor, bits, round=False) if bits else tensor


def multiply_bytewise(op: Operator, legal: Legalizer) -> Tensor | None:
    """product(a, b) = the sum of product(byte i of a, byte j of b) << 8 (i + j), wrapped

    This is long multiplication with carries, since an add of i32 must not overflow in TOSA.
    """
    a, b, dtype = *op.inputs[:2], op.outputs[0].dtype
    accumulator = op.attributes.get("acc_type", dtype)
    if not {a.dtype, b.dtype, dtype} <= {I8, I16, I32} or a.dtype is b.dtype is I8:
        return None
    need(is_integer(accumulator) and accumulator.bits >= dtype.bits, "the sum must be as wide")
    per_column = min(a.dtype.width, b.dtype.width, dtype.width) * _terms(op) * _LARGEST_PRODUCT
    need(per_column + (1 << 23) + 255 <= I32.range[1], "a column and its carry must fit i32")
    left, right = _bytes(legal, a, op.inputs[-2]), _bytes(legal, b, op.inputs[-1])
    carry: list[Tensor] = []
    result: list[Tensor] = []
    for column in range(dtype.width):
        pairs = [(x, y) for i, x in enumerate(left) for j, y in enumerate(right) if i + j == column]
        terms = [_in_i32(op, legal, [x[0], y[0], x[1], y[1]], None) for x, y in pairs] + carry
        if op.kind.traits.convolution:
            terms.append(_bias_byte(op, legal, column))
        total = reduce(partial(legal.create, "add"), terms)
        carry = [_shifted_right(legal, total, 8)]
        byte = legal.create("bitwise_and", total, 255)
        result.append(legal.create("logical_left_shift", byte, 8 * column) if column else byte)
    return legal.cast(reduce(partial(legal.create, "bitwise_or"), result), dtype)


def _bias_byte(op: Operator, legal: Legalizer, index: int) -> Tensor:
    bias = legal.cast(op.inputs[2], I32)
    ones = (1,) * (len(static_shape(op.inputs[1])) - 1)
    bias = legal.reshape(bias, ones + static_shape(bias))
    return legal.create("bitwise_and", _shifted_right(legal, bias, 8 * index), 255)
