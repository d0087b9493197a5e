"""Integer arithmetic that rounds and wraps as TOSA says, where the NPU's does not.

The U55 rounds every right shift, and saturates. Only its left shift wraps.
"""

from __future__ import annotations

from ....analysis.constant_values import constant_integer, constant_value
from ....analysis.value_ranges import value_range
from ....build.rewriter import Rewriter
from ....ir.dtypes import I16, I32, DType
from ....ir.graph import Operator, Tensor, either_order
from ....lowerings.fixed_point import rescale_by
from ..npu_limits import MOST_PRODUCT_SHIFT
from .scaling import split


def shift_by_rounding(op: Operator, rewriter: Rewriter) -> None:
    """x >> n = (x - half) >> n, rounded = ((x + half) >> n, rounded) - 1, for half = 2^n / 2

    Where `x - half` might overflow, a negative `x` takes the second form.
    """
    x, amount = op.inputs
    low, _ = value_range(x, rewriter.uses)
    negative = rewriter.clamp(x, -1, 0)
    if constant_integer(amount, rewriter.uses) == 31 and x.type == op.outputs[0].type:
        rewriter.replace(op, negative)
        return
    if (amounts := constant_value(amount, rewriter.uses)) is not None:
        shifts = rewriter.array(I32, amounts.clip(0, 1))
        half = rewriter.array(I32, amounts.clip(0, 1) << (amounts - 1).clip(0, 30))
    else:
        shifts = rewriter.clamp(amount, 0, 1)
        less_one = rewriter.minimum(rewriter.sub(amount, shifts), 30)
        half = rewriter.shift_left(shifts, less_one)
    if low - value_range(half, rewriter.uses)[1] >= I32.range[0]:
        rewriter.replace(op, rewriter.shift_right(rewriter.sub(x, half), amount, round=True))
        return
    sign = rewriter.add(rewriter.add(negative, negative), 1)
    nearer = rewriter.sub(x, rewriter.mul(sign, half))
    if constant_integer(shifts, rewriter.uses) != 1:
        negative = rewriter.mul(negative, shifts)
    rounded = rewriter.shift_right(nearer, amount, round=True)
    rewriter.replace(op, rewriter.add(rounded, negative))


def _low_bits(x: Tensor, dtype: DType, rewriter: Rewriter) -> Tensor:
    spare = I32.bits - dtype.bits
    top = rewriter.shift_left(rewriter.cast(x, I32), spare)
    return rescale_by(rewriter, top, dtype, 2.0**-spare)


def cast_by_shifting(op: Operator, rewriter: Rewriter) -> None:
    """cast(x, n bits) = rescale(x << (32 - n), by 2^(n - 32))"""
    rewriter.replace(op, _low_bits(op.inputs[0], op.outputs[0].dtype, rewriter))


def multiply_as_shift(op: Operator, rewriter: Rewriter) -> None:
    """x * 2^n = x << n"""
    for x, other in either_order(op):
        factor = constant_integer(other, rewriter.uses) or 0
        if factor > 0 and factor.bit_count() == 1 and x.type == op.outputs[0].type:
            rewriter.replace(op, rewriter.shift_left(x, factor.bit_length() - 1))
            return


def multiply_by_halves(op: Operator, rewriter: Rewriter) -> None:
    """a * b = low(a) low(b) + ((high(a) low(b) + low(a) high(b)) << 16), modulo 2^32"""

    def low(x: Tensor) -> Tensor:
        return rewriter.cast(_low_bits(x, I16, rewriter), I32)

    def high(x: Tensor) -> Tensor:
        return rewriter.shift_right(x, 16, round=True)

    a, b = op.inputs[:2]
    low_a, low_b = low(a), low(b)
    upper, lower = split(rewriter.mul(low_a, low_b), 16, rewriter)
    for x, y in (high(a), low_b), (low_a, high(b)):
        upper = rewriter.add(upper, low(rewriter.mul(x, y)))
    rewriter.replace(op, rewriter.add(rewriter.shift_left(upper, 16), lower))


def multiply_as_rescale(op: Operator, rewriter: Rewriter) -> None:
    """mul(x, a positive constant, shift) = rescale(x), for a shift from 32 to 62"""
    shift = constant_integer(op.inputs[2], rewriter.uses) or 0
    for x, other in either_order(op):
        factor = constant_integer(other, rewriter.uses) or 0
        if factor > 0 and MOST_PRODUCT_SHIFT < shift <= 62 and x.type == op.outputs[0].type:
            rewriter.replace(op, rewriter.rescale(x, I32, factor, shift))
            return


def round_product_once(op: Operator, rewriter: Rewriter) -> None:
    """mul(a, b, shift) = (mul(a, b, 31) - bit 30 of the product) >> (shift - 31), rounded

    The square of -2^31 is too large for that. With one factor raised by 1 it rounds to the same,
    but for a shift of 63, where it is the only product that does not give 0.
    """
    (a, b), shift = op.inputs[:2], constant_integer(op.inputs[2], rewriter.uses) or 0
    least = I32.range[0]
    if shift == 63 or all(value_range(x, rewriter.uses)[0] == least for x in (a, b)):
        larger = rewriter.maximum(a, b)
        both_least = rewriter.sub(rewriter.maximum(larger, least + 1), larger)
        if shift == 63:
            rewriter.replace(op, both_least)
            return
        a = rewriter.add(a, both_least)
    rounded = rewriter.mul(a, b, MOST_PRODUCT_SHIFT)
    low = rewriter.shift_left(rewriter.mul(a, b), 1)
    floor = rewriter.add(rounded, rewriter.shift_right(low, 31))
    rewriter.replace(op, rewriter.shift_right(floor, shift - MOST_PRODUCT_SHIFT, round=True))
