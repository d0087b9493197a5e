"""From one type to another."""

from __future__ import annotations

import numpy as np

from ...tracing import conversion
from ...tracing.elementwise import clip, divide, round_half_away
from ...tracing.value import Value
from ..encodings import Encoded, Encoding, rounded
from ..quantized.rescaling import requantized


def CAST(x: Value, *, result: Encoding) -> Value:
    return x.astype(result.dtype)


def DENSIFY(x: Value) -> Value:
    """A constant is dense when it is read."""
    return x


def DEQUANTIZE(x: Encoded) -> Value:
    return x.real()


def QUANTIZE(x: Encoded, *, result: Encoding, exact: bool) -> Value:
    """TOSA rounds a tie to even, and has no division. So a float is first moved onto its step."""
    if x.value.is_integer:
        return requantized(x, result)
    real, scale = x.value.astype(np.float32), Value.of(result.scale, np.float32)
    if exact or real.is_known:
        real = round_half_away(divide(real, scale, exact=True)) * scale
    return conversion.quantize(real, scale, Value.of(result.zero_point, result.dtype))


def FAKE_QUANT(x: Value, *, min: float, max: float, num_bits: int) -> Value:
    """The range is shifted so that 0 is one of its steps."""
    steps = np.float32(2.0**num_bits - 1)
    scale = (np.float32(max) - np.float32(min)) / steps
    zero_point = np.float32(rounded(np.clip(-np.float32(min) / scale, 0, steps)))
    low, high = float(-zero_point * scale), float((steps - zero_point) * scale)
    return round_half_away((clip(x, low, high) - low) * float(1 / scale)) * float(scale) + low
