"""A value with the scale and the zero point that the file gives it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...analysis.value_ranges import Range
from ...formats.tflite import tflite_schema as schema
from ...formats.tflite.model import Tensor
from ...formats.tflite.tensor_data import element_type
from ...ir.dtypes import I32
from ...ir.packing import Array
from ...ops.context import need
from ..tracing import conversion
from ..tracing.elementwise import clip
from ..tracing.held_types import SourceType, integer_range
from ..tracing.value import Value

_LIMITS = {
    schema.RELU: (0, None),
    schema.RELU_N1_TO_1: (-1, 1),
    schema.RELU6: (0, 6),
    schema.NO_ACTIVATION: (None, None),
}


def rounded(x: Array | np.floating) -> Array:
    """As C's `round`, with ties away from zero."""
    wide = np.asarray(x, np.float64)
    return np.asarray(np.trunc(wide + np.copysign(np.nextafter(0.5, 0), wide)))


class Encoding(NamedTuple):
    """real = scale * (integer - zero point). Weights may have a scale for each index of an axis."""

    dtype: SourceType
    scales: Array
    zero_points: Array
    axis: int = 0

    @staticmethod
    def of(tensor: Tensor) -> Encoding:
        need(not tensor.has_blocks, "scales for blocks of a tensor are not supported")
        return Encoding(element_type(tensor), tensor.scales, tensor.zero_points, tensor.axis)

    @staticmethod
    def single(dtype: type[np.integer], scale: float, zero_point: int = 0) -> Encoding:
        return Encoding(np.dtype(dtype), np.array([scale], np.float32), np.array([zero_point]))

    @property
    def is_quantized(self) -> bool:
        """Sizes and indices may have a scale too, which no kernel looks at."""
        return self.dtype in (np.int8, np.uint8, np.int16) and bool(self.scales.any())

    @property
    def scale(self) -> float:
        is_usable = len(self.scales) == 1 and 0 < self.scales[0] < np.inf
        need(is_usable, "each of its quantized tensors must have one positive scale")
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        zero_point, (low, high) = self.zero_points[0] if self.zero_points.size else 0, self.range
        need(low <= zero_point <= high, f"a zero point is {zero_point}, in {self.dtype.name}")
        return int(zero_point)

    @property
    def range(self) -> Range:
        return integer_range(self.dtype) or I32.range

    def integer(self, real: float) -> int:
        return int(np.clip(rounded(np.float32(real / self.scale)) + self.zero_point, *self.range))

    def limited(self, x: Value, low: float | None, high: float | None) -> Value:
        """To a range of real numbers."""
        if self.is_quantized:
            low, high = (
                None if bound is None or self.integer(bound) == end else self.integer(bound)
                for bound, end in zip((low, high), self.range, strict=True)
            )
        return x if low is None and high is None else clip(x, low, high)

    def activated(self, x: Value, activation: int) -> Value:
        need(activation in _LIMITS, f"it cannot have the fused activation {activation}")
        return self.limited(x, *_LIMITS[activation])


class Encoded(NamedTuple):
    value: Value
    encoding: Encoding

    @property
    def scale(self) -> float:
        return self.encoding.scale

    @property
    def zero_point(self) -> int:
        return self.encoding.zero_point

    @property
    def held_zero_point(self) -> int:
        return self.zero_point - self.value.offset

    def holding(self, value: Value) -> Encoded:
        return Encoded(value, self.encoding)

    def real(self) -> Value:
        """In f32. Large weights stay narrow in the file, and the graph widens them."""
        x, (_, scales, zero_points, axis) = self
        if x.is_float:
            return conversion.widened_lazily(x)
        need(scales.size, "its integers must have a scale")
        if scales.size == 1:
            scale, zero_point = Value.of(scales[0]), x.like(self.zero_point)
        else:
            scale = Value.of(scales).along(axis, x.ndim)
            zero_point = x.like(np.resize(zero_points, scales.size)).along(axis, x.ndim)
        if x.is_known and x.size <= 1 << 8:
            return (x.astype(np.float32) - zero_point.astype(np.float32)) * scale
        return conversion.dequantize(x, scale, zero_point)
