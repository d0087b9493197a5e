"""Patterns for the operators that slide a window: convolutions, pools and resize."""

from __future__ import annotations

import math

from ...analysis.constant_values import splat_value
from ...ir import elements
from ...ir.dtypes import F32
from ...ir.graph import Operator, Tensor, numbers, with_constant
from ...targets.preferences import Preferences
from .chains import preceding, rearranged
from .optimizer import Optimizer
from .rearrangements import fitted, moved_axis

PADDED_WINDOWS = ("conv2d", "conv3d", "depthwise_conv2d", "max_pool2d")


def pad_in_window(op: Operator, optimizer: Optimizer) -> None:
    """conv(pad(x, p, zero point), q) = conv(x, p + q), and max_pool(pad(x, p, -inf)) likewise"""
    padded, steps = preceding(op.inputs[0], optimizer, unshared=True)
    inner = optimizer.producer(padded, "pad")
    if steps and not optimizer.sole_user(padded):
        return
    if not (inner and (padding := numbers(inner.inputs[1]))):
        return
    source, amounts = inner.inputs[0], list(op.attributes["pad"])
    if source.shape is None or (chain := fitted(steps, source.shape)) is None:
        return
    for axis in {index // 2 for index, amount in enumerate(padding) if amount}:
        moved = moved_axis(steps, axis)
        if moved is None or not 1 <= moved <= len(amounts) // 2:
            return
        amounts[2 * moved - 2] += padding[2 * axis]
        amounts[2 * moved - 1] += padding[2 * axis + 1]
    if _takes_padding(op, amounts, optimizer.preferences) and _is_neutral(inner, op, optimizer):
        source = rearranged(source, chain, optimizer)
        optimizer.update(op, [source, *op.inputs[1:]], pad=tuple(amounts))


def _takes_padding(op: Operator, amounts: list[int], preferences: Preferences) -> bool:
    kernel = op.attributes.get("kernel")
    if kernel and any(amount >= kernel[index // 2] for index, amount in enumerate(amounts)):
        return False
    is_long = max(op.attributes["stride"]) > preferences.most_padded_stride
    if is_long and not op.inputs[0].dtype.floating:
        return False
    return max(amounts) <= preferences.most_padding


def _is_neutral(pad: Operator, window: Operator, optimizer: Optimizer) -> bool:
    """Whether the padded elements leave the window's result as it would be without them."""
    value, dtype = splat_value(pad.inputs[2]), pad.inputs[0].dtype
    if value is None:
        return False
    if window.kind.traits.convolution:
        return value == splat_value(window.inputs[3])
    least = -math.inf if dtype.floating else dtype.range[0]
    if clamp := optimizer.producer(pad.inputs[0], "clamp"):
        least = clamp.attributes["min_val"]
    return value <= least and not (dtype.floating and window.attributes["nan_mode"] == "IGNORE")


def remove_unit_pool(op: Operator, optimizer: Optimizer) -> None:
    """A pool of each element on its own is its operand."""
    zero_points = {splat_value(tensor) for tensor in op.inputs[1:]}
    is_unit = op.attributes["kernel"] == op.attributes["stride"] == (1, 1)
    ignores_nan = op.inputs[0].dtype.floating and op.attributes.get("nan_mode") == "IGNORE"
    if is_unit and len(zero_points) <= 1 and None not in zero_points and not ignores_nan:
        optimizer.bypass(op, op.inputs[0])


def remove_unit_resize(op: Operator, optimizer: Optimizer) -> None:
    """resize(x) = x, if each output lies on the input at its own position"""
    scale, offset, border = map(numbers, op.inputs[1:])
    if scale and scale[::2] == scale[1::2] and offset == border == (0, 0):
        optimizer.bypass(op, op.inputs[0])


def restore_average_pool(op: Operator, optimizer: Optimizer) -> None:
    """reduce_sum(reduce_sum(x, H), W) * (1 / HW) = avg_pool2d(x)"""
    second = optimizer.sole_user(op.outputs[0], "reduce_sum")
    source = op.inputs[0]
    if not (second and source.dtype.floating and source.shape and len(source.shape) == 4):
        return
    kernel = source.shape[1:3]
    if {op.attributes["axis"], second.attributes["axis"]} != {1, 2}:
        return
    if min(kernel) < 1 or max(kernel) > optimizer.preferences.most_pooled:
        return
    scale = optimizer.sole_user(second.outputs[0], "mul")
    if not (scale and (operands := with_constant(scale))):
        return
    if _is_reciprocal(operands[1], math.prod(kernel)) and operands[0].type == scale.outputs[0].type:
        pool = optimizer.create(
            "avg_pool2d", source, kernel=kernel, stride=(1, 1), pad=(0, 0, 0, 0), acc_type=F32
        )
        optimizer.replace(scale, pool)


def _is_reciprocal(constant: Tensor, count: int) -> bool:
    return splat_value(constant) == elements.nearest(constant.dtype, 1 / count)
