"""The fixed-point functions that TFLite's kernels are made of, in int32.

A number with `n` integer bits has 31 - n bits of fraction. Without a count, it has none.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ....ir.dtypes import I32
from ....ir.packing import Array
from ...tracing.elementwise import clip
from ...tracing.tracer import tracer
from ...tracing.value import Operand, Value, alike, elementwise, integer_operator, where

ALMOST_ONE = I32.range[1]


def constant(real: float, integer_bits: int = 0) -> int:
    return round(math.ldexp(real, 31 - integer_bits))


def _operator(
    kind: str, fold: Callable[..., Array], *operands: Operand, **attributes: object
) -> Value:
    def in_64_bits(*arrays: Array) -> Array:
        return np.asarray(fold(*(each.astype(np.int64) for each in arrays))).astype(np.int32)

    def emit(*values: Value) -> Value:
        return integer_operator(kind, I32.range, *values, **attributes)

    return elementwise(in_64_bits, emit, *alike(*operands))


def product(x: Value, y: Operand, shift: int = 31) -> Value:
    """x * y / 2**shift, with a tie rounded up. By default, their integer bits add up."""

    def fold(x: Array, y: Array) -> Array:
        return np.asarray(x.astype(np.int64) * y + (1 << shift - 1) >> shift).astype(np.int32)

    def emit(x: Value, y: Value) -> Value:
        return Value(tracer().mul(x.tensor, y.tensor, shift), x.dtype, None)

    return elementwise(fold, emit, *alike(x, y))


def magnitude(x: Value) -> Value:
    return _operator("abs", np.abs, x)


def leading_zeros(x: Value) -> Value:
    """Of a number that is not negative."""
    return _operator("clz", lambda x: 32 - np.frexp(x)[1], x)


def shift_left(x: Value, amount: Operand) -> Value:
    return _operator("logical_left_shift", np.left_shift, x, amount)


def saturating_shift_left(x: Value, amount: Operand) -> Value:
    """Of a number that is not negative."""
    most = shift_down(x.like(ALMOST_ONE), amount)
    return where(x > most, ALMOST_ONE, shift_left(x, amount))


def shift_down(x: Value, amount: Operand) -> Value:
    """To the right, rounding down."""
    return _operator("arithmetic_right_shift", np.right_shift, x, amount, round=False)


def shift_nearest(x: Value, amount: Operand) -> Value:
    """To the right, with a tie rounded up."""
    kind = "arithmetic_right_shift"
    return _operator(kind, lambda x, n: x + (1 << n >> 1) >> n, x, amount, round=True)


def shift_right(x: Value, amount: Operand) -> Value:
    """With a tie rounded away from zero. An amount over 31 leaves nothing."""
    amount = x.like(amount)
    below = clip(x, -1, 0) * amount.minimum(1)
    return shift_nearest(x + below, amount.minimum(31)) * clip(32 - amount, 0, 1)


def multiply(x: Value, significand: Operand, exponent: Value) -> Value:
    """As a `Multiplier` with a shift of 31 - exponent, which may depend on data."""
    scaled = product(shift_left(x, exponent.maximum(0)), significand)
    return shift_right(scaled, (-exponent).maximum(0))


def inverse(x: Value) -> Value:
    """1 / x with 2 integer bits, for x from 1/2 to 1. Newton's method takes three steps."""
    estimate = product(x, constant(-32 / 17, 2)) + constant(48 / 17, 2)
    for _ in range(3):
        error = constant(1, 2) - product(x, estimate)
        estimate = estimate + shift_left(product(estimate, error), 2)
    return estimate


def one_over_one_plus(x: Value) -> Value:
    return saturating_shift_left(inverse(shift_down(x, 1) + constant(0.5)), 1)


def exponential(x: Value, integer_bits: int) -> Value:
    """Of a number up to 0: a series for its last quarter, and a factor for each bit."""
    quarter = constant(0.25, integer_bits)
    near = (x & quarter - 1) - quarter
    offset = shift_left(near, integer_bits) + constant(1 / 8)
    square = product(offset, offset)
    higher = shift_right(product(square, square), 2) + product(square, offset)
    series = offset + shift_right(product(higher, constant(1 / 3)) + square, 1)
    centre = constant(math.exp(-1 / 8))
    result, rest = product(series, centre) + centre, near - x
    for bit in range(integer_bits + 2):
        factor = constant(math.exp(-(2**bit) / 4))
        result = where((rest & quarter << bit).equals(0), result, product(result, factor))
    return where(x.equals(0), ALMOST_ONE, result)


def logistic(x: Value, integer_bits: int) -> Value:
    upper = one_over_one_plus(exponential(-magnitude(x), integer_bits))
    return where(x > 0, upper, where(x < 0, ALMOST_ONE - upper, constant(0.5)))


def tanh(x: Value, integer_bits: int) -> Value:
    half_sum = shift_down(exponential(-magnitude(x), integer_bits + 1), 1) + constant(0.5)
    size = saturating_shift_left(inverse(half_sum) - constant(1, 2), 2)
    return where(x > 0, size, where(x < 0, -size, 0))


def inverse_square_root(x: Value) -> tuple[Value, Value]:
    """Of a whole number: the significand and the exponent that `multiply` takes."""
    pairs = shift_down(leading_zeros(x.maximum(2)) - 3, 1)
    normal = shift_down(shift_left(x.maximum(2), 2 * pairs.maximum(0)), 1 - 2 * pairs.minimum(0))
    half, estimate = shift_nearest(normal, 1), x.like(constant(1, 3))
    for _ in range(5):
        cube = shift_left(product(product(estimate, estimate), estimate), 6)
        estimate = shift_left(product(estimate, constant(1.5, 3)) - product(half, cube), 3)
    significand = shift_left(product(estimate, constant(0.5**0.5)), (pairs - 11).maximum(0))
    return where(x > 1, significand, ALMOST_ONE), where(x > 1, (pairs - 11).minimum(0), 0)


def logarithm(x: Value, integer_bits: int) -> Value:
    """With 5 integer bits, for x from 1 on: a power of sqrt(2), and a rational function."""
    root_half, quarter, root = constant(0.5**0.5), constant(0.25, 6), 2**0.25
    whole, part = (leading_zeros(each) - 1 for each in (x, product(x, root_half)))
    first = saturating_shift_left(product(shift_left(x, whole), root_half), 1)
    rest = first.minimum(saturating_shift_left(x, part))
    power = (shift_left(integer_bits - 1 - whole, 25) + quarter).maximum(
        shift_left(integer_bits - part, 25) - quarter
    )
    centre = constant(1 / root)
    mean, gap = shift_down(rest, 1) + (centre + 1) // 2, 2 * (rest - centre)
    square = product(gap, gap)
    numerator = product(gap, rest) + product(product(gap, square), constant(11 / 240 * root))
    factor = gap + constant(2 / root - root) + product(square, constant(root / 20))
    denominator = product(mean, factor) + product(gap, constant(root / 4))
    fraction = product(shift_right(numerator, 6), one_over_one_plus(denominator))
    return shift_left(product(power, constant(math.log(2))) + fraction, 1)
