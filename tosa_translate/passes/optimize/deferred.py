"""Reads constants, and computes new ones only when they are written, a piece at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from ...ir import packing
from ...ir.graph import Tensor, TensorType
from ...ir.packing import Array, row_blocks
from ...support.data import CHUNK, Buffer, Data

ALLOWANCE = 4096
"""A constant of up to this many bytes is always worth the operator that it saves."""

_MOST_RECOMPUTED = 64


class Deferred(Data):
    """Data that is computed from other constants each time that it is read."""

    __slots__ = ("steps",)
    steps: int  # how many computations one reading takes


def deferred(
    type: TensorType, operands: Sequence[Tensor], pieces: Callable[[], Iterable[Array]]
) -> Data:
    """`pieces` gives the elements in order. A small or a costly constant is computed at once."""

    def chunks() -> Iterator[Buffer]:
        return (packing.pack(type.dtype, piece) for piece in pieces())

    data = Deferred(type.dtype.nbytes(type.size), chunks)
    data.steps = 1 + sum(t.data.steps for t in operands if isinstance(t.data, Deferred))
    is_kept = data.nbytes <= ALLOWANCE or data.steps > _MOST_RECOMPUTED
    return Data.of(data.read()) if is_kept else data


def mapped(type: TensorType, operands: Sequence[Tensor], function: Callable[..., Array]) -> Data:
    """An elementwise function of constants that broadcast. No large operand is ever held whole."""
    shape, sources = type.shape or (), list(operands)
    if shape and all(tensor.shape == shape or tensor.type.size == 1 for tensor in operands):
        flat = (*[1] * (len(shape) - 1), type.size)  # its rows are short, whatever the shape
        sources = [
            Tensor(t.type._replace(shape=flat), t.data) if t.shape == shape else t for t in operands
        ]
        shape = flat

    def pieces() -> Iterator[Array]:
        if type.size * type.dtype.width <= CHUNK:
            yield function(*(tensor.numpy() for tensor in operands))
            return
        axis, rows = row_blocks(shape, type.dtype.width)
        blocks = [
            rows_of(tensor, axis, rows)
            if tensor.shape
            and len(tensor.shape) == len(shape)
            and tensor.shape[axis] == shape[axis]
            else [tensor.numpy()] * math.ceil(shape[axis] / rows)
            for tensor in sources
        ]
        yield from map(function, *blocks)

    return deferred(type, operands, pieces)


def rows_of(tensor: Tensor, axis: int, rows: int) -> Iterator[Array]:
    """A constant in blocks of so many rows. All sizes before `axis` must be 1."""
    assert tensor.data and tensor.shape
    outer, inner = tensor.shape[:axis], tensor.shape[axis + 1 :]
    for piece in tensor.data.pieces(tensor.dtype.nbytes(rows * math.prod(inner))):
        yield packing.unpack(tensor.dtype, piece).reshape(*outer, -1, *inner)


def narrowed(values: Array) -> Array:
    """With size 1 along each axis on which it does not vary."""
    for axis, size in enumerate(values.shape):
        if size > 1 and (values == (first := values.take([0], axis))).all():
            values = first
    return values
