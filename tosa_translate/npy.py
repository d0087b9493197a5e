"""An array as the .npy file that Arm's reference model reads."""

from __future__ import annotations

import struct

from . import packing
from .dtypes import BF16, FP8E4M3, FP8E5M2, MXINT8, SCALE, DType

_HEADER_TYPES = {BF16: "<V2", FP8E4M3: "<V1", SCALE: "<V1", FP8E5M2: "|u1", MXINT8: "|u1"}


def npy(dtype: DType, array: packing.Array) -> bytes:
    """fp4 and fp6 are packed: by rows where those fill whole bytes, and else as one row."""
    shape, descr = array.shape, _HEADER_TYPES.get(dtype) or array.dtype.str
    if dtype.floating and dtype.bits < 8:
        content, descr = bytes(packing.pack(dtype, array)), "|u1"
        whole_rows = shape and shape[-1] * dtype.bits % 8 == 0
        shape = (*shape[:-1], dtype.nbytes(shape[-1])) if whole_rows else (len(content),)
    else:
        content = array.tobytes()
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"
    header += " " * (-(len(header) + 11) % 64) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + content
