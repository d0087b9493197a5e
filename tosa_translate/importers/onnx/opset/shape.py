"""Constants, and what follows from shapes alone."""

from __future__ import annotations

import math

import numpy as np

from ....ir.packing import Array
from ....ops.context import need
from ....support.limits import MAX_FOLDED_ELEMENTS
from ...nodes import Ints
from ...tracing.layout import arange
from ...tracing.value import Value
from ..initializers import element_type


def Constant(
    *,
    value: Value | None = None,
    sparse_value: Value | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
) -> Value:
    given = [x for x in (value, sparse_value) if x is not None]
    given += [Value.of(x, np.float32) for x in (value_float, value_floats) if x is not None]
    given += [Value.of(x, np.int64) for x in (value_int, value_ints) if x is not None]
    need(len(given) == 1, "it must have one value")
    return given[0]


def ConstantOfShape(input: Ints, *, value: Value | None = None) -> Value:
    return (Value.of(0, np.float32) if value is None else value.reshape()).broadcast_to(input)


def Shape(data: Value, *, start: int = 0, end: int | None = None) -> Value:
    return Value.of(data.shape[start:end], np.int64)


def Size(data: Value) -> Value:
    return Value.of(data.size, np.int64)


def Range(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Value:
    first, end, step = start.item(), limit.item(), delta.item()
    count = -((first - end) // step) if isinstance(first, int) else math.ceil((end - first) / step)
    need(count <= MAX_FOLDED_ELEMENTS, f"its result has over {MAX_FOLDED_ELEMENTS:,} elements")
    return Value.of(first + np.arange(max(count, 0)) * step).astype(start.dtype)


def EyeLike(input: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    rows, columns = (arange(size).astype(np.int64) for size in input.shape)
    is_diagonal = (rows.unsqueeze(1) + k).equals(columns)
    return is_diagonal.astype(element_type(dtype) if dtype else input.dtype)
