"""Integer arithmetic that rounds and wraps as TOSA says, where the NPU's does not.

The U55 rounds every right shift, and saturates. Only its left shift wraps.
"""

from __future__ import annotations

from ....ir.dtypes import I8, I16, I32, DType
from ....ir.graph import Operator, Tensor
from ...rewriter import Rewriter
from ..value_ranges import value_range
from .building import binary, cast, clipped, rescale, split
from .values import Scaling, constant_value, uniform_value

_LEFT = "logical_left_shift"


def _rounded_shift(x: Tensor, amount: Tensor, rewriter: Rewriter) -> Tensor:
    return rewriter.create("arithmetic_right_shift", [x, amount], round=True)


def shift_by_rounding(op: Operator, rewriter: Rewriter) -> None:
    """x >> n = (x - half) >> n, rounded = ((x + half) >> n, rounded) - 1, for half = 2^n / 2

    Where `x - half` might overflow, a negative `x` takes the second form.
    """
    x, amount = op.inputs
    low, _ = value_range(x, rewriter.uses)
    negative = clipped(x, -1, 0, rewriter)
    if uniform_value(amount, rewriter) == 31 and x.type == op.outputs[0].type:
        rewriter.replace(op, negative)
        return
    if (amounts := constant_value(amount, rewriter)) is not None:
        shifts = rewriter.array(I32, amounts.clip(0, 1))
        half = rewriter.array(I32, amounts.clip(0, 1) << (amounts - 1).clip(0, 30))
    else:
        shifts = clipped(amount, 0, 1, rewriter)
        less_one = binary("minimum", binary("sub", amount, shifts, rewriter), 30, rewriter)
        half = binary(_LEFT, shifts, less_one, rewriter)
    if low - value_range(half, rewriter.uses)[1] >= I32.range[0]:
        rewriter.replace(op, _rounded_shift(binary("sub", x, half, rewriter), amount, rewriter))
        return
    sign = binary("add", binary("add", negative, negative, rewriter), 1, rewriter)
    nearer = binary("sub", x, binary("mul", sign, half, rewriter), rewriter)
    if uniform_value(shifts, rewriter) != 1:
        negative = binary("mul", negative, shifts, rewriter)
    rounded = _rounded_shift(nearer, amount, rewriter)
    rewriter.replace(op, binary("add", rounded, negative, rewriter))


def _low_bits(x: Tensor, dtype: DType, rewriter: Rewriter) -> Tensor:
    spare = I32.bits - dtype.bits
    top = binary(_LEFT, cast(x, I32, rewriter), spare, rewriter)
    return rescale(top, dtype, Scaling(shift=30 + spare), rewriter)


def cast_by_shifting(op: Operator, rewriter: Rewriter) -> None:
    """cast(x, n bits) = rescale(x << (32 - n), by 2^(n - 32))"""
    rewriter.replace(op, _low_bits(op.inputs[0], op.outputs[0].dtype, rewriter))


def multiply_as_shift(op: Operator, rewriter: Rewriter) -> None:
    """x * 2^n = x << n"""
    for x, other in op.inputs[:2], op.inputs[1::-1]:
        factor = uniform_value(other, rewriter) or 0
        if factor > 0 and factor.bit_count() == 1 and x.type == op.outputs[0].type:
            rewriter.replace(op, binary(_LEFT, x, factor.bit_length() - 1, rewriter))
            return


def multiply_by_halves(op: Operator, rewriter: Rewriter) -> None:
    """a * b = low(a) low(b) + ((high(a) low(b) + low(a) high(b)) << 16), modulo 2^32"""

    def low(x: Tensor) -> Tensor:
        return cast(_low_bits(x, I16, rewriter), I32, rewriter)

    def high(x: Tensor) -> Tensor:
        return _rounded_shift(x, rewriter.scalar(16, x), rewriter)

    a, b = op.inputs[:2]
    low_a, low_b = low(a), low(b)
    upper, lower = split(binary("mul", low_a, low_b, rewriter), 16, rewriter)
    for x, y in (high(a), low_b), (low_a, high(b)):
        upper = binary("add", upper, low(binary("mul", x, y, rewriter)), rewriter)
    rewriter.replace(op, binary("add", binary(_LEFT, upper, 16, rewriter), lower, rewriter))


def multiply_as_rescale(op: Operator, rewriter: Rewriter) -> None:
    """mul(x, a positive constant, shift) = rescale(x), for a shift from 32 to 62"""
    shift = uniform_value(op.inputs[2], rewriter) or 0
    for x, other in op.inputs[:2], op.inputs[1::-1]:
        factor = uniform_value(other, rewriter) or 0
        if factor > 0 and 32 <= shift <= 62 and x.type == op.outputs[0].type:
            rewriter.replace(op, rescale(x, I32, Scaling(factor, shift), rewriter))
            return


def round_product_once(op: Operator, rewriter: Rewriter) -> None:
    """mul(a, b, shift) = (mul(a, b, 31) - bit 30 of the product) >> (shift - 31), rounded

    The square of -2^31 is too large for that. With one factor raised by 1 it rounds to the same,
    but for a shift of 63, where it is the only product that does not give 0.
    """
    (a, b), shift = op.inputs[:2], uniform_value(op.inputs[2], rewriter) or 0
    least = I32.range[0]
    if shift == 63 or all(value_range(x, rewriter.uses)[0] == least for x in (a, b)):
        larger = binary("maximum", a, b, rewriter)
        both_least = binary("sub", binary("maximum", larger, least + 1, rewriter), larger, rewriter)
        if shift == 63:
            rewriter.replace(op, both_least)
            return
        a = binary("add", a, both_least, rewriter)
    rounded = rewriter.create("mul", [a, b, rewriter.constant(I8, [31])])
    low = binary(_LEFT, binary("mul", a, b, rewriter), 1, rewriter)
    floor = binary("add", rounded, binary("arithmetic_right_shift", low, 31, rewriter), rewriter)
    rewriter.replace(op, _rounded_shift(floor, rewriter.scalar(shift - 31, floor), rewriter))
