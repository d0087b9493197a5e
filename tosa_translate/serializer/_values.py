"""From a caller's values to packed bytes, and from those to the reference model's .npy files."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..formats.npy import npy
from ..ir import elements, packing
from ..ir.array_types import as_type, extremes, storable
from ..ir.dtypes import BOOL, SIGNED_OF, DType
from ..ir.graph import DYNAMIC
from ..ir.packing import Array
from ..support.data import Buffer
from ..support.diagnostics import Refusal
from ..support.output import replacing

_NOT_IN_FILE_NAMES = re.compile(r"[/\\\0]")
_LONGEST_STEM = 200


def as_array(values: Any) -> Array:
    return np.asarray(memoryview(values) if isinstance(values, bytes) else values)


def packed(dtype: DType, values: Any, shape: Sequence[int] = (DYNAMIC,)) -> Buffer:
    """Where no conversion is needed, this is a view of the caller's own array."""
    array = as_array(values)
    if DYNAMIC not in shape and array.size != math.prod(shape):
        needed = f"the shape {list(shape)} needs {math.prod(shape)}"
        raise Refusal(f"there are {array.size} values, and {needed}")
    return packing.pack(dtype, _converted(dtype, array.reshape(-1), values))


def _converted(dtype: DType, array: Array, given: Any) -> Array:
    target = packing.numpy_dtype(dtype)
    if array.dtype.type is np.void and array.itemsize == target.itemsize:
        return array.view(target)  # as np.load gives bf16 and fp8
    if array.dtype == target and (dtype.floating or dtype.bits == 8 * target.itemsize):
        return array
    array = storable(array)
    if array.dtype.kind not in "biufO":
        raise Refusal(f"its values are {array.dtype}, and not numbers")
    if dtype is BOOL or not array.size:
        return array.astype(target)
    if not dtype.floating:
        return as_type(_checked_integers(dtype, array, given), dtype)
    array = array.astype(float) if array.dtype == object else array
    if dtype.floating.specials != "ieee":  # it would make NaN, or its greatest number, of too much
        for extreme in extremes(array):
            elements.to_bits(dtype, extreme)
    return as_type(array, dtype)


def _checked_integers(dtype: DType, array: Array, given: Any) -> Array:
    if array.dtype.kind == "f" and array.max().item() >= 2**63:
        array = np.array(given, object).reshape(-1)  # numpy rounds a list such as [-1, 2**63 + 1]
    for extreme in np.array([array.min(), array.max()], array.dtype).tolist():
        finite = not isinstance(extreme, float) or math.isfinite(extreme)
        elements.to_bits(dtype, int(extreme) if finite else extreme)
    if array.dtype == object:
        return np.array([int(number) % 2**64 for number in array], np.uint64)
    return array


def array_files(name: str) -> tuple[str, str]:
    """The names of the .npy files for a tensor's values and for its scales. They have no folder.

    Where a tensor's name is no file name, a hash of it keeps the files of two tensors apart.
    """
    encoded, stem = name.encode(errors="surrogatepass"), _NOT_IN_FILE_NAMES.sub("_", name)
    if stem != name or len(encoded) > _LONGEST_STEM:
        stem = (
            f"{stem[-_LONGEST_STEM // 4 :].lstrip('.')}-{hashlib.sha256(encoded).hexdigest()[:8]}"
        )
    return f"{stem}.npy", f"{stem}_scale.npy"


def save_npy(path: str, dtype: DType, shape: Sequence[int], content: Buffer) -> None:
    array = packing.unpack(SIGNED_OF.get(dtype, dtype), content, math.prod(shape))
    with replacing(path) as file:
        file.write(npy(dtype, array.reshape(shape)))
