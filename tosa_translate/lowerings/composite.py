"""The composites, spelt out in TOSA operators. ops/composite.py defines them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ..analysis.constant_values import splat_value
from ..build.op_builder import OpBuilder
from ..ir.dtypes import I32
from ..ir.graph import Operator, Tensor
from .reductions import mean, reduce_over


def quantize(op: Operator, b: OpBuilder) -> Tensor:
    x, inverse_scale, zero_point = op.inputs
    dtype, low, high = op.outputs[0].dtype, op.attributes["min_val"], op.attributes["max_val"]
    offset = splat_value(zero_point)
    if splat_value(inverse_scale) != 1:
        x = b.mul(x, inverse_scale)
    if zero_point.dtype is I32:
        assert offset is not None
        x = _bounded(b, x, low - offset, high - offset)  # first, so that the sum cannot overflow
        wraps = low < dtype.range[0] or high > dtype.range[1]
        if offset or wraps:
            x = b.cast(x, I32)
        return b.cast(b.add(x, zero_point) if offset else x, dtype)
    if offset != 0:
        if op.attributes["rounds_first"]:
            x = b.cast(b.cast(x, I32), x.dtype)
        x = b.add(x, zero_point)
    return b.cast(_bounded(b, x, low, high), dtype)


def _bounded(b: OpBuilder, x: Tensor, low: float, high: float) -> Tensor:
    return x if (low, high) == (-math.inf, math.inf) else b.clamp(x, low, high)


def dequantize(op: Operator, b: OpBuilder) -> Tensor:
    x, scale, zero_point = op.inputs
    if splat_value(zero_point) != 0:  # `cast` would store small weights in the wider type
        wide = b.create("cast", x, dtype=zero_point.dtype) if x.dtype != zero_point.dtype else x
        x = b.sub(wide, zero_point)
    x = b.cast(x, scale.dtype)
    return x if splat_value(scale) == 1 else b.mul(x, scale)


def _below_maximum(b: OpBuilder, x: Tensor, axes: Sequence[int]) -> Tensor:
    """So that no exponential overflows."""
    return b.sub(x, reduce_over(b, "reduce_max", x, axes))


def softmax(op: Operator, b: OpBuilder) -> Tensor:
    axes = op.attributes["axes"]
    powers = b.create("exp", _below_maximum(b, op.inputs[0], axes))
    return b.mul(powers, b.create("reciprocal", reduce_over(b, "reduce_sum", powers, axes)))


def log_softmax(op: Operator, b: OpBuilder) -> Tensor:
    axes = op.attributes["axes"]
    gaps = _below_maximum(b, op.inputs[0], axes)
    total = reduce_over(b, "reduce_sum", b.create("exp", gaps), axes)
    return b.sub(gaps, b.create("log", total))


def norm(op: Operator, b: OpBuilder) -> Tensor:
    x, axes = op.inputs[0], op.attributes["axes"]
    if op.attributes["centers"]:
        x = b.sub(x, mean(b, x, axes))
    variance = mean(b, b.mul(x, x), axes)
    return b.mul(x, b.create("rsqrt", b.add(variance, op.attributes["epsilon"])))


LOWERINGS: dict[str, Callable[[Operator, OpBuilder], Tensor]] = {
    lowering.__name__: lowering for lowering in (quantize, dequantize, softmax, log_softmax, norm)
}
