"""Reductions, shifts and bit operations in terms of the U55's i32 arithmetic."""

from __future__ import annotations

import math

import numpy as np

from ....analysis.constant_values import constant_integer
from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor, either_order
from ....lowerings.fixed_point import rescale_by
from ....lowerings.reductions import halves_of, reduce_by_halves
from ....ops.window import PLAIN_WINDOW
from ..npu_limits import MOST_ARGMAX_LENGTH, MOST_AXIS
from .scaling import scaling_of, split

_LONG_ROW = 32
_LEAST_PIXELS = 16  # for which more operators pay


def reduce_before_widening(op: Operator, rewriter: Rewriter) -> None:
    """reduce_max(f(x)) = f(reduce_max(x)), where f is a rescale or a cast that keeps the order"""
    f = rewriter.producer(op.inputs[0], "rescale", "cast")
    if not f or f.inputs[0].dtype not in (I8, I16) or op.inputs[0].dtype is not I32:
        return
    if scaling_of(f) or (f.kind == "cast" and not f.attributes["input_unsigned"]):
        reduced = rewriter.copy(op, f.inputs[0])
        rewriter.replace(op, rewriter.copy(f, reduced))


def argmax_by_keys(op: Operator, rewriter: Rewriter) -> None:
    """argmax(x) = (reduce_max(x) << k) - reduce_max((x << k) - index), for indices below 2^k"""
    x, axis = op.inputs[0], op.attributes["axis"]
    length = x.sizes[axis]
    bits = (length - 1).bit_length()
    keys_fit = x.dtype in (I8, I16) and x.dtype.bits + bits < I32.bits
    if not keys_fit or op.outputs[0].dtype is not I32:
        return
    indices = np.arange(length).reshape([-1 if i == axis else 1 for i in range(len(x.sizes))])
    largest = rewriter.create("reduce_max", x, axis=axis)
    keys, top = (rewriter.mul(rewriter.cast(t, I32), 1 << bits) for t in (x, largest))
    keys = rewriter.sub(keys, indices)
    index = rewriter.sub(top, reduce_by_halves(rewriter, "reduce_max", keys, axis))
    rewriter.replace_reshaped(op, index)


def _halved(kind: str, x: Tensor, most: int, rewriter: Rewriter) -> Tensor:
    """The `maximum` or the `minimum` of the halves of its channels, until so few are left."""
    while (length := x.sizes[-1]) > most:
        halves = halves_of(rewriter, x, len(x.sizes) - 1, length)
        wide = [rescale_by(rewriter, each, I32, 1) for each in halves]
        x = rescale_by(rewriter, rewriter.create(kind, *wide), x.dtype, 1)
    return x


def shorten_long_rows(op: Operator, rewriter: Rewriter) -> None:
    """reduce_max(x, the channels) = reduce_max(maximum(their first half, their second half))"""
    x = op.inputs[0]
    is_along_rows = x.dtype in (I8, I16) and op.attributes["axis"] == len(x.sizes) - 1
    if is_along_rows and _LONG_ROW < x.sizes[-1] <= MOST_AXIS:
        rewriter.update(op, [_halved("maximum", x, _LONG_ROW, rewriter)])


def argmax_by_halves(op: Operator, rewriter: Rewriter) -> None:
    """argmax(x, the channels) = the low 7 bits of the least of index - 128 x, found by halves

    Vela's own has the same keys, and goes through each pixel's channels one by one.
    """
    x, result = op.inputs[0], op.outputs[0]
    if x.dtype is not I8 or result.dtype is not I32 or op.attributes["axis"] != len(x.sizes) - 1:
        return
    channels = x.sizes[-1]
    if not 1 < channels <= MOST_ARGMAX_LENGTH or result.type.size < _LEAST_PIXELS:
        return
    image = rewriter.reshape(x, (1, math.prod(x.sizes[:-2]), *x.sizes[-2:]))
    weight = rewriter.array(I8, np.full((1, 1, channels, 1), -128))
    operands = image, weight, np.arange(channels)
    sums = rewriter.create("depthwise_conv2d", *operands, **PLAIN_WINDOW, acc_type=I32, dtype=I32)
    keys = _halved("minimum", rescale_by(rewriter, sums, I16, 1), 1, rewriter)
    rows = rewriter.reshape(keys, image.sizes[:3])
    rewriter.replace_reshaped(op, split(rewriter.cast(rows, I32), 7, rewriter)[1])


def logical_shift_by_sign(op: Operator, rewriter: Rewriter) -> None:
    """x >>> n = (x >> n) - ((x >> 31) << (bits - 1 - n) << 1)"""
    if (dtype := op.inputs[0].dtype) in (I8, I16, I32):
        x, amount = (rewriter.cast(tensor, I32) for tensor in op.inputs)
        sign = rewriter.shift_right(x, 31)
        top = rewriter.shift_left(sign, rewriter.sub(dtype.bits - 1, amount))
        if dtype is I32:
            # For n = 0 the term is 2^32, which i32 does not have and does not need.
            top = rewriter.mul(top, rewriter.minimum(amount, 1))
        result = rewriter.sub(rewriter.shift_right(x, amount), top)
        rewriter.replace(op, rewriter.cast(rewriter.sub(result, top), dtype))


def not_as_subtraction(op: Operator, rewriter: Rewriter) -> None:
    """~x = -1 - x"""
    if (x := op.inputs[0]).dtype in (I8, I16, I32):
        rewriter.replace(op, rewriter.cast(rewriter.sub(-1, rewriter.cast(x, I32)), x.dtype))


def _masked(x: Tensor, mask: int, rewriter: Rewriter) -> Tensor:
    """x & mask. Each run of ones is the difference of `x` rounded down at its two ends."""

    def rounded_down(bit: int) -> Tensor:
        shifted = bit and rewriter.shift_right(x, bit)
        return rewriter.shift_left(shifted, bit) if shifted else x

    edges = [bit for bit in range(I32.bits) if (mask ^ mask << 1) >> bit & 1]
    result = rounded_down(edges.pop()) if mask < 0 else rewriter.mul(x, 0)
    for low, high in zip(edges[::2], edges[1::2], strict=True):
        run = rewriter.sub(rounded_down(low), rounded_down(high))
        result = rewriter.add(result, run) if mask < 0 or low != edges[0] else run
    return result


def bitwise_with_constant(op: Operator, rewriter: Rewriter) -> None:
    """x & c by shifts; x | c = (x & ~c) + c; x ^ c = (x & ~c) + (c - (x & c))"""
    result = op.outputs[0]
    for operand, other in either_order(op):
        fits = operand.type == result.type and result.dtype in (I8, I16, I32)
        if fits and (mask := constant_integer(other, rewriter.uses)) is not None:
            x = rewriter.cast(operand, I32)
            value = _masked(x, mask if op.kind == "bitwise_and" else ~mask, rewriter)
            if op.kind == "bitwise_or":
                value = rewriter.add(value, mask)
            elif op.kind == "bitwise_xor":
                flipped = rewriter.sub(mask, _masked(x, mask, rewriter))
                value = rewriter.add(value, flipped)
            rewriter.replace(op, rewriter.cast(value, result.dtype))
            return


def round_once(op: Operator, rewriter: Rewriter) -> None:
    """INEXACT_ROUND allows any rounding near enough, and so SINGLE_ROUND, which the NPU does."""
    if op.attributes["rounding_mode"] == "INEXACT_ROUND":
        rewriter.update(op, rounding_mode="SINGLE_ROUND")
