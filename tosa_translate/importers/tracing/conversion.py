"""Quantized arithmetic. Scales and zero points broadcast against what they apply to."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...ir.dtypes import F32, I32
from ...lowerings.fixed_point import rescale_saturating
from ...lowerings.products import LARGEST_PRODUCT
from .elementwise import clip, divide, round_half_to_even
from .held_types import SourceType, held_type, integer_range, is_float
from .reduction import reduce
from .tracer import tracer
from .value import Value, where

_MOST_CONVERTED = 1 << 16  # elements

Product = Callable[[Value, Value, tuple[int, int]], Value]
"""A convolution or a matrix product of 8-bit integers, with zero points as `matmul` has them."""


def _is_usual(scale: Value) -> bool:
    """Whether a composite takes it."""
    return scale.array is not None and bool(((scale.array > 1e-37) & (scale.array < 1e37)).all())


def _collapsed(parameter: Value) -> Value:
    return parameter if parameter.number is None else parameter.like(parameter.number)


def _as_held(zero_point: Value, x: Value) -> Value:
    """In f32, and for the held type."""
    return _collapsed(zero_point.astype(np.float32) - zero_point.offset).in_rank(x.ndim)


def saturated(x: Value, dtype: SourceType) -> Value:
    """Floats as a float type of 8 bits or less, without overflow."""
    import ml_dtypes

    most = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
    return clip(x.astype(np.float32), -most, most).astype(dtype)


def widened_lazily(x: Value) -> Value:
    """Floats in f32. A large constant stays in its file, and is converted by the graph."""
    is_large = x.is_known and x.size > _MOST_CONVERTED and x.dtype != np.float32
    return (x.holding(x.tensor) if is_large else x).astype(np.float32)


def quantize(x: Value, scale: Value, zero_point: Value) -> Value:
    """round(x / scale) + zero_point, saturated, in the zero point's type"""
    x, scale, dtype = x.astype(np.float32), scale.astype(np.float32), zero_point.dtype
    if is_float(dtype):
        return saturated(x / scale + zero_point.astype(np.float32), dtype)
    low, high = bounds = integer_range(dtype) or I32.range
    b, held = tracer(), held_type(dtype, bounds)
    if x.is_known or not (_is_usual(scale) and zero_point.is_known):
        steps = round_half_to_even(divide(x, scale, exact=True))
        total = clip(steps + zero_point.astype(np.float32), low, high)
        if total.is_known:
            return total.astype(dtype)
        return Value(b.cast((total - zero_point.offset).tensor, held), dtype, None)
    fills_type = high - low + 1 == 1 << held.bits
    result = b.create(
        "quantize",
        *(x.tensor, _collapsed(1 / scale).in_rank(x.ndim).tensor, _as_held(zero_point, x).tensor),
        dtype=held,
        min_val=-math.inf if fills_type else float(low),
        max_val=math.inf if fills_type else float(high),
        rounds_first=True,
    )
    return Value(result, dtype, None)


def dequantize(q: Value, scale: Value, zero_point: Value | None) -> Value:
    """(q - zero_point) * scale, in f32. Known integers stay integers in the graph."""
    scale = scale.astype(np.float32)
    zero_point = q.like(0) if zero_point is None else zero_point
    if not (q.is_integer and q.size and _is_usual(scale) and zero_point.is_known):
        return (q.astype(np.float32) - zero_point.astype(np.float32)) * scale
    operands = q.tensor, _collapsed(scale).in_rank(q.ndim).tensor, _as_held(zero_point, q).tensor
    return scale.holding(tracer().create("dequantize", *operands, dtype=F32))


def dynamic_parameters(x: Value) -> tuple[Value, Value]:
    """The scale and the uint8 zero point that cover all of `x`, and 0."""
    flat = x.reshape(-1)
    low, high = reduce("min", flat, [0]).minimum(0), reduce("max", flat, [0]).maximum(0)
    scale = where(high.equals(low), 1, divide(high - low, 255, exact=True)).reshape()
    return scale, quantize(-low.reshape(), scale, Value.of(0, np.uint8))


def integer_product(
    product: Product, x: Value, x_zero: Value | None, w: Value, w_zero: Value | None
) -> Value:
    """product(x - x_zero, w - w_zero). The zero points broadcast against the result.

    TOSA takes one known number for each. Any other is taken out of the product, which is linear.
    """
    known, rests = [], []
    for operand, given in (x, x_zero), (w, w_zero):
        zero_point = operand.like(0) if given is None else given
        held = zero_point.astype(np.int32) - operand.offset
        known.append(held.number or 0)
        rests.append(held if held.number is None else None)
    (x_known, w_known), (x_rest, w_rest) = known, rests
    x_ones, w_ones = (Value.full(each.shape, 1, np.int8) for each in (x, w))
    total = product(x, w, (x_known, w_known))
    if x_rest is not None:
        total = total - x_rest * product(x_ones, w, (0, w_known))
    if w_rest is not None:
        sums = product(x, w_ones, (x_known, 0))
        if x_rest is not None:
            sums = sums - x_rest * product(x_ones, w_ones, (0, 0))
        total = total - w_rest * sums
    return total


def requantize(
    total: Value, terms: int, bias: Value | None, ratio: Value, zero_point: Value
) -> Value:
    """round(total * ratio) + zero_point, saturated. It sums so many products, and the bias."""
    bound = terms * LARGEST_PRODUCT + (0 if bias is None else max(map(abs, bias.bounds)))
    is_per_channel = ratio.size == 1 or ratio.shape[-1] == ratio.size
    if not (_is_usual(ratio) and is_per_channel and zero_point.is_known) or ratio.array is None:
        return quantize(total.astype(np.float32) * ratio, ratio.like(1), zero_point)
    held, output_zp = zero_point.held, zero_point.number - zero_point.offset
    limit = min(bound + 1, 2**31)
    result = rescale_saturating(
        tracer(), total.tensor, held, ratio.array.ravel(), limit, 0, output_zp
    )
    return Value(result, zero_point.dtype, None)
