"""Functions of two tensors or more, element by element."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from ...tracing import layout
from ...tracing.elementwise import clip
from ...tracing.reduction import accumulate
from ...tracing.value import Value
from ..builtins.elementwise import COMPARISONS
from ..encodings import Encoded, Encoding, rounded
from . import fixed_point_functions as fixed_point
from .lookups import tabulated
from .rescaling import ONE, Multiplier, centered, divided, narrowed, rescale, unfolded

Binary = Callable[[Value, Value], Value]

_ADDEND_BITS = {1: 20, 2: 15}
"""Of fraction, by the bytes of the operands."""
_SQUARED_BITS = {1: 7, 2: 0}
_COMPARED_BITS = 8


def _widened(x: Encoded, bits: int, ratio: float, *, exact: bool = True) -> Value:
    """It gets that many bits of fraction, and is then multiplied."""
    if ratio >= 0.5 or not (bits and exact):  # so the kernel rounds only once
        return centered(x, Multiplier.of(ratio * 2**bits))
    significand, shift = Multiplier.of(ratio)
    return divided(
        centered(x, Multiplier(significand, np.array([31 - bits]))), 1 << int(shift[0]) - 31
    )


def _sum(join: Binary, x: Encoded, y: Encoded, result: Encoding, exact: bool) -> Value:
    """An NPU has one operator for what is not `exact`. In 8 bits, it mostly has one anyway."""
    exact |= result.dtype.itemsize == 1
    bits, common = _ADDEND_BITS[result.dtype.itemsize], 2 * max(x.scale, y.scale)
    first, second = (_widened(z, bits, z.scale / common, exact=exact) for z in unfolded(x, y))
    return narrowed(join(first, second), Multiplier.of(common / (2**bits * result.scale)), result)


def ADD(x: Encoded, y: Encoded, *, result: Encoding, exact_integers: bool) -> Value:
    return _sum(Value.__add__, x, y, result, exact_integers)


def SUB(x: Encoded, y: Encoded, *, result: Encoding, exact_integers: bool) -> Value:
    return _sum(Value.__sub__, x, y, result, exact_integers)


def _total(sums: Value, x: Encoded, result: Encoding) -> Value:
    """TFLite Micro starts a sum of many terms with one more, which is the integer 0."""
    ratio = Multiplier.of(x.scale / result.scale / 2**19)
    return narrowed(fixed_point.shift_left(sums - x.zero_point, 19), ratio, result)


def ADD_N(*terms: Encoded, result: Encoding) -> Value:
    values = (centered(terms[0].holding(x.value)) for x in terms)
    return _total(functools.reduce(Value.__add__, values), terms[0], result)


def CUMSUM(
    x: Encoded, axis: int, *, exclusive: int = 0, reverse: int = 0, result: Encoding
) -> Value:
    sums = accumulate("sum", centered(x), axis, exclusive=bool(exclusive), reverse=bool(reverse))
    return _total(sums, x, result)


def MUL(x: Encoded, y: Encoded, *, result: Encoding) -> Value:
    ratio = Multiplier.of(x.scale * y.scale / result.scale)
    first, second = map(centered, unfolded(x, y))
    return narrowed(first * second, ratio, result)


def SQUARE(x: Encoded, *, result: Encoding) -> Value:
    return tabulated(x, lambda x: MUL(x, x, result=result))


def SQUARED_DIFFERENCE(x: Encoded, y: Encoded, *, result: Encoding) -> Value:
    bits, common = _SQUARED_BITS[result.dtype.itemsize], 2 * max(x.scale, y.scale)
    first, second = (_widened(each, bits, each.scale / common) for each in unfolded(x, y))
    difference, ratio = first - second, common**2 / (4**bits * result.scale)
    return narrowed(difference * difference, Multiplier.of(ratio), result)


def DIV(x: Encoded, y: Encoded, *, result: Encoding) -> Value:
    """By the divisor's reciprocal. One of 0, on which TFLite stops, counts as the least step."""
    significand, shift = (int(n[0]) for n in Multiplier.of(x.scale / (y.scale * result.scale)))

    def quotient(x: Encoded) -> Value:
        divisor = centered(y)
        dividend = centered(x) * (2 * clip(divisor, -1, 0) + 1)
        divisor = fixed_point.magnitude(divisor).maximum(1)
        zeros = fixed_point.leading_zeros(divisor)
        inverse = fixed_point.inverse(fixed_point.shift_left(divisor, zeros - 1))
        headroom = fixed_point.leading_zeros(dividend.maximum(-1 - dividend)) - 1
        normal = fixed_point.shift_left(dividend, headroom)
        scaled = fixed_point.product(normal, fixed_point.saturating_shift_left(inverse, 1))
        amount = (shift - zeros + headroom).maximum(0)
        steps = fixed_point.shift_right(fixed_point.product(scaled, significand), amount)
        return narrowed(clip(steps, -(2**16), 2**16), ONE, result)

    if y.value.is_known and y.value.size == 1:
        rank, y = max(x.value.ndim, y.value.ndim), y.holding(y.value.reshape())
        return tabulated(x, quotient).in_rank(rank)
    return quotient(x)


def extreme(choose: Binary, x: Value, y: Value) -> Value:
    """TOSA has it only for i32. An NPU makes one operator of it and these rescales."""
    first, second = (rescale(each, ONE, np.int32, each.offset) for each in (x, y))
    return rescale(choose(first, second), ONE, x.dtype, 0, x.offset)


def MAXIMUM(x: Encoded, y: Encoded) -> Value:
    return extreme(Value.maximum, *(each.value for each in unfolded(x, y)))


def MINIMUM(x: Encoded, y: Encoded) -> Value:
    return extreme(Value.minimum, *(each.value for each in unfolded(x, y)))


def _comparison(compare: Binary) -> Callable[[Encoded, Encoded], Value]:
    def function(x: Encoded, y: Encoded) -> Value:
        """It compares real numbers with 8 bits of fraction."""
        return compare(*(_widened(each, _COMPARED_BITS, each.scale) for each in (x, y)))

    return function


MORE = {name: _comparison(compare) for name, compare in COMPARISONS.items()}


def CONCATENATION(*parts: Encoded, axis: int = 0, result: Encoding) -> Value:
    """Parts may have scales of their own, as in old uint8 models. The kernel converts in f32."""

    def converted(x: Encoded) -> Value:
        ratio = np.float32(x.scale) * np.float32(1 / result.scale)
        real = np.asarray(x.value.array, np.float32) * ratio - x.zero_point * ratio
        return Value.of((rounded(real) + result.zero_point).clip(*result.range), result.dtype)

    def is_converted(x: Encoded) -> bool:
        own = x.scale, x.zero_point
        return x.value.dtype.itemsize == 1 and own != (result.scale, result.zero_point)

    values = [tabulated(x, converted) if is_converted(x) else x.value for x in parts]
    return layout.concat(values, axis)
