"""Reductions, scans along an axis, and the normalizations.

A reduction is "sum", "product", "max" or "min", and its result keeps the reduced axes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ...analysis.value_ranges import product_range
from ...ir.dtypes import I32, I64
from ...ir.packing import Array
from ...ops.context import need
from ...ops.shape_functions import replaced
from .elementwise import divide, is_finite
from .held_types import integer_range
from .layout import flip, pad
from .tracer import tracer
from .value import Value, derive, integer_operator, need_signed, where

_FOLDS = {"sum": np.add, "product": np.multiply, "max": np.maximum, "min": np.minimum}
_OF_TWO = {
    "sum": Value.__add__,
    "product": Value.__mul__,
    "max": Value.maximum,
    "min": Value.minimum,
}
_OF_BOOLS = {"max": "reduce_any", "min": "reduce_all"}


def combine(reduction: str, x: Value, y: Value) -> Value:
    return _OF_TWO[reduction](x, y)


def neutral(reduction: str, like: Value) -> Value:
    low, high = (-math.inf, math.inf) if like.is_float else integer_range(like.dtype) or (0, 1)
    if like.dtype == np.int64 and like.size and like.held is I32:
        low, high = I32.range
    return like.like({"sum": 0, "product": 1, "max": low, "min": high}[reduction])


def axes_of(x: Value, axes: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted({x.axis(axis) for axis in axes}))


def reduce(reduction: str, x: Value, axes: Iterable[int]) -> Value:
    for axis in axes_of(x, axes):
        x = x if x.shape[axis] == 1 else _reduce_one(reduction, x, axis)
    return x


def _reduce_one(reduction: str, x: Value, axis: int) -> Value:
    def fold(array: Array) -> Array:
        start = neutral(reduction, x).array
        return np.asarray(
            _FOLDS[reduction].reduce(array, axis, x.dtype, keepdims=True, initial=start)
        )

    def emit() -> Value:
        kind = _OF_BOOLS[reduction] if x.dtype == bool else f"reduce_{reduction}"
        if x.is_integer and reduction == "sum":
            return integer_operator(kind, product_range(x.bounds, (1, x.shape[axis])), x, axis=axis)
        if x.is_integer and reduction == "product":
            reach = max(map(abs, x.bounds)) ** min(x.shape[axis], I64.bits)
            return integer_operator(kind, (-reach, reach), x, axis=axis)
        need_signed(x)
        return x.holding(tracer().create(kind, x.tensor, axis=axis))

    return derive([x], replaced(x.shape, axis, 1), fold, emit)


def mean(x: Value, axes: Iterable[int], *, exact: bool = False) -> Value:
    axes = axes_of(x, axes)
    return divide(reduce("sum", x, axes), math.prod(x.shape[axis] for axis in axes), exact=exact)


def log_sum_exp(x: Value, axes: Iterable[int]) -> Value:
    axes = axes_of(x, axes)
    greatest = reduce("max", x, axes)
    offset = where(is_finite(greatest), greatest, 0)
    return reduce("sum", (x - offset).apply("exp"), axes).apply("log") + offset


def arg_extreme(x: Value, axis: int, *, least: bool = False, last: bool = False) -> Value:
    """In int32. The axis goes."""
    size = x.shape[axis := x.axis(axis)]
    need(size, "the axis must have elements")
    if last:
        return size - 1 - arg_extreme(flip(x, axis), axis, least=least)

    def fold(array: Array) -> Array:
        return np.asarray(array.argmin(axis) if least else array.argmax(axis), np.int32)

    def emit() -> Value:
        need_signed(x)
        kind = "argmin" if least else "argmax"
        result = tracer().create(kind, x.tensor, axis=axis, dtype=I64 if x.held is I64 else I32)
        return Value(tracer().cast(result, I32), np.dtype(np.int32), (0, size - 1))

    return derive([x], replaced(x.shape, axis), fold, emit)


def accumulate(
    reduction: str, x: Value, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> Value:
    """Each step combines every element with the one that lies twice as far back as before."""

    def moved(x: Value, distance: int) -> Value:
        amounts = (-distance, distance) if reverse else (distance, -distance)
        return pad(x, {axis: amounts}, neutral(reduction, x))

    x = moved(x, 1) if exclusive and x.size else x
    for step in range((x.shape[x.axis(axis)] - 1).bit_length() if x.size else 0):
        x = combine(reduction, x, moved(x, 1 << step))
    return x


def softmax(x: Value, axes: Iterable[int], *, log: bool = False) -> Value:
    return x.apply("log_softmax" if log else "softmax", axes=axes_of(x, axes))


def normalize(x: Value, axes: Iterable[int], epsilon: float, *, centers: bool = True) -> Value:
    return x.apply("norm", axes=axes_of(x, axes), epsilon=float(epsilon), centers=centers)
