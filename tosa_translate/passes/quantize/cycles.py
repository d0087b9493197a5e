"""A rough estimate of an NPU's time, to weigh i16 against i8. It follows Vela's for a U85-256."""

from __future__ import annotations

from ...ir.dtypes import I16, DType
from ...ir.graph import Operator, Tensor
from ...ops.window import products_per_result
from .layers.base import Layer
from .layers.composite import Norm, Softmax
from .layers.layout import Clamp, Scaling
from .layers.magnitude import Magnitude
from .layers.tabulated import Table

_PRODUCTS_PER_CYCLE, _DEPTHWISE_PER_CYCLE = 190, 24  # of i8; half as many of i16
_PER_BYTE_OF_DRAM, _PER_BYTE_OF_SRAM = 0.27, 0.03
_FITS_SRAM = 2**17  # bytes of one tensor
_PER_ELEMENT, _PER_RESCALED, _PER_ELEMENT_OF_NORM = 0.25, 1.5, 2.2
_WEIGHTS_FOR_I16 = 1.2  # they are fetched for smaller blocks
_START, _WIDE_TABLE = 300, 500  # the latter to load its 2 KB


def products(op: Operator) -> int:
    """Of a convolution or a matrix product; else 0."""
    size = op.outputs[0].type.size if op.outputs else 0
    if op.kind == "transpose_conv2d":
        return op.inputs[0].type.size * op.inputs[1].type.size // op.inputs[0].sizes[-1]
    if op.kind.traits.convolution:
        return size * products_per_result(op)
    return size * op.inputs[0].sizes[-1] if op.kind in ("matmul", "matmul_t") else 0


def computing(layer: Layer, dtype: DType) -> float:
    """With inputs of that type."""
    op, width = layer.op, 1 + (dtype is I16)
    if isinstance(layer, Table):
        return _WIDE_TABLE * (dtype is I16)
    if isinstance(layer, Clamp | Scaling) or op.kind == "reshape" or not layer.inputs:
        return 0  # it goes with the operator before it
    elements = max(tensor.type.size for tensor in (*layer.inputs, *op.outputs))
    if count := products(op):
        rate = _DEPTHWISE_PER_CYCLE if op.kind == "depthwise_conv2d" else _PRODUCTS_PER_CYCLE
        weights = op.inputs[1].type.size * _PER_BYTE_OF_DRAM * op.inputs[1].is_constant
        weights *= _WEIGHTS_FOR_I16 if dtype is I16 else 1
        busy = width * max(count / rate, _PER_ELEMENT * elements)
        return _START + max(busy, weights) + min(busy, weights) / 8
    if isinstance(layer, Norm | Softmax | Magnitude):
        return _START + (_PER_ELEMENT_OF_NORM + _PER_ELEMENT * width) * elements
    return _START + _PER_ELEMENT * elements * (1 + width) / 2


def access(tensor: Tensor, dtype: DType) -> float:
    """To write it or to read it, once."""
    size = tensor.type.size * dtype.bits // 8
    return size * (_PER_BYTE_OF_DRAM if size > _FITS_SRAM else _PER_BYTE_OF_SRAM)


def copying(tensor: Tensor) -> float:
    """One elementwise pass over it."""
    return _START + 2 * _PER_ELEMENT * tensor.type.size + access(tensor, I16)


def converting(tensor: Tensor, dtype: DType) -> float:
    """A `rescale` to that type that is part of no other operation."""
    return _START + _PER_RESCALED * tensor.type.size + 2 * access(tensor, dtype)
