"""Spells functions of two tensors so that Vela fuses their rescales.

These rewrites are not exact for every scale. So each is tried on all the values that it can get.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ...rewriter import Rewriter
from .building import binary, rescale, sizes
from .values import ALL_I8, Scaling, constant_value, data_operands, function_values, scaling_of

_LARGER_SCALE = 2.0**19
"""The U55 scales one operand of an add freely, if the other's scale is this."""

_NUDGES = [0] + [sign << bits for bits in range(3, 12) for sign in (1, -1)]


class _Operand(NamedTuple):
    """An i32 tensor that is about `scale * (source - zero_point)`, for an i8 `source`."""

    source: Tensor
    scale: float
    zero_point: int
    is_one_rescale: bool
    values: dict[Tensor, Array]  # all that `source` can have, and the constant that it stands for


def _operand(tensor: Tensor, rewriter: Rewriter) -> _Operand | None:
    if tensor.is_constant:
        return _constant_operand(tensor, rewriter)
    scale, rescales = 1.0, 0
    while tensor.dtype is I32 and (op := rewriter.producer(tensor, "rescale", "reshape")):
        if op.kind == "rescale":
            if not (scaling := scaling_of(op)):
                return None
            scale, rescales = scale * scaling.scale, rescales + 1
            if (x := op.inputs[0]).dtype is I8:
                return _Operand(x, scale, scaling.input_zp, rescales == 1, {x: ALL_I8})
        tensor = op.inputs[0]
    return None


def _constant_operand(tensor: Tensor, rewriter: Rewriter) -> _Operand | None:
    """Finds the i8 constant again that a rescale was folded into. Vela fuses only equal types."""
    distinct, positions = np.unique(tensor.numpy(), return_inverse=True)
    largest = float(np.abs(distinct.astype(np.int64)).max())
    if tensor.dtype is not I32 or len(distinct) > len(ALL_I8) or not largest:
        return None
    steps = largest / np.arange(1, len(ALL_I8))[:, None]
    errors = np.abs(np.rint(distinct / steps) * steps - distinct).max(axis=1)
    scale = 1.0 if largest < len(ALL_I8) else float(steps[np.argmax(errors <= 2), 0])
    levels = np.rint(distinct / scale).astype(np.int64)
    zero_point = 0 if np.abs(levels).max() <= 127 else -128 - min(int(levels[0]), 0)
    if (levels := levels + zero_point)[-1] > 127:
        return None
    source = rewriter.array(I8, levels[positions].reshape(sizes(tensor)))
    return _Operand(
        source, scale, zero_point, False, {source: levels.astype(np.int8), tensor: distinct}
    )


def _scaling(scale: float, input_zp: int = 0, output_zp: int = 0, nudge: int = 0) -> Scaling:
    fraction, exponent = math.frexp(scale)
    multiplier = min(round(fraction * 2**31) + nudge, I32.range[1])
    return Scaling(multiplier, 31 - exponent, input_zp, output_zp)


def _pairs(a: _Operand, b: _Operand) -> dict[Tensor, Array]:
    """Every value of the one with every value of the other."""
    rows = {tensor: values[:, None] for tensor, values in a.values.items()}
    return rows | {tensor: values[None, :] for tensor, values in b.values.items()}


def rescale_each_addend_once(op: Operator, rewriter: Rewriter) -> None:
    """rescale(rescale(rescale(a)) + rescale(b)) = rescale(rescale(a) + rescale(b, by 2^19))"""
    last = rewriter.sole_user(op.outputs[0], "rescale")
    if not (last and (final := scaling_of(last))) or last.outputs[0].dtype is not I8:
        return
    a, b = (_operand(tensor, rewriter) for tensor in op.inputs)
    if not (a and b) or a.source is b.source:
        return
    larger = max(a.scale, b.scale)
    is_whole = a.scale.is_integer() and b.scale.is_integer() and larger < 1 << 15
    if (
        a.is_one_rescale
        and b.is_one_rescale
        and (is_whole or larger == _LARGER_SCALE != min(a.scale, b.scale))
    ):
        return
    factor = (1 if a.scale == b.scale else _LARGER_SCALE) / larger
    if not min(a.scale, b.scale) * factor > 2**-30 or not 2**-30 < final.scale / factor < 2**8:
        return
    pairs, rounding = _pairs(a, b), last.attributes["rounding_mode"]
    if (expected := function_values(last.outputs[0], rewriter, pairs, reshaped=True)) is None:
        return
    for nudge in _NUDGES:
        addends = []
        for operand, old in zip((a, b), op.inputs, strict=True):
            scale = operand.scale * factor if operand.scale != larger else round(larger * factor)
            scaling = _scaling(scale, operand.zero_point, nudge=nudge * (operand.scale != larger))
            source = rewriter.reshape(operand.source, sizes(old))
            pairs[source] = pairs[operand.source]
            addends.append(rescale(source, I32, scaling, rewriter, rounding))
        scaling = _scaling(final.scale / factor, 0, final.output_zp, nudge * (a.scale == b.scale))
        result = rescale(
            binary(op.kind, addends[0], addends[1], rewriter), I8, scaling, rewriter, rounding
        )
        values = function_values(result, rewriter, pairs)
        if values is not None and np.array_equal(values, expected):
            rewriter.replace(last, result)
            return


def widen_by_multiplying(op: Operator, rewriter: Rewriter) -> None:
    """rescale(an i32) + rescale(b, by a whole n) = rescale(an i32) + b * n, for b of i16

    Vela cannot fuse such an add, and widens by two operators where `mul` is one.
    """
    for tensors in op.inputs, op.inputs[::-1]:
        wide, narrow = (rewriter.producer(tensor, "rescale") for tensor in tensors)
        if wide and narrow and (wide.inputs[0].dtype, narrow.inputs[0].dtype) == (I32, I16):
            scaling = scaling_of(narrow)
            is_whole = scaling and scaling.scale.is_integer() and scaling.shift < 32
            if scaling and is_whole and scaling.scale <= I16.range[1]:
                product = binary("mul", narrow.inputs[0], int(scaling.scale), rewriter)
                rewriter.replace(narrow, product)


def narrow_constant_factor(op: Operator, rewriter: Rewriter) -> None:
    """rescale(x, by 1) * c = rescale(x, by 1) * rescale(c as i8, by 1)"""
    for factor, other in op.inputs[:2], op.inputs[1::-1]:
        x = other.is_constant and not factor.is_constant and _operand(factor, rewriter)
        if x and x.scale == 1 and (c := _operand(other, rewriter)) and c.scale == 1:
            wide = rescale(c.source, I32, Scaling(input_zp=c.zero_point), rewriter)
            rewriter.update(op, [factor, wide, op.inputs[2]])
            return


def prelu_as_maximum(op: Operator, rewriter: Rewriter) -> None:
    """select(x >= 0, p(x), q(x, slope)) = maximum(p, q), if no slope is above 1; or minimum"""
    if op.outputs[0].dtype is not I8 or any(t.type != op.outputs[0].type for t in op.inputs[1:]):
        return
    rescales = [rewriter.producer(tensor, "rescale") for tensor in op.inputs[1:]]
    products = [each and rewriter.producer(each.inputs[0], "mul") for each in rescales]
    if not (product := next(filter(None, products), None)):
        return
    for factor, slopes in data_operands(product), data_operands(product)[::-1]:
        x, values = _operand(factor, rewriter), constant_value(slopes, rewriter)
        if not x or values is None or len(values := np.unique(values)) > len(ALL_I8):
            continue
        pairs = {x.source: ALL_I8[:, None], slopes: values[None, :]}
        expected = function_values(op.outputs[0], rewriter, pairs)
        wide = [rescale(tensor, I32, Scaling(), rewriter) for tensor in op.inputs[1:]]
        for kind in "maximum", "minimum":
            result = rescale(binary(kind, wide[0], wide[1], rewriter), I8, Scaling(), rewriter)
            found = function_values(result, rewriter, pairs)
            if expected is not None and found is not None and np.array_equal(found, expected):
                rewriter.replace(op, result)
                return
