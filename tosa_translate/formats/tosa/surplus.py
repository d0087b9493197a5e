"""Data that is longer than its tensor's shape needs. Consumers read its start, and so do we.

Arm's serializer pads data with zeros to a multiple of 8 bytes, and ExecuTorch stores a zero point
for each channel in a tensor of shape [1].
"""

from __future__ import annotations

from ...ir.dtypes import DType
from ...support.data import Data
from ...support.diagnostics import Refusal

SURPLUS_HELP = "correct the shape; if these are zero points, quantize symmetrically or per tensor"

_PADDING = 8


def cut(data: Data, nbytes: int) -> Data:
    if data.nbytes < nbytes:
        raise Refusal(f"its data has {data.nbytes} bytes, and its shape needs {nbytes}")
    return data if data.nbytes == nbytes else data.map(lambda piece: piece, nbytes)


def surplus_differs(data: Data, dtype: DType, count: int) -> bool:
    """Whether values are lost by keeping `count`. Padding is not lost, nor repeats of one value."""
    nbytes = dtype.nbytes(count)
    if data.nbytes == nbytes:
        return False
    surplus, start = bytearray(), 0
    for chunk in data.chunks():  # views of a mapped file: a padded weight is not read
        surplus += chunk[max(0, nbytes - start) :]
        start += len(chunk)
    most_padding = _PADDING - bool(nbytes) if data.nbytes % _PADDING == 0 else 0
    zeros = len(surplus) - len(surplus.rstrip(b"\0"))
    if (used := len(surplus) - min(zeros, most_padding)) == 0:
        return False
    # The values are all equal if a shift by one of them changes nothing.
    stream = int.from_bytes(data.read(), "little")
    bits = max(8 * (nbytes + used) - 7, stream.bit_length()) + dtype.bits - 1
    bits -= bits % dtype.bits
    return stream >> dtype.bits != stream & (1 << bits - dtype.bits) - 1


def surplus_problem(count: int) -> str:
    kept = "value" if count == 1 else f"{count} values"
    return f"has more values than its shape, and they differ; consumers read only the first {kept}"
