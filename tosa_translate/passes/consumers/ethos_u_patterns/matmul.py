"""The i16 `matmul`, which the U55 lacks, by long multiplication."""

from __future__ import annotations

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor
from ...rewriter import Rewriter
from .building import binary, cast, rescale, sizes
from .values import Scaling, scaling_of

_MOST_SUMMED = 1 << 14
"""So that the sums of the bytes' products fit i32."""


def _split(x: Tensor, bits: int, rewriter: Rewriter) -> tuple[Tensor, Tensor]:
    """divmod(x, 2^bits)"""
    high = binary("arithmetic_right_shift", x, bits, rewriter)
    return high, binary("sub", x, binary("logical_left_shift", high, bits, rewriter), rewriter)


def _bytes(x: Tensor, rewriter: Rewriter) -> list[tuple[Tensor, Tensor]]:
    """The high and the low byte as i8, each with its zero point."""
    high, low = _split(cast(x, I32, rewriter), 8, rewriter)
    low = rescale(low, I8, Scaling(output_zp=-128), rewriter)
    zero_points = (rewriter.constant(I8, [n]) for n in (0, -128))
    return list(zip((cast(high, I8, rewriter), low), zero_points, strict=True))


def multiply_by_bytes(op: Operator, rewriter: Rewriter) -> None:
    """rescale(matmul(a, b)) for i16 = the same from four i8 matmuls, carried in 16-bit digits"""
    last = rewriter.sole_user(op.outputs[0], "rescale")
    scaling, (a, b) = scaling_of(last), op.inputs[:2]
    if not (last and scaling and a.dtype is I16 and 16 < scaling.shift < 63):
        return
    if sizes(a)[-1] > _MOST_SUMMED:
        return

    def add(x: Tensor, y: Tensor | int) -> Tensor:
        return binary("add", x, y, rewriter)

    def scaled(x: Tensor) -> Tensor:
        return binary("mul", x, scaling.multiplier, rewriter)

    def shifted(x: Tensor, bits: int) -> Tensor:
        kind = "logical_left_shift" if bits > 0 else "arithmetic_right_shift"
        return binary(kind, x, abs(bits), rewriter)

    rows, columns = _bytes(a, rewriter), _bytes(b, rewriter)
    high, mixed, other_mixed, low = (
        rewriter.create("matmul", [x, y, x_zp, y_zp], I32)
        for x, x_zp in rows
        for y, y_zp in columns
    )
    carry, middle = _split(add(mixed, other_mixed), 8, rewriter)
    more, digit_0 = _split(add(low, shifted(middle, 8)), 16, rewriter)
    digit_2, digit_1 = _split(add(add(high, carry), more), 16, rewriter)
    # The product with the multiplier, without its lowest digit, which the shift drops.
    carry, lower = _split(add(scaled(digit_1), shifted(scaled(digit_0), -16)), 16, rewriter)
    upper, shift = add(scaled(digit_2), carry), scaling.shift
    if shift > 32:
        result = shifted(add(upper, 1 << shift - 33), 32 - shift)
    else:
        result = add(shifted(upper, 32 - shift), shifted(add(lower, 1 << shift - 17), 16 - shift))
    if (dtype := last.outputs[0].dtype) is not I32:
        limit = 1 << I16.bits  # a rescale saturates, but is not defined for every i32
        result = binary("minimum", binary("maximum", result, -limit, rewriter), limit, rewriter)
        result = rescale(result, dtype, Scaling(output_zp=scaling.output_zp), rewriter)
    rewriter.replace(last, result)
