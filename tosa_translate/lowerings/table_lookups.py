"""Tables with wider entries than TOSA's."""

from __future__ import annotations

import numpy as np

from ..build.op_builder import OpBuilder
from ..ir.dtypes import I16, I32
from ..ir.graph import Tensor
from ..ir.packing import Array
from .fixed_point import rescale_by

LEAST_WIDE_ENTRY = I32.range[0] + (1 << 16)

_MOST_FOR_SMALL_TABLES = 1024
"""Elements. For fewer, an NPU takes longer to load an i16 table than to look up twice as often."""


def without_fraction(b: OpBuilder, interpolated: Tensor) -> Tensor:
    """An i16 table's result without its 7 bits of fraction, which is what an NPU computes."""
    return rescale_by(b, interpolated, I16, 2**-7)


def look_up_wide(b: OpBuilder, index: Tensor, entries: Array) -> Tensor:
    """entries[index + 128] in i32 = low[index] - (high[index] << 16), for an i8 index"""
    high = (1 << 15) - 1 - entries.astype(np.int64) >> 16
    low = entries + (high << 16)
    look_up = _by_bytes if index.type.size <= _MOST_FOR_SMALL_TABLES else _by_i16_tables
    upper, lower = (b.cast(half, I32) for half in look_up(b, index, [high, low]))
    return b.sub(lower, b.shift_left(upper, 16))


def _by_bytes(b: OpBuilder, index: Tensor, tables: list[Array]) -> list[Tensor]:
    """In i16, from an i8 table for each byte."""
    halves = []
    for values in tables:
        upper, lower = (b.table(index, byte) for byte in (values >> 8, values % 256 - 128))
        # The factors 256 and 1, times 2^11: the U55 fuses unequal ones only beside 2^19.
        upper = rescale_by(b, upper, I32, 2**19)
        lower = rescale_by(b, lower, I32, 2**11, input_zp=-128)
        halves.append(rescale_by(b, b.add(upper, lower), I16, 2**-11))
    return halves


def _by_i16_tables(b: OpBuilder, index: Tensor, tables: list[Array]) -> list[Tensor]:
    """Each entry stands twice, so that no slope in use overflows."""
    wide = rescale_by(b, index, I16, 2**8)
    doubled = [np.append(np.repeat(values, 2), values[-1]) for values in tables]
    return [without_fraction(b, b.table(wide, entries)) for entries in doubled]
