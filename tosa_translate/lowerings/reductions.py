"""Reductions, in terms of others or of elementwise operators."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from ..build.op_builder import OpBuilder
from ..ir.graph import Operator, Tensor
from ..ops.context import static_shape
from ..ops.shape_functions import replaced

_OF_TWO = {"reduce_max": "maximum", "reduce_min": "minimum", "reduce_product": "mul"}


def reduce_over(b: OpBuilder, kind: str, x: Tensor, axes: Iterable[int]) -> Tensor:
    for axis in axes:
        x = b.create(kind, x, axis=axis)
    return x


def mean(b: OpBuilder, x: Tensor, axes: Sequence[int]) -> Tensor:
    length = math.prod(static_shape(x)[axis] for axis in axes)
    return b.mul(reduce_over(b, "reduce_sum", x, axes), 1 / length)


def halves_of(b: OpBuilder, x: Tensor, axis: int, length: int) -> list[Tensor]:
    """Of its first `length` elements. If that is odd, they share the middle one."""
    half = (length + 1) // 2
    return [b.slice(x, {axis: (start, half)}) for start in (0, length - half)]


def reduce_by_halves(b: OpBuilder, kind: str, x: Tensor, axis: int) -> Tensor:
    """reduce_max(x) = reduce_max(maximum(the first half of x, the second half)), and the like

    Of an odd length, a product takes the last element separately.
    """
    left_over = []
    while (length := static_shape(x)[axis]) > 1:
        if kind == "reduce_product" and length % 2:
            length -= 1
            left_over.append(b.slice(x, {axis: (length, 1)}))
        x = b.create(_OF_TWO[kind], *halves_of(b, x, axis, length))
    for factor in left_over:
        x = b.mul(x, factor)
    return x


def reduce_in_pairs(op: Operator, b: OpBuilder) -> Tensor:
    return reduce_by_halves(b, op.kind, op.inputs[0], op.attributes["axis"])


def reduce_as_columns(b: OpBuilder, kind: str, x: Tensor) -> Tensor:
    """reduce(x, the last axis) = reduce(x with its last two axes swapped, the one before)"""
    *outer, rows, last = range(len(x.sizes))
    columns = b.transpose(x, (*outer, last, rows))
    return b.reshape(b.create(kind, columns, axis=rows), replaced(x.sizes, last, 1))
