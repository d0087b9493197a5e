"""How tensors are held in numpy, and helpers that several kernel families share."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..ir.dtypes import SCALE, DType
from ..ir.graph import Shape
from ..ir.packing import Array, numpy_dtype
from .checks import check_size

CACHE_ITEMS = 1 << 15
"""Elements handled at a time by kernels of several passes, so that each pass finds them cached."""

_USER_DEFINED = 2  # in a numpy dtype's `isbuiltin`
_FEW_CHANNELS = 4
_LONGEST_FOLD = 16
_LEAST_FOLDED = 1024
_LARGEST_KEPT = 8 << 20  # bytes


@functools.cache
def keep_freed_memory() -> None:
    """glibc gives freed arrays back to the system, and each page of the next one then faults.

    That took a third of the time of convolutions. It keeps arrays up to the size of the largest
    that it has freed, so we free a large one, which costs nothing while it is untouched.
    """
    np.empty(_LARGEST_KEPT, np.uint8)


@functools.cache
def array_dtype(dtype: DType) -> np.dtype[Any]:
    """Each element of a block-scaled tensor carries its block's scale, so the two move together."""
    if dtype.category == "scaled":
        return np.dtype([("value", numpy_dtype(dtype)), ("scale", numpy_dtype(SCALE))])
    return numpy_dtype(dtype)


@functools.cache
def working_dtype(dtype: DType) -> np.dtype[Any]:
    """What arithmetic is done in: float32 for every narrower float, and else the type itself."""
    is_narrow = dtype.category in ("float", "scaled") and dtype.bits < 32
    return np.dtype(np.float32) if is_narrow else array_dtype(dtype)


def converted(array: Array, dtype: Any) -> Array:
    """`array` itself, if it has that type."""
    if array.dtype == dtype:
        return array
    check_size(array.shape, np.dtype(dtype).itemsize, "a working copy")
    if array.itemsize == 1 and array.dtype.isbuiltin == _USER_DEFINED and array.size > 1024:
        return lookup(byte_patterns(array.dtype).astype(dtype), array)  # ml_dtypes is slower
    return array.astype(dtype)


def unsigned(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def byte_patterns(dtype: np.dtype[Any]) -> Array:
    """Each value of a type of one byte, in the order that `lookup` wants."""
    return np.arange(256, dtype=np.uint8).view(dtype)


def lookup(table: Array, codes: Array) -> Array:
    """`table` has an entry for each of the 256 bit patterns of `codes`."""
    if table.itemsize > 1:
        return table.take(unsigned(codes), mode="wrap")  # the mode that checks least
    translated = bytearray(np.ascontiguousarray(codes).data).translate(table.data)
    return np.frombuffer(translated, table.dtype).reshape(codes.shape)


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The subscript that applies `index` to one axis."""
    return (*[slice(None)] * axis, index)


def reduced(ufunc: np.ufunc, array: Array, axis: int) -> Any:
    """Without the axis, and of the same type. numpy pays for each row that it reduces, so a short
    axis is folded one slice at a time.
    """
    length = array.shape[axis]
    if not 2 <= length <= _LONGEST_FOLD or array.size < length * _LEAST_FOLDED:
        return ufunc.reduce(array, axis, array.dtype)
    first, second, *others = [array[along(axis % array.ndim, index)] for index in range(length)]
    result = ufunc(first, second)
    for other in others:
        ufunc(result, other, out=result)
    return result


def chunks(shape: Shape, most: int) -> Iterable[tuple[Any, ...]]:
    """Subscripts that cut a C-ordered array into contiguous parts of at most `most` elements."""
    if math.prod(shape) <= most:
        return [()]
    axis = 0
    while (inner := math.prod(shape[axis + 1 :])) > max(most, 1):
        axis += 1
    count = -(-shape[axis] // max(most // inner, 1))
    step = -(-shape[axis] // count)
    starts = range(0, shape[axis], step)
    return ((*outer, slice(i, i + step)) for outer in np.ndindex(*shape[:axis]) for i in starts)


def padder(shape: Shape, padding: tuple[int, ...], dtype: Any) -> Callable[[Array, Any], Array]:
    """A function from an array of this shape and a filler, to a C-ordered copy as `dtype`.

    `padding` has the amounts before and after, for each axis.
    """
    axes = list(zip(padding[::2], shape, padding[1::2], strict=True))
    padded_shape = tuple(map(sum, axes))
    check_size(padded_shape, np.dtype(dtype).itemsize, "the padded input")
    inner = tuple(slice(before, before + size) for before, size, _ in axes)
    margins: list[tuple[Any, ...]] = []
    for axis, (before, size, after) in enumerate(axes):
        margins += [(*inner[:axis], slice(before))] if before else []
        margins += [(*inner[:axis], slice(before + size, None))] if after else []
    if math.prod(padded_shape) <= CACHE_ITEMS:
        margins = [(...,)]  # one call is faster
    has_few_channels = len(shape) > 1 and shape[-1] <= _FEW_CHANNELS < shape[-2]

    def pad(array: Array, fill: Any) -> Array:
        result = np.empty(padded_shape, dtype)
        for margin in margins:
            result[margin] = fill
        if has_few_channels and array.strides[-1] > array.strides[-2]:
            for channel in range(shape[-1]):  # numpy would pay for each pixel
                result[inner][..., channel] = array[..., channel]
        else:
            result[inner] = array
        return result

    return pad
