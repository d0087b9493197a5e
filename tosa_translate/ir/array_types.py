"""Converts a user's array to an element type. Each caller decides which values it refuses."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .dtypes import DType
from .packing import Array, numpy_dtype


def is_ml_dtype(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__module__ == "ml_dtypes"


def storable(array: Array) -> Array:
    """As numpy itself holds it: a type of ml_dtypes becomes float32, which is exact."""
    return array.astype(np.float32) if is_ml_dtype(array.dtype) else array


def extremes(array: Array) -> list[float]:
    """The values that decide whether a type holds all: the finite extremes, and any others."""
    array = storable(array)
    found = np.array([array.min(), array.max()], array.dtype).tolist()
    if all(not isinstance(number, float) or math.isfinite(number) for number in found):
        return list(found)
    is_finite = np.isfinite(array)
    others: list[float] = np.unique(array[~is_finite]).tolist()
    return others + (extremes(array[is_finite]) if is_finite.any() else [])


def as_type(array: Array, dtype: DType) -> Array:
    """A float is rounded, and an integer wraps. It is the array itself if that has the type."""
    target = numpy_dtype(dtype)
    if array.dtype == target:
        return array
    array = storable(array)
    if array.dtype.kind == "f" and target.kind in "iu":  # only a cast between integers surely wraps
        wide = array.astype(np.float64)
        array = np.where(wide >= 2.0**63, wide - 2.0**64, wide).astype(np.int64)
    return array.astype(target, order="C")
