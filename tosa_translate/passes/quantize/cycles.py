"""A rough estimate of an NPU's time, to weigh i16 against i8."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Operator, Tensor
from ...ops.window import products
from ...targets.preferences import Speeds
from .layers.base import Layer
from .layers.composite import Norm, Softmax
from .layers.layout import Clamp, Scaling
from .layers.magnitude import Magnitude
from .layers.tabulated import Table

_FITS_SRAM = 2**17  # bytes of one tensor
_START, _WIDE_TABLE = 300, 500  # the latter to load its 2 KB


class Cycles(NamedTuple):
    speeds: Speeds

    def computing(self, layer: Layer, dtype: DType) -> float:
        """With inputs of that type."""
        speeds, op, width = self.speeds, layer.op, 1 + (dtype is I16)
        if isinstance(layer, Table):
            return _WIDE_TABLE * (dtype is I16)
        if isinstance(layer, Clamp | Scaling) or op.kind == "reshape" or not layer.inputs:
            return 0  # it goes with the operator before it
        elements = max(tensor.type.size for tensor in (*layer.inputs, *op.outputs))
        if count := products(op):
            weights = op.inputs[1].type.size * speeds.per_weight * op.inputs[1].is_constant
            weights *= speeds.weights_for_i16 if dtype is I16 else 1
            busy = width * max(count / self._rate(op), speeds.per_element * elements)
            return _START + max(busy, weights) + min(busy, weights) / 8
        if isinstance(layer, Norm | Softmax | Magnitude):
            return _START + (speeds.per_element_of_norm + speeds.per_element * width) * elements
        return _START + speeds.elementwise[I16 if dtype is I16 else I8] * elements

    def _rate(self, op: Operator) -> float:
        if op.kind == "depthwise_conv2d":
            return self.speeds.depthwise
        return self.speeds.convolution if op.kind.traits.convolution else self.speeds.matmul

    def access(self, tensor: Tensor, dtype: DType) -> float:
        """To write it or to read it, once."""
        speeds, size = self.speeds, tensor.type.size * dtype.bits // 8
        return size * (speeds.per_large_byte if size > _FITS_SRAM else speeds.per_small_byte)

    def copying(self, tensor: Tensor) -> float:
        """One elementwise pass over it."""
        return _START + 2 * self.speeds.per_element * tensor.type.size + self.access(tensor, I16)

    def narrow_copy(self, tensor: Tensor, *, shifts: bool) -> float:
        passes = 1 + (shifts and not self.speeds.scales_by_kernel)
        return passes * self.copying(tensor) + self.access(tensor, I8)

    def converting(self, tensor: Tensor, dtype: DType) -> float:
        """A `rescale` to that type that is part of no other operation."""
        return _START + self.speeds.per_rescaled * tensor.type.size + 2 * self.access(tensor, dtype)
