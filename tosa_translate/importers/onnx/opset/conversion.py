"""Casts, and quantized arithmetic."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....ops.context import need
from ...nodes import Ints
from ...tracing.conversion import (
    dequantize,
    dynamic_parameters,
    integer_product,
    quantize,
    requantize,
    saturated,
)
from ...tracing.held_types import SourceType, is_float
from ...tracing.layout import repeat
from ...tracing.matmul import matmul
from ...tracing.value import Value
from ...tracing.window import convolve
from ..initializers import element_type
from . import window


def _cast(x: Value, dtype: SourceType, saturate: int) -> Value:
    need(dtype.kind not in "OSU" and x.dtype.kind not in "OSU", "TOSA has no strings")
    need("e8m0" not in dtype.name, f"TOSA has no cast to {dtype.name}")
    is_small_float = is_float(dtype) and dtype.itemsize == 1
    if saturate and is_small_float and dtype != x.dtype:
        return saturated(x, dtype)
    return x.astype(dtype)


def Cast(input: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return _cast(input, element_type(to), saturate)


def CastLike(
    input: Value, target_type: Value, *, saturate: int = 1, round_mode: str = "up"
) -> Value:
    return _cast(input, target_type.dtype, saturate)


def BitCast(input: Value, *, to: int) -> Value:
    dtype = element_type(to)
    need(dtype.itemsize == input.dtype.itemsize, "its types must have one width")
    if input.array is not None:
        return Value.of(input.array.view(dtype))
    need(not (input.is_float or is_float(dtype)), "TOSA cannot get at the bits of a float")
    return input.astype(dtype)


def _spread(parameter: Value, x: Value, axis: int, block_size: int) -> Value:
    """A scale or a zero point, so that it broadcasts against `x`."""
    if parameter.size == 1:
        return parameter.reshape()
    if block_size:
        size = x.shape[x.axis(axis)]
        return repeat(parameter, axis, min(block_size, size)).slice(axis, 0, size)
    need(
        parameter.size == x.shape[x.axis(axis)],
        "it needs one scale, or one for each along the axis",
    )
    return parameter.along(axis, x.ndim)


def QuantizeLinear(
    x: Value,
    y_scale: Value,
    y_zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    if y_zero_point is None:
        y_zero_point = Value.of(0).astype(element_type(output_dtype) if output_dtype else np.uint8)
    scale, zero_point = (_spread(each, x, axis, block_size) for each in (y_scale, y_zero_point))
    if zero_point.is_float and not saturate:
        return (x.astype(np.float32) / scale.astype(np.float32)).astype(zero_point.dtype)
    return quantize(x, scale, zero_point)


def DequantizeLinear(
    x: Value,
    x_scale: Value,
    x_zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    zero_point = None if x_zero_point is None else _spread(x_zero_point, x, axis, block_size)
    real = dequantize(x, _spread(x_scale, x, axis, block_size), zero_point)
    return real.astype(element_type(output_dtype) if output_dtype else x_scale.dtype)


def DynamicQuantizeLinear(x: Value) -> tuple[Value, Value, Value]:
    scale, zero_point = dynamic_parameters(x)
    return quantize(x, scale, zero_point), scale, zero_point


def _by_row(parameter: Value) -> Value:
    parameter = _by_column(parameter)
    return parameter.unsqueeze(1) if parameter.ndim == 1 else parameter


def _by_column(parameter: Value) -> Value:
    return parameter.reshape() if parameter.size == 1 else parameter


def MatMulInteger(
    A: Value, B: Value, a_zero_point: Value | None = None, b_zero_point: Value | None = None
) -> Value:
    of_rows = None if a_zero_point is None else _by_row(a_zero_point)
    of_columns = None if b_zero_point is None else _by_column(b_zero_point)
    return integer_product(matmul, A, of_rows, B, of_columns)


def _ratio(x_scale: Value, w_scale: Value, y_scale: Value) -> Value:
    x_scale, w_scale, y_scale = (each.astype(np.float32) for each in (x_scale, w_scale, y_scale))
    return _by_row(x_scale) * _by_column(w_scale) / _by_row(y_scale)


def QLinearMatMul(
    a: Value,
    a_scale: Value,
    a_zero_point: Value,
    b: Value,
    b_scale: Value,
    b_zero_point: Value,
    y_scale: Value,
    y_zero_point: Value,
) -> Value:
    need(a.is_integer and b.is_integer, "its operands must be integers")
    total = MatMulInteger(a, b, a_zero_point, b_zero_point)
    ratio = _ratio(a_scale, b_scale, y_scale)
    return requantize(total, a.shape[-1], None, ratio, _by_row(y_zero_point))


def _integer_convolution(
    x: Value,
    x_zero: Value | None,
    w: Value,
    w_zero: Value | None,
    bias: Value | None,
    *,
    group: int = 1,
    kernel_shape: Ints = (),
    **sliding: Any,
) -> Value:
    """Of an input that has its channels last."""
    slides = window.slides_of(x.shape[1:-1], w.shape[2:], **sliding)
    w = window.channels_last(w)

    def product(inputs: Value, weights: Value, zero_points: tuple[int, int]) -> Value:
        own_bias = bias if inputs is x and weights is w else None
        return convolve(inputs, weights, own_bias, slides, group, zero_points)

    return integer_product(product, x, x_zero, w, w_zero)


def ConvInteger(
    x: Value,
    w: Value,
    x_zero_point: Value | None = None,
    w_zero_point: Value | None = None,
    **attributes: Any,
) -> Value:
    total = _integer_convolution(
        window.channels_last(x), x_zero_point, w, w_zero_point, None, **attributes
    )
    return window.channels_first(total)


def QLinearConv(
    x: Value,
    x_scale: Value,
    x_zero_point: Value,
    w: Value,
    w_scale: Value,
    w_zero_point: Value,
    y_scale: Value,
    y_zero_point: Value,
    B: Value | None = None,
    *,
    channels_last: int = 0,
    **attributes: Any,
) -> Value:
    """ONNX Runtime's own has `channels_last`."""
    x = x if channels_last else window.channels_last(x)
    total = _integer_convolution(x, x_zero_point, w, w_zero_point, B, **attributes)
    ratio = _ratio(x_scale, w_scale, y_scale)
    result = requantize(total, math.prod(w.shape[1:]), B, ratio, y_zero_point.reshape())
    return result if channels_last else window.channels_first(result)
