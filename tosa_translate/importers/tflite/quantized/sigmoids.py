"""The logistic function and tanh."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...tracing.value import Value, where
from ..builtins import activations
from ..encodings import Encoded, Encoding
from . import fixed_point_functions as fixed_point
from . import sigmoids_16
from .lookups import sampled, tabulated
from .rescaling import ONE, Multiplier, centered, rescale

_INTEGER_BITS = 4  # of the argument


def input_radius(multiplier: Multiplier, integer_bits: int) -> int:
    """The integers that it maps into a number with so many integer bits lie within this."""
    return math.floor(math.ldexp(2**integer_bits - 1, int(multiplier.shift[0]) - integer_bits))


def LOGISTIC(x: Encoded, *, result: Encoding) -> Value:
    if x.value.dtype == np.int16:
        return sigmoids_16.logistic(x.value, x.scale)
    if x.value.offset:
        return sampled(x, activations.MORE["LOGISTIC"], result)
    return tabulated(x, lambda x: _of_8_bits(x, fixed_point.logistic, 8, -128))


def TANH(x: Encoded, *, result: Encoding) -> Value:
    if x.value.dtype == np.int16:
        return sigmoids_16.tanh(x.value, x.scale)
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
