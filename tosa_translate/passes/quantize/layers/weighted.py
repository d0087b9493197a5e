"""Convolutions and matrix products."""

from __future__ import annotations

import numpy as np

from ....ir.dtypes import I8, I16, DType
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ....lowerings.fixed_point import sum_dtype
from ....ops.window import products_per_result
from ....support.diagnostics import Refusal
from ..emitter import Emitter
from ..encoding import Encoding, Value
from ..plan import Plan
from ..weights import Accumulation, Weights, given_weights, rounded_weights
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

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs[:1])
        self.needs_narrow = not is_affine(op)
        self.is_depthwise = op.kind == "depthwise_conv2d"

    def worst_case(self, known: Encodings) -> Range | None:
        if not is_affine(self.op):
            return None
        factor, shift = (float(np.abs(tensor.numpy()).max()) for tensor in self.op.inputs[1:3])
        return around_zero(known[self.inputs[0]].reach * factor + shift)

    def lower(self, emit: Emitter) -> Value:
        (x, source), result = emit.values[self.inputs[0]], emit.planned(self.output)
        wide = sum_dtype(source.dtype)
        bias = self.op.inputs[2].numpy().astype(np.float32) * _gains(self.output, emit.plan)
        sum_bits = min(wide.bits, emit.preferences.sum_bits)
        use = Accumulation(bias, source, result, 2 ** (sum_bits - 1))
        weights, constant = self._weights(emit, use)
        operands = x, constant, use.integer_bias(weights), source.zero_point, weights.zero_point
        total = emit.copy(self.op, *operands, dtype=wide, acc_type=wide, local_bound=False)
        return emit.scaled(total, source.scale * weights.steps, use.bounds(weights), result)

    def _weights(self, emit: Emitter, use: Accumulation) -> tuple[Weights, Tensor]:
        """Convolutions that share weights, as a recurrent network's do, share the integers."""
        if not np.isfinite(use.bias).all():
            raise Refusal("its bias holds NaN or infinity")
        original = self.op.inputs[1]
        key = original, self.is_depthwise, emit.patches.get(self.op)
        if key not in emit.weights or not use.takes(emit.weights[key][0]):
            weights = self._round(emit, use)
            integers = weights.integers[:, :, 0].T if self.is_depthwise else weights.integers
            emit.weights[key] = weights, emit.array(I8, integers.reshape(original.sizes))
        return emit.weights[key]

    def _round(self, emit: Emitter, use: Accumulation) -> Weights:
        op = self.op
        values, steps = op.inputs[1].numpy(), emit.steps.get(op.inputs[1])
        if not np.isfinite(values).all():
            raise Refusal("its weights hold NaN or infinity")
        filters = filters_of(op, values.astype(np.float32, copy=False))
        if steps is not None:
            given = given_weights(filters, filters_of(op, np.broadcast_to(steps, values.shape)))
            if given and use.takes(given):
                return given
            emit.rounded_again.append(op)
        input_gains, patches = _gains(self.inputs[0], emit.plan), emit.patches.get(op)
        moments = patches.moments(input_gains) if patches else None
        if self.is_depthwise:
            input_gains = np.repeat(input_gains, len(filters) // len(input_gains))[:, None, None]
        factors = _gains(self.output, emit.plan)[:, None, None] / input_gains
        return rounded_weights(filters * factors, use, moments)


def _gains(tensor: Tensor, plan: Plan) -> Array:
    return plan.gains.get(tensor, np.ones(tensor.sizes[-1], np.float32))


class Product(Layer):
    """`matmul`, or a convolution whose weights vary: both operands have one scale."""

    needs_narrow = True

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs[:2])

    def lower(self, emit: Emitter) -> Value:
        op = self.op
        is_wide = all(emit.values[tensor].encoding.dtype is I16 for tensor in self.inputs)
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
        value = emit.operand(self.op.inputs[index], dtype)
        if value.encoding.dtype is dtype:
            return value
        return emit.convert(value, Encoding.covering(dtype, *value.encoding.limits))
