"""Operators that move data. Where they can they return views, so two transposes cost nothing."""

from __future__ import annotations

import numpy as np

from ...ir.packing import Array
from ..checks import require, require_between
from ..kernel import Call, Function, kernel
from ..storage import array_dtype, padder


@kernel("identity", views="dense")
def identity(call: Call) -> Function:
    return lambda x: x


@kernel("reshape", "reshape_block_scaled", views="dense")
def reshape(call: Call) -> Function:
    shape, *others = call.result_shapes
    if others:
        return lambda x, scales, _: (x.reshape(shape), scales.reshape(others[0]))
    return lambda x, _: x.reshape(shape)


@kernel("transpose", views="dense")
def transpose(call: Call) -> Function:
    perms = call.numbers("perms")
    return lambda x: x.transpose(perms)


@kernel("reverse", views="strided")
def reverse(call: Call) -> Function:
    axis = call.op.attributes["axis"]
    return lambda x: np.flip(x, axis)


@kernel("slice", views="strided")
def slice_(call: Call) -> Function:
    ends = zip(call.numbers("start"), call.shape, strict=True)
    subscript = tuple(slice(start, start + size) for start, size in ends)
    return lambda x, *_: x[subscript]


@kernel("concat")
def concat(call: Call) -> Function:
    axis = call.op.attributes["axis"]
    return lambda *parts: np.concatenate(parts, axis)


@kernel("pad")
def pad(call: Call) -> Function:
    function = padder(call.shapes[0], call.numbers("padding"), array_dtype(call.dtype))
    return lambda x, _, fill: function(x, fill)


@kernel("tile")
def tile(call: Call) -> Function:
    multiples = call.numbers("multiples")
    return lambda x, _: np.tile(x, multiples)


def _batches(indices: Array) -> Array:
    return np.arange(len(indices))[:, None]


@kernel("gather", "row_gather", "row_gather_block_scaled")
def gather(call: Call) -> Function:
    (count,) = (1,) if call.op.kind == "gather" else call.numbers("row_count")
    results = len(call.result_shapes)

    def gathered(*operands: Array) -> Array | tuple[Array, ...]:
        indices = operands[results]
        require_between(indices, 0, operands[0].shape[1] - count, "an index")
        batches, length, _ = operands[0].shape
        flat = indices + _batches(indices) * length if batches > 1 else indices
        if count > 1:
            flat = (flat[..., None] + np.arange(count)).reshape(batches, -1)
        rows = tuple(x.reshape(batches * length, -1).take(flat, 0) for x in operands[:results])
        return rows if results > 1 else rows[0]

    return gathered


@kernel("scatter")
def scatter(call: Call) -> Function:
    def scattered(values: Array, indices: Array, updates: Array) -> Array:
        require_between(indices, 0, values.shape[1] - 1, "an index")
        ordered = np.sort(indices)
        repeated = ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]][:1]
        require(repeated < 0, "the index {} occurs twice in one batch", repeated)
        result = values if call.spare == 0 else values.copy()
        result[_batches(indices), indices] = updates
        return result

    return scattered
