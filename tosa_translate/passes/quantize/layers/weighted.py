"""Convolutions and matrix products."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from ....ir.dtypes import I8, I16, DType
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ....lowerings.fixed_point import sum_dtype
from ....ops.window import products_per_result
from ....support.diagnostics import Refusal
from ..emitter import MOST_DRIFT, Emitter, Reading
from ..encoding import Accumulator, Encoding, Value
from ..plan import Plan
from ..weights import Accumulation, Source, Weights, given_weights, rounded_weights
from .base import Encodings, Layer, Range, around_zero


def filters_of(op: Operator, weights: Array) -> Array:
    """A convolution's weights as [output channel, tap, input channel of that filter]."""
    if op.kind == "depthwise_conv2d":
        return weights.reshape(-1, weights.shape[2] * weights.shape[3]).T[:, :, None]
    return weights.reshape(weights.shape[0], -1, weights.shape[-1])


def is_affine(op: Operator) -> bool:
    """Whether it only scales and shifts each channel."""
    if op.kind != "depthwise_conv2d" or op.inputs[0].shape != op.outputs[0].shape:
        return False
    return op.inputs[1].sizes[:2] == (1, 1) and not any(op.attributes["pad"])


class Convolution(Layer):
    """With constant weights, which get a scale for each output channel."""

    loses_inside = True

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs[:1])
        self.multiplies = not is_affine(op)
        self.is_depthwise = op.kind == "depthwise_conv2d"

    def worst_case(self, known: Encodings) -> Range | None:
        if not is_affine(self.op):
            return None
        factor, shift = (float(np.abs(tensor.numpy()).max()) for tensor in self.op.inputs[1:3])
        return around_zero(known[self.inputs[0]].reach * factor + shift)

    def can_be_refined(self, known: Encodings, given: Container[Tensor]) -> bool:
        is_rounded = self.multiplies and self.op.inputs[1] not in given
        return is_rounded and known[self.output].dtype is I16

    def filters(self) -> Array:
        values = self.op.inputs[1].numpy().astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise Refusal("its weights hold NaN or infinity")
        return filters_of(self.op, values)

    def for_filters(self, of_channels: Array) -> Array:
        """A number for each input channel, in a shape that broadcasts against the filters."""
        if not self.is_depthwise:
            return of_channels
        return np.repeat(of_channels, self.op.inputs[1].sizes[3])[:, None, None]

    def lower(self, emit: Emitter) -> Value:
        read = emit.factor if self.multiplies else emit.values.__getitem__
        x, planned, source = read(self.inputs[0]), emit.planned(self.output), self._source(emit)
        use = self._accumulation(emit, x.encoding, source)
        if self.op in emit.plan.widths.refined:
            total = self._in_two_parts(emit, x, use, source)
        else:
            total = self._convolve(emit, x, use, self._weights(emit, use, source), source)
        return Value(total.tensor, planned)

    def _source(self, emit: Emitter) -> Source:
        tensor, patches = self.inputs[0], emit.patches.get(self.op)
        if self.multiplies and (copy := emit.plan.copies.get(tensor)):
            return Source(patches, copy.gains, copy.shifts)
        gains = _gains(tensor, emit.plan)
        return Source(patches, gains, np.zeros_like(gains))

    def _accumulation(self, emit: Emitter, x: Encoding, source: Source) -> Accumulation:
        bias, result = self.op.inputs[2].numpy().astype(np.float32), emit.planned(self.output)
        if not np.isfinite(bias).all():
            raise Refusal("its bias holds NaN or infinity")
        if source.shifts.any():
            bias = bias + (self.filters() * self.for_filters(source.shifts)).sum((1, 2))
        bias = bias * _gains(self.output, emit.plan)
        if result.dtype is I16:  # a rescale cannot add its zero point
            bias, result = bias + result.zero_point * result.scale, result._replace(zero_point=0)
        sum_bits = min(sum_dtype(x.dtype).bits, emit.preferences.sum_bits)
        drift = MOST_DRIFT if self.op in emit.adjustable else 0.0
        return Accumulation(bias, x, result, 2 ** (sum_bits - 1), drift)

    def _convolve(
        self, emit: Emitter, x: Value, use: Accumulation, weights: Weights, source: Source | None
    ) -> Value:
        """With `source`, the bias may be corrected later."""
        wide, bias = sum_dtype(x.encoding.dtype), use.integer_bias(weights)
        integers = weights.integers[:, :, 0].T if self.is_depthwise else weights.integers
        constant = emit.weights(integers, weights.integers, self.op.inputs[1].sizes)
        own_bias = emit.unshared(wide, bias)  # for it may be corrected
        operands = x.tensor, constant, own_bias, x.encoding.zero_point, weights.zero_point
        total = emit.copy(self.op, *operands, dtype=wide, acc_type=wide, local_bound=False)
        if source and use.drift:
            emit.readings[total] = Reading(self.inputs[0], x.encoding, source)
        return emit.scaled(total, x.encoding.scale * weights.steps, use.bounds(weights), use.result)

    def _in_two_parts(self, emit: Emitter, x: Value, use: Accumulation, source: Source) -> Value:
        """A second convolution has what rounding takes from the weights. That makes 15 bits."""
        filters = self._with_gains(self.filters(), emit, source)
        first = rounded_weights(filters, use)
        rest = filters - first.integers * first.steps[:, None, None].astype(np.float32)
        unbiased = use._replace(bias=np.zeros_like(use.bias))
        parts = (use, first), (unbiased, rounded_weights(rest, unbiased))
        a, b = (emit.widen(self._convolve(emit, x, *part, None)) for part in parts)
        total = Accumulator(emit.add(a.tensor, b.tensor), a.scale, a.bound + b.bound)
        return emit.narrow(total, use.result)

    def _weights(self, emit: Emitter, use: Accumulation, source: Source) -> Weights:
        """Rounding is slow, so it is remembered: for shared weights, and for the next plan."""
        key = self.op.inputs[1], self.is_depthwise, source.patches
        seen, gains = (
            (source.gains.tobytes(), source.shifts.tobytes()),
            _gains(self.output, emit.plan),
        )
        if (known := emit.rounded.get(key)) and known[0] == seen:
            weights = known[1]._replace(steps=known[1].steps * gains)
            if use.takes(weights):
                return weights
        weights = self._round(emit, use, source)
        emit.rounded[key] = seen, weights._replace(steps=weights.steps / gains)
        return weights

    def _round(self, emit: Emitter, use: Accumulation, source: Source) -> Weights:
        op, filters = self.op, self.filters()
        if (steps := emit.steps.get(op.inputs[1])) is not None:
            spread = filters_of(op, np.broadcast_to(steps, op.inputs[1].sizes))
            if (given := given_weights(filters, spread)) and use.takes(given):
                return given
            emit.rounded_again.append(op)
        return rounded_weights(self._with_gains(filters, emit, source), use, source)

    def _with_gains(self, filters: Array, emit: Emitter, source: Source) -> Array:
        factors = _gains(self.output, emit.plan)[:, None, None] / self.for_filters(source.gains)
        return np.asarray(filters * factors)


def _gains(tensor: Tensor, plan: Plan) -> Array:
    return (
        plan.gains[tensor].ravel()
        if tensor in plan.gains
        else np.ones(tensor.sizes[-1], np.float32)
    )


class Product(Layer):
    """`matmul`, or a convolution whose weights vary: both operands have one scale."""

    multiplies = loses_inside = True

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs[:2])

    def lower(self, emit: Emitter) -> Value:
        op = self.op
        is_wide = all(emit.factor(tensor).encoding.dtype is I16 for tensor in self.inputs)
        a, b = (self._operand(emit, index, I16 if is_wide else I8) for index in (0, 1))
        wide, scale = sum_dtype(a.encoding.dtype), a.encoding.scale * b.encoding.scale
        zero_points = a.encoding.zero_point, b.encoding.zero_point
        is_convolution = op.kind.traits.convolution
        length = products_per_result(op) if is_convolution else a.tensor.sizes[-1]
        bias = np.rint(op.inputs[2].numpy().astype(np.float64) / scale) if is_convolution else 0
        bound = length * a.encoding.span * b.encoding.span + np.abs(bias).max()
        if not bound < 2 ** (wide.bits - 1):
            raise Refusal(f"its sums could overflow {wide}")
        if is_convolution:
            operands = a.tensor, b.tensor, bias, *zero_points
            total = emit.copy(op, *operands, dtype=wide, acc_type=wide, local_bound=False)
        else:
            total = emit.copy(op, a.tensor, b.tensor, *zero_points, dtype=wide)
        return emit.scaled(total, scale, bound + 1, emit.planned(self.output))

    def _operand(self, emit: Emitter, index: int, dtype: DType) -> Value:
        dtype = I8 if index and self.op.kind.traits.convolution else dtype
        tensor = self.op.inputs[index]
        value = emit.operand(tensor, dtype) if tensor.is_constant else emit.factor(tensor)
        if value.encoding.dtype is dtype:
            return value
        return emit.convert(value, Encoding.covering(dtype, *value.encoding.limits))
