"""Generators for the operators that move data."""

from __future__ import annotations

import math

import numpy as np

from ..ir.dtypes import I32
from ..ir.graph import Shape
from ..ops.shape_functions import replaced
from .sampler import Call, Domain, Generator, Results, Sampler

_MOST_GROWN_AXES = 2  # a result is then a few times its input, whatever the rank


def _grown_axes(sampler: Sampler, call: Call) -> list[int]:
    rank = len(call.shape)
    return sampler.random.sample(range(rank), sampler.between(1, min(rank, _MOST_GROWN_AXES)))


def _concat(sampler: Sampler, call: Call) -> Results:
    axis = sampler.axis(call)
    sizes = [call.shape[axis]]
    if call.variant != "single":
        sizes += [sampler.between(1, sizes[0]) for _ in range(sampler.between(1, 3))]
    operands = [sampler.operand(call.dtype, replaced(call.shape, axis, size)) for size in sizes]
    return sampler.apply(call, operands, axis)


def _pad(sampler: Sampler, call: Call) -> Results:
    padding = [0] * 2 * len(call.shape)
    for axis in _grown_axes(sampler, call):
        padding[2 * axis : 2 * axis + 2] = sampler.random.sample(range(4), 2)
    operand = sampler.operand(call.dtype, call.shape)
    return sampler.apply(call, operand, padding, pad_const=sampler.values(call.dtype, (1,)))


def other_shape(sampler: Sampler, shape: Shape) -> Shape:
    """One with as many elements: the prime factors, dealt out to the axes of any rank."""
    left, factor = math.prod(shape), 2
    sizes = [1] * sampler.between(int(left > 1), 6)
    while left > 1:
        if factor * factor > left:
            factor = left
        if left % factor:
            factor += 1
        else:
            sizes[sampler.random.randrange(len(sizes))] *= factor
            left //= factor
    return tuple(sizes)


def _reshape(sampler: Sampler, call: Call) -> Results:
    operand = sampler.operand(call.dtype, call.shape)
    return (sampler.builder.reshape(operand, other_shape(sampler, call.shape)),)


def _reverse(sampler: Sampler, call: Call) -> Results:
    return sampler.apply(call, sampler.operand(call.dtype, call.shape), sampler.axis(call))


def _slice(sampler: Sampler, call: Call) -> Results:
    sizes = [sampler.between((whole + 1) // 2, whole) for whole in call.shape]
    starts = [
        sampler.between(0, whole - size) for whole, size in zip(call.shape, sizes, strict=True)
    ]
    return sampler.apply(call, sampler.operand(call.dtype, call.shape), starts, sizes)


def _tile(sampler: Sampler, call: Call) -> Results:
    axes = _grown_axes(sampler, call)
    multiples = [sampler.between(2, 3) if axis in axes else 1 for axis in range(len(call.shape))]
    return sampler.apply(call, sampler.operand(call.dtype, call.shape), multiples)


def _transpose(sampler: Sampler, call: Call) -> Results:
    rank = len(call.shape)
    perms = sampler.random.sample(range(rank), rank)
    perms = perms[::-1] if perms == sorted(perms) else perms
    return sampler.apply(call, sampler.operand(call.dtype, call.shape), perms)


def _gather(sampler: Sampler, call: Call) -> Results:
    (batches, rows, _), values = call.shape, sampler.operand(call.dtype, call.shape)
    indices = sampler.operand(I32, (batches, sampler.size(call)), Domain(0, rows - 1))
    return sampler.apply(call, values, indices)


def _scatter(sampler: Sampler, call: Call) -> Results:
    (batches, rows, channels), values = call.shape, sampler.operand(call.dtype, call.shape)
    count = sampler.between(1, rows)
    distinct = [sampler.random.sample(range(rows), count) for _ in range(batches)]
    indices = sampler.input(I32, np.array(distinct, np.int32))
    return sampler.apply(
        call, values, indices, sampler.operand(call.dtype, (batches, count, channels))
    )


CONCAT = Generator(_concat, ("several", "single"))
PAD, RESHAPE, REVERSE, SLICE = (
    Generator(_pad),
    Generator(_reshape),
    Generator(_reverse),
    Generator(_slice),
)
TILE, TRANSPOSE = Generator(_tile), Generator(_transpose)
GATHER, SCATTER = Generator(_gather), Generator(_scatter)
