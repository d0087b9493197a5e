"""Python's and numpy's values and types, as the graph holds them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import elements, limits, packing
from ..data import Buffer, Data
from ..dtypes import (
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
from ..errors import Refusal, brief
from ..graph import DYNAMIC, Tensor, TensorType
from ..ops.facts import need, need_whole_blocks, spell
from ..packing import Array

Value = Tensor | ArrayLike
Sizes = Tensor | Sequence[int] | Array
"""A shape operand."""
ElementType = str | DTypeLike | None
NanMode = Literal["PROPAGATE", "IGNORE"]
ResizeMode = Literal["NEAREST_NEIGHBOR", "BILINEAR"]
RoundingMode = Literal["SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"]

_BY_NUMPY = {d.numpy: d for d in IN_FILES if d not in (I4, I48, MXINT8, SHAPE)} | {"int4": I4}
_BY_NAME = _BY_NUMPY | {name: dtype for name, dtype in DTYPES.items() if dtype.code}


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


def plain(value: Any) -> Any:
    """Without numpy's scalars, and with a tuple for any sequence."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    return tuple(map(plain, value)) if isinstance(value, (list, tuple, range)) else value


def as_array(value: object) -> Array:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise Refusal(f"numpy cannot make an array of {brief(value, 40)}: {error}") from None
    if array.dtype.kind not in "biuf" and not _is_ml_dtype(array):
        raise Refusal(f"expected a tensor, or numbers of at most 64 bits, not {brief(value, 40)}")
    return array


def own_type(value: object) -> DType | None:
    """The type that a value insists on. Python's numbers, and numpy's defaults for them, adapt."""
    if isinstance(value, Tensor):
        return value.dtype
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.itemsize < 8:
        return _BY_NUMPY.get(value.dtype.type.__name__)
    return None


def usual_type(array: Array) -> DType:
    """For a value that adapts, where nothing says to what."""
    return BOOL if array.dtype.kind == "b" else I32 if array.dtype.kind in "iu" else F32


def constant(value: object, dtype: ElementType = None, scales: object = None) -> Tensor:
    array = as_array(value)
    if dtype is not None:
        chosen = element_type(dtype)
    elif isinstance(value, (np.ndarray, np.generic)):
        chosen = element_type(array.dtype)
    else:
        chosen = usual_type(array)
    if scales is not None:
        need(chosen.element in BLOCK_SCALED, f"{chosen} cannot have scales")
        chosen = BLOCK_SCALED[chosen.element]
    need(scales is not None or chosen.category != "scaled", f"a {chosen} constant needs scales")
    tensor = Tensor(checked(TensorType(chosen, array.shape)), _data(chosen.element, array))
    if scales is not None:
        factors, wanted = as_array(scales), (*array.shape[:-1], array.shape[-1] // BLOCK_LENGTH)
        need(factors.shape == wanted, f"scales must be {spell(wanted)}", spell(factors.shape))
        tensor.scale_data = _data(SCALE, factors)
    return tensor


def _is_ml_dtype(array: Array) -> bool:
    return array.dtype.type.__module__ == "ml_dtypes"


def _data(dtype: DType, array: Array) -> Data:
    """Keeps the array itself. If it needs converting, that happens while it is written."""
    target = packing.numpy_dtype(dtype)
    converted = array.dtype != target
    if array.size and (converted or dtype in (I4, I48)):
        _check_range(dtype, _native(array))

    def chunks() -> Iterable[Buffer]:
        ready = _native(array).astype(target, order="C") if converted else array
        return Data.of(packing.pack(dtype, ready)).chunks()

    return Data(dtype.nbytes(array.size), chunks)


def _native(array: Array) -> Array:
    """The types of ml_dtypes do not all convert to one another, but float32 holds each."""
    return array.astype(np.float32) if _is_ml_dtype(array) else array


def _check_range(dtype: DType, array: Array) -> None:
    ends = [array.min().item(), array.max().item()]
    if array.dtype.kind == "f" and not dtype.floating:
        ends += array[array != np.rint(array)][:1].tolist()
    elif not all(map(math.isfinite, ends)):
        finite = np.isfinite(array)
        ends = np.unique(array[~finite]).tolist()
        ends += [array[finite].min().item(), array[finite].max().item()] if finite.any() else []
    for number in ends:
        held = elements.from_bits(dtype, elements.to_bits(dtype, number))
        if (math.isinf(held) and math.isfinite(number)) or (dtype is BOOL and number < 0):
            raise Refusal(f"{number} does not fit {dtype}")
