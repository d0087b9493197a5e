"""Reads and makes the rescales and shifts that several patterns need."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....analysis.elementwise_functions import function_values
from ....analysis.value_ranges import lies_within, value_range
from ....build.rewriter import Rewriter
from ....ir.dtypes import I16, I32, DType
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array
from ....lowerings.fixed_point import rescale_by
from ....support.diagnostics import Refusal
from ..faults.rescales import is_unsigned

ALL_I8 = np.arange(-128, 128, dtype=np.int8)


class Scaling(NamedTuple):
    """The numbers of a rescale of signed tensors that is not per channel."""

    multiplier: int
    shift: int
    input_zp: int = 0
    output_zp: int = 0

    @property
    def scale(self) -> float:
        return float(self.multiplier / 2**self.shift)


def scaling_of(op: Operator | None) -> Scaling | None:
    if not op or op.kind != "rescale" or any(tensor.type.size != 1 for tensor in op.inputs[1:]):
        return None
    if is_unsigned(op):
        return None
    given = [value for tensor in op.inputs[1:] for value in numbers(tensor) or ()]
    return Scaling(*given) if len(given) == len(Scaling._fields) and given[0] > 0 else None


def narrowed(tensor: Tensor, dtype: DType, rewriter: Rewriter, zero_point: int = 0) -> Tensor:
    """An i32 plus the zero point, saturated to that type."""
    if dtype is I32:
        return tensor
    limit = 1 << I16.bits  # a rescale is not defined for every i32
    if not lies_within(value_range(tensor, rewriter.uses), (-limit << 12, limit << 12)):
        tensor = rewriter.clamp(tensor, -limit, limit)
    return rescale_by(rewriter, tensor, dtype, 1, output_zp=zero_point)


def split(x: Tensor, bits: int, rewriter: Rewriter) -> tuple[Tensor, Tensor]:
    """divmod(x, 2^bits)"""
    high = rewriter.shift_right(x, bits)
    return high, rewriter.sub(x, rewriter.shift_left(high, bits))


def values_or_none(
    result: Tensor, arguments: Mapping[Tensor, Array], rewriter: Rewriter, *, reshaped: bool = False
) -> Array | None:
    """As `function_values`, for a pattern that then does not apply."""
    try:
        return function_values(result, arguments, rewriter.uses.producer, reshaped=reshaped)
    except Refusal:
        return None
