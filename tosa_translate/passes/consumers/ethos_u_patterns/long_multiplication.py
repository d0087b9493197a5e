"""Sums of i16 products that the NPU cannot hold, from those of the bytes, in 16-bit digits."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array
from ...rewriter import Rewriter
from .building import binary, cast, clipped, narrowed, rescale, sizes, split
from .values import Scaling, constant_value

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
    high, low = split(cast(x, I32, rewriter), 8, rewriter)
    low = rescale(low, I8, Scaling(output_zp=-128), rewriter)
    zero_points = (rewriter.constant(I8, [n]) for n in (0, -128))
    return list(zip((cast(high, I8, rewriter), low), zero_points, strict=True))


class _Digits:
    """Arithmetic on tensors of one rank, and on arrays that have a value for each channel."""

    def __init__(self, like: Tensor, rewriter: Rewriter) -> None:
        self.rank, self.rewriter = len(sizes(like)), rewriter

    def apply(self, kind: str, x: Tensor, y: Tensor | Array | int) -> Tensor:
        if isinstance(y, Tensor):
            return binary(kind, x, y, self.rewriter)
        if kind != "mul" and not np.any(y):
            return x
        row = np.reshape(y, (1,) * (self.rank - 1) + (-1,))
        return binary(kind, x, self.rewriter.array(I32, row), self.rewriter)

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
    return clipped(digit, -0xFFFF, 0xFFFF, rewriter)


def multiply_by_bytes(op: Operator, rewriter: Rewriter) -> None:
    """rescale(matmul(a, b)) for i16 = the same from four i8 matmuls"""
    scale, (a, b) = _scale_after(op, rewriter), op.inputs[:2]
    if not scale or sizes(a)[-1] > _MOST_SUMMED:
        return
    rows, columns, digits = _bytes(a, rewriter), _bytes(b, rewriter), _Digits(a, rewriter)
    high, mixed, other_mixed, low = (
        rewriter.create("matmul", [x, y, x_zp, y_zp], I32)
        for x, x_zp in rows
        for y, y_zp in columns
    )
    carry, middle = digits.split(digits.add(mixed, other_mixed), 8)
    more, digit_0 = digits.split(digits.add(low, digits.left(middle, 8)), 16)
    digits.rescale(digits.add(high, carry, more), digit_0, scale)


def convolve_by_bytes(op: Operator, rewriter: Rewriter) -> None:
    """rescale(conv(x, w, bias)) for i16 = the same from an i8 convolution of each byte of x"""
    scale = _scale_after(op, rewriter)
    weight, bias = (constant_value(tensor, rewriter) for tensor in op.inputs[1:3])
    if not scale or weight is None or bias is None:
        return
    centered = np.abs(weight.astype(np.int64) - (numbers(op.inputs[4]) or (0,))[0])
    taps = (0, 1) if op.kind == "depthwise_conv2d" else tuple(range(1, weight.ndim))
    if centered.sum(taps).max() * 255 + (1 << 17) > I32.range[1]:
        return
    x, digits = op.inputs[0], _Digits(op.inputs[0], rewriter)
    attributes = {**op.attributes, "acc_type": I32}
    no_bias = rewriter.constant(I32, [0])
    high, low = (
        rewriter.create(op.kind, [byte, op.inputs[1], no_bias, zp, op.inputs[4]], I32, **attributes)
        for byte, zp in _bytes(x, rewriter)
    )
    carry, middle = digits.split(high, 8)
    more, digit_0 = digits.split(digits.add(low, digits.left(middle, 8), bias & 0xFFFF), 16)
    digits.rescale(digits.add(digits.add(carry, more), bias >> 16), digit_0, scale)
