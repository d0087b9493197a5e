"""Operators that are too large for Vela or the NPU, as several smaller ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....analysis.constant_values import constant_value
from ....build.rewriter import Rewriter
from ....ir.dtypes import I32
from ....ir.graph import Operator, Tensor
from ....ops.shape_functions import around_axis
from ....ops.window import kernel_of
from ..npu_limits import MOST_AXIS, MOST_KERNEL, MOST_POOL, fits_kernel


def _halves(length: int) -> list[tuple[int, int]]:
    """The start and the size of each."""
    return [(0, length // 2), (length // 2, length - length // 2)]


def _longest_axis(tensor: Tensor) -> int:
    return int(np.argmax(tensor.sizes))


def transpose_in_halves(op: Operator, rewriter: Rewriter) -> None:
    """transpose(x) = concat(transpose(half) for each half of the longest axis)"""
    axis = _longest_axis(x := op.inputs[0])
    halves = (rewriter.slice(x, {axis: half}) for half in _halves(x.sizes[axis]))
    parts = [rewriter.copy(op, half) for half in halves]
    rewriter.replace(op, rewriter.concat(parts, op.attributes["perms"].index(axis)))


def sum_in_halves(op: Operator, rewriter: Rewriter) -> None:
    """reduce_sum(x) = the sums of the halves of x, side by side or added"""
    x = rewriter.reshape(op.inputs[0], around_axis(op.inputs[0].sizes, op.attributes["axis"]))
    axis = _longest_axis(x)
    halves = (rewriter.slice(x, {axis: half}) for half in _halves(x.sizes[axis]))
    a, b = (rewriter.copy(op, half, axis=1) for half in halves)
    result = rewriter.add(a, b) if axis == 1 else rewriter.concat([a, b], axis)
    rewriter.replace_reshaped(op, result)


def matmul_in_halves(op: Operator, rewriter: Rewriter) -> None:
    """matmul(a, b) = the products of the halves of the longest axis, side by side or added"""
    a, b = op.inputs[:2]
    if op.outputs[0].dtype is not I32:
        return
    # For the batch, the rows, the summed axis and the columns: the axis in a, b and the result.
    axes = [(0, 0, 0), (1, None, 1), (2, 1, None), (None, 2, 2)]
    lengths = [*a.sizes, b.sizes[2]]
    in_a, in_b, in_result = axes[int(np.argmax(lengths))]
    parts = []
    for half in _halves(max(lengths)):
        left = a if in_a is None else rewriter.slice(a, {in_a: half})
        right = b if in_b is None else rewriter.slice(b, {in_b: half})
        parts.append(rewriter.copy(op, left, right))
    if in_result is None:
        rewriter.replace(op, rewriter.add(parts[0], parts[1]))
    else:
        rewriter.replace(op, rewriter.concat(parts, in_result))


def _padded_input(op: Operator, rewriter: Rewriter) -> Tensor:
    x, padding = op.inputs[0], op.attributes["pad"]
    amounts = {axis + 1: padding[2 * axis : 2 * axis + 2] for axis in range(len(padding) // 2)}
    if op.kind == "max_pool2d":
        return rewriter.pad(x, amounts, x.dtype.range[0])
    return rewriter.pad(x, amounts, op.inputs[3])


def _no_padding(op: Operator) -> dict[str, Any]:
    return {"pad": (0,) * len(op.attributes["pad"])}


def pad_first(op: Operator, rewriter: Rewriter) -> None:
    """f(x, padding) = f(pad(x), no padding), for a convolution or a maximum"""
    if op.kind not in ("avg_pool2d", "transpose_conv2d"):
        rewriter.update(op, [_padded_input(op, rewriter), *op.inputs[1:]], **_no_padding(op))


def convolve_in_halves(op: Operator, rewriter: Rewriter) -> None:
    """conv(x, w, bias) = conv(x, half of w, bias) + conv(x, the other half, 0)

    The halves are of the input channels if those are too many, and else of the kernel.
    """
    weight = constant_value(op.inputs[1], rewriter.uses)
    if weight is None or op.outputs[0].dtype is not I32:
        return
    x, kernel, window = op.inputs[0], kernel_of(op)[-2:], dict[str, Any]()
    if is_deep := op.kind != "depthwise_conv2d" and x.sizes[-1] > MOST_AXIS:
        axis = weight_axis = weight.ndim - 1
        dilation = 1
    elif op.kind in ("conv2d", "depthwise_conv2d") and not fits_kernel(kernel, MOST_KERNEL):
        axis = 1 if kernel[0] > MOST_KERNEL[0] else 2
        weight_axis = axis - (op.kind == "depthwise_conv2d")
        dilation = op.attributes["dilation"][axis - 1]
        x, window = _padded_input(op, rewriter), _no_padding(op)
    else:
        return
    length, parts = weight.shape[weight_axis], []
    biases = op.inputs[2], rewriter.constant(I32, [0])
    for (start, size), bias in zip(_halves(length), biases, strict=True):
        reach = size if is_deep else x.sizes[axis] - (length - size) * dilation
        seen = rewriter.slice(x, {axis: (start * dilation, reach)})
        taps = weight.take(range(start, start + size), weight_axis)
        half = rewriter.array(op.inputs[1].dtype, taps)
        parts.append(rewriter.copy(op, seen, half, bias, **window))
    rewriter.replace(op, rewriter.add(parts[0], parts[1]))


def max_pool_twice(op: Operator, rewriter: Rewriter) -> None:
    """max_pool2d(x, kernel a + b - 1) = max_pool2d(max_pool2d(x, kernel a, stride 1), kernel b)"""
    if not fits_kernel(kernel := op.attributes["kernel"], MOST_POOL):
        first = tuple((size + 1) // 2 for size in kernel)
        second = tuple(size + 1 - a for size, a in zip(kernel, first, strict=True))
        x, window = _padded_input(op, rewriter), _no_padding(op)
        x = rewriter.copy(op, x, kernel=first, stride=(1, 1), **window)
        rewriter.replace(op, rewriter.copy(op, x, kernel=second, **window))
