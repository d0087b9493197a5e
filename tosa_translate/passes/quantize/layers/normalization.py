"""Softmax and the norms. Each divides a tensor by a statistic of its own, and stays wide inside."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ...qdq import splat_value
from ..emitter import SAFE_I32, TABLE_STEP, Emitter
from ..encoding import Accumulator, Encoding, Value
from .base import Layer, Range, Wanted, around_zero, shape_of
from .functions import Formula
from .sums import Reduction, reduction_of

Producers = Mapping[Tensor, Operator]

_ONE = I16.range[1]
_NEGLIGIBLE = 12.0
"""exp(-12) is 0 in 15 bits."""
_MOST_CHANNELS = 2**16
_FRACTIONS = 64
"""Of an input's step, in which its mean is computed."""
_POINT = 24
"""Bits behind the point of an inverted mantissa."""
_CHEAP_SHIFT = 31
"""The longest of a `mul` that an Ethos-U rounds as TOSA says, without a dozen more operations."""
_MASKED = -1e4
"""A row whose greatest logit is this low has been masked as a whole."""


def match_normalization(op: Operator, producers: Producers) -> Layer | None:
    """x * f(sum(...)), where f is found by its values, so that any spelling of it will do."""
    for numerator, factor in (op.inputs[:2], op.inputs[1::-1]):
        if numerator.type != op.outputs[0].type:
            continue
        function, shape = _function_of_sum(factor, producers)
        reduction = reduction_of(function.argument, producers)
        if not reduction or shape != reduction.shape or reduction.source.type != numerator.type:
            continue
        if reduction.source is numerator:
            layer = _match_softmax(op, reduction, function, producers)
        else:
            layer = _match_norm(op, numerator, reduction, function, producers)
        if layer:
            return layer
    return None


def _function_of_sum(tensor: Tensor, producers: Producers) -> tuple[Formula, object]:
    """The elementwise operators that lead to the tensor, and its shape before it is broadcast."""
    operators: list[Operator] = []
    while (op := producers.get(tensor)) and op.kind == "tile":
        tensor = op.inputs[0]
    shape = tensor.shape
    while (op := producers.get(tensor)) and op.kind != "cast":
        varying = {t for t in op.inputs if splat_value(t) is None}
        if op.kind == "tile" and tensor.shape == shape:
            shape = op.inputs[0].shape
        elif op.kind != "reshape" and not (op.kind.traits.elementwise and len(varying) == 1):
            break
        operators.insert(0, op)
        tensor = op.inputs[0] if op.kind.traits.repeats_input else varying.pop()
    return Formula(tensor, operators), shape


def _subtrahend(tensor: Tensor, producers: Producers) -> tuple[Tensor, Tensor] | None:
    """x and m, if the tensor is x - m and has the shape of x."""
    op = producers.get(tensor)
    if not op or op.kind != "sub" or op.inputs[0].type != tensor.type or op.inputs[0].is_constant:
        return None
    source, offset = op.inputs
    while (tile := producers.get(offset)) and tile.kind == "tile":
        offset = tile.inputs[0]
    return source, offset


def _match_softmax(
    op: Operator, reduction: Reduction, function: Formula, producers: Producers
) -> Layer | None:
    exp = producers.get(reduction.source)
    sums = np.geomspace(1, reduction.length + 1, 5)
    gains = function(sums * reduction.factor) * sums
    is_reciprocal = gains[0] > 0 and np.allclose(gains, gains[0], rtol=1e-2)
    if not (exp and exp.kind == "exp" and is_reciprocal and reduction.length * _ONE < 2**30):
        return None
    logits = exp.inputs[0]
    # Whatever is subtracted from a whole row cancels out.
    if (parts := _subtrahend(logits, producers)) and parts[1].shape == reduction.shape:
        logits = parts[0]
    source = logits
    while (before := producers.get(source)) and before.kind == "reshape":
        source = before.inputs[0]
    may_be_masked = bool(before and before.kind in ("add", "sub", "select"))
    return Softmax(op, reduction._replace(source=logits, factor=gains[0]), may_be_masked)


def _is_square(tensor: Tensor, root: Tensor, producers: Producers) -> bool:
    function, _ = _function_of_sum(tensor, producers)
    made = [function.argument, *(op.outputs[0] for op in function.operators)]
    if root not in made or any(op.kind.traits.repeats_input for op in function.operators):
        return False
    probes = np.array([-40, -3, -0.25, 0, 0.125, 2, 50])
    results = Formula(root, function.operators[made.index(root) :])(probes)
    return np.allclose(results, probes**2, rtol=1e-2)


def _match_norm(
    op: Operator, numerator: Tensor, reduction: Reduction, function: Formula, producers: Producers
) -> Layer | None:
    """f(v) = gain / sqrt(v + epsilon) if 1 / f(v)**2 is a straight line."""
    if not _is_square(reduction.source, numerator, producers):
        return None
    probes = np.array([0, 1, 2.0**-12, 2.0**-6, 2.0**6, 2.0**12])
    with np.errstate(all="ignore"):
        results = function(probes)
        heights = results**-2
    offset, slope = heights[0], (heights[-1] - heights[0]) / probes[-1]
    is_line = np.allclose(heights, offset + slope * probes, rtol=2e-2, atol=0)
    if not (is_line and results.min() > 0 and slope > 0):
        return None
    slope *= reduction.factor
    source, parts = numerator, _subtrahend(numerator, producers)
    if parts and parts[1].shape == reduction.shape and (mean := reduction_of(parts[1], producers)):
        is_mean = math.isclose(mean.factor * mean.length, 1, rel_tol=1e-3)
        if is_mean and (mean.source, mean.shape) == (parts[0], reduction.shape):
            source = parts[0]
    rows = reduction._replace(source=source, factor=slope**-0.5)
    return Norm(op, rows, offset / slope, centres=source is not numerator)


class Softmax(Layer):
    """`rows.factor` times the softmax of `rows.source` over `rows.axes`."""

    gives_wide = isolates_input = True

    def __init__(self, op: Operator, rows: Reduction, may_be_masked: bool) -> None:
        super().__init__(op, [rows.source])
        self.rows, self.takes_wide = rows, may_be_masked

    def worst_case(self, emit: Emitter) -> Range:
        return 0, self.rows.factor

    def significant(self, values: Array) -> Array:
        peaks = values.max(self.rows.axes, keepdims=True)
        return np.where(peaks > _MASKED, np.maximum(values, peaks - _NEGLIGIBLE), 0)

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        logits, encoding = emit.values[self.rows.source]
        peaks = _row_maxima(emit, logits, self.rows)
        a, b = (emit.widen(Value(tensor, encoding)).tensor for tensor in (logits, peaks))
        gaps = Accumulator(emit.create("sub", [a, b]), encoding.scale, 2**encoding.dtype.bits)
        if encoding.dtype is I8:
            scale = encoding.scale / TABLE_STEP
        else:
            scale = min(2 * encoding.scale, _NEGLIGIBLE / 2**15)
        exponents = emit.narrow(gaps, Encoding(I16, scale))
        powers = emit.lookup(exponents, lambda x: np.exp(np.minimum(x, 0)), Encoding(I16, 1 / _ONE))
        # Vela would merge a rescale with the table's own, and then need three tables.
        terms = Accumulator(emit.create("cast", [powers.tensor], I32), 1 / _ONE, _ONE)
        total = emit.sum(terms, self.rows.axes)
        return _divide(emit, terms, total, 1, self.rows, wanted())


def _row_maxima(emit: Emitter, x: Tensor, rows: Reduction) -> Tensor:
    """An NPU compares many channels at once, so rows along the last axis are made the channels."""
    if rows.axes == (len(rows.shape) - 1,) and 1 < math.prod(rows.shape) <= _MOST_CHANNELS:
        columns = emit.transpose(
            emit.reshape(x, (1, math.prod(rows.shape), rows.length)), (0, 2, 1)
        )
        return emit.reshape(emit.create("reduce_max", [columns], axis=1), rows.shape)
    for axis in rows.axes:
        x = emit.create("reduce_max", [x], axis=axis)
    return x


class Norm(Layer):
    """`rows.factor * x / sqrt(sum(x * x) + epsilon)`, after any mean is taken off `x`.

    That covers the layer, group, instance and RMS norms, and scaling to unit length.
    """

    gives_wide = isolates_input = True

    def __init__(self, op: Operator, rows: Reduction, epsilon: float, *, centres: bool) -> None:
        super().__init__(op, [rows.source])
        self.rows, self.epsilon, self.centres = rows, epsilon, centres

    def worst_case(self, emit: Emitter) -> Range:
        return around_zero(self.rows.factor)

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        value, axes = emit.values[self.rows.source], self.rows.axes
        x = self._centred(emit, value) if self.centres else emit.widen(value)
        room = 2**30 / shape_of(x.tensor)[axes[-1]]
        shift = max(0, math.ceil(math.log2(x.bound**2 / room)))
        squares = emit.multiply(x.tensor, x.tensor, shift)
        total = emit.sum(Accumulator(squares, x.scale**2 * 2**shift, x.bound**2 / 2**shift), axes)
        total = emit.shrink(total._replace(bound=max(total.bound, self.epsilon / total.scale)), 1e9)
        # Never 0, so that a row of zeros gives zeros.
        flat = _as_channels(emit, total.tensor)
        epsilon = emit.scalar(max(1, round(self.epsilon / total.scale)), flat)
        total = total._replace(tensor=emit.create("add", [flat, epsilon]))
        return _divide(emit, x, total, 2, self.rows, wanted())

    def _centred(self, emit: Emitter, value: Value) -> Accumulator:
        """With bits below the input's step, which the mean needs."""
        tensor, encoding = value
        fine = emit.multiply(tensor, emit.scalar(_FRACTIONS, tensor))
        x = Accumulator(fine, encoding.scale / _FRACTIONS, -encoding.dtype.range[0] * _FRACTIONS)
        total = emit.sum(x, self.rows.axes)
        total = total._replace(scale=total.scale / self.rows.length)
        mean = emit.narrow(total, Encoding(I32, x.scale)).tensor
        return Accumulator(emit.create("sub", [x.tensor, mean]), x.scale, 2 * x.bound)


def _divide(
    emit: Emitter, x: Accumulator, total: Accumulator, root: int, rows: Reduction, to: Encoding
) -> Value:
    """rows.factor * x / total ** (1 / root), for a `root` of 1 or 2 and quotients up to 1.

    Like a float, the total is split into an exponent and a mantissa. Only the mantissa is inverted,
    so the result is as precise for a small total as for a large one.
    """
    flat = _as_channels(emit, total.tensor)
    zeros = emit.create("clz", [flat])
    one = emit.scalar(1, zeros)
    exponent = left = emit.create("sub", [zeros, one])
    if root == 2:
        exponent = emit.create("arithmetic_right_shift", [left, one], round=False)
        left = emit.create("add", [exponent, exponent])
    inverse = _inverse_root(emit, emit.create("logical_left_shift", [flat, left]), root)

    # The multiplier takes every factor, so that a plain shift gives the result's scale.
    scale = max(to.scale, 4 * rows.factor / SAFE_I32)
    factor = rows.factor * x.scale / scale / (total.scale * 2 ** (31 - root)) ** (1 / root)
    shift = min(math.floor(math.log2((_ONE - 1) / factor)), 62)
    fine_factor = emit.scalar(round(factor * 2 ** (shift + _CHEAP_SHIFT - _POINT)), inverse)
    multiplier = emit.multiply(inverse, fine_factor, _CHEAP_SHIFT)
    multiplier = emit.create("logical_left_shift", [multiplier, exponent])
    quotient = emit.multiply(
        x.tensor, emit.reshape(multiplier, rows.shape), min(shift, _CHEAP_SHIFT)
    )
    scale /= 2 ** max(shift - _CHEAP_SHIFT, 0)
    bound = 2 * rows.factor / scale + 1
    if shift >= _CHEAP_SHIFT:
        bound = min(bound, x.bound + 1)
    return emit.narrow(Accumulator(quotient, scale, bound), to)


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
    product = emit.multiply(mantissa, y, point)
    if root == 2:
        product = emit.multiply(product, y, _POINT)
    correction = emit.create("sub", [emit.scalar((root + 1) << _POINT, y), product])
    return emit.multiply(y, correction, _POINT + root - 1)


def _as_channels(emit: Emitter, statistic: Tensor) -> Tensor:
    """An NPU pads the last axis to 16, so one of size 1 would waste most of its work."""
    return emit.reshape(statistic, (1, 1, 1, statistic.type.size))
