"""Operators that move elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ....ir.packing import Array
from ....ops.context import need
from ....support.diagnostics import brief
from ...nodes import Ints, random_numbers
from ...tracing import indexing, layout
from ...tracing.elementwise import divide, remainder
from ...tracing.value import Operand, Value, broadcast_shape, where

_REDUCTIONS = {"none": None, "add": "sum", "mul": "product", "max": "max", "min": "min"}


def Identity(input: Any = None) -> Any:
    return input


def Dropout(
    data: Value, ratio: Operand = 0.5, training_mode: int = 0, *, seed: int = 0
) -> tuple[Value, Value]:
    if training_mode and data.like(ratio).number != 0:
        raise random_numbers()
    return data, Value.full(data.shape, True, bool)


def Reshape(data: Value, shape: Ints, *, allowzero: int = 0) -> Value:
    if not allowzero:
        shape = [size or data.shape[axis] for axis, size in enumerate(shape)]
    return data.reshape(*shape)


def Flatten(input: Value, *, axis: int = 1) -> Value:
    return input.reshape(math.prod(input.shape[:axis]), math.prod(input.shape[axis:]))


def Squeeze(data: Value, axes: Ints = ()) -> Value:
    return layout.squeeze(data, axes)


def Unsqueeze(data: Value, axes: Ints) -> Value:
    return data.reshape(*np.expand_dims(np.broadcast_to(0, data.shape), tuple(axes)).shape)


def Transpose(data: Value, *, perm: Ints | None = None) -> Value:
    return data.transpose(*map(data.axis, perm or range(data.ndim)[::-1]))


def Expand(input: Value, shape: Ints) -> Value:
    return input.broadcast_to(broadcast_shape(input.shape, tuple(shape)))


def Tile(input: Value, repeats: Ints) -> Value:
    return layout.tile(input, repeats)


def Concat(*inputs: Value, axis: int) -> Value:
    return layout.concat(inputs, axis)


def Split(
    input: Value, split: Ints = (), *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> tuple[Value, ...]:
    size, count = input.shape[input.axis(axis)], num_outputs or outputs
    need(count == outputs, "num_outputs must be the number of its outputs")
    each = -(-size // count)
    sizes = split or [*[each] * (count - 1), size - each * (count - 1)]
    return tuple(layout.split(input, axis, sizes))


def Slice(data: Value, starts: Ints, ends: Ints, axes: Ints = (), steps: Ints = ()) -> Value:
    axes, steps = axes or range(len(starts)), steps or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = data.shape[data.axis(axis)]
        is_open = step < 0 and end in (2**31 - 1, 2**63 - 1)  # ONNX Runtime takes that as no end
        positions = range(size)[max(start, -size) : None if is_open else end : step]
        data = layout.strided(data, axis, positions)
    return data


def Pad(
    data: Value,
    pads: Ints,
    constant_value: Value | None = None,
    axes: Ints = (),
    *,
    mode: str = "constant",
    value: float = 0.0,
) -> Value:
    axes = [data.axis(axis) for axis in axes or range(data.ndim)]
    amounts = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    if mode in ("edge", "reflect", "wrap"):
        return layout.pad_with_elements(data, amounts, mode)
    need(mode == "constant", f"there is no mode '{brief(mode)}'")
    if constant_value is None or not constant_value.size:
        return layout.pad(data, amounts, value)
    return layout.pad(data, amounts, constant_value)


def DepthToSpace(input: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    n, _, h, w = input.shape
    if mode == "DCR":
        x = input.reshape(n, blocksize, blocksize, -1, h, w).transpose(0, 3, 4, 1, 5, 2)
    else:
        x = input.reshape(n, -1, blocksize, blocksize, h, w).transpose(0, 1, 4, 2, 5, 3)
    return x.reshape(n, -1, h * blocksize, w * blocksize)


def SpaceToDepth(input: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    n, c, h, w = input.shape
    h, w = h // blocksize, w // blocksize
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return input.reshape(n, c, h, blocksize, w, blocksize).transpose(*order).reshape(n, -1, h, w)


def Gather(data: Value, indices: Value, *, axis: int = 0) -> Value:
    return indexing.take(data, indices, axis)


def GatherElements(data: Value, indices: Value, *, axis: int = 0) -> Value:
    return indexing.take_along_axis(data, indices, axis)


def GatherND(data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    return indexing.gather_nd(data, indices, batch_dims)


def _scattered(
    write: Callable[[Value, Value, str | None], Value], data: Value, updates: Value, reduction: str
) -> Value:
    if reduction != "mean":
        need(reduction in _REDUCTIONS, f"there is no reduction '{brief(reduction)}'")
        return write(data, updates, _REDUCTIONS[reduction])
    ones = [Value.full(x.shape, 1, data.dtype) for x in (data, updates)]
    total, count = write(data, updates, "sum"), write(ones[0], ones[1], "sum")
    if total.is_integer:  # it is rounded down
        total = total - remainder(total, count, floors=True)
    return divide(total, count)


def ScatterElements(
    data: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Value:
    return _scattered(
        lambda x, new, how: indexing.put_along_axis(x, indices, new, axis, how),
        data,
        updates,
        reduction,
    )


Scatter = ScatterElements


def ScatterND(data: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    return _scattered(
        lambda x, new, how: indexing.scatter_nd(x, indices, new, how), data, updates, reduction
    )


def TensorScatter(
    past_cache: Value,
    update: Value,
    write_indices: Value | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Value:
    axis, batch = past_cache.axis(axis), past_cache.shape[0]
    starts = (
        Value.full([batch], 0, np.int32)
        if write_indices is None
        else write_indices.astype(np.int32)
    )
    positions = starts.reshape(batch, 1, 1) + layout.arange(update.shape[axis])
    size, inner = past_cache.shape[axis], math.prod(past_cache.shape[axis + 1 :])
    if mode == "circular":
        positions = remainder(positions, positions.like(size), floors=True)
    rows, new = past_cache.reshape(-1, size, inner), update.reshape(-1, update.shape[axis], inner)
    positions = layout.repeat(indexing.positions_in(positions, size), 0, rows.shape[0] // batch)
    return indexing.scatter(rows, positions.squeeze(1), new, None).reshape(*past_cache.shape)


def Compress(input: Value, condition: Array, *, axis: int | None = None) -> Value:
    x = input.reshape(-1) if axis is None else input
    return indexing.take(x, np.flatnonzero(condition), axis or 0)


def ReverseSequence(
    input: Value, sequence_lens: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    return indexing.reverse_sequences(input, sequence_lens, batch_axis, time_axis)


def OneHot(indices: Value, depth: int, values: Value, *, axis: int = -1) -> Value:
    indices = (indices if indices.dtype == np.int64 else indices.astype(np.int32)).unsqueeze(axis)
    classes = layout.arange(depth).astype(indices.dtype).along(axis, indices.ndim)
    is_hot = indices.equals(classes)
    if indices.bounds[0] < 0:
        is_hot = is_hot | indices.equals(classes - depth)
    return where(is_hot, values.at(0, 1), values.at(0, 0))


def Trilu(input: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    rows, columns = (layout.arange(size).astype(np.int64) for size in input.shape[-2:])
    diagonals, edge = columns - rows.unsqueeze(1), 0 if k is None else k.reshape()
    return where(diagonals >= edge if upper else diagonals <= edge, input, 0)
