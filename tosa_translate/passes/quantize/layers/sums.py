"""Sums and means over any axes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Shape, Tensor
from ...qdq import splat_value
from ..emitter import Emitter
from ..encoding import Accumulator, Value
from .base import Layer, Range, Wanted, around_zero, has_same_channels, shape_of
from .convolution import PLAIN_WINDOW
from .layout import average_pool

_MOST_KERNEL_SIDE = 64
"""Of a kernel of ones."""


class Reduction(NamedTuple):
    """`factor` times the sum of `source` over `axes`."""

    source: Tensor
    axes: tuple[int, ...]
    factor: float

    @property
    def length(self) -> int:
        return math.prod(shape_of(self.source)[axis] for axis in self.axes)

    @property
    def shape(self) -> Shape:
        """Of the result, with an axis of size 1 for each that is summed."""
        return tuple(1 if i in self.axes else n for i, n in enumerate(shape_of(self.source)))


def single_reduction(op: Operator | None) -> Reduction | None:
    if op and op.kind == "reduce_sum":
        return Reduction(op.inputs[0], (op.attributes["axis"],), 1.0)
    if op and op.kind == "avg_pool2d" and not any(op.attributes["pad"]):
        kernel = tuple(op.attributes["kernel"])
        if kernel == shape_of(op.inputs[0])[1:3]:
            return Reduction(op.inputs[0], (1, 2), 1 / math.prod(kernel))
    return None


def _without_scaling(tensor: Tensor, producers: Mapping[Tensor, Operator]) -> tuple[Tensor, float]:
    """Goes back over reshapes and products with a positive number."""
    factor = 1.0
    while op := producers.get(tensor):
        if op.kind == "reshape":
            tensor = op.inputs[0]
            continue
        pairs = (op.inputs[:2], op.inputs[1::-1]) if op.kind == "mul" else ()
        for operand, constant in pairs:
            if (
                0 < (number := splat_value(constant) or 0) < math.inf
                and operand.type == tensor.type
            ):
                tensor, factor = operand, factor * number
                break
        else:
            break
    return tensor, factor


def reduction_of(tensor: Tensor, producers: Mapping[Tensor, Operator]) -> Reduction | None:
    """The longest run of sums whose result this is, in some shape."""
    found = None
    while True:
        tensor, factor = _without_scaling(found.source if found else tensor, producers)
        if not (earlier := single_reduction(producers.get(tensor))):
            return found
        axes = set(earlier.axes)
        if found:  # between the two, only axes of size 1 may have come or gone
            before, after = _long_axes(earlier.shape), _long_axes(shape_of(found.source))
            if list(before.values()) != list(after.values()):
                return found
            axes |= {old for old, new in zip(before, after, strict=True) if new in found.axes}
            factor *= found.factor
        found = Reduction(earlier.source, tuple(sorted(axes)), earlier.factor * factor)


def _long_axes(shape: Shape) -> dict[int, int]:
    return {axis: size for axis, size in enumerate(shape) if size > 1}


class Sum(Layer):
    gives_wide = True

    def __init__(self, op: Operator, reduction: Reduction) -> None:
        super().__init__(op, [reduction.source])
        self.reduction = reduction

    def channel_inputs(self) -> Sequence[Tensor]:
        source, axes, _ = self.reduction
        keeps_last = len(shape_of(source)) - 1 not in axes
        return [source] if keeps_last and has_same_channels(source, self.output) else ()

    def worst_case(self, emit: Emitter) -> Range:
        source, _, factor = self.reduction
        return around_zero(emit.values[source].encoding.reach * self.reduction.length * factor)

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        source, axes, factor = self.reduction
        total = emit.sum(emit.widen(emit.values[source]), axes)
        result = emit.narrow(total._replace(scale=total.scale * factor), wanted())
        return result._replace(tensor=emit.reshape(result.tensor, shape_of(self.output)))


class GlobalPool(Sum):
    """The mean of a whole image.

    `avg_pool2d` is fastest, but it rounds to the input's step, and a mean often has a far smaller
    range than its input. A depthwise kernel of ones gives the sum before any rounding.
    """

    def __init__(self, op: Operator, reduction: Reduction, *, is_side_branch: bool) -> None:
        """A side branch, such as the gate of squeeze-and-excitation, needs less precision."""
        super().__init__(op, reduction)
        self.gives_wide, self.is_side_branch = False, is_side_branch

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        value, result = emit.values[self.inputs[0]], wanted()
        if wanted.given:
            is_precise = value.encoding.equals(result)
        else:
            is_precise = self.is_side_branch or value.encoding.scale <= 2 * result.scale
        if is_precise or value.encoding.dtype is I16:
            pooled = average_pool(emit, self.op, value)
            return pooled if value.encoding.dtype is result.dtype else emit.convert(pooled, result)
        _, height, width, channels = shape_of(value.tensor)
        if min(height, width) == 1:
            return super().lower(emit, wanted)
        if max(height, width) > _MOST_KERNEL_SIDE:
            fine = emit.to_i16(value)
            return emit.convert(average_pool(emit, self.op, fine), result)
        operands = [
            value.tensor,
            emit.array(I8, np.ones((height, width, channels, 1))),
            emit.array(I32, np.zeros(channels)),
            emit.zero_point(value.encoding),
            emit.constant(I8, [0]),
        ]
        total = emit.create("depthwise_conv2d", operands, I32, acc_type=I32, **PLAIN_WINDOW)
        area, encoding = height * width, value.encoding
        return emit.narrow(Accumulator(total, encoding.scale / area, encoding.span * area), result)
