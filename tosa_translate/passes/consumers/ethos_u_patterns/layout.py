"""Moves of data that Vela refuses or crashes on, as ones that it takes."""

from __future__ import annotations

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, numbers
from ....ir.targets import LEVELS
from ....ops.shape_functions import replaced
from ...rewriter import Rewriter
from ..ethos_u_limits import CHANNELS_AT_A_TIME, MOST_AXIS, around_axis
from .building import concat, crop, reapply, sizes, take
from .values import constant_value, data_operands

_LAST_AXIS = {"concat": (), "slice": (0, 1), "tile": (1,)}  # in each operand that is a shape
_MOST_SLICES = 1024
_MOST_SWAPPED_CHANNELS = 256  # more take the U85 longer to transpose than to reduce


def reverse_in_rank_4(op: Operator, rewriter: Rewriter) -> None:
    """reverse(x, axis) = reverse(x as [1, before, axis, after], 2)"""
    shape, axis = sizes(op.inputs[0]), op.attributes["axis"]
    image = 1, *around_axis(shape, axis)
    if (shape, axis) != (image, 2):
        result = reapply(op, rewriter, rewriter.reshape(op.inputs[0], image), axis=2)
        rewriter.replace(op, rewriter.reshape(result, shape))


def pad_as_concat(op: Operator, rewriter: Rewriter) -> None:
    """pad(x) = concat(a constant, x, a constant), along each axis"""
    x, amounts, value = op.inputs[0], numbers(op.inputs[1]), numbers(op.inputs[2])
    if amounts is None or value is None:
        return
    for axis in reversed(range(len(sizes(x)))):
        before, after = (
            [rewriter.array(x.dtype, np.full(replaced(sizes(x), axis, n), value[0]))] if n else []
            for n in amounts[2 * axis : 2 * axis + 2]
        )
        x = concat([*before, x, *after], axis, rewriter)
    rewriter.replace(op, x)


def move_as_column(op: Operator, rewriter: Rewriter) -> None:
    """f(x) = f(x with one more axis of size 1), for a `concat`, a `slice` or a `tile`"""
    shape = sizes(op.outputs[0])
    if op.kind == "pad" or len(shape) >= LEVELS["8K"]["MAX_RANK"]:
        return
    data = op.inputs if op.kind == "concat" else op.inputs[:1]
    operands = [rewriter.reshape(tensor, (*sizes(tensor), 1)) for tensor in data]
    for tensor, last in zip(op.inputs[len(data) :], _LAST_AXIS[op.kind], strict=True):
        operands.append(rewriter.shape((*(numbers(tensor) or ()), last)))
    rewriter.replace(op, rewriter.reshape(reapply(op, rewriter, *operands), shape))


def gather_as_slices(op: Operator, rewriter: Rewriter) -> None:
    """gather(x, constant indices) = concat(a slice of x for each run of indices)"""
    x, indices = op.inputs[0], constant_value(op.inputs[1], rewriter)
    if indices is None or indices.min() < 0 or indices.max() >= sizes(x)[1]:
        return
    rows = indices[:1] if (indices == indices[0]).all() else indices
    if len(rows) + np.count_nonzero(np.diff(rows) != 1) > _MOST_SLICES:
        return
    if len(rows) == 1:
        rewriter.replace(op, take(x, 1, indices[0], rewriter))
    else:
        batches = (crop(x, {0: (n, 1)}, rewriter) for n in range(len(indices)))
        parts = [take(batch, 1, row, rewriter) for batch, row in zip(batches, indices, strict=True)]
        rewriter.replace(op, concat(parts, 0, rewriter))


def fold_constant(op: Operator, rewriter: Rewriter) -> None:
    """f(constants) = a constant"""
    if (value := constant_value(op.outputs[0], rewriter)) is not None:
        rewriter.replace(op, rewriter.array(op.outputs[0].dtype, value))


def reduce_across_channels(op: Operator, rewriter: Rewriter) -> None:
    """reduce_max(x, last axis) = reduce_max(x with its last two axes swapped, the one before)"""
    shape = sizes(x := op.inputs[0])
    last = len(shape) - 1
    if x.dtype not in (I8, I16) or op.attributes["axis"] != last or not last:
        return
    if min(shape[-2:]) >= CHANNELS_AT_A_TIME and shape[-1] <= _MOST_SWAPPED_CHANNELS:
        columns = rewriter.transpose(x, (*range(last - 1), last, last - 1))
        result = reapply(op, rewriter, columns, axis=last - 1)
        rewriter.replace(op, rewriter.reshape(result, sizes(op.outputs[0])))


def flatten_single_channel(op: Operator, rewriter: Rewriter) -> None:
    """f(a column) = f(it as a row), since the NPU computes several channels at a time"""
    shape = sizes(result := op.outputs[0])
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
    rewriter.replace(op, rewriter.reshape(reapply(op, rewriter, *rows), shape))
