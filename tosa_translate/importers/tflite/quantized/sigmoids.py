"""The logistic function and tanh. For 16 bits, both come from one table of the first."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ....ir.packing import Array
from ...tracing.value import Value, where
from ..builtins import activations
from ..encodings import Encoded, Encoding
from . import fixed_point
from .rescaling import ONE, Multiplier, centered, rescale
from .tables import interpolated, sampled, tabulated

_INTEGER_BITS = 4  # of the argument, for 8 bits
_UNIT = 3 << 12  # stands for 1 in the argument, for 16 bits


def input_radius(multiplier: Multiplier, integer_bits: int) -> int:
    """The integers that it maps into a number with so many integer bits lie within this."""
    return math.floor(math.ldexp(2**integer_bits - 1, int(multiplier.shift[0]) - integer_bits))


def LOGISTIC(x: Encoded, *, result: Encoding) -> Value:
    if x.value.dtype == np.int16:
        return logistic_of_16_bits(x.value, x.scale)
    if x.value.offset:
        return sampled(x, activations.MORE["LOGISTIC"], result)
    return tabulated(x, lambda x: _of_8_bits(x, fixed_point.logistic, 8, -128))


def TANH(x: Encoded, *, result: Encoding) -> Value:
    if x.value.dtype == np.int16:
        return tanh_of_16_bits(x.value, x.scale)
    if x.value.offset:
        return sampled(x, activations.MORE["TANH"], result)
    return tabulated(x, lambda x: _of_8_bits(x, fixed_point.tanh, 7, 0))


def _of_8_bits(
    x: Encoded, function: Callable[[Value, int], Value], fraction_bits: int, zero_point: int
) -> Value:
    scale = min(x.scale, 2.0)  # with more, only 0 is within the radius
    multiplier = Multiplier.of(scale * 2 ** (31 - _INTEGER_BITS))
    radius = input_radius(multiplier, _INTEGER_BITS)
    steps, exact = centered(x), function(centered(x, multiplier), _INTEGER_BITS)
    inside = rescale(
        fixed_point.shift_right(exact, 31 - fraction_bits), ONE, np.int8, 0, zero_point
    )
    return where(steps <= -radius, -128, where(steps >= radius, 127, inside))


def _to_units(scale: float) -> Multiplier:
    """It is cut to 15 bits."""
    fraction, exponent = math.frexp(scale * _UNIT)
    shift = min(max(15 - exponent - (fraction > 1 - 2**-15), 0), 31)
    return Multiplier.of(int(math.ldexp(fraction, exponent + shift)) / 2**shift)


@cache
def _logistic_table() -> Array:
    """2^16 (logistic(k / 24) - 1/2), for k from -256 to 256, with half the middle's error added."""

    def exact(k: Array) -> Array:
        return np.asarray(2**15 * np.tanh(k / 48))

    k = np.arange(255)
    upper = np.rint(exact(k) + (exact(k + 0.5) - (exact(k) + exact(k + 1)) / 2) / 2)
    upper = np.append(upper, [2**15 - 1] * 2)
    return np.concatenate([-upper[:0:-1], upper])


def _interpolation(units: Value, bits: int, table: Array) -> Value:
    """The table's value, with that many bits of fraction between two entries."""
    index = fixed_point.shift_down(units, bits)
    fraction = units - fixed_point.shift_left(index, bits)
    first, second = (
        rescale(interpolated(rescale(each, Multiplier.of(128), np.int16), table), ONE)
        for each in (index, index + 1)
    )
    return fixed_point.shift_left(first, bits) + (second - first) * fraction


def logistic_of_16_bits(x: Value, scale: float) -> Value:
    table = _logistic_table().clip(2 - 2**15, 2**15 - 2)
    above_half = fixed_point.shift_right(
        _interpolation(rescale(x, _to_units(scale), rounds_once=True), 9, table), 10
    )
    return rescale(above_half + (1 << 14), ONE, np.int16)


def tanh_of_16_bits(x: Value, scale: float) -> Value:
    size = fixed_point.shift_right(
        _interpolation(rescale(x, _to_units(scale), rounds_once=True), 8, _logistic_table()), 8
    )
    return rescale(size, ONE, np.int16)
