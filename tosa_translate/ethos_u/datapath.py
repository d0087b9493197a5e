"""The NPUs' integer arithmetic, on int64 arrays."""

from __future__ import annotations

from enum import Enum, auto
from functools import cache

import numpy as np

from ..ir.packing import Array
from ..support.diagnostics import Refusal


class Rounding(Enum):
    HALF_UP = auto()
    HALF_AWAY = auto()
    DOUBLE = auto()  # as if first to 31 bits less, and then half away from zero
    DOUBLE_UP = auto()
    TOWARD_ZERO = auto()
    DOWN = auto()


def scaled(
    values: Array,
    multiplier: Array | int,
    shift: Array | int,
    rounding: Rounding,
    headroom: int = 0,
) -> Array:
    """(values * multiplier) >> shift. `headroom` moves the first of two roundings down."""
    largest = max(-int(values.min()), int(values.max())) * int(np.max(np.abs(multiplier)))
    shifts = np.asarray(shift, np.int64)
    is_wide = largest >> 62 or shifts.max() > 62
    if is_wide:
        values, shifts = values.astype(object), shifts.astype(object)
        multiplier = np.asarray(multiplier).astype(object)
    product: Array = values * multiplier
    if shifts.any():
        if_positive, if_negative = _rounding_terms(shifts, rounding, headroom)
        if np.any(if_negative != if_positive):
            product += (product < 0) * (if_negative - if_positive)
        product += if_positive
        product >>= shifts
    return product.clip(-(1 << 62), 1 << 62).astype(np.int64) if is_wide else product


def _rounding_terms(shift: Array, rounding: Rounding, headroom: int) -> tuple[Array, Array]:
    """What is added before the shift, to a product that is positive and to one that is negative."""
    half = (1 << shift) >> 1
    if rounding is Rounding.HALF_UP:
        return half, half
    if rounding is Rounding.HALF_AWAY:
        return half, half - (shift > 0)
    if rounding is Rounding.DOWN:
        return half * 0, half * 0
    if rounding is Rounding.TOWARD_ZERO:
        return half * 0, (1 << shift) - 1
    first = (shift > 31 - headroom) * ((1 << 30) >> headroom)
    return half + first, half + first if rounding is Rounding.DOUBLE_UP else half - first


def divided(sums: Array, counts: Array) -> Array:
    """Rounds half away from zero."""
    if not counts.all():
        raise Refusal("it averages a window that lies wholly in the padding")
    result: Array = np.sign(sums) * ((2 * np.abs(sums) + counts) // (2 * counts))
    return result


def leading_zeros(values: Array) -> Array:
    """Of 32 bits."""
    lengths: Array = np.frexp((values & 0xFFFFFFFF).astype(np.float64))[1]
    return 32 - lengths.astype(np.int64)


def check_fits(values: Array, bits: int, what: str) -> None:
    """For where nothing that Arm has published says whether the NPU wraps or saturates."""
    for extreme in int(values.min()), int(values.max()):
        if not -(1 << bits - 1) <= extreme < 1 << bits - 1:
            help = "what the NPU then gives is not known; check the inputs' range"
            raise Refusal(f"{what} is {extreme}, which overflows its {bits} bits", help)


def check_shifts(amounts: Array) -> None:
    for extreme in int(amounts.min()), int(amounts.max()):
        if not 0 <= extreme < 32:
            help = "what the NPU then gives is not known; check the inputs' range"
            raise Refusal(f"it shifts by {extreme} bits", help)


def interpolated(table: Array, values: Array, fraction_bits: int = 7) -> Array:
    """From 512 pairs of a base and a slope. The result keeps the bits of the fraction."""
    base, slope = table.astype(np.int64).reshape(-1, 2).T
    index = (values >> fraction_bits) + 256
    fraction = values & (1 << fraction_bits) - 1
    result: Array = (base[index] << fraction_bits) + slope[index] * fraction
    return result


def tanh(table: Array, values: Array) -> Array:
    """An argument of 0x3000 stands for 1. The result has 15 bits of fraction."""
    wide = interpolated(table, values.clip(-0xFFFF, 0xFFFF), 8)
    result: Array = (wide + (1 << 7) - (values < 0)) >> 8
    return result


def sigmoid(table: Array, values: Array) -> Array:
    wide = interpolated(table, values.clip(-0x1FFFF, 0x1FFFF), 9) + (1 << 24)
    result: Array = (wide + (1 << 9) - (values < 0)) >> 10
    return result


# fmt: off
_ONE_HIGHER = [
    4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40, 41,
    43, 44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255,
]
"""Where TFLite's table of the sigmoid is above the nearest integer."""
# fmt: on


@cache
def built_in_table(is_sigmoid: bool) -> Array:
    """What the U55 has in place of the table that Vela gives the U85. It is TFLite's."""
    upper = np.rint(65536 / (1 + np.exp(-np.arange(256) / 24))).astype(np.int64) - 32768
    upper[_ONE_HIGHER] += 1
    points = np.concatenate([-upper[-1:], -upper[:0:-1], upper, upper[-1:]])
    slopes = np.diff(points)
    slopes[0] = slopes[1] if is_sigmoid else 0
    return np.stack([points[:-1], slopes], axis=1)
