"""The operators of ONNX Runtime's quantizer. Those without weights go through floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....ir.packing import Array
from ....ops.context import need
from ...nodes import Function
from ...tracing import real_functions as real
from ...tracing.conversion import dequantize, quantize, requantize
from ...tracing.layout import concat
from ...tracing.matmul import matmul as product_of
from ...tracing.value import Value, where
from . import conversion, reduction, window
from .fused import plus


def _real(q: Value, scale: Value, zero_point: Value | None) -> Value:
    return dequantize(q, scale.reshape(), None if zero_point is None else zero_point.reshape())


def _like(q: Value, x: Value, scale: Value, zero_point: Value | None) -> Value:
    """`x`, quantized to the type of `q`."""
    return quantize(x, scale.reshape(), q.like(0) if zero_point is None else zero_point.reshape())


def _quantized_unary(function: Callable[..., Value]) -> Function:
    def quantized(
        X: Value,
        x_scale: Value,
        x_zero_point: Any = None,
        y_scale: Any = None,
        y_zero_point: Any = None,
        *,
        channels_last: int = 0,
        **attributes: Any,
    ) -> Value:
        x = _real(X, x_scale, x_zero_point)
        y = function(window.channels_first(x) if channels_last else x, **attributes)
        return _like(X, window.channels_last(y) if channels_last else y, y_scale, y_zero_point)

    return quantized


def _quantized_binary(function: Callable[[Value, Value], Value]) -> Function:
    def quantized(*inputs: Any) -> Value:
        result = function(_real(*inputs[:3]), _real(*inputs[3:6]))
        return _like(inputs[0], result, inputs[6], inputs[7] if inputs[7:] else None)

    return quantized


MORE: dict[str, Function] = {
    "QuantizeLinear": conversion.QuantizeLinear,
    "DequantizeLinear": conversion.DequantizeLinear,
    "QLinearConv": conversion.QLinearConv,
    "QLinearAdd": _quantized_binary(Value.__add__),
    "QLinearMul": _quantized_binary(Value.__mul__),
    "QLinearSigmoid": _quantized_unary(lambda x: x.apply("sigmoid")),
    "QLinearLeakyRelu": _quantized_unary(lambda x, alpha=0.01: real.leaky_relu(x, alpha)),
    "QLinearAveragePool": _quantized_unary(window.AveragePool),
    "QLinearGlobalAveragePool": _quantized_unary(window.GlobalAveragePool),
}


def QLinearSoftmax(X: Value, *parameters: Any, axis: int = -1, **attributes: Any) -> Value:
    """Its attribute `opset` says which Softmax it is."""
    return _quantized_unary(reduction.Softmax)(X, *parameters, axis=axis, **attributes)  # type: ignore[no-any-return]


def QLinearConcat(Y_scale: Value, Y_zero_point: Value, *inputs: Value, axis: int) -> Value:
    parts = []
    for q, scale, zero_point in zip(inputs[::3], inputs[1::3], inputs[2::3], strict=True):
        given, wanted = (scale.number, zero_point.number), (Y_scale.number, Y_zero_point.number)
        is_same = given == wanted and None not in given
        parts.append(q if is_same else _like(q, _real(q, scale, zero_point), Y_scale, Y_zero_point))
    return concat(parts, axis)


def QLinearWhere(condition: Value, *inputs: Any) -> Value:
    return _quantized_binary(lambda x, y: where(condition, x, y))(*inputs)  # type: ignore[no-any-return]


def QGemm(
    A: Value,
    a_scale: Value,
    a_zero_point: Value,
    B: Value,
    b_scale: Value,
    b_zero_point: Value,
    C: Value | None = None,
    y_scale: Value | None = None,
    y_zero_point: Value | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    a, b = A.mT if transA else A, B.mT if transB else B
    total = plus(conversion.MatMulInteger(a, b, a_zero_point, b_zero_point), C)
    scale = a_scale * b_scale * alpha
    if y_scale is None or y_zero_point is None:
        return total.astype(np.float32) * scale
    return requantize(total, a.shape[1], C, scale / y_scale, y_zero_point.reshape())


def MatMulIntegerToFloat(
    A: Value,
    B: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero_point: Value | None = None,
    b_zero_point: Value | None = None,
    bias: Value | None = None,
) -> Value:
    total = conversion.MatMulInteger(A, B, a_zero_point, b_zero_point)
    return plus(total.astype(np.float32) * (a_scale * b_scale), bias)


def DynamicQuantizeMatMul(
    A: Value, B: Value, b_scale: Value, b_zero_point: Value | None = None, bias: Value | None = None
) -> Value:
    q, scale, zero_point = conversion.DynamicQuantizeLinear(A)
    return MatMulIntegerToFloat(q, B, scale, b_scale, zero_point, b_zero_point, bias)


def MatMulNBits(
    A: Value,
    B: Array,
    scales: Value,
    zero_points: Array | None = None,
    g_idx: None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Value:
    need(
        g_idx is None and bits in (2, 4, 8), "only blocks in order of 2, 4 or 8 bits are supported"
    )
    weights, scales = _unpacked(B, bits, N).reshape(N, -1, block_size), scales.reshape(N, -1, 1)
    zero_point = weights.like(1 << bits - 1)
    if zero_points is not None and zero_points.dtype == np.uint8:
        zero_point = _unpacked(zero_points, bits, N).slice(1, 0, scales.shape[1]).unsqueeze(2)
    elif zero_points is not None:
        zero_point = Value.of(zero_points).reshape(*scales.shape)
    matrix = dequantize(weights, scales, zero_point).reshape(N, -1).slice(1, 0, K)
    return plus(product_of(A, matrix.mT), bias)


def _unpacked(packed: Array, bits: int, rows: int) -> Value:
    fields = packed.reshape(rows, -1, 1) >> np.arange(0, 8, bits, dtype=np.uint8)
    return Value.of(fields & (1 << bits) - 1).reshape(rows, -1)
