"""Softmax and the norms. Each divides a tensor by a statistic of its own, and stays wide inside."""

from __future__ import annotations

import math

import numpy as np

from ....analysis.sums import Sum
from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ....lowerings.fixed_point import SAFE_I32
from ....lowerings.reductions import reduce_as_columns, reduce_over
from ...composites.masks import MASKED
from ..emitter import Emitter
from ..encoding import TABLE_STEP, Accumulator, Encoding, Value
from .base import Encodings, Layer, Range, around_zero

_ONE = I16.range[1]
NEGLIGIBLE = 12.0
"""exp(-12) is 0 in 15 bits."""
_FRACTIONS = 64
"""Of an input's step, in which its mean is computed."""
_POINT = 24
"""Bits behind the point of an inverted mantissa."""
_MULTIPLIER_SHIFT = 31


def takes_softmax(op: Operator) -> bool:
    """Whether the sum of a row fits."""
    return Sum(op.inputs[0], op.attributes["axes"]).length * _ONE < 2**30


class Softmax(Layer):
    gives_wide = isolates_input = loses_inside = True

    def __init__(self, op: Operator, *, may_be_masked: bool) -> None:
        super().__init__(op, op.inputs)
        self.rows, self.takes_wide = Sum(op.inputs[0], op.attributes["axes"]), may_be_masked

    def worst_case(self, known: Encodings) -> Range:
        return 0, 1

    def significant(self, values: Array) -> Array:
        peaks = values.max(self.rows.axes, keepdims=True)
        return np.where(peaks > MASKED, np.maximum(values, peaks - NEGLIGIBLE), 0)

    def lower(self, emit: Emitter) -> Value:
        logits, encoding = emit.values[self.rows.source]
        peaks = _row_maxima(emit, logits, self.rows)
        a, b = (emit.widen(Value(tensor, encoding)).tensor for tensor in (logits, peaks))
        gaps = Accumulator(emit.sub(a, b), encoding.scale, 2**encoding.dtype.bits)
        if encoding.dtype is I8:
            scale = encoding.scale / TABLE_STEP
        else:
            scale = min(2 * encoding.scale, NEGLIGIBLE / 2**15)
        exponents = emit.narrow(gaps, Encoding(I16, scale))
        powers = emit.lookup(exponents, lambda x: np.exp(np.minimum(x, 0)), Encoding(I16, 1 / _ONE))
        # A rescale here might be merged with the table's own, and then cost more tables.
        terms = Accumulator(emit.cast(powers.tensor, I32), 1 / _ONE, _ONE)
        total = emit.sum(terms, self.rows.axes)
        return _divide(emit, terms, total, 1, self.rows, emit.planned(self.output))


def _row_maxima(emit: Emitter, x: Tensor, rows: Sum) -> Tensor:
    count = math.prod(rows.shape)
    if rows.axes == (len(rows.shape) - 1,) and 1 < count <= emit.preferences.most_channels:
        maxima = reduce_as_columns(emit, "reduce_max", emit.reshape(x, (1, count, rows.length)))
        return emit.reshape(maxima, rows.shape)
    return reduce_over(emit, "reduce_max", x, rows.axes)


class Norm(Layer):
    """The layer, group, instance and RMS norms, and scaling to unit length."""

    gives_wide = isolates_input = loses_inside = True

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs)
        # In terms of a sum: rows.factor * x / sqrt(sum(x * x) + epsilon)
        rows = Sum(op.inputs[0], op.attributes["axes"])
        self.rows = rows._replace(factor=math.sqrt(rows.length))
        self.epsilon = op.attributes["epsilon"] * rows.length

    def worst_case(self, known: Encodings) -> Range:
        return around_zero(self.rows.factor)

    def lower(self, emit: Emitter) -> Value:
        value, axes = emit.values[self.rows.source], self.rows.axes
        x = self._centered(emit, value) if self.op.attributes["centers"] else emit.widen(value)
        room = 2**30 / x.tensor.sizes[axes[-1]]
        shift = max(0, math.ceil(math.log2(x.bound**2 / room)))
        squares = emit.mul(x.tensor, x.tensor, shift)
        total = emit.sum(Accumulator(squares, x.scale**2 * 2**shift, x.bound**2 / 2**shift), axes)
        total = emit.shrink(total._replace(bound=max(total.bound, self.epsilon / total.scale)), 1e9)
        # Never 0, so that a row of zeros gives zeros.
        flat = _as_channels(emit, total.tensor)
        epsilon = max(1, round(self.epsilon / total.scale))
        total = total._replace(tensor=emit.add(flat, epsilon))
        return _divide(emit, x, total, 2, self.rows, emit.planned(self.output))

    def _centered(self, emit: Emitter, value: Value) -> Accumulator:
        """With bits below the input's step, which the mean needs."""
        tensor, encoding = value
        fine = emit.mul(tensor, _FRACTIONS)
        x = Accumulator(fine, encoding.scale / _FRACTIONS, -encoding.dtype.range[0] * _FRACTIONS)
        total = emit.sum(x, self.rows.axes)
        total = total._replace(scale=total.scale / self.rows.length)
        mean = emit.narrow(total, Encoding(I32, x.scale)).tensor
        return Accumulator(emit.sub(x.tensor, mean), x.scale, 2 * x.bound)


def _divide(
    emit: Emitter, x: Accumulator, total: Accumulator, root: int, rows: Sum, to: Encoding
) -> Value:
    """rows.factor * x / total ** (1 / root), for a `root` of 1 or 2 and quotients up to 1.

    Only the mantissa is inverted, so the result is as precise for a small total as for a large one.
    """
    mantissa, exponent = normalized(emit, _as_channels(emit, total.tensor), root)
    inverse = _inverse_root(emit, mantissa, root)

    # The multiplier takes every factor, so that a plain shift gives the result's scale.
    scale = max(to.scale, 4 * rows.factor / SAFE_I32)
    factor = rows.factor * x.scale / scale / (total.scale * 2 ** (31 - root)) ** (1 / root)
    shift = min(math.floor(math.log2((_ONE - 1) / factor)), 62)
    fine_factor = round(factor * 2 ** (shift + _MULTIPLIER_SHIFT - _POINT))
    multiplier = emit.shift_left(emit.mul(inverse, fine_factor, _MULTIPLIER_SHIFT), exponent)
    taken = min(shift, emit.preferences.most_product_shift)
    if 0 < root * (shift - taken) <= math.log2(2**31 / total.bound):  # its low bits are all 0
        multiplier, shift = emit.shift_right(multiplier, shift - taken), taken
    quotient = emit.mul(x.tensor, emit.reshape(multiplier, rows.shape), taken)
    scale /= 2 ** (shift - taken)
    bound = 2 * rows.factor / scale + 1
    if taken >= _MULTIPLIER_SHIFT:
        bound = min(bound, x.bound + 1)
    return emit.narrow(Accumulator(quotient, scale, bound), to)


def normalized(emit: Emitter, x: Tensor, root: int) -> tuple[Tensor, Tensor]:
    """As a float is: `x << (root * exponent)`, with all the bits that i32 has, and the exponent."""
    exponent = left = emit.sub(emit.create("clz", x), 1)
    if root == 2:
        exponent = emit.shift_right(left, 1)
        left = emit.add(exponent, exponent)
    return emit.shift_left(x, left), exponent


def _inverse_root(emit: Emitter, mantissa: Tensor, root: int) -> Tensor:
    """m ** (-1 / root), for m from 1 to 2**root with `31 - root` bits behind the point.

    A table gives 8 bits, and a step of Newton's method doubles them:
    y' = y * (root + 1 - m * y**root) / root
    """
    point = 31 - root
    index = emit.narrow(
        Accumulator(mantissa, 2.0**-point, 2**31), Encoding.covering(I8, 0, 2**root)
    )
    guess = emit.lookup(index, lambda m: m.clip(1) ** (-1 / root), Encoding.covering(I8, 0, 1))
    y = emit.widen(guess, 2.0**-_POINT).tensor
    product = emit.mul(mantissa, y, point)
    if root == 2:
        product = emit.mul(product, y, _POINT)
    correction = emit.sub((root + 1) << _POINT, product)
    return emit.mul(y, correction, _POINT + root - 1)


def _as_channels(emit: Emitter, statistic: Tensor) -> Tensor:
    """For a consumer that would waste most of its work on a last axis of size 1."""
    if not emit.preferences.most_channels:
        return statistic
    return emit.reshape(statistic, (1, 1, 1, statistic.type.size))
