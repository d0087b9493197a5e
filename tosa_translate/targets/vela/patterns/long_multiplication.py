"""Sums of i16 products that the NPU cannot hold, from those of the bytes, in 16-bit digits."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ....analysis.constant_values import constant_value
from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array
from ....lowerings.fixed_point import rescale_by
from .scaling import narrowed, split

_MOST_SUMMED = 1 << 14
"""So that the sums of the bytes' products fit i32."""


class _Scale(NamedTuple):
    """Of the rescale of an i48, for each channel or for all."""

    rescale: Operator
    multiplier: Array
    shift: Array


def _scale_after(op: Operator, rewriter: Rewriter) -> _Scale | None:
    last = rewriter.sole_user(op.outputs[0], "rescale")
    if not last or op.inputs[0].dtype is not I16 or last.attributes["output_unsigned"]:
        return None
    if not all(tensor.is_constant for tensor in last.inputs[1:]):
        return None
    multiplier, shift = (tensor.numpy().astype(np.int64) for tensor in last.inputs[1:3])
    spare = np.minimum(15 - np.frexp(multiplier)[1], 17 - shift).clip(0)
    multiplier, shift = multiplier << spare, shift + spare
    return _Scale(last, multiplier, shift) if shift.min() > 16 and shift.max() < 63 else None


def _bytes(x: Tensor, rewriter: Rewriter) -> list[tuple[Tensor, Tensor]]:
    """The high and the low byte as i8, each with its zero point."""
    high, low = split(rewriter.cast(x, I32), 8, rewriter)
    low = rescale_by(rewriter, low, I8, 1, output_zp=-128)
    zero_points = (rewriter.constant(I8, [n]) for n in (0, -128))
    return list(zip((rewriter.cast(high, I8), low), zero_points, strict=True))


class _Digits:
    """Arithmetic on tensors of one rank, and on arrays that have a value for each channel."""

    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter

    def apply(self, kind: str, x: Tensor, y: Tensor | Array | int) -> Tensor:
        attributes: dict[str, Any] = {"round": False} if kind == "arithmetic_right_shift" else {}
        if isinstance(y, Tensor):
            return self.rewriter.create(kind, x, y, **attributes)
        if kind != "mul" and not np.any(y):
            return x
        return self.rewriter.create(kind, x, np.reshape(y, -1), **attributes)

    def add(self, x: Tensor, *others: Tensor | Array) -> Tensor:
        for other in others:
            x = self.apply("add", x, other)
        return x

    def left(self, x: Tensor, bits: Array | int) -> Tensor:
        return self.apply("logical_left_shift", x, bits)

    def right(self, x: Tensor, bits: Array | int) -> Tensor:
        return self.apply("arithmetic_right_shift", x, bits)

    def split(self, x: Tensor, bits: int) -> tuple[Tensor, Tensor]:
        return split(x, bits, self.rewriter)

    def rescale(self, upper: Tensor, digit_0: Tensor, scale: _Scale) -> None:
        """Replaces the rescale of `(upper << 16) + digit_0`."""
        last, multiplier, shift = scale
        digits = digit_0, *self.split(upper, 16)[::-1]
        low, middle, high = (
            self.apply("mul", _bounded(digit, self.rewriter), multiplier) for digit in digits
        )
        # The product, without its lowest digit, which the shift drops.
        carry, lower = self.split(self.add(middle, self.right(low, 16)), 16)
        is_far = shift > 32
        upper = self.add(high, carry, is_far << (shift - 33).clip(0))
        result = self.left(self.right(upper, (shift - 32).clip(0)), (32 - shift).clip(0))
        if not is_far.all():
            lower = self.add(lower, ~is_far << (shift - 17).clip(0, 15))
            result = self.add(result, self.right(lower, (shift - 16).clip(0, 16)))
        (output_zp,) = numbers(last.inputs[4]) or (0,)
        result = narrowed(result, last.outputs[0].dtype, self.rewriter, output_zp)
        self.rewriter.replace(last, result)


def _bounded(digit: Tensor, rewriter: Rewriter) -> Tensor:
    """The same values, in a form from which it follows that a product does not overflow."""
    return rewriter.clamp(digit, -0xFFFF, 0xFFFF)


def multiply_by_bytes(op: Operator, rewriter: Rewriter) -> None:
    """rescale(matmul(a, b)) for i16 = the same from four i8 matmuls"""
    scale, (a, b) = _scale_after(op, rewriter), op.inputs[:2]
    if not scale or a.sizes[-1] > _MOST_SUMMED:
        return
    rows, columns, digits = _bytes(a, rewriter), _bytes(b, rewriter), _Digits(rewriter)
    high, mixed, other_mixed, low = (
        rewriter.create("matmul", x, y, x_zp, y_zp, dtype=I32)
        for x, x_zp in rows
        for y, y_zp in columns
    )
    carry, middle = digits.split(digits.add(mixed, other_mixed), 8)
    more, digit_0 = digits.split(digits.add(low, digits.left(middle, 8)), 16)
    digits.rescale(digits.add(high, carry, more), digit_0, scale)


def convolve_by_bytes(op: Operator, rewriter: Rewriter) -> None:
    """rescale(conv(x, w, bias)) for i16 = the same from an i8 convolution of each byte of x"""
    scale = _scale_after(op, rewriter)
    weight, bias = (constant_value(tensor, rewriter.uses) for tensor in op.inputs[1:3])
    if not scale or weight is None or bias is None:
        return
    centered = np.abs(weight.astype(np.int64) - (numbers(op.inputs[4]) or (0,))[0])
    taps = (0, 1) if op.kind == "depthwise_conv2d" else tuple(range(1, weight.ndim))
    if centered.sum(taps).max() * 255 + (1 << 17) > I32.range[1]:
        return
    x, digits = op.inputs[0], _Digits(rewriter)
    high, low = (
        rewriter.copy(op, byte, op.inputs[1], 0, zp, dtype=I32, acc_type=I32)
        for byte, zp in _bytes(x, rewriter)
    )
    carry, middle = digits.split(high, 8)
    more, digit_0 = digits.split(digits.add(low, digits.left(middle, 8), bias & 0xFFFF), 16)
    digits.rescale(digits.add(digits.add(carry, more), bias >> 16), digit_0, scale)
