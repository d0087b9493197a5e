"""Spells functions of two tensors so that Vela fuses their rescales.

These rewrites are not exact for every scale. So each is tried on all the values that it can get.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....analysis.constant_values import constant_value
from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor, data_operands, either_order
from ....ir.packing import Array
from ....lowerings.fixed_point import fixed_point, rescale_by
from ..npu_limits import ADDEND_SHIFT
from .scaling import ALL_I8, Scaling, scaling_of, values_or_none

_LARGER_SCALE = 2.0 ** ADDEND_SHIFT[I8]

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
    source = rewriter.array(I8, levels[positions].reshape(tensor.sizes))
    return _Operand(
        source, scale, zero_point, False, {source: levels.astype(np.int8), tensor: distinct}
    )


def _scaling(scale: float, input_zp: int = 0, output_zp: int = 0, nudge: int = 0) -> Scaling:
    multiplier, shift = map(int, fixed_point(scale))
    return Scaling(min(multiplier + nudge, I32.range[1]), shift, input_zp, output_zp)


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
    is_fusable = is_whole or larger == _LARGER_SCALE != min(a.scale, b.scale)
    if a.is_one_rescale and b.is_one_rescale and is_fusable:
        return
    factor = (1 if a.scale == b.scale else _LARGER_SCALE) / larger
    if not min(a.scale, b.scale) * factor > 2**-30 or not 2**-30 < final.scale / factor < 2**8:
        return
    pairs, rounding = _pairs(a, b), last.attributes["rounding_mode"]
    if (expected := values_or_none(last.outputs[0], pairs, rewriter, reshaped=True)) is None:
        return
    for nudge in _NUDGES:
        addends = []
        for operand, old in zip((a, b), op.inputs, strict=True):
            scale = operand.scale * factor if operand.scale != larger else round(larger * factor)
            scaling = _scaling(scale, operand.zero_point, nudge=nudge * (operand.scale != larger))
            source = rewriter.reshape(operand.source, old.sizes)
            pairs[source] = pairs[operand.source]
            addends.append(rewriter.rescale(source, I32, *scaling, rounding_mode=rounding))
        scaling = _scaling(final.scale / factor, 0, final.output_zp, nudge * (a.scale == b.scale))
        result = rewriter.rescale(
            rewriter.create(op.kind, addends[0], addends[1]), I8, *scaling, rounding_mode=rounding
        )
        values = values_or_none(result, pairs, rewriter)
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
                product = rewriter.mul(narrow.inputs[0], int(scaling.scale))
                rewriter.replace(narrow, product)


def narrow_constant_factor(op: Operator, rewriter: Rewriter) -> None:
    """rescale(x, by 1) * c = rescale(x, by 1) * rescale(c as i8, by 1)"""
    for factor, other in either_order(op):
        x = other.is_constant and not factor.is_constant and _operand(factor, rewriter)
        if x and x.scale == 1 and (c := _operand(other, rewriter)) and c.scale == 1:
            wide = rescale_by(rewriter, c.source, I32, 1, input_zp=c.zero_point)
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
        x, values = _operand(factor, rewriter), constant_value(slopes, rewriter.uses)
        if not x or values is None or len(values := np.unique(values)) > len(ALL_I8):
            continue
        pairs = {x.source: ALL_I8[:, None], slopes: values[None, :]}
        expected = values_or_none(op.outputs[0], pairs, rewriter)
        wide = [rescale_by(rewriter, tensor, I32, 1) for tensor in op.inputs[1:]]
        for kind in "maximum", "minimum":
            result = rescale_by(rewriter, rewriter.create(kind, wide[0], wide[1]), I8, 1)
            found = values_or_none(result, pairs, rewriter)
            if expected is not None and found is not None and np.array_equal(found, expected):
                rewriter.replace(op, result)
                return
