"""Functions of one tensor, element by element."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ....ops.context import need
from ...tracing.elementwise import clip, divide, sqrt
from ...tracing.value import Value, where
from ..builtins import activations
from ..encodings import Encoded, Encoding
from . import fixed_point_functions as fixed_point
from .elementwise import extreme
from .lookups import sampled, tabulated
from .rescaling import ONE, Multiplier, centered, narrowed, requantized, unfolded

Side = Callable[[Value], Value]

_RSQRT_FRACTION_BITS = 20


def _by_sampling(name: str) -> Callable[..., Value]:
    def function(x: Encoded, *, result: Encoding) -> Value:
        return sampled(x, activations.MORE[name], result)

    return function


def _rectifier(low: float, high: float | None) -> Callable[..., Value]:
    def function(x: Encoded, *, result: Encoding) -> Value:
        return result.limited(requantized(x, result), low, high)

    return function


MORE = {
    **{name: _by_sampling(name) for name in ("COS", "ELU", "EXP", "SIN")},
    "RELU": _rectifier(0, None),
    "RELU6": _rectifier(0, 6),
    "RELU_0_TO_1": _rectifier(0, 1),
    "RELU_N1_TO_1": _rectifier(-1, 1),
}


def GELU(x: Encoded, *, approximate: int = 0, result: Encoding) -> Value:
    return sampled(x, partial(activations.GELU, approximate=approximate), result)


def ABS(x: Encoded, *, result: Encoding) -> Value:
    ratio = Multiplier.of(x.scale / result.scale)
    return tabulated(x, lambda x: narrowed(fixed_point.magnitude(centered(x)), ratio, result))


def NEG(x: Encoded, *, result: Encoding) -> Value:
    ratio = Multiplier.of(x.scale / result.scale)
    return tabulated(x, lambda x: narrowed(-centered(x), ratio, result))


def LOG(x: Encoded, *, result: Encoding) -> Value:
    least = (result.range[0] - result.zero_point) * result.scale
    return sampled(x, lambda x: where(x > 0, x.apply("log"), least), result)


def SQRT(x: Encoded, *, result: Encoding) -> Value:
    """The kernel computes in f32, and rounds down."""

    def function(x: Encoded) -> Value:
        steps = divide(sqrt(clip(x.real(), 0, None), exact=True), result.scale, exact=True)
        return clip(steps.apply("floor") + result.zero_point, *result.range).astype(result.dtype)

    return tabulated(x, function)


def RSQRT(x: Encoded, *, result: Encoding) -> Value:
    """0 gives the greatest number. So does a negative one, on which TFLite stops."""
    ratio = 1 / (math.sqrt(x.scale) * result.scale)

    def function(x: Encoded) -> Value:
        steps = centered(x)
        significand, exponent = fixed_point.inverse_square_root(steps)
        root = fixed_point.multiply(steps.like(1), significand, exponent + _RSQRT_FRACTION_BITS)
        exact = narrowed(root, Multiplier.of(ratio / 2**_RSQRT_FRACTION_BITS), result)
        return where(steps > 0, exact, result.range[1])

    return tabulated(x, function)


def HARD_SWISH(x: Encoded, *, result: Encoding) -> Value:
    """The kernel computes with 16 bits."""
    need(x.value.dtype.itemsize == 1, "TFLite has it for 8 bits, and for floats")
    fine = x.scale / 128

    def in_16_bits(ratio: float) -> tuple[int, int]:
        significand, shift = Multiplier.of(ratio).short()
        return int(significand[0]), 15 - int(shift[0])

    def doubled(x: Value, times: int) -> Value:
        return clip(x * (1 << min(max(times, 0), 15)), -(2**15), 2**15 - 1)

    def function(x: Encoded) -> Value:
        steps = centered(x) * 128
        significand, exponent = in_16_bits(fine / (3 / 2**15))
        ramp = fixed_point.product(doubled(steps, exponent - 1), significand, 15)
        ramp = fixed_point.shift_right(doubled(ramp, min(exponent, 1)), max(-exponent, 0))
        significand, exponent = in_16_bits(fine / result.scale)
        gate = fixed_point.shift_down(ramp + 2**15, 1)
        product = divide(gate * fixed_point.product(steps, significand, 15), 2**15)
        need(exponent <= 0, "the scale of its result is too fine for that of its input")
        return narrowed(fixed_point.shift_right(product, -exponent), ONE, result)

    return tabulated(x, function)


def LEAKY_RELU(x: Encoded, *, alpha: float = 0, result: Encoding) -> Value:
    ratio = Multiplier.of(x.scale * abs(alpha) / result.scale)

    def rising(values: Value) -> Value:
        return requantized(x.holding(values), result)

    def sloped(values: Value) -> Value:
        if alpha < 0:
            return narrowed(-centered(x.holding(values), ratio), ONE, result)
        return narrowed(values, ratio, result, x.zero_point)

    return tabulated(x, lambda x: _two_sided(x, rising, sloped, sloped, result))


def PRELU(x: Encoded, alpha: Encoded, *, result: Encoding) -> Value:
    ratio = Multiplier.of(x.scale * alpha.scale / result.scale)
    if alpha.value.is_known:  # an NPU takes two operands of one type
        alpha = Encoded(alpha.value.astype(x.value.dtype), alpha.encoding)
    if alpha.value.dtype == np.int16:
        alpha = Encoded(centered(alpha).astype(np.int16), Encoding.single(np.int16, 1))

    def rising(values: Value) -> Value:
        return requantized(x.holding(values), result)

    def sloped(slopes: Value, values: Value) -> Value:
        first, second = map(centered, unfolded(x.holding(values), alpha.holding(slopes)))
        return narrowed(first * second, ratio, result)

    extremes = alpha.value.like(np.array(alpha.value.bounds)[:, None])
    return _two_sided(x, rising, partial(sloped, alpha.value), partial(sloped, extremes), result)


def _two_sided(x: Encoded, rising: Side, sloped: Side, steepest: Side, result: Encoding) -> Value:
    """rising(x) from 0 on and sloped(x) below, in few operators and without bools.

    `steepest` is `sloped` with the least and the greatest slope. All others lie between those.
    """
    need(x.value.dtype.itemsize <= 2, "its input must have 8 or 16 bits")
    every = x.value.like(np.arange(x.encoding.range[0], x.encoding.range[1] + 1))
    wanted = where(every >= x.zero_point, rising(every), steepest(every))

    def joined(above: Value, below: Value) -> Value:
        """One of the two is 0."""
        sides = (centered(Encoded(each, result)) for each in (above, below))
        return narrowed(Value.__add__(*sides), ONE, result)

    def either(choose: Callable[[Value, Value], Value], x: Value, sloped: Side) -> Value:
        return extreme(choose, rising(x), sloped(x))

    def by_sign_of_result(x: Value, sloped: Side) -> Value:
        return joined(result.limited(rising(x), 0, None), result.limited(sloped(x), None, 0))

    for form in partial(either, Value.maximum), partial(either, Value.minimum), by_sign_of_result:
        if form(every, steepest).equals(wanted).number:
            return form(x.value, sloped)
    below = x.encoding.limited(x.value, None, 0)
    return joined(result.limited(rising(x.value), 0, None), sloped(below))
