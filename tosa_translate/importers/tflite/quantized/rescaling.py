"""TFLite's product of an integer and a real number, which is TOSA's `rescale`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ....ir.dtypes import I8, I32, I48
from ....ir.packing import Array
from ....lowerings.fixed_point import MOST_SHIFT
from ....ops.context import need
from ...tracing.held_types import SourceType, held_type, integer_range, offset_of
from ...tracing.tracer import tracer
from ...tracing.value import Value, derive, elementwise
from ..encodings import Encoded, Encoding

_LEAST_SHIFT = 2
_USUAL_SHIFT = 27
"""Or more. A sum that is too large for it is millions of times what its result can hold."""


class Multiplier(NamedTuple):
    """significand / 2**shift, perhaps for each channel. With a shift over 31 it rounds twice."""

    significand: Array
    shift: Array

    @staticmethod
    def of(ratio: ArrayLike) -> Multiplier:
        fraction, exponent = np.frexp(np.atleast_1d(np.asarray(ratio, np.float64)))
        significand = np.floor(fraction * 2**31 + 0.5)
        carries = significand == 2**31
        shift = 31 - exponent - carries
        need((np.isfinite(fraction) & (fraction >= 0)).all(), "its scales must be positive")
        significand = np.where(shift > MOST_SHIFT, 0, significand / (1 + carries))
        shifts = np.where(significand, shift, MOST_SHIFT).astype(np.int64)
        return Multiplier(significand.astype(np.int64), shifts)

    def short(self) -> Multiplier:
        """In 15 bits, for a sum of 48."""
        significand = np.minimum(self.significand + (1 << 15) >> 16, (1 << 15) - 1)
        return Multiplier(significand, self.shift - 16)


ONE = Multiplier.of(1)


def rescale(
    x: Value,
    multiplier: Multiplier,
    dtype: DTypeLike = np.int32,
    input_zp: int = 0,
    output_zp: int = 0,
    *,
    rounds_once: bool = False,
) -> Value:
    """(x - input_zp) * multiplier + output_zp, saturated"""
    target, (significand, shift) = np.dtype(dtype), multiplier
    held_input_zp, held_output_zp = input_zp - x.offset, output_zp - offset_of(target)
    if x.held is not I8 and input_zp:  # TOSA has zero points only for 8 bits
        return rescale(x.astype(np.int32) - input_zp, multiplier, target, 0, output_zp)
    if target.itemsize > 1 and output_zp:
        return rescale(rescale(x, multiplier, np.int32, input_zp) + output_zp, ONE, target)
    reach = max(abs(end - input_zp) for end in x.bounds)
    is_steep = x.held is not I48 and shift.min() < _USUAL_SHIFT and target.itemsize < 4
    if is_steep and reach >= 2.0 ** (shift.min() - 1):
        x, shift = _within_reach(x, input_zp, shift, target)
        input_zp = held_input_zp = 0
    need(shift.min() >= _LEAST_SHIFT, "the scale of its result is too fine for its inputs' scales")
    rounds_twice = (shift > 31) & (x.held is not I48 and not rounds_once)

    def scaled(array: Array) -> Array:
        wide = array.astype(np.int64) - input_zp
        half = (np.int64(1) << shift - 1) + rounds_twice * np.where(wide < 0, -(2**30), 2**30)
        result = (wide * significand + half >> shift) + output_zp
        return np.asarray(result.clip(*integer_range(target) or I32.range), target)

    def emit() -> Value:
        held = held_type(target)
        is_unit = (significand == np.int64(1) << shift).all() and held_input_zp == held_output_zp
        if is_unit and held is x.held:
            return Value(x.tensor, target, None)
        operands = x.tensor, held, significand, shift, held_input_zp, held_output_zp
        mode = "DOUBLE_ROUND" if rounds_twice.any() else "SINGLE_ROUND"
        ends = scaled(np.array(x.bounds)[:, None])
        bounds = (int(ends.min()), int(ends.max())) if held is I32 and x.held is not I48 else None
        return Value(tracer().rescale(*operands, rounding_mode=mode), target, bounds)

    return derive([x], x.shape, lambda array: scaled(array).reshape(x.shape), emit)


def _within_reach(
    x: Value, zero_point: int, shift: Array, target: SourceType
) -> tuple[Value, Array]:
    """Without its zero point, and with a shift, that saturate alike. TOSA defines no more."""
    shift = np.maximum(shift, 29 - 8 * target.itemsize)
    limits = ((1 << np.minimum(shift, 32) - 1) - 1).reshape(shift.shape[: x.ndim])
    return rescale(x, ONE, np.int32, zero_point).minimum(limits).maximum(-limits), shift


def divided(x: Value, power_of_two: int, dtype: DTypeLike = np.int32) -> Value:
    """With a tie rounded away from 0, by a factor that is a little too large.

    A shift of 31 does for small numbers, and an NPU's `mul` has no more.
    """
    is_small = max(map(abs, x.bounds)) * power_of_two < 2**31
    shift = 31 if is_small and power_of_two > 1 else 29 + power_of_two.bit_length()
    multiplier = Multiplier(np.array([(1 << shift) // power_of_two + 1]), np.array([shift]))
    return rescale(x, multiplier, dtype, rounds_once=True)


def narrow_product(x: Value, y: Value) -> Value:
    """Of two tensors of int16, in int32."""

    def fold(x: Array, y: Array) -> Array:
        return x.astype(np.int32) * y

    def emit(x: Value, y: Value) -> Value:
        return Value(tracer().mul(x.tensor, y.tensor), np.dtype(np.int32), None)

    return elementwise(fold, emit, x, y)


def combined(
    join: Callable[[Value, Value], Value], x: Value, a: float, y: Value, b: float, factor: float
) -> Value:
    """join(a x, b y) * factor, rounded and saturated, in int16. The larger of a and b is 1.

    Unequal ones are in an NPU's units. The smaller is raised a little, for Vela gets two whole
    factors wrong.
    """
    unit = 1 if a == b else 1 << 14
    factors = [unit * n if n == 1 else unit * n * (1 + 2**-30) for n in (a, b)]
    operands = (x, y) if x.is_known else (x, _computed(y.in_rank(x.ndim)))
    first, second = map(rescale, operands, map(Multiplier.of, factors))
    return rescale(join(first, second), Multiplier.of(factor / unit), np.int16, rounds_once=True)


def centered(x: Encoded, multiplier: Multiplier = ONE) -> Value:
    """Without its zero point, in int32."""
    return rescale(x.value, multiplier, np.int32, x.zero_point)


def narrowed(x: Value, multiplier: Multiplier, result: Encoding, input_zp: int = 0) -> Value:
    return rescale(x, multiplier, result.dtype, input_zp, result.zero_point)


def requantized(x: Encoded, result: Encoding) -> Value:
    """The same real numbers in another encoding."""
    return narrowed(x.value, Multiplier.of(x.scale / result.scale), result, x.zero_point)


def unfolded(*operands: Encoded) -> list[Encoded]:
    """A constant beside a computed tensor stays narrow, for an NPU takes two of one type."""
    if all(x.value.is_known for x in operands):
        return list(operands)
    return [x.holding(_computed(x.value)) for x in operands]


def _computed(x: Value) -> Value:
    return x.holding(x.tensor)
