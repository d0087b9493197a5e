"""The logistic function and tanh of 16 bits, from one table of the first.

The kernels interpolate between its entries with more bits than TOSA's `table` has. So that only
looks up the two ends of a segment. Tensors stay in 16 bits wherever they can, since an NPU then
makes one operator of a sum or a product and its rescales.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from ....ir.packing import Array
from ...tracing.elementwise import clip
from ...tracing.value import Value
from .lookups import interpolated
from .rescaling import ONE, Multiplier, combined, divided, narrow_product, rescale

_UNIT = 3 << 12  # stands for 1 in the argument
_LOGISTIC_WIDTH, _TANH_WIDTH = 512, 256  # of a segment, in the same units
_STEP = 128  # between two entries of TOSA's table
_FARTHEST = 1 << 18  # beyond the table's end


@cache
def _table() -> Array:
    """2^16 (logistic(k / 24) - 1/2), for k from -256 to 256, with half the middle's error added."""

    def exact(k: Array) -> Array:
        return np.asarray(2**15 * np.tanh(k / 48))

    k = np.arange(255)
    upper = np.rint(exact(k) + (exact(k + 0.5) - (exact(k) + exact(k + 1)) / 2) / 2)
    upper = np.append(upper, [2**15 - 1] * 2)
    return np.concatenate([-upper[:0:-1], upper])


def _units_per_step(scale: float) -> float:
    """It is cut to 15 bits."""
    fraction, exponent = math.frexp(scale * _UNIT)
    shift = min(max(15 - exponent - (fraction > 1 - 2**-15), 0), 31)
    return math.ldexp(int(math.ldexp(fraction, exponent + shift)), -shift)


def _segments(x: Value, factor: float, width: int) -> tuple[Value, Value, Value]:
    """divmod(round(x * factor), width), and where that segment starts in TOSA's table."""
    if factor == 3:
        index = combined(Value.__sub__, x, 1, x.like(width - 1), 1 / 6, 3 / width)
        fraction = combined(Value.__sub__, x, 3 / width, index, 1, width)
        return index, fraction, combined(Value.__sub__, x, 1, fraction, 1 / 3, 3 * _STEP / width)
    units = rescale(x, Multiplier.of(factor), rounds_once=True)
    units = clip(units, -_FARTHEST, _FARTHEST) if factor > 1 << 6 else units
    index = rescale(units - width // 2, Multiplier.of(1 / width), np.int16, rounds_once=True)
    fraction = units - narrow_product(index, index.like(width))
    start = narrow_product(index, index.like(_STEP))
    return index, rescale(fraction, ONE, np.int16), rescale(start, ONE, np.int16)


def _interpolation(x: Value, scale: float, width: int, table: Array, divisor: int) -> Value:
    """A scale that is a power of two, as an LSTM has, is the same as narrower segments."""
    factor = _units_per_step(scale)
    if factor in (6, 12, 24):
        factor, width = 3, int(width * 3 / factor)
    index, fraction, start = _segments(x, factor, width)
    first = interpolated(start, table)
    second = interpolated(combined(Value.__add__, index, 1, index.like(1), 1, _STEP), table)
    slope = combined(Value.__sub__, second, 1, first, 1, 1)
    total = narrow_product(first, first.like(width)) + narrow_product(slope, fraction)
    return divided(total.within(-width << 15, width << 15), width * divisor, np.int16)


def logistic(x: Value, scale: float) -> Value:
    """It ends a step below the table. If no argument gets there, tanh's table serves as it is."""
    reaches_the_end = _units_per_step(scale) * 2**15 > 254 * _LOGISTIC_WIDTH
    table = _table().clip(2 - 2**15, 2**15 - 2) if reaches_the_end else _table()
    above_half = _interpolation(x, scale, _LOGISTIC_WIDTH, table, 2)
    return combined(Value.__add__, above_half, 1, x.like(1 << 14), 1, 1)


def tanh(x: Value, scale: float) -> Value:
    return _interpolation(x, scale, _TANH_WIDTH, _table(), 1)
