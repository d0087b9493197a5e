"""The composites. The conversions round exactly as their lowerings do."""

from __future__ import annotations

import numpy as np

from ...ir.dtypes import I32
from ...ir.packing import Array
from ..kernel import Call, Function, kernel
from ..storage import array_dtype, working_dtype
from .conversion.cast import cast_values


@kernel("quantize")
def quantize(call: Call) -> Function:
    attributes, offset_type = call.op.attributes, call.op.inputs[2].dtype
    low, high = attributes["min_val"], attributes["max_val"]

    def convert(x: Array, inverse_scale: Array, zero_point: Array) -> Array:
        x = x * inverse_scale
        if offset_type is I32:
            unshifted = np.clip(x.astype(np.float64), low - zero_point, high - zero_point)
            return cast_values(cast_values(unshifted, I32) + zero_point, call.dtype)
        if attributes["rounds_first"]:
            x = np.rint(x)
        return cast_values(np.clip((x + zero_point).astype(np.float32), low, high), call.dtype)

    return convert


@kernel("dequantize")
def dequantize(call: Call) -> Function:
    offset_type = call.op.inputs[2].dtype
    return lambda q, scale, zero_point: (
        cast_values(cast_values(q, offset_type) - zero_point, call.dtype) * scale
    )


@kernel("softmax", "log_softmax")
def softmax(call: Call) -> Function:
    axes, is_logarithm = call.op.attributes["axes"], call.op.kind == "log_softmax"

    def compute(x: Array) -> Array:
        x = x.astype(working_dtype(call.dtype), copy=False)
        gaps = x - x.max(axes, keepdims=True)
        powers = np.exp(gaps)
        total = powers.sum(axes, keepdims=True)
        result: Array = gaps - np.log(total) if is_logarithm else powers / total
        return result.astype(array_dtype(call.dtype), copy=False)

    return compute


@kernel("norm")
def norm(call: Call) -> Function:
    attributes, axes = call.op.attributes, call.op.attributes["axes"]

    def compute(x: Array) -> Array:
        x = x.astype(working_dtype(call.dtype), copy=False)
        if attributes["centers"]:
            x = x - x.mean(axes, keepdims=True)
        result: Array = x / np.sqrt((x * x).mean(axes, keepdims=True) + attributes["epsilon"])
        return result.astype(array_dtype(call.dtype), copy=False)

    return compute
