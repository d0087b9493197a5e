"""Python's and numpy's values and types, as the graph holds them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..formats.in_memory import plain
from ..formats.tosa.packer import LEAST_SHARED_BYTES
from ..ir import elements, packing
from ..ir.array_types import as_type, extremes, is_ml_dtype, storable
from ..ir.dtypes import (
    BLOCK_LENGTH,
    BLOCK_SCALED,
    BOOL,
    DTYPES,
    F32,
    I4,
    I32,
    I48,
    IN_FILES,
    MXINT8,
    SCALE,
    SHAPE,
    DType,
)
from ..ir.graph import DYNAMIC, Tensor, TensorType
from ..ir.packing import Array
from ..ops.context import need, need_whole_blocks, spell
from ..support import limits
from ..support.data import Buffer, Data
from ..support.diagnostics import Refusal, brief

Value = Tensor | ArrayLike
Sizes = Tensor | Sequence[int] | Array
"""A shape operand."""
ElementType = str | DTypeLike | None
NanMode = Literal["PROPAGATE", "IGNORE"]
ResizeMode = Literal["NEAREST_NEIGHBOR", "BILINEAR"]
RoundingMode = Literal["SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"]

_BY_NUMPY = {d.numpy: d for d in IN_FILES if d not in (I4, I48, MXINT8, SHAPE)} | {"int4": I4}
_BY_NAME = _BY_NUMPY | {name: dtype for name, dtype in DTYPES.items() if dtype.code}


class _LargeData(Data):
    """Unlike `Data`, it can be referred to weakly."""


_large: WeakValueDictionary[Hashable, Data] = WeakValueDictionary()
"""By the memory that they view. An array that is used many times is then written once."""


def element_type(spelling: Any) -> DType:
    """From our name, numpy's name, or a numpy type. `i8` is ours: eight bits, not eight bytes."""
    is_numpy = isinstance(spelling, (np.dtype, type))
    name = np.dtype(spelling).name if is_numpy else str(spelling)
    if name not in _BY_NAME:
        help = f"choose from {', '.join(IN_FILES)}, {', '.join(BLOCK_SCALED.values())}"
        raise Refusal(f"TOSA has no type {brief(name)}", help)
    return _BY_NAME[name]


def tensor_type(dtype: DType, sizes: Sequence[int | None]) -> TensorType:
    listed = plain(sizes)
    whole = isinstance(listed, tuple) and all(n is None or type(n) is int for n in listed)
    need(whole, "a shape must be a sequence of integers", f"it is {brief(sizes)}")
    return checked(TensorType(dtype, tuple(DYNAMIC if n is None else n for n in listed)))


def checked(type: TensorType) -> TensorType:
    dtype, shape = type
    if dtype is SHAPE:
        need(shape and len(shape) == 1 and type.is_static, "a shape must be one row of sizes")
    elif shape is not None:
        if not all(1 <= size <= limits.MAX_SIZE or size == DYNAMIC for size in shape):
            raise Refusal(f"each size must be from 1 to {limits.MAX_SIZE}; they are {spell(shape)}")
        need_whole_blocks(type)
    return type


def as_array(value: object) -> Array:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise Refusal(f"numpy cannot make an array of {brief(value, 40)}: {error}") from None
    if array.dtype.kind not in "biuf" and not is_ml_dtype(array.dtype):
        raise Refusal(f"expected a tensor, or numbers of at most 64 bits, not {brief(value, 40)}")
    return array


def own_type(value: object) -> DType | None:
    """The type that a value keeps. None for Python's numbers and 64-bit or unsigned arrays."""
    if isinstance(value, Tensor):
        return value.dtype
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.itemsize < 8:
        return _BY_NUMPY.get(value.dtype.type.__name__)
    return None


def default_type(array: Array) -> DType:
    """For a value without a type of its own, where no operand decides."""
    return BOOL if array.dtype.kind == "b" else I32 if array.dtype.kind in "iu" else F32


def constant(
    value: object, dtype: ElementType = None, scales: object = None, *, as_bits: bool = False
) -> Tensor:
    """With `as_bits`, an integer may be in the type's unsigned range too: 200 as i8 is -56."""
    array = as_array(value)
    if dtype is not None:
        chosen = element_type(dtype)
    elif isinstance(value, (np.ndarray, np.generic)):
        chosen = element_type(array.dtype)
    else:
        chosen = default_type(array)
    if scales is not None:
        need(chosen.element in BLOCK_SCALED, f"{chosen} cannot have scales")
        chosen = BLOCK_SCALED[chosen.element]
    need(scales is not None or chosen.category != "scaled", f"a {chosen} constant needs scales")
    type = checked(TensorType(chosen, array.shape))
    if not chosen.element.floating:
        check_not_rounded(value, array)
    tensor = Tensor(type, _data(chosen.element, array, as_bits))
    if scales is not None:
        factors, wanted = as_array(scales), (*array.shape[:-1], array.shape[-1] // BLOCK_LENGTH)
        need(factors.shape == wanted, f"scales must be {spell(wanted)}", spell(factors.shape))
        tensor.scale_data = _data(SCALE, factors)
    return tensor


def _data(dtype: DType, array: Array, as_bits: bool = False) -> Data:
    """Keeps the array itself. If it needs converting, that happens while it is written."""
    if array.size and (array.dtype != packing.numpy_dtype(dtype) or dtype in (I4, I48)):
        _check_range(dtype, storable(array), as_bits)

    def chunks() -> Iterable[Buffer]:
        return Data.of(packing.pack(dtype, as_type(array, dtype))).chunks()

    if (nbytes := dtype.nbytes(array.size)) < LEAST_SHARED_BYTES:
        return Data(nbytes, chunks)
    elements_at = array.ctypes.data, (flat := array.squeeze()).shape, flat.strides
    return _large.setdefault((elements_at, array.dtype, dtype), _LargeData(nbytes, chunks))


def check_not_rounded(value: object, array: Array) -> None:
    """numpy makes floats of a list such as [-1, 2**63 + 1]."""
    if array is not value and array.dtype == np.float64 and (abs(array) >= 2**53).any():
        exact = np.array_equal(np.array(value, object), array.astype(object))
        need(exact, "numpy would round these integers", "pass an array of int64 or uint64")


def _check_range(dtype: DType, array: Array, as_bits: bool) -> None:
    deciding = extremes(array)
    if array.dtype.kind == "f" and not dtype.floating:
        deciding += array[array != np.rint(array)][:1].tolist()
    for number in deciding:
        held = elements.from_bits(dtype, elements.to_bits(dtype, number))
        if (math.isinf(held) and math.isfinite(number)) or (dtype is BOOL and number < 0):
            raise Refusal(f"{number} does not fit {dtype}")
        if held != number and not (dtype.floating or as_bits):
            help = f'const(value, "{dtype}") stores its bits, which mean {held}'
            raise Refusal(f"{number} does not fit {dtype}", help)
