"""Moves of data that Vela refuses or crashes on, as ones that it takes."""

from __future__ import annotations

import numpy as np

from ....analysis.constant_values import constant_value
from ....build.rewriter import Rewriter
from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, data_operands, numbers
from ....ir.profiles import MOST_AXES
from ....lowerings.rearranging import take
from ....lowerings.reductions import reduce_as_columns
from ....ops.shape_functions import around_axis, replaced
from ..npu_limits import CHANNELS_AT_A_TIME, MOST_AXIS

_LAST_AXIS = {"concat": (), "slice": (0, 1), "tile": (1,)}  # in each operand that is a shape
_MOST_SLICES = 1024
_MOST_SWAPPED_CHANNELS = 256  # more take the U85 longer to transpose than to reduce


def reverse_in_rank_4(op: Operator, rewriter: Rewriter) -> None:
    """reverse(x, axis) = reverse(x as [1, before, axis, after], 2)"""
    shape, axis = op.inputs[0].sizes, op.attributes["axis"]
    image = 1, *around_axis(shape, axis)
    if (shape, axis) != (image, 2):
        result = rewriter.copy(op, rewriter.reshape(op.inputs[0], image), axis=2)
        rewriter.replace(op, rewriter.reshape(result, shape))


def pad_as_concat(op: Operator, rewriter: Rewriter) -> None:
    """pad(x) = concat(a constant, x, a constant), along each axis"""
    x, amounts, value = op.inputs[0], numbers(op.inputs[1]), numbers(op.inputs[2])
    if amounts is None or value is None:
        return
    for axis in reversed(range(len(x.sizes))):
        before, after = (
            [rewriter.array(x.dtype, np.full(replaced(x.sizes, axis, n), value[0]))] if n else []
            for n in amounts[2 * axis : 2 * axis + 2]
        )
        x = rewriter.concat([*before, x, *after], axis)
    rewriter.replace(op, x)


def move_as_column(op: Operator, rewriter: Rewriter) -> None:
    """f(x) = f(x with one more axis of size 1), for a `concat`, a `slice` or a `tile`"""
    shape = op.outputs[0].sizes
    if op.kind == "pad" or len(shape) >= MOST_AXES:
        return
    data = op.inputs if op.kind == "concat" else op.inputs[:1]
    operands = [rewriter.reshape(tensor, (*tensor.sizes, 1)) for tensor in data]
    for tensor, last in zip(op.inputs[len(data) :], _LAST_AXIS[op.kind], strict=True):
        operands.append(rewriter.shape((*(numbers(tensor) or ()), last)))
    rewriter.replace(op, rewriter.reshape(rewriter.copy(op, *operands), shape))


def gather_as_slices(op: Operator, rewriter: Rewriter) -> None:
    """gather(x, constant indices) = concat(a slice of x for each run of indices)"""
    x, indices = op.inputs[0], constant_value(op.inputs[1], rewriter.uses)
    if indices is None or indices.min() < 0 or indices.max() >= x.sizes[1]:
        return
    rows = indices[:1] if (indices == indices[0]).all() else indices
    if len(rows) + np.count_nonzero(np.diff(rows) != 1) > _MOST_SLICES:
        return
    if len(rows) == 1:
        rewriter.replace(op, take(rewriter, x, 1, indices[0]))
    else:
        batches = (rewriter.slice(x, {0: (n, 1)}) for n in range(len(indices)))
        parts = [take(rewriter, batch, 1, row) for batch, row in zip(batches, indices, strict=True)]
        rewriter.replace(op, rewriter.concat(parts, 0))


def reduce_across_channels(op: Operator, rewriter: Rewriter) -> None:
    """reduce_max(x, last axis) = reduce_max(x with its last two axes swapped, the one before)"""
    x = op.inputs[0]
    shape = x.sizes
    last = len(shape) - 1
    if x.dtype not in (I8, I16) or op.attributes["axis"] != last or not last:
        return
    if min(shape[-2:]) >= CHANNELS_AT_A_TIME and shape[-1] <= _MOST_SWAPPED_CHANNELS:
        rewriter.replace(op, reduce_as_columns(rewriter, op.kind, x))


def flatten_single_channel(op: Operator, rewriter: Rewriter) -> None:
    """f(a column) = f(it as a row), since the NPU computes several channels at a time"""
    result = op.outputs[0]
    shape = result.sizes
    if shape[-1:] != (1,) or result.dtype is not I32 or not 1 < result.type.size <= MOST_AXIS:
        return
    operands, row = data_operands(op), (*(1 for _ in shape[1:]), result.type.size)
    is_fused = any(rewriter.producer(tensor, "rescale") for tensor in operands)
    if is_fused or any(t.shape != shape and t.type.size > 1 for t in operands):
        return
    rows = []
    for tensor in operands:
        view = rewriter.producer(tensor, "reshape")
        source = view.inputs[0] if view else tensor
        rows.append(rewriter.reshape(source, row) if tensor.shape == shape else tensor)
    rewriter.replace(op, rewriter.reshape(rewriter.copy(op, *rows), shape))
