"""Sizes as values, and tensors that are made of sizes."""

from __future__ import annotations

import math

import numpy as np

from ....ir.graph import Shape
from ....ir.packing import Array
from ...nodes import Ints, data_dependent_size
from ...tracing.layout import counted
from ...tracing.value import Value, broadcast_shape
from ..encodings import Encoding


def result_sizes(sizes: Value | None, declared: Shape | None) -> Shape:
    """Where they depend on data, those in the file count, as they do in TFLite Micro."""
    if sizes is not None and sizes.array is not None:
        return tuple(sizes.array.ravel().tolist())
    if declared is None:
        raise data_dependent_size()
    return declared


def SHAPE(x: Value, *, result: Encoding) -> Value:
    return Value.of(x.shape, result.dtype)


def RANK(x: Value) -> Value:
    return Value.of(x.ndim, np.int32)


def BROADCAST_ARGS(first: Ints, second: Ints, *, result: Encoding) -> Value:
    return Value.of(broadcast_shape(tuple(first), tuple(second)), result.dtype)


def ZEROS_LIKE(x: Value) -> Value:
    return Value.full(x.shape, 0, x.dtype)


def FILL(sizes: Value, x: Value, *, declared: Shape | None) -> Value:
    return x.reshape().broadcast_to(result_sizes(sizes, declared))


def RANGE(start: Array, limit: Array, delta: Array) -> Value:
    count = math.ceil(abs((limit - start) / delta).item())
    steps = np.where(counted(count), delta.reshape(()), start.reshape(()))
    return Value.of(np.cumsum(steps, dtype=start.dtype))
