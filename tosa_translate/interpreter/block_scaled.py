"""Block-scaled tensors, in which each 32 values along the last axis share a power of two."""

from __future__ import annotations

import numpy as np

from ..ir.dtypes import BLOCK_LENGTH, FP8E4M3, MXINT8, SCALE, DType
from ..ir.packing import Array, numpy_dtype
from .storage import converted, working_dtype

_MXINT8_UNIT = 64  # the code of 1.0
_SCALE_BIAS = 127
_SCALE_NAN = 255


def join_scales(values: Array, scales: Array) -> Array:
    """The interpreter's array for a block-scaled tensor. `scales` has one for each block."""
    joined = np.empty(values.shape, [("value", values.dtype), ("scale", scales.dtype)])
    joined["value"], joined["scale"] = values, scales.repeat(BLOCK_LENGTH, -1)
    return joined


def split_scales(array: Array) -> tuple[Array, Array]:
    """The values, and one scale for each block."""
    return array["value"].copy(), array["scale"][..., ::BLOCK_LENGTH].copy()


def real_values(array: Array, dtype: DType) -> Array:
    """The numbers that a tensor of any type stands for, as its `working_dtype`."""
    if dtype.category != "scaled":
        return converted(array, working_dtype(dtype))
    values = converted(array["value"], np.float32)
    if dtype.element is MXINT8:
        values /= _MXINT8_UNIT
    values *= array["scale"].astype(np.float32)
    return values


def to_blocks(real: Array, element: DType) -> tuple[Array, Array]:
    """Values and scales. Each scale is the least with which no value of its block overflows."""
    blocks = converted(real, np.float64).reshape(*real.shape[:-1], -1, BLOCK_LENGTH)
    largest = np.abs(blocks).max(-1)
    fraction, exponent = np.frexp(largest / _overflow_threshold(element))
    if element is FP8E4M3:  # its greatest value is even, so a tie at the threshold rounds down
        exponent -= fraction == 0.5
    codes = np.where(largest == 0, 0, np.clip(exponent + _SCALE_BIAS, 0, _SCALE_NAN - 1))
    codes = np.where(np.isfinite(largest), codes, _SCALE_NAN)
    scales = codes.astype(np.uint8).view(numpy_dtype(SCALE))
    values = (blocks / scales.astype(np.float64)[..., None]).reshape(real.shape)
    if element is MXINT8 or (element.floating and element.floating.specials == "none"):
        values[np.isnan(values)] = 0  # the scale alone says that the block is NaN
    if element is MXINT8:
        values = np.rint(values * _MXINT8_UNIT).clip(*MXINT8.range)
    return values.astype(numpy_dtype(element)), scales


def _overflow_threshold(element: DType) -> float:
    """Half a step above the greatest value."""
    if element is MXINT8:
        return (MXINT8.range[1] + 0.5) / _MXINT8_UNIT
    codes = np.arange(1 << element.bits - 1, dtype=np.uint8)
    values = codes.view(numpy_dtype(element)).astype(np.float64)
    second, greatest = values[np.isfinite(values)][-2:]
    return float(greatest + (greatest - second) / 2)
