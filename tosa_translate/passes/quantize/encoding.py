"""How integers stand for real numbers."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Quantization, Tensor
from ...ir.packing import Array, numpy_dtype

HUGE = 1e30
"""Larger magnitudes, such as the -inf of an attention mask, count as this."""


TABLE_STEP = 128
"""An i16 table has an entry for every 128th input, and gives 128 times the interpolated entry."""
_PIECE = 2**17


class Encoding(NamedTuple):
    """An integer `q` stands for `scale * (q - zero_point)`. Only i8 has a zero point in TOSA.

    An i16 has one only between a convolution, whose bias holds it, and a table.
    """

    dtype: DType
    scale: float
    zero_point: int = 0

    @staticmethod
    def covering(dtype: DType, low: float, high: float) -> Encoding:
        """The finest one that reaches from `low` to `high`, and holds 0 exactly."""
        low, high = max(min(low, 0.0), -HUGE), min(max(high, 0.0), HUGE)
        if high - low < 1 / HUGE:
            low, high = -1.0, 1.0  # any range will do for a tensor that is always zero
        least, most = dtype.range
        if dtype is not I8:
            return Encoding(dtype, float(np.float32(max(-low, high) / most)))
        scale = float(np.float32((high - low) / (most - least)))
        return Encoding(dtype, scale, least - round(low / scale))

    @staticmethod
    def spanning(low: float, high: float) -> Encoding:
        """An i16 with a zero point."""
        scale = Encoding.covering(I16, 0, (high - low) / 2).scale
        return Encoding(I16, scale, -TABLE_STEP * round((low + high) / 2 / scale / TABLE_STEP))

    @staticmethod
    def for_whole(dtype: DType, low: float, high: float) -> Encoding | None:
        """One that holds each whole number of that range exactly, if there is one.

        An attention mask needs that: it is subtracted from 1, and the rest multiplied by -3e38.
        """
        width = high - low if dtype is I8 else 2 * max(-low, high)
        if not 0 < width < 2**dtype.bits - (dtype is not I8):
            return None
        scale = 2.0 ** math.ceil(math.log2(width / (2**dtype.bits - 1)))
        return Encoding(dtype, scale, dtype.range[0] - round(low / scale) if dtype is I8 else 0)

    @property
    def span(self) -> int:
        """`q - zero_point` lies in `[-span, span)`."""
        least, most = self.dtype.range
        return max(self.zero_point - least, most + 1 - self.zero_point)

    @property
    def reach(self) -> float:
        """No value is greater in magnitude."""
        return self.span * self.scale

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value."""
        least, most = self.dtype.range
        return (least - self.zero_point) * self.scale, (most - self.zero_point) * self.scale

    @property
    def quantization(self) -> Quantization:
        return Quantization(self.scale, self.zero_point)

    def equals(self, other: Encoding) -> bool:
        """But for the rounding of the scales to f32."""
        is_alike = (self.dtype, self.zero_point) == (other.dtype, other.zero_point)
        return is_alike and math.isclose(self.scale, other.scale, rel_tol=1e-6)

    def times(self, factor: float) -> Encoding:
        """In which the same integers stand for `factor` times as much."""
        return self._replace(scale=self.scale * factor)

    def as_i16(self) -> Encoding:
        """Each value of an i8 encoding is then exactly on a table's entry."""
        return self if self.dtype is I16 else Encoding(I16, self.scale / TABLE_STEP)

    def quantize(self, values: ArrayLike) -> Array:
        """Rounds and saturates. NaN becomes 0."""
        array = np.asarray(values)
        if array.size > _PIECE:  # as a table of embeddings, which is not widened all at once
            pieces = np.array_split(array.ravel(), -(-array.size // _PIECE))
            return np.concatenate(list(map(self.quantize, pieces))).reshape(array.shape)
        real = np.nan_to_num(array.astype(np.float64), posinf=HUGE**2, neginf=-(HUGE**2))
        integers = np.clip(np.rint(real / self.scale) + self.zero_point, *self.dtype.range)
        return np.asarray(integers, numpy_dtype(self.dtype))

    def dequantize(self, integers: ArrayLike) -> Array:
        return (np.asarray(integers, np.float64) - self.zero_point) * self.scale


def given_encoding(values: Array, steps: Array | None) -> Encoding | None:
    """Of a constant that the model had quantized by these steps, if they are all one."""
    if steps is None or not 0 < steps.min() == (step := float(steps.max())):
        return None
    zero_point = zero_point_for(values.min() / step, values.max() / step)
    return None if zero_point is None else Encoding(I8, step, zero_point)


def constant_encoding(values: Array, dtype: DType, steps: Array | None) -> Encoding:
    """The model's own, or else one that covers the values."""
    given = given_encoding(values, steps)
    if given:
        return given if dtype is I8 else given.as_i16()
    return Encoding.covering(dtype, float(values.min()), float(values.max()))


def zero_point_for(low: float, high: float) -> int | None:
    """The nearest to 0 with which i8 holds these whole numbers, and 0. None if there is none."""
    (least, most), low, high = I8.range, min(round(low), 0), max(round(high), 0)
    return max(least - low, 0) + min(most - high, 0) if high - low <= most - least else None


class Value(NamedTuple):
    """An i8 or i16 tensor that stands for a float one."""

    tensor: Tensor
    encoding: Encoding


class Accumulator(NamedTuple):
    """An i32 or i48 tensor whose integers stand for multiples of `scale`.

    They lie in `[-bound, bound)` for every input, so that what follows can rule out overflow.
    """

    tensor: Tensor
    scale: float
    bound: float
