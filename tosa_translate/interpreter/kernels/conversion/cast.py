"""Casts between element types."""

from __future__ import annotations

import math

import numpy as np

from ....ir.dtypes import BLOCK_SCALED, BOOL, DType
from ....ir.packing import Array
from ...block_scaled import join_scales, real_values, to_blocks
from ...checks import require
from ...kernel import Call, Function, kernel
from ...storage import array_dtype, converted, unsigned


@kernel("cast")
def cast(call: Call) -> Function:
    source, target = call.op.inputs[0].dtype, call.dtype
    if call.op.attributes.get("input_unsigned"):
        return lambda x: cast_values(unsigned(x), target)
    return lambda x: cast_values(real_values(x, source), target)


def cast_values(x: Array, target: DType) -> Array:
    if target is BOOL:
        return np.asarray(x != 0)
    if target.category == "scaled":
        return join_scales(*to_blocks(x, target.element))
    if target.is_integer and x.dtype.kind == "f":
        return _round_and_saturate(x, target)
    if target.floating and target.bits < 32 and x.itemsize >= 4 and x.dtype != np.float32:
        x = _round_to_odd(x)
    return x.astype(array_dtype(target))


def _round_and_saturate(x: Array, target: DType) -> Array:
    low, high = target.range
    if math.isnan(greatest := float(x.max())):
        require(x == x, f"{target} has no value for {{}}", x)
    rounded: Array = np.rint(x)
    result = rounded.clip(low, high, out=rounded).astype(array_dtype(target))
    if greatest >= high:  # as a float, `high` may have been rounded up
        result[x >= high] = high
    return result


def _round_to_odd(x: Array) -> Array:
    """To float32, so that rounding that to a narrower float is as if it were the only rounding."""
    nearest = x.astype(np.float32)
    bits = nearest.view(np.uint32)
    inexact = nearest != x
    bits -= np.abs(nearest) > np.abs(x.astype(np.float64))
    bits |= inexact
    return nearest


@kernel("cast_from_block_scaled")
def cast_from_block_scaled(call: Call) -> Function:
    source, target = BLOCK_SCALED[call.op.inputs[0].dtype], array_dtype(call.dtype)
    return lambda *parts: converted(real_values(join_scales(*parts), source), target)


@kernel("cast_to_block_scaled")
def cast_to_block_scaled(call: Call) -> Function:
    return lambda x: to_blocks(x, call.dtype)
