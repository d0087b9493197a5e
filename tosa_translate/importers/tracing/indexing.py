"""Reading and writing elements by indices. A negative index counts from the end."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...ir.dtypes import I32, I64
from ...ir.graph import Shape
from ...ir.packing import Array
from ...lowerings.rearranging import runs_of
from ...ops.context import need
from ...ops.shape_functions import around_axis, replaced
from ...support.limits import MAX_FOLDED_ELEMENTS
from .held_types import held_type
from .layout import arange, concat, counted, pad, sliced
from .reduction import combine, neutral, reduce
from .tracer import tracer
from .value import Value, alike, derive, joint_bounds, where

_MOST_SLICES = 32  # that stand for one gather


def positions_in(indices: Value, size: int) -> Value:
    """In int32, and from the start."""
    need(indices.is_integer, "its indices must be integers")
    low, high = indices.bounds
    if indices.is_known and indices.size:
        need(
            -size <= low and high < size,
            f"an index is {low if low < -size else high}, for a size of {size}",
        )
    indices = indices.astype(np.int32)
    return (where(indices < 0, indices + size, indices) if low < 0 else indices).within(0, size - 1)


def gather(rows: Value, positions: Value) -> Value:
    """rows[n, positions[n, w], :]. The positions must lie within the axis."""

    def emit() -> Value:
        index_type = I64 if rows.held is I64 else I32
        return rows.holding(tracer().create("gather", rows.tensor, positions.tensor_in(index_type)))

    def fold(rows: Array, positions: Array) -> Array:
        return np.asarray(rows[np.arange(len(rows))[:, None], positions])

    return derive([rows, positions], (*positions.shape, rows.shape[2]), fold, emit)


def take(x: Value, indices: Value | Array, axis: int) -> Value:
    """As `numpy.take`. Known indices that run in order become slices."""
    before, size, after = around_axis(x.shape, axis := x.axis(axis))
    indices = indices if isinstance(indices, Value) else Value.of(indices)
    shape = replaced(x.shape, axis, *indices.shape)
    positions = positions_in(indices, size)
    known = positions.array if positions.size else None
    slices = None if known is None else sliced(x, axis, known.ravel(), _MOST_SLICES)
    if slices is not None:
        return slices.reshape(*shape)
    positions = positions.reshape(1, indices.size).broadcast_to((before, indices.size))
    return gather(x.reshape(before, size, after), positions).reshape(*shape)


def _as_rows(x: Value, axis: int) -> Value:
    """[the other axes, that axis]"""
    return x.moveaxis(axis, -1).reshape(math.prod(replaced(x.shape, axis)), x.shape[axis])


def _from_rows(rows: Value, shape: Shape, axis: int) -> Value:
    return rows.reshape(*replaced(shape, axis), shape[axis]).moveaxis(-1, axis)


def _cropped(x: Value, shape: Shape, axis: int) -> Value:
    """To that shape, but for one axis."""
    need(x.ndim == len(shape), "its data and its indices must have one rank")
    return pad(x, {i: (0, min(size - x.shape[i], 0)) for i, size in enumerate(shape) if i != axis})


def take_along_axis(x: Value, indices: Value, axis: int) -> Value:
    axis = x.axis(axis)
    rows = _as_rows(_cropped(x, indices.shape, axis), axis)
    positions = _as_rows(positions_in(indices, x.shape[axis]), axis)
    return _from_rows(gather(rows.unsqueeze(2), positions), indices.shape, axis)


def reverse_sequences(x: Value, lengths: Value, batch_axis: int, time_axis: int) -> Value:
    """Of each, so many steps from its start."""
    batch_axis, time_axis = x.axis(batch_axis), x.axis(time_axis)
    order = [batch_axis, time_axis]
    order += [axis for axis in range(x.ndim) if axis not in order]
    x, times = x.transpose(*order), arange(x.shape[time_axis])
    lengths = lengths.astype(np.int32).unsqueeze(1)
    positions = positions_in(where(times < lengths, lengths - 1 - times, times), times.size)
    rows = gather(x.reshape(*x.shape[:2], -1), positions)
    return rows.reshape(*x.shape).transpose(*map(order.index, range(x.ndim)))


def _flat_positions(indices: Value, sizes: Shape) -> Value:
    """The last axis of `indices` has a coordinate for each of `sizes`."""
    need(indices.shape[-1] == len(sizes) > 0, "its indices must have a coordinate for each axis")
    flat = positions_in(indices.at(-1, 0), sizes[0])
    for axis, size in list(enumerate(sizes))[1:]:
        flat = flat * size + positions_in(indices.at(-1, axis), size)
    return flat


def gather_nd(x: Value, indices: Value, batch_axes: int = 0) -> Value:
    end = batch_axes + indices.shape[-1]
    parts = x.shape[:batch_axes], x.shape[batch_axes:end], x.shape[end:]
    rows, positions = x.reshape(*map(math.prod, parts)), _flat_positions(indices, parts[1])
    if rows.shape[0] == 1:
        result = take(rows, positions, 1)
    else:
        result = gather(rows, positions.reshape(rows.shape[0], -1))
    return result.reshape(*positions.shape, *parts[2])


def scatter(rows: Value, positions: Value, updates: Value, reduction: str | None) -> Value:
    """rows[n, positions[n, w], :] = updates[n, w, :], or combined with those by a reduction.

    Without one, no computed position may come twice. With "last", it may.
    """
    rows, updates = alike(rows, updates)
    if not updates.size:
        return rows
    if positions.array is not None:
        return _scatter_in_rounds(rows, positions.array, updates, reduction)
    if reduction is None:
        return _overwritten(rows, positions, updates)
    size, order = rows.shape[1], arange(positions.shape[1])
    is_same = positions.unsqueeze(2).equals(positions.unsqueeze(1))
    if reduction != "last":
        terms = where(is_same.unsqueeze(3), updates.unsqueeze(1), neutral(reduction, rows))
        totals = reduce(reduction, terms, [2]).squeeze(2)
        updates = combine(reduction, gather(rows, positions), totals)
    comes_again = reduce("max", is_same & (order.unsqueeze(1) < order), [2]).squeeze(2)
    with_spare = pad(rows, {1: (0, order.size)})
    distinct = where(comes_again, order + size, positions)
    return _overwritten(with_spare, distinct, updates).slice(1, 0, size)


def _overwritten(rows: Value, positions: Value, updates: Value) -> Value:
    def emit() -> Value:
        held = held_type(rows.dtype, bounds := joint_bounds([rows, updates]))
        indices = positions.tensor_in(I64 if held is I64 else I32)
        result = tracer().create("scatter", rows.tensor_in(held), indices, updates.tensor_in(held))
        return Value(result, rows.dtype, bounds)

    def fold(rows: Array, positions: Array, updates: Array) -> Array:
        result = rows.copy()
        result[np.arange(len(rows))[:, None], positions] = updates
        return result

    return derive([rows, positions, updates], rows.shape, fold, emit)


def _scatter_in_rounds(
    rows: Value, positions: Array, updates: Value, reduction: str | None
) -> Value:
    """Each round writes the last of the updates that are left for each position."""
    count, size, width = rows.shape
    targets = (positions + size * np.arange(count)[:, None]).ravel()
    flat, updates = rows.reshape(-1, width), updates.reshape(-1, width)
    left = np.arange(len(targets))[::-1]
    while len(left):
        chosen, first = np.unique(targets[left], return_index=True)
        new = take(updates, left[first], 0)
        if reduction in (None, "last"):
            return _with_rows(flat, 0, chosen, new).reshape(*rows.shape)
        flat = _with_rows(flat, 0, chosen, combine(reduction, take(flat, chosen, 0), new))
        left = np.delete(left, first)
    return flat.reshape(*rows.shape)


def _with_rows(x: Value, axis: int, positions: Array, new: Value) -> Value:
    """x[..., positions, ...] = new, by slices if a few do. The positions must differ."""
    before, size, after = around_axis(x.shape, axis)
    if len(runs_of(positions)) > _MOST_SLICES or size > MAX_FOLDED_ELEMENTS:
        indices = Value.of(positions, np.int32).broadcast_to((before, len(positions)))
        result = _overwritten(
            x.reshape(before, size, after), indices, new.reshape(before, -1, after)
        )
        return result.reshape(*x.shape)
    sources = counted(size)
    sources[positions] = size + 1 + np.arange(len(positions))  # no run goes from old into new
    parts = [
        x.slice(axis, start, length) if start < size else new.slice(axis, start - size - 1, length)
        for start, length in runs_of(sources)
    ]
    return concat(parts, axis)


def put_along_axis(
    x: Value, indices: Value, updates: Value, axis: int, reduction: str | None
) -> Value:
    axis = x.axis(axis)
    part = _cropped(x, indices.shape, axis)
    positions = _as_rows(positions_in(indices, x.shape[axis]), axis)
    rows, new = (_as_rows(each, axis).unsqueeze(2) for each in (part, updates))
    result = _from_rows(scatter(rows, positions, new, reduction), part.shape, axis)
    return _with_grid(x, list(map(counted, part.shape)), result)


def scatter_nd(x: Value, indices: Value, updates: Value, reduction: str | None) -> Value:
    sizes, rest = x.shape[: indices.shape[-1]], x.shape[indices.shape[-1] :]
    if not updates.size:
        return x
    positions = _flat_positions(indices, sizes).reshape(1, -1)
    if (
        reduction is None
        and positions.array is not None
        and (grid := _grid(positions.array, sizes))
    ):
        return _with_grid(x, grid, updates.reshape(*map(len, grid), *rest))
    rows, new = x.reshape(1, math.prod(sizes), -1), updates.reshape(1, positions.size, -1)
    return scatter(rows, positions, new, reduction).reshape(*x.shape)


def _grid(flat: Array, sizes: Shape) -> list[Array] | None:
    """The positions along each axis, if these are all their combinations in order."""
    grid = [np.unique(each) for each in np.unravel_index(flat, sizes)]
    if math.prod(map(len, grid)) != flat.size:
        return None
    return grid if (np.ravel_multi_index(np.ix_(*grid), sizes).ravel() == flat).all() else None


def _with_grid(x: Value, grid: Sequence[Array], new: Value) -> Value:
    """x[numpy.ix_(*grid)] = new, as a framework writes to a slice."""
    parts = [x]
    for axis, positions in enumerate(grid[:-1]):
        parts.append(take(parts[-1], positions, axis))
    for axis, positions in reversed(list(enumerate(grid))):
        new = _with_rows(parts[axis], axis, positions, new)
    return new
