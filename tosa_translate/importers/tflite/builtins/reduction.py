"""Sums and products along axes, and the normalizations."""

from __future__ import annotations

from ...nodes import Ints
from ...tracing import layout, reduction
from ...tracing.elementwise import power, sqrt
from ...tracing.value import Value
from ...tracing.window import Slide, window_elements

_LEAST_NORM = 1e-6


def without_axes(x: Value, axes: Ints, keep_dims: int) -> Value:
    return x if keep_dims or not (axes and x.ndim) else layout.squeeze(x, axes)


def reduced(kind: str, x: Value, axes: Ints, keep_dims: int) -> Value:
    return without_axes(reduction.reduce(kind, x, axes if x.ndim else ()), axes, keep_dims)


def SUM(x: Value, axes: Ints, *, keep_dims: int = 0) -> Value:
    return reduced("sum", x, axes, keep_dims)


def REDUCE_PROD(x: Value, axes: Ints, *, keep_dims: int = 0) -> Value:
    return reduced("product", x, axes, keep_dims)


def MEAN(x: Value, axes: Ints, *, keep_dims: int = 0, is_stepped: bool) -> Value:
    mean = reduction.mean(x, axes if x.ndim else (), exact=is_stepped)
    return without_axes(mean, axes, keep_dims)


def CUMSUM(x: Value, axis: int, *, exclusive: int = 0, reverse: int = 0) -> Value:
    return reduction.accumulate("sum", x, axis, exclusive=bool(exclusive), reverse=bool(reverse))


def SOFTMAX(x: Value, *, beta: float = 0) -> Value:
    return reduction.softmax(x if beta == 1 else x * beta, [-1])


def LOG_SOFTMAX(x: Value) -> Value:
    return reduction.softmax(x, [-1], log=True)


def L2_NORMALIZATION(x: Value) -> Value:
    return x / sqrt(reduction.reduce("sum", x * x, [-1])).maximum(_LEAST_NORM)


def LOCAL_RESPONSE_NORMALIZATION(
    x: Value, *, radius: int, bias: float, alpha: float, beta: float
) -> Value:
    slide = Slide(2 * radius + 1, before=radius, after=radius)
    first, *others = window_elements(x * x, {x.ndim - 1: slide}, 0)
    return x * power(sum(others, first) * alpha + bias, x.like(-beta), exact=False)
