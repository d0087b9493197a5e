"""Recipes for the operators that move data."""

from __future__ import annotations

import math

import numpy as np

from ..dtypes import I32
from ..graph import Shape
from ..ops.layout_rules import replaced
from .draw import Call, Domain, Draw, Recipe, Results

_MOST_GROWN_AXES = 2  # a result is then a few times its input, whatever the rank


def _grown_axes(draw: Draw, call: Call) -> list[int]:
    rank = len(call.shape)
    return draw.random.sample(range(rank), draw.between(1, min(rank, _MOST_GROWN_AXES)))


def _concat(draw: Draw, call: Call) -> Results:
    axis = draw.axis(call)
    sizes = [call.shape[axis]]
    if call.variant != "single":
        sizes += [draw.between(1, sizes[0]) for _ in range(draw.between(1, 3))]
    operands = [draw.operand(call.dtype, replaced(call.shape, axis, size)) for size in sizes]
    return draw.apply(call, operands, axis)


def _pad(draw: Draw, call: Call) -> Results:
    padding = [0] * 2 * len(call.shape)
    for axis in _grown_axes(draw, call):
        padding[2 * axis : 2 * axis + 2] = draw.random.sample(range(4), 2)
    operand = draw.operand(call.dtype, call.shape)
    return draw.apply(call, operand, padding, pad_const=draw.values(call.dtype, (1,)))


def other_shape(draw: Draw, shape: Shape) -> Shape:
    """One with as many elements: the prime factors, dealt out to the axes of any rank."""
    left, factor = math.prod(shape), 2
    sizes = [1] * draw.between(int(left > 1), 6)
    while left > 1:
        if factor * factor > left:
            factor = left
        if left % factor:
            factor += 1
        else:
            sizes[draw.random.randrange(len(sizes))] *= factor
            left //= factor
    return tuple(sizes)


def _reshape(draw: Draw, call: Call) -> Results:
    operand = draw.operand(call.dtype, call.shape)
    return (draw.builder.reshape(operand, other_shape(draw, call.shape)),)


def _reverse(draw: Draw, call: Call) -> Results:
    return draw.apply(call, draw.operand(call.dtype, call.shape), draw.axis(call))


def _slice(draw: Draw, call: Call) -> Results:
    sizes = [draw.between((whole + 1) // 2, whole) for whole in call.shape]
    starts = [draw.between(0, whole - size) for whole, size in zip(call.shape, sizes, strict=True)]
    return draw.apply(call, draw.operand(call.dtype, call.shape), starts, sizes)


def _tile(draw: Draw, call: Call) -> Results:
    axes = _grown_axes(draw, call)
    multiples = [draw.between(2, 3) if axis in axes else 1 for axis in range(len(call.shape))]
    return draw.apply(call, draw.operand(call.dtype, call.shape), multiples)


def _transpose(draw: Draw, call: Call) -> Results:
    rank = len(call.shape)
    perms = draw.random.sample(range(rank), rank)
    perms = perms[::-1] if perms == sorted(perms) else perms
    return draw.apply(call, draw.operand(call.dtype, call.shape), perms)


def _gather(draw: Draw, call: Call) -> Results:
    (batches, rows, _), values = call.shape, draw.operand(call.dtype, call.shape)
    indices = draw.operand(I32, (batches, draw.size(call)), Domain(0, rows - 1))
    return draw.apply(call, values, indices)


def _scatter(draw: Draw, call: Call) -> Results:
    (batches, rows, channels), values = call.shape, draw.operand(call.dtype, call.shape)
    count = draw.between(1, rows)
    distinct = [draw.random.sample(range(rows), count) for _ in range(batches)]
    indices = draw.input(I32, np.array(distinct, np.int32))
    return draw.apply(call, values, indices, draw.operand(call.dtype, (batches, count, channels)))


CONCAT = Recipe(_concat, ("several", "single"))
PAD, RESHAPE, REVERSE, SLICE = Recipe(_pad), Recipe(_reshape), Recipe(_reverse), Recipe(_slice)
TILE, TRANSPOSE = Recipe(_tile), Recipe(_transpose)
GATHER, SCATTER = Recipe(_gather), Recipe(_scatter)
