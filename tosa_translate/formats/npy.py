"""An array as the .npy file that Arm's reference model reads, and back."""

from __future__ import annotations

import io

import numpy as np

from ..ir import packing
from ..ir.dtypes import BF16, FP8E4M3, FP8E5M2, MXINT8, SCALE, DType
from ..ir.graph import Shape
from ..ir.packing import Array

_HEADER_TYPES = {BF16: "<V2", FP8E4M3: "<V1", SCALE: "<V1", FP8E5M2: "|u1", MXINT8: "|u1"}


def header(descr: str, shape: Shape) -> bytes:
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(out := io.BytesIO(), fields)
    return out.getvalue()


def is_packed(dtype: DType) -> bool:
    """fp4 and fp6 are. i4 has a byte for each value."""
    return bool(dtype.floating) and dtype.bits < 8


def npy(dtype: DType, array: Array) -> bytes:
    """Packing is by rows where those fill whole bytes, and else as one row."""
    shape = array.shape
    if not is_packed(dtype):
        return header(_HEADER_TYPES.get(dtype) or array.dtype.str, shape) + array.tobytes()
    content = bytes(packing.pack(dtype, array))
    whole_rows = shape and shape[-1] * dtype.bits % 8 == 0
    shape = (*shape[:-1], dtype.nbytes(shape[-1])) if whole_rows else (len(content),)
    return header("|u1", shape) + content


def unpacked(dtype: DType, stored: Array, declared: Shape | None) -> Array:
    """The inverse of `npy`'s packing. Only the `declared` shape can tell the rows of one row."""
    values = packing.unpack(dtype, stored.tobytes())
    if declared is not None and min(declared, default=0) >= 0:
        count = int(np.prod(declared, dtype=object))
        if stored.shape == (dtype.nbytes(count),):
            return values[:count].reshape(declared)
    if not stored.ndim or stored.shape[-1] * 8 % dtype.bits:
        return values
    shape = (*stored.shape[:-1], stored.shape[-1] * 8 // dtype.bits)
    return values[: stored.size * 8 // dtype.bits].reshape(shape)


def scales_file(values_file: str) -> str:
    """Where the scales of a block-scaled tensor lie: those of x.npy in x_scale.npy."""
    return values_file.removesuffix(".npy") + "_scale.npy"
