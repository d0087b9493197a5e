"""Sums along axes and over windows, and the normalization."""

from __future__ import annotations

import math

import numpy as np

from ....lowerings.fixed_point import MOST_SHIFT
from ...nodes import Ints
from ...tracing.reduction import axes_of, reduce
from ...tracing.value import Value
from ...tracing.window import average_pool
from ..builtins.reduction import without_axes
from ..builtins.window import Options, pool_slides
from ..encodings import Encoded, Encoding
from . import fixed_point_functions as fixed_point
from .rescaling import ONE, Multiplier, centered, narrowed, rescale

_UNIT_BITS = 7  # of fraction, in a normalized number


def _scaled_sum(x: Encoded, axes: Ints, count: int, result: Encoding) -> Value:
    """The multiplier is divided by `count`, and rounded down."""
    significand, shift = Multiplier.of(x.scale / result.scale)
    more = np.minimum(count.bit_length() - 1, np.minimum(32, MOST_SHIFT - shift))
    multiplier = Multiplier((significand << more) // count, shift + more)
    return narrowed(reduce("sum", centered(x), axes if x.value.ndim else ()), multiplier, result)


def SUM(x: Encoded, axes: Ints, *, keep_dims: int = 0, result: Encoding) -> Value:
    return without_axes(_scaled_sum(x, axes, 1, result), axes, keep_dims)


def MEAN(x: Encoded, axes: Ints, *, keep_dims: int = 0, result: Encoding) -> Value:
    shape = x.value.shape
    count = math.prod(shape[axis] for axis in axes_of(x.value, axes if shape else ()))
    return without_axes(_scaled_sum(x, axes, count, result), axes, keep_dims)


def AVERAGE_POOL_2D(x: Value, *, options: Options) -> Value:
    """The kernel rounds a tie away from the integer 0, and not from the zero point."""
    return average_pool(x, pool_slides(x, options))


def L2_NORMALIZATION(x: Encoded, *, result: Encoding) -> Value:
    steps = centered(x)
    significand, exponent = fixed_point.inverse_square_root(reduce("sum", steps * steps, [-1]))
    if x.value.offset:
        steps = steps * (1 << _UNIT_BITS)
    else:
        exponent = exponent + _UNIT_BITS
    unit = fixed_point.multiply(steps, significand, exponent)
    return rescale(unit, ONE, result.dtype, 0, x.value.offset)
