"""Reductions, shifts and bit operations in terms of the U55's i32 arithmetic."""

from __future__ import annotations

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor
from ...rewriter import Rewriter
from .building import binary, cast, crop, reapply, sizes
from .values import scaling_of, uniform_value

_SHIFT_RIGHT = "arithmetic_right_shift"


def reduce_before_widening(op: Operator, rewriter: Rewriter) -> None:
    """reduce_max(f(x)) = f(reduce_max(x)), where f is a rescale or a cast that keeps the order"""
    f = rewriter.producer(op.inputs[0], "rescale", "cast")
    if not f or f.inputs[0].dtype not in (I8, I16) or op.inputs[0].dtype is not I32:
        return
    if scaling_of(f) or (f.kind == "cast" and not f.attributes["input_unsigned"]):
        reduced = rewriter.create(op.kind, f.inputs[:1], **op.attributes)
        rewriter.replace(op, reapply(f, rewriter, reduced))


def _reduced_by_halves(kind: str, x: Tensor, axis: int, rewriter: Rewriter) -> Tensor:
    while (length := sizes(x)[axis]) > 1:
        half = (length + 1) // 2
        a, b = (crop(x, {axis: (start, half)}, rewriter) for start in (0, length - half))
        x = binary(kind, a, b, rewriter)
    return x


def reduce_by_halves(op: Operator, rewriter: Rewriter) -> None:
    """reduce_max(x) = reduce_max(maximum(the first half of x, the second half))"""
    if op.inputs[0].dtype is I32:
        kind = {"reduce_max": "maximum", "reduce_min": "minimum"}[op.kind]
        rewriter.replace(
            op, _reduced_by_halves(kind, op.inputs[0], op.attributes["axis"], rewriter)
        )


def argmax_by_keys(op: Operator, rewriter: Rewriter) -> None:
    """argmax(x) = (reduce_max(x) << k) - reduce_max((x << k) - index), for indices below 2^k"""
    x, axis = op.inputs[0], op.attributes["axis"]
    length = sizes(x)[axis]
    bits = (length - 1).bit_length()
    if (
        x.dtype not in (I8, I16)
        or x.dtype.bits + bits >= I32.bits
        or op.outputs[0].dtype is not I32
    ):
        return
    indices = np.arange(length).reshape([-1 if i == axis else 1 for i in range(len(sizes(x)))])
    largest = rewriter.create("reduce_max", [x], axis=axis)
    keys, top = (binary("mul", cast(t, I32, rewriter), 1 << bits, rewriter) for t in (x, largest))
    keys = binary("sub", keys, rewriter.array(I32, indices), rewriter)
    index = binary("sub", top, _reduced_by_halves("maximum", keys, axis, rewriter), rewriter)
    rewriter.replace(op, rewriter.reshape(index, sizes(op.outputs[0])))


def shift_in_i32(op: Operator, rewriter: Rewriter) -> None:
    """shift(x, n) = cast(shift(cast(x, i32), cast(n, i32)))"""
    if (dtype := op.inputs[0].dtype) in (I8, I16):
        wide = [cast(tensor, I32, rewriter) for tensor in op.inputs]
        rewriter.replace(op, cast(rewriter.create(op.kind, wide, **op.attributes), dtype, rewriter))


def logical_shift_by_sign(op: Operator, rewriter: Rewriter) -> None:
    """x >>> n = (x >> n) - ((x >> 31) << (bits - 1 - n) << 1)"""
    if (dtype := op.inputs[0].dtype) in (I8, I16, I32):
        x, amount = (cast(tensor, I32, rewriter) for tensor in op.inputs)
        sign = binary(_SHIFT_RIGHT, x, 31, rewriter)
        top = binary(
            "logical_left_shift", sign, binary("sub", dtype.bits - 1, amount, rewriter), rewriter
        )
        if dtype is I32:
            # For n = 0 the term is 2^32, which i32 does not have and does not need.
            top = binary("mul", top, binary("minimum", amount, 1, rewriter), rewriter)
        result = binary("sub", binary(_SHIFT_RIGHT, x, amount, rewriter), top, rewriter)
        rewriter.replace(op, cast(binary("sub", result, top, rewriter), dtype, rewriter))


def not_as_subtraction(op: Operator, rewriter: Rewriter) -> None:
    """~x = -1 - x"""
    if (x := op.inputs[0]).dtype in (I8, I16, I32):
        rewriter.replace(
            op, cast(binary("sub", -1, cast(x, I32, rewriter), rewriter), x.dtype, rewriter)
        )


def _masked(x: Tensor, mask: int, rewriter: Rewriter) -> Tensor:
    """x & mask. Each run of ones is the difference of `x` rounded down at its two ends."""

    def rounded_down(bit: int) -> Tensor:
        shifted = bit and binary(_SHIFT_RIGHT, x, bit, rewriter)
        return binary("logical_left_shift", shifted, bit, rewriter) if shifted else x

    edges = [bit for bit in range(I32.bits) if (mask ^ mask << 1) >> bit & 1]
    result = rounded_down(edges.pop()) if mask < 0 else binary("mul", x, 0, rewriter)
    for low, high in zip(edges[::2], edges[1::2], strict=True):
        run = binary("sub", rounded_down(low), rounded_down(high), rewriter)
        result = binary("add", result, run, rewriter) if mask < 0 or low != edges[0] else run
    return result


def bitwise_with_constant(op: Operator, rewriter: Rewriter) -> None:
    """x & c by shifts; x | c = (x & ~c) + c; x ^ c = (x & ~c) + (c - (x & c))"""
    result = op.outputs[0]
    for operand, other in op.inputs, op.inputs[::-1]:
        fits = operand.type == result.type and result.dtype in (I8, I16, I32)
        if fits and (mask := uniform_value(other, rewriter)) is not None:
            x = cast(operand, I32, rewriter)
            value = _masked(x, mask if op.kind == "bitwise_and" else ~mask, rewriter)
            if op.kind == "bitwise_or":
                value = binary("add", value, mask, rewriter)
            elif op.kind == "bitwise_xor":
                flipped = binary("sub", mask, _masked(x, mask, rewriter), rewriter)
                value = binary("add", value, flipped, rewriter)
            rewriter.replace(op, cast(value, result.dtype, rewriter))
            return


def round_once(op: Operator, rewriter: Rewriter) -> None:
    """INEXACT_ROUND allows any rounding near enough, and so SINGLE_ROUND, which the NPU does."""
    if op.attributes["rounding_mode"] == "INEXACT_ROUND":
        rewriter.update(op, rounding_mode="SINGLE_ROUND")
