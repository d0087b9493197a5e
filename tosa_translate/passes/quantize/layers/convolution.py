"""Convolutions and matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....ir.dtypes import I8, I16, I32, I48, DType
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ....support.diagnostics import Refusal
from ..emitter import Emitter
from ..encoding import Accumulator, Encoding, Value
from ..patches import PatchStatistics
from ..weights import Accumulation, Weights, given_weights, rounded_weights
from .base import Layer, Range, Wanted, around_zero, shape_of

PLAIN_WINDOW: dict[str, Any] = {"pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1)}

_SUM_LIMIT = {I32: 2**31, I48: 2**39}
"""Ethos-U sums 16-bit products in 40 bits."""


def accumulator_type(source: Encoding) -> DType:
    return I32 if source.dtype is I8 else I48


def filters_of(op: Operator, weights: Array) -> Array:
    """A convolution's weights as [output channel, tap, input channel of that filter]."""
    if op.kind == "depthwise_conv2d":
        return weights.reshape(-1, weights.shape[2] * weights.shape[3]).T[:, :, None]
    return weights.reshape(weights.shape[0], -1, weights.shape[-1])


def is_affine(op: Operator) -> bool:
    """Whether it only scales and shifts each channel."""
    if op.kind != "depthwise_conv2d" or op.inputs[0].shape != op.outputs[0].shape:
        return False
    return shape_of(op.inputs[1])[:2] == (1, 1) and not any(op.attributes["pad"])


class Convolution(Layer):
    """With constant weights, which get a scale for each output channel.

    Calibration sets `patches`. Equalization sets the factors by which each channel of the input is
    magnified already, and each channel of the result is to be.
    """

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs[:1])
        self.needs_narrow = not is_affine(op)
        self.is_depthwise = op.kind == "depthwise_conv2d"
        self.keeps_weights = True  # False once the model's own integers have had to be changed
        self.patches: PatchStatistics | None = None
        self.input_gains: Array = np.ones(shape_of(op.inputs[0])[-1], np.float32)
        self.output_gains: Array = np.ones(shape_of(self.output)[-1], np.float32)

    def worst_case(self, emit: Emitter) -> Range | None:
        if not is_affine(self.op):
            return None
        factor, shift = (float(np.abs(tensor.numpy()).max()) for tensor in self.op.inputs[1:3])
        return around_zero(emit.values[self.inputs[0]].encoding.reach * factor + shift)

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        (tensor, source), result = emit.values[self.inputs[0]], wanted()
        wide = accumulator_type(source)
        bias = self.op.inputs[2].numpy().astype(np.float32) * self.output_gains
        use = Accumulation(bias, source, result, _SUM_LIMIT[wide])
        weights, constant = self._weights(emit, use)
        zero_points = emit.zero_point(source), emit.constant(I8, [weights.zero_point])
        operands = [tensor, constant, emit.array(wide, use.integer_bias(weights)), *zero_points]
        total = emit.repeat(self.op, operands, wide, acc_type=wide, local_bound=False)
        ratios = source.scale * weights.steps / result.scale
        return Value(emit.rescale(total, ratios, use.bounds(weights), result), result)

    def _weights(self, emit: Emitter, use: Accumulation) -> tuple[Weights, Tensor]:
        """Convolutions that share weights, as a recurrent network's do, share the integers."""
        if not np.isfinite(use.bias).all():
            raise Refusal("its bias holds NaN or infinity")
        original = self.op.inputs[1]
        key = original, self.is_depthwise, self.patches
        if key not in emit.weights or not use.takes(emit.weights[key][0]):
            weights = self._round(original.numpy(), emit.steps.get(original), use)
            integers = weights.integers[:, :, 0].T if self.is_depthwise else weights.integers
            emit.weights[key] = weights, emit.array(I8, integers.reshape(shape_of(original)))
        return emit.weights[key]

    def _round(self, values: Array, steps: Array | None, use: Accumulation) -> Weights:
        if not np.isfinite(values).all():
            raise Refusal("its weights hold NaN or infinity")
        filters = filters_of(self.op, values.astype(np.float32, copy=False))
        if steps is not None:
            given = given_weights(
                filters, filters_of(self.op, np.broadcast_to(steps, values.shape))
            )
            self.keeps_weights = bool(given and use.takes(given))
            if given and self.keeps_weights:
                return given
        gains = self.input_gains
        if self.is_depthwise:
            gains = np.repeat(gains, len(filters) // len(gains))[:, None, None]
        moments = self.patches.moments(self.input_gains) if self.patches else None
        return rounded_weights(filters * (self.output_gains[:, None, None] / gains), use, moments)


class Product(Layer):
    """`matmul`, or a convolution whose weights vary: both operands have one scale."""

    needs_narrow = True

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs[:2])

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        op = self.op
        is_wide = all(emit.values[tensor].encoding.dtype is I16 for tensor in self.inputs)
        a, b = (self._operand(emit, index, I16 if is_wide else I8) for index in (0, 1))
        wide, scale = accumulator_type(a.encoding), a.encoding.scale * b.encoding.scale
        operands = [a.tensor, b.tensor, emit.zero_point(a.encoding), emit.zero_point(b.encoding)]
        if op.kind.traits.convolution:
            length = op.inputs[1].type.size // shape_of(self.output)[-1]
            bias = np.rint(op.inputs[2].numpy().astype(np.float64) / scale)
            bound = length * a.encoding.span * b.encoding.span + np.abs(bias).max()
        else:
            bound = shape_of(a.tensor)[-1] * a.encoding.span * b.encoding.span
        if not bound < 2 ** (wide.bits - 1):
            raise Refusal(f"its sums could overflow {wide}")
        if op.kind.traits.convolution:
            operands.insert(2, emit.array(wide, bias))
            total = emit.repeat(op, operands, wide, acc_type=wide, local_bound=False)
        else:
            total = emit.repeat(op, operands, wide)
        return emit.narrow(Accumulator(total, scale, bound + 1), wanted())

    def _operand(self, emit: Emitter, index: int, dtype: DType) -> Value:
        dtype = I8 if index and self.op.kind.traits.convolution else dtype
        value = emit.operand(self.op.inputs[index], dtype)
        if value.encoding.dtype is dtype:
            return value
        return emit.convert(value, Encoding.covering(dtype, *value.encoding.limits))
