"""Arrays to and from the bytes of a file: row-major, little-endian, packed from the low bit up.

This imports numpy, so the modules on the path of a plain translation import it on demand.
"""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..support.data import CHUNK, Buffer
from .dtypes import I48, DType

Array = np.ndarray[Any, np.dtype[Any]]


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    """What callers see. i4 is int8, i48 and shapes are int64, and mxint8 is its int8 code."""
    return dtype_named(dtype.numpy)


def dtype_named(name: str) -> np.dtype[Any]:
    """ml_dtypes is imported only for its own types."""
    home = np if hasattr(np, name) else importlib.import_module("ml_dtypes")
    scalar: type[np.generic] = getattr(home, name)
    return np.dtype(scalar)


def squeeze(bits: int, codes: Buffer) -> bytes:
    """From a byte for each element to 4 or 6 bits. As i4, [1, -2, 3] gives e1 03."""
    low = np.frombuffer(codes, np.uint8) & np.uint8((1 << bits) - 1)
    length = (low.size * bits + 7) // 8
    low = np.concatenate([low, np.zeros(-low.size % 4, np.uint8)])
    if bits == 4:
        return bytes((low[0::2] | low[1::2] << 4)[:length].data)
    a, b, c, d = (low[i::4] for i in range(4))
    return np.stack([a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2], axis=1).tobytes()[:length]


def spread(bits: int, packed: Buffer) -> Array:
    """From 1, 4 or 6 bits to a byte for each element. The last few may be padding."""
    stream = np.frombuffer(packed, np.uint8)
    if bits == 1:
        return np.unpackbits(stream, bitorder="little")
    if bits == 4:
        return np.stack([stream & 15, stream >> 4], axis=1).ravel()
    stream = np.concatenate([stream, np.zeros(-stream.size % 3, np.uint8)])
    a, b, c = (stream[i::3] for i in range(3))
    codes: Array = np.stack([a, a >> 6 | b << 2, b >> 4 | c << 4, c >> 2], axis=1).ravel() & 63
    return codes


def pack(dtype: DType, array: Array) -> Buffer:
    """`array` must have `numpy_dtype(dtype)`. Where the layouts agree, nothing is copied."""
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if dtype.bits < 8:
        return squeeze(dtype.bits, raw.data)
    if dtype.bits == I48.bits:
        return raw.reshape(-1, 8)[:, :6].tobytes()
    return raw.data


def unpack(dtype: DType, packed: Buffer, count: int | None = None) -> Array:
    """A flat array of the first `count` elements, or of all."""
    target = numpy_dtype(dtype)
    if dtype.bits < 8:
        array = spread(dtype.bits, packed).view(target)
    elif dtype.bits == I48.bits:
        wide = np.zeros((len(packed) // 6, 8), np.uint8)
        wide[:, :6] = np.frombuffer(packed, np.uint8).reshape(-1, 6)
        array = wide.reshape(-1).view(target)
    else:
        array = np.frombuffer(packed, target)
    if dtype.element.category == "int" and (spare := 8 * target.itemsize - dtype.bits):
        array = array << spare >> spare
    return array[:count]


def row_blocks(shape: Sequence[int], width: int) -> tuple[int, int]:
    """The first axis that is longer than 1, and how many of its rows make about one chunk."""
    axis = next((axis for axis, size in enumerate(shape) if size > 1), 0)
    return axis, max(1, CHUNK // (width * math.prod(shape[axis + 1 :])))


def blocks_of(array: Array) -> Iterable[Array]:
    """In order, so that a transposed or broadcast view is never copied whole."""
    if array.nbytes <= CHUNK:
        return [array]
    axis, rows = row_blocks(array.shape, array.itemsize)
    return np.split(array, range(rows, array.shape[axis], rows), axis)
