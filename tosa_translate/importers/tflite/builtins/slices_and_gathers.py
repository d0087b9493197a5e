"""Reading and writing parts of a tensor, at positions that may depend on data."""

from __future__ import annotations

import math

import numpy as np

from ....ir.graph import Shape
from ....ops.context import need
from ...nodes import Ints
from ...tracing import indexing, layout
from ...tracing.control import DataDependent
from ...tracing.elementwise import clip
from ...tracing.value import Value, where
from ..encodings import Encoded, Encoding
from .shape import result_sizes


def _from_start(indices: Value) -> Value:
    """TFLite has no negative index, so one that depends on data is not tested for its sign."""
    need(indices.is_integer, "its indices must be integers")
    return indices.within(0, max(indices.bounds[1], 0)) if indices.bounds[0] < 0 else indices


def SLICE(x: Value, begin: Value, sizes: Ints) -> Value:
    need(begin.size == len(sizes) == x.ndim, "it must have a start and a size for each axis")
    for axis, size in enumerate(sizes):
        start = begin.at(0, axis)
        if start.is_known:
            x = x.slice(axis, start.number, x.shape[axis] - start.number if size == -1 else size)
        elif size == -1:
            raise DataDependent("it takes the rest of an axis from a start that depends on data")
        elif size != x.shape[axis]:
            x = indexing.take(x, _from_start(start.astype(np.int32) + layout.arange(size)), axis)
    return x


def STRIDED_SLICE(
    x: Value,
    begin: Value,
    end: Value,
    strides: Ints,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    offset: int = 0,
) -> Value:
    """As numpy's indexing. Each mask has a bit for each entry."""
    axis, end = 0, begin + end if offset else end
    for entry, step in enumerate(strides):
        bit = 1 << entry
        if ellipsis_mask & bit:
            later = range(entry + 1, len(strides))
            axis = x.ndim - sum(not new_axis_mask >> each & 1 for each in later)
        elif new_axis_mask & bit:
            x, axis = x.unsqueeze(axis), axis + 1
        elif shrink_axis_mask & bit:
            x = indexing.take(x, begin.like(0) if begin_mask & bit else begin.at(0, entry), axis)
        else:
            start = None if begin_mask & bit else _bound(begin, entry)
            stop = None if end_mask & bit else _bound(end, entry)
            x, axis = layout.strided(x, axis, range(x.shape[axis])[start:stop:step]), axis + 1
    return x


def _bound(bounds: Value, entry: int) -> int:
    if (number := bounds.at(0, entry).number) is None:
        raise DataDependent("a bound of its slice depends on data, and TOSA needs it beforehand")
    return int(number)


def DYNAMIC_UPDATE_SLICE(x: Value, update: Value, starts: Value) -> Value:
    """A start is moved so that the update fits."""
    rooms = [whole - part for whole, part in zip(x.shape, update.shape, strict=True)]
    need(min(rooms, default=0) >= 0, "the update must fit into the tensor")
    if not any(rooms):
        return update
    rank = max(axis for axis, room in enumerate(rooms) if room) + 1
    coordinates = []
    for axis, room in enumerate(rooms[:rank]):
        start = clip(starts.at(0, axis), 0, room).astype(np.int32) if room else 0
        positions = layout.arange(update.shape[axis]).along(axis, rank) + start
        coordinates.append(positions.broadcast_to(update.shape[:rank]))
    return indexing.scatter_nd(x, layout.stack(coordinates, rank), update, None)


def GATHER(x: Value, indices: Value, *, axis: int = 0, batch_dims: int = 0) -> Value:
    axis, indices = x.axis(axis), _from_start(indices)
    batch_axes = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    if not batch_axes:
        return indexing.take(x, indices, axis)
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    positions = indexing.positions_in(indices, size).reshape(math.prod(before[:batch_axes]), -1)
    positions = layout.repeat(positions, 0, math.prod(before[batch_axes:]))
    rows = indexing.gather(x.reshape(math.prod(before), size, -1), positions)
    return rows.reshape(*before, *indices.shape[batch_axes:], *after)


def GATHER_ND(x: Value, indices: Value) -> Value:
    return indexing.gather_nd(x, _from_start(indices))


def SCATTER_ND(indices: Value, updates: Value, sizes: Value, *, declared: Shape | None) -> Value:
    zeros = Value.full(result_sizes(sizes, declared), 0, updates.dtype)
    reduction = "max" if updates.dtype == bool else "sum"
    return indexing.scatter_nd(zeros, _from_start(indices), updates, reduction)


def EMBEDDING_LOOKUP(indices: Value, table: Encoded, *, result: Encoding) -> Value:
    """Of a quantized table, only the rows that it takes become floats."""
    rows, scales = GATHER(table.value, indices), table.encoding.scales
    if rows.dtype == result.dtype:
        return rows
    factors = Value.of(scales) if scales.size == 1 else GATHER(Value.of(scales), indices)
    return rows.astype(np.float32) * factors.along(0, rows.ndim)


def ONE_HOT(indices: Value, depth: int, on: Value, off: Value, *, axis: int = 0) -> Value:
    indices = indices.unsqueeze(axis)
    classes = layout.arange(depth).astype(indices.dtype).along(axis, indices.ndim)
    return where(indices.equals(classes), on.reshape(), off.reshape())


def REVERSE_SEQUENCE(x: Value, lengths: Value, *, seq_dim: int = 0, batch_dim: int = 0) -> Value:
    return indexing.reverse_sequences(x, lengths, batch_dim, seq_dim)
