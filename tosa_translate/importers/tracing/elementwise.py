"""Arithmetic that TOSA has no operator for."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ...analysis.value_ranges import product_range
from ...ir.dtypes import I32, I64
from ...lowerings.powers import GREATEST_EXPONENT, by_squaring
from ...ops.context import need
from .folds import integer_quotients, powers
from .held_types import integer_range
from .tracer import tracer
from .value import Operand, Value, alike, elementwise, integer_operator, where

_UNDER_HALF = 0.5 - 2.0**-25
_SPLITTER = 2.0**12 + 1  # divides the 24 bits of an f32 into halves


def clip(x: Value, low: Operand | None, high: Operand | None) -> Value:
    """Where the bounds cross, the upper one wins."""
    if x.is_float or x.dtype.itemsize <= 2:
        ends = integer_range(x.dtype) or (-math.inf, math.inf)
        least, most = (
            end if given is None else x.like(given).number
            for given, end in zip((low, high), ends, strict=True)
        )
        if least is not None and most is not None and least <= most and not x.is_known:
            return x.holding(tracer().clamp(x.tensor, least - x.offset, most - x.offset))
    x = x if low is None else x.maximum(low)
    return x if high is None else x.minimum(high)


def sign(x: Value) -> Value:
    return where(x > 0, x.like(1), where(x < 0, -1, x))


def is_nan(x: Value) -> Value:
    return ~x.equals(x)


def is_finite(x: Value) -> Value:
    return abs(x) < math.inf


def round_half_to_even(x: Value) -> Value:
    floor = x.apply("floor")
    fraction = x - floor
    is_even = floor.equals((floor * 0.5).apply("floor") * 2)
    return where((fraction < 0.5) | (fraction.equals(0.5) & is_even), floor, x.apply("ceil"))


def round_half_away(x: Value) -> Value:
    """From zero. With a whole half added, the f32 just below it would be rounded up too."""
    return where(x < 0, (x - _UNDER_HALF).apply("ceil"), (x + _UNDER_HALF).apply("floor"))


def divide(x: Value, divisor: Operand, *, exact: bool = False) -> Value:
    """Integers are rounded toward zero. With `exact`, floats are rounded as IEEE 754 says."""
    x, y = alike(x, divisor)
    if x.is_integer:
        return elementwise(integer_quotients, _integer_quotient, x, y)
    quotient = x / y
    is_power_of_two = y.number is not None and abs(math.frexp(y.number)[0]) == 0.5
    if not exact or quotient.is_known or is_power_of_two:
        return quotient
    return _corrected(quotient, _less_product(x, quotient, y) / y)


def _integer_quotient(x: Value, y: Value) -> Value:
    signs = -1 if y.bounds[0] < 0 else 0, 1
    return integer_operator("intdiv", product_range(x.bounds, signs), x, y)


def sqrt(x: Value, *, exact: bool = False) -> Value:
    def emit(x: Value) -> Value:
        root = x.apply("rsqrt").apply("reciprocal")
        return _corrected(root, _less_product(x, root, root) / root * 0.5) if exact else root

    return elementwise(np.sqrt, emit, x)


def _corrected(estimate: Value, correction: Value) -> Value:
    return where(is_finite(correction), estimate + correction, estimate)


def _less_product(x: Value, a: Value, b: Value) -> Value:
    """x - a b, without the rounding error of the product. The products of halves have none."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return x - a_high * b_high - a_high * b_low - a_low * b_high - a_low * b_low


def _halves(x: Value) -> tuple[Value, Value]:
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


def remainder(x: Value, y: Value, *, floors: bool, exact: bool = True) -> Value:
    """It has the sign of `y` if the quotient is rounded down, and else that of `x`."""
    if x.is_integer:
        rest = elementwise(np.fmod, _integer_remainder, *alike(x, y))
    elif exact:
        rest = elementwise(np.fmod, _long_division, *alike(x, y))
    else:
        rest = with_sign_of(x, abs(x) - abs(x / y).apply("floor") * abs(y))
    if not floors or (x.is_integer and min(x.bounds + y.bounds) >= 0):
        return rest
    crosses = ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0))
    moved = rest + where(crosses, y, 0)
    return moved.within(min(y.bounds[0], 0), max(y.bounds[1], 0)) if x.is_integer else moved


def _integer_remainder(x: Value, y: Value) -> Value:
    y = where(y.equals(-1), 1, y) if y.bounds[0] < 0 else y  # the least integer / -1 overflows
    (low, high), reach = x.bounds, max(map(abs, y.bounds))
    product = (divide(x, y) * y).within(min(low, 0), max(high, 0))
    return (x - product).within(max(min(low, 0), -reach), min(max(high, 0), reach))


def _long_division(x: Value, y: Value) -> Value:
    """Subtracts |y| 2^k wherever it fits, for each k from the greatest down. Nothing is rounded."""
    limits, rest, divisor = np.finfo(np.float32), abs(x), abs(y)
    least = float(divisor.number or limits.smallest_subnormal)
    for exponent in reversed(range(limits.maxexp + 1 - math.frexp(least)[1])):
        multiple = divisor
        for part in filter(None, [exponent // 3, (exponent + 1) // 3, (exponent + 2) // 3]):
            multiple = multiple * 2.0**part  # an f32 does not hold 2^k itself
        rest = where(rest >= multiple, rest - multiple, rest)
    return where(is_finite(x) & (divisor > 0), with_sign_of(x, rest), math.nan)


def with_sign_of(x: Value, magnitude: Value) -> Value:
    return where(x < 0, -magnitude, magnitude)


def shift(x: Value, amount: Value, *, left: bool) -> Value:
    """An amount that is negative, or the width or more, shifts every bit out."""
    bits, keeps_sign = 8 * x.dtype.itemsize, x.dtype.kind == "i" and not left

    def emit(x: Value, amount: Value) -> Value:
        if amount.bounds[1] >= I32.bits:  # too far for a number that is held in i32
            x = Value(x.tensor_in(I64), x.dtype, None)
        bounds = product_range(x.bounds, (0, 1 << amount.bounds[1] if left else 1))
        if keeps_sign:
            return integer_operator("arithmetic_right_shift", bounds, x, amount, round=False)
        return integer_operator(f"logical_{'left' if left else 'right'}_shift", bounds, x, amount)

    x, within = alike(x, (amount & (bits - 1)).within(0, bits - 1))
    shifted = elementwise(np.left_shift if left else np.right_shift, emit, x, within)
    rest = where(x < 0, x.like(-1), 0) if keeps_sign else 0
    return where((amount & -bits).equals(0), shifted, rest)


def power(x: Value, y: Value, *, exact: bool = True) -> Value:
    """As C's `pow`. Without `exact`, only the results that are real numbers are right."""
    return elementwise(powers, functools.partial(_power, exact=exact), x, y)


def _power(x: Value, y: Value, *, exact: bool) -> Value:
    n: Any = y.number if y.size == 1 else None
    if n in range(1, GREATEST_EXPONENT + 1):
        return by_squaring(x, int(n), Value.__mul__)
    if x.is_integer:
        is_whole = y.is_integer or (y.array is not None and not (y.array % 1).any())
        need(is_whole, "TOSA cannot raise an integer to a power that may be a fraction")
        return _integer_power(x, y if y.is_integer else y.astype(np.int64))
    if n in range(-GREATEST_EXPONENT, 0):
        return by_squaring(x.apply("reciprocal"), -int(n), Value.__mul__)
    if n in (0.5, -0.5):
        return sqrt(x) if n > 0 else x.apply("rsqrt")
    return _real_power(x, y.astype(x.dtype), exact=exact)


def _integer_power(x: Value, y: Value) -> Value:
    """By squaring, with a step for each bit that the exponent can have."""
    result, square = x.like(1), x
    for bit in range(max(y.bounds[1], 1).bit_length()):
        result = result * where((y & 1 << bit).equals(0), 1, square)
        square = square * square
    if y.bounds[0] >= 0:
        return result
    inverse = where(abs(x).equals(1), where((y & 1).equals(0), 1, x), 0)
    return where(y < 0, inverse, result)


def _real_power(x: Value, y: Value, *, exact: bool) -> Value:
    """TOSA's `pow` takes only finite numbers, no negative base, and 0 only to a positive power."""

    def tosa_power(base: Value, exponent: Value) -> Value:
        def emit(base: Value, exponent: Value) -> Value:
            return base.holding(tracer().create("pow", base.tensor, exponent.tensor))

        return elementwise(np.power, emit, base, exponent)

    size, is_whole = abs(x), y.equals(y.apply("floor"))
    if not exact and (y > 0).number:
        magnitude = tosa_power(size, y)
    else:
        is_regular = (size > 0) & is_finite(size) & is_finite(y)
        regular = tosa_power(abs(where(is_regular, x, 1)), where(is_finite(y), y, 1))
        limit = where(size.equals(1) | y.equals(0), 1, (size.apply("log") * y).apply("exp"))
        magnitude = where(is_regular, regular, limit)
    is_odd = is_whole & ~(y * 0.5).equals((y * 0.5).apply("floor"))
    factor = where(is_odd, y.like(-1), 1)
    if exact:
        factor = where(is_whole, factor, where(is_finite(x), y.like(math.nan), 1))
    return magnitude if factor.number == 1 else magnitude * where(x < 0, factor, 1)
