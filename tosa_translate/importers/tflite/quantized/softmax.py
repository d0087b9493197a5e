"""Softmax and its logarithm, along the last axis."""

from __future__ import annotations

import numpy as np

from ....ir.dtypes import I16
from ....ops.context import need
from ...tracing.elementwise import clip
from ...tracing.reduction import reduce
from ...tracing.value import Value, where
from ..encodings import Encoded, Encoding
from . import fixed_point_functions as fixed_point
from .lookups import ENTRIES, interpolated, look_up, segments_of
from .rescaling import ONE, Multiplier, rescale
from .sigmoids import input_radius

_GAP_BITS, _SUM_BITS = 5, 12  # integer bits, for an input of 8 bits
_WIDEST_GAP = 10.0  # that the table for 16 bits has


def _gaps(x: Value) -> Value:
    """Each element less the greatest of its row."""
    own, greatest = (rescale(each, ONE, np.int32, x.offset) for each in (x, reduce("max", x, [-1])))
    return own - greatest


def _gap_index(x: Value) -> Value:
    return rescale(_gaps(x), ONE, np.int8, 0, 127)


def _real_gaps(scale: float) -> tuple[Value, Value]:
    """For each index of a gap: whether the kernel counts it, and its value in fixed point."""
    ratio = min(scale * 2 ** (31 - _GAP_BITS), 2**31 - 1)
    significand, shift = Multiplier.of(ratio / 4)
    multiplier = Multiplier(significand, shift - 2)
    gaps = Value.of(np.arange(1 - ENTRIES, 1), np.int32)
    counts = gaps >= -input_radius(multiplier, _GAP_BITS)
    scaled = fixed_point.multiply(where(counts, gaps, 0), significand, gaps.like(33 - shift))
    return counts, scaled


def _exponentials(index: Value, counts: Value, gaps: Value) -> tuple[Value, Value]:
    """With the sum of each row."""
    powers = look_up(index, where(counts, fixed_point.exponential(gaps, _GAP_BITS), 0))
    return powers, reduce("sum", fixed_point.shift_nearest(powers, _SUM_BITS), [-1])


def SOFTMAX(x: Encoded, *, beta: float = 0, result: Encoding) -> Value:
    if x.value.dtype == np.int16:
        return _of_16_bits(x.value, x.scale * beta)
    powers, total = _exponentials(_gap_index(x.value), *_real_gaps(x.scale * beta))
    zeros = fixed_point.leading_zeros(total)
    inverse = fixed_point.inverse(fixed_point.shift_left(total, zeros - 1))
    bits = 8 * result.dtype.itemsize
    amount = _SUM_BITS + 31 - bits - zeros
    if x.value.shape[-1] >= 2 << bits:  # then the shift may be over 31
        inverse = fixed_point.shift_down(inverse, (amount - 31).maximum(0))
        amount = amount.minimum(31)
    steps = fixed_point.shift_nearest(fixed_point.product(powers, inverse, 30), amount)
    return rescale(steps, ONE, result.dtype, 0, result.range[0])


def _of_16_bits(x: Value, scale: float) -> Value:
    (least, most), span = I16.range, 2**16 - 1
    unit = Encoding.single(np.int16, 2 / span)
    exponents = Encoding.single(np.int16, _WIDEST_GAP / span, most)
    fractions = Encoding.single(np.int16, 1 / span, least)
    gaps = rescale(_gaps(x), Multiplier.of(scale / (_WIDEST_GAP / span)), np.int16, 0, most)
    powers = rescale(
        interpolated(gaps, segments_of(lambda x: x.apply("exp"), exponents, unit)), ONE
    )
    total = reduce("sum", powers, [-1])
    zeros = fixed_point.leading_zeros(total)
    normal = fixed_point.shift_nearest(fixed_point.shift_left(total, zeros - 1), 14)
    above_one = rescale(normal, ONE, np.int16, (1 << 16) - least)
    inverse = interpolated(above_one, segments_of(lambda x: 1 / (x + 1), fractions, unit))
    steps = fixed_point.shift_nearest(powers * rescale(inverse, ONE), 31 - zeros)
    return rescale(steps, ONE, np.int16)


def LOG_SOFTMAX(x: Encoded, *, result: Encoding) -> Value:
    """Its result has 4 integer bits, so a gap of 16 or more gives the least number."""
    need(x.value.dtype.itemsize == 1, "TFLite has it for 8 bits, and for floats")
    index, widest = _gap_index(x.value), fixed_point.constant(-16, _GAP_BITS)
    counts, gaps = _real_gaps(x.scale)
    logarithm = fixed_point.logarithm(_exponentials(index, counts, gaps)[1], _SUM_BITS)
    exact = look_up(index, where(counts, clip(gaps, widest, None), widest)) - logarithm
    steps = fixed_point.shift_right(exact, 31 - _GAP_BITS - 4)
    return rescale(steps, ONE, result.dtype, 0, result.range[1])
