"""The TOSA type in which each type of a source model is held.

uint8, uint16         in i8 and i16, less half their range, which keeps their order
int64, uint32, uint64 in i32 where their bounds allow it, and else in i64
integers under 8 bits in i8
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import numpy as np

from ...analysis.value_ranges import Range, lies_within
from ...build.op_builder import OpBuilder, rescale_attributes
from ...ir.dtypes import (
    BF16,
    BOOL,
    DTYPES,
    F16,
    F32,
    F64,
    FP8E4M3,
    FP8E5M2,
    I8,
    I16,
    I32,
    I64,
    SIGNED_OF,
    DType,
)
from ...ir.graph import Tensor, TensorType
from ...support.diagnostics import Refusal

SourceType = np.dtype[Any]

_BY_NAME = {"bool": BOOL} | {
    dtype.numpy: dtype for dtype in (F16, BF16, F32, F64, FP8E4M3, FP8E5M2)
}


@cache
def integer_range(dtype: SourceType) -> Range | None:
    """None for any type but an integer."""
    if not (match := re.fullmatch(r"(u?)int(\d+)", dtype.name)):
        return None
    count = 1 << int(match[2])
    return (0, count - 1) if match[1] else (-count // 2, count // 2 - 1)


@cache
def is_float(dtype: SourceType) -> bool:
    return "float" in dtype.name


def offset_of(dtype: SourceType) -> int:
    """What a number is greater than the one that stands for it."""
    return 1 << 8 * dtype.itemsize - 1 if dtype.kind == "u" and dtype.itemsize <= 2 else 0


def wide_type(*bounds: Range) -> DType:
    """The one in which to compute with such integers."""
    return I32 if all(lies_within(each, I32.range) for each in bounds) else I64


def held_type(dtype: SourceType, bounds: Range | None = None) -> DType:
    """Without bounds, the one that holds every value of the type."""
    if limits := integer_range(dtype):
        return {1: I8, 2: I16}.get(dtype.itemsize) or wide_type(bounds or limits)
    return _plain_type(dtype)


@cache
def _plain_type(dtype: SourceType) -> DType:
    if dtype.name not in _BY_NAME:
        name = "strings" if dtype.kind in "OSU" else f"type {dtype.name}"
        raise Refusal(f"TOSA has no {name}")
    return _BY_NAME[dtype.name]


def widened(b: OpBuilder, held: Tensor, dtype: SourceType, wide: DType) -> Tensor:
    """The integers themselves."""
    if wide is I64 and held.dtype.bits < I32.bits:
        return b.cast(widened(b, held, dtype, I32), I64)
    offset = offset_of(dtype)
    return b.add(b.cast(held, wide), offset) if offset else b.cast(held, wide)


def wrapped(b: OpBuilder, wide: Tensor, bounds: Range, dtype: SourceType) -> tuple[Tensor, Range]:
    """Such integers as that type has them, which keeps their low bits; and their new bounds."""
    low, high = limits = integer_range(dtype) or BOOL.range
    wraps = not lies_within(bounds, limits)
    bounds = limits if wraps else bounds
    held, offset = held_type(dtype, bounds), offset_of(dtype)
    if held is not I64:
        wide = b.cast(wide, I32)
    if not wraps:
        return b.cast(b.sub(wide, offset) if offset else wide, held), bounds
    if high - low + 1 < 1 << held.bits:  # no cast takes the other bits away
        wide = b.create("bitwise_and", b.cast(wide, wide_type(limits)), high - low)
        wide = b.add(b.create("bitwise_xor", wide, -low), low) if low else wide
    return b.cast(b.create("bitwise_xor", wide, offset) if offset else wide, held), bounds


def port_type(dtype: SourceType, bounds: Range | None = None) -> DType:
    """Of an input or an output. An unsigned one has the source's own bits."""
    return DTYPES[f"ui{8 * dtype.itemsize}"] if dtype.kind == "u" else held_type(dtype, bounds)


def from_port(b: OpBuilder, port: Tensor, dtype: SourceType) -> Tensor:
    if (signed := SIGNED_OF.get(port.dtype)) is None:
        return port
    if offset := offset_of(dtype):
        return _shifted(b, port, signed, offset, 0)
    bits = b.create("cast", port, result=TensorType(signed, port.shape))
    return bits if signed is I64 else wrapped(b, bits, I32.range, dtype)[0]


def to_port(b: OpBuilder, held: Tensor, dtype: SourceType) -> Tensor:
    if dtype.kind != "u":
        return held
    unsigned = port_type(dtype)
    if offset := offset_of(dtype):
        return _shifted(b, held, unsigned, 0, offset)
    bits = b.cast(held, SIGNED_OF[unsigned])
    return b.create("cast", bits, result=TensorType(unsigned, held.shape))


def _shifted(b: OpBuilder, x: Tensor, dtype: DType, input_zp: int, output_zp: int) -> Tensor:
    """Between an unsigned type and the signed one. Normalizing sets the flags for the signs."""
    operands = x, b.constant(I32, [1 << 30]), 30, input_zp, output_zp
    result = TensorType(dtype, x.shape)
    return b.create("rescale", *operands, result=result, **rescale_attributes(x.dtype))
