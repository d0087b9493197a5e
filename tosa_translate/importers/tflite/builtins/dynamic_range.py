"""Float operators with quantized weights. Their kernels round the input to 8 bits on each run."""

from __future__ import annotations

from ...tracing.elementwise import clip, round_half_away
from ...tracing.reduction import reduce
from ...tracing.value import Value, where
from ..encodings import Encoded


def as_multiplied(x: Value, weights: Encoded, size: int, asymmetric: int, exact: bool) -> Value:
    """The input as the kernel has it, with a scale for each `size` elements."""
    if weights.value.is_float or not exact:
        return x
    rows = x.reshape(-1, size)
    return (_asymmetric(rows) if asymmetric else _symmetric(rows)).reshape(*x.shape)


def _symmetric(rows: Value) -> Value:
    reach = reduce("max", abs(rows), [1])
    reach = where(reach > 0, reach, 1)
    return round_half_away(rows * (127 / reach)) * (reach / 127)


def _asymmetric(rows: Value) -> Value:
    low, high = reduce("min", rows, [1]).minimum(0), reduce("max", rows, [1]).maximum(0)
    scale = where(high > low, (high - low) / 255, 1)
    zero_point = round_half_away(-128 - low / scale)
    return (clip(round_half_away(rows / scale + zero_point), -128, 127) - zero_point) * scale
