"""What PyTorch's ONNX exporter lacks or gets wrong in quantized programs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
import torch
from onnxscript import opset18 as op

from ..onnx.initializers import element_type
from ..tracing.held_types import integer_range


def view_copies(program: Any) -> dict[Any, Callable[..., Any]]:
    """Decompositions of `slice_copy` and its kin, which quantizers put in place of views."""
    table: dict[Any, Callable[..., Any]] = {}
    for node in program.graph.nodes:
        if torch.Tag.view_copy in getattr(node.target, "tags", ()):
            name, _, overload = node.target.__name__.partition("_copy.")
            if view := getattr(getattr(torch.ops.aten, name, None), overload, None):
                table[node.target] = partial(_copy_of, view)
    return table


def _copy_of(view: Callable[..., Any], x: Any, *arguments: Any, **keywords: Any) -> Any:
    return view(x.clone(memory_format=torch.contiguous_format), *arguments, **keywords)


def _parameter(given: Any, code: int) -> Any:
    """A scale or a zero point, which is a number or a tensor."""
    if given is None or isinstance(given, int | float):
        return op.Constant(value=onnx.helper.make_tensor("", code, [], [given or 0]))
    return op.Cast(given, to=code)


def _quantize(
    x: Any, scale: Any, zero_point: Any, axis: int, low: int, high: int, dtype: int
) -> Any:
    """The exporter's own ignores the bounds."""
    parameters = _parameter(scale, onnx.TensorProto.FLOAT), _parameter(zero_point, int(dtype))
    result = op.QuantizeLinear(x, *parameters, axis=axis)
    if (low, high) == integer_range(element_type(int(dtype))):
        return result
    return op.Clip(result, _parameter(low, int(dtype)), _parameter(high, int(dtype)))


def _dequantize(q: Any, scale: Any, zero_point: Any, axis: int, out_dtype: int | None) -> Any:
    parameters = _parameter(scale, onnx.TensorProto.FLOAT), _parameter(zero_point, int(q.dtype))
    result = op.DequantizeLinear(q, *parameters, axis=axis)
    return op.Cast(result, to=int(out_dtype)) if out_dtype and out_dtype > 0 else result


def quantize_per_tensor(
    input: Any, scale: Any, zero_point: Any, quant_min: int, quant_max: int, dtype: int
) -> Any:
    return _quantize(input, scale, zero_point, 0, quant_min, quant_max, dtype)


def quantize_per_channel(
    input: Any, scales: Any, zero_points: Any, axis: int, quant_min: int, quant_max: int, dtype: int
) -> Any:
    return _quantize(input, scales, zero_points, axis, quant_min, quant_max, dtype)


def dequantize_per_tensor(
    input: Any,
    scale: Any,
    zero_point: Any,
    quant_min: int,
    quant_max: int,
    dtype: int,
    out_dtype: int = 0,
) -> Any:
    return _dequantize(input, scale, zero_point, 0, out_dtype)


def dequantize_per_channel(
    input: Any,
    scales: Any,
    zero_points: Any,
    axis: int,
    quant_min: int,
    quant_max: int,
    dtype: int,
    out_dtype: int = 0,
) -> Any:
    return _dequantize(input, scales, zero_points, axis, out_dtype)


def quantization_table() -> dict[Any, Callable[..., Any]]:
    """Empty unless something has defined PT2E's operators."""
    table: dict[Any, Callable[..., Any]] = {}
    for function in (
        quantize_per_tensor,
        quantize_per_channel,
        dequantize_per_tensor,
        dequantize_per_channel,
    ):
        if packet := getattr(torch.ops.quantized_decomposed, function.__name__, None):
            overloads = {"default", "tensor"}.intersection(packet.overloads())
            table |= {getattr(packet, name): function for name in overloads}
    return table
