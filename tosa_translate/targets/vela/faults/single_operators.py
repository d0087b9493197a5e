"""Finds the operators that Vela gets wrong, or fails on, whatever stands beside them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ....analysis.value_ranges import product_fits
from ....ir.dtypes import BOOL, I32, I48
from ....ir.graph import Block, Operator, TensorType, numbers
from ....ir.uses import Uses
from ....ops.shape_functions import around_axis
from ....ops.window import kernel_of
from ..npu_limits import (
    MOST_AXIS,
    MOST_DILATION,
    MOST_PADDING,
    MOST_PRODUCT_SHIFT,
    MOST_STRIDE,
    SUM_BITS,
    is_copyable,
    is_large_padded_average,
    is_transposable,
)
from .neighbours import is_view, root, sizes

_CHANNELS_IN_A_BLOCK = 16


def always(op: Operator, uses: Uses) -> bool:
    return True


def is_unsigned_cast(op: Operator, uses: Uses) -> bool:
    return bool(op.attributes["input_unsigned"])


def does_not_round(op: Operator, uses: Uses) -> bool:
    return not op.attributes["round"] and op.inputs[0].dtype is I32


def may_wrap(op: Operator, uses: Uses) -> bool:
    """Of a `cast` or a `mul`."""
    if not op.outputs[0].dtype.is_integer or not op.inputs[0].dtype.is_integer:
        return False
    if op.kind == "cast":
        is_wider = op.inputs[0].dtype.bits > op.outputs[0].dtype.bits
        factors = op.inputs[:1] if is_wider else []
    else:
        is_whole = op.inputs[0].dtype is I32 and numbers(op.inputs[2]) == (0,)
        factors = op.inputs[:2] if is_whole else []
    return bool(factors) and not product_fits(factors, op.outputs[0].dtype.range, uses)


def has_long_padding(op: Operator, uses: Uses) -> bool:
    if op.kind == "transpose_conv2d":
        kernel = kernel_of(op)
        padding = [kernel[i // 2] - 1 + n for i, n in enumerate(op.attributes["out_pad"])]
    else:
        padding = op.attributes["pad"][-4:]
    return bool(max(padding) > MOST_PADDING)


def pads_past_kernel(op: Operator, uses: Uses, padding: Sequence[int] = ()) -> bool:
    """Vela then makes a `pad` of its own, if it splits the convolution."""
    stride, dilation = op.attributes["stride"], op.attributes["dilation"]
    if max(stride) <= MOST_STRIDE and max(dilation) <= MOST_DILATION:
        return False
    reach = [(size - 1) * d + 1 for size, d in zip(kernel_of(op)[-2:], dilation[-2:], strict=True)]
    return any(n >= reach[i // 2] for i, n in enumerate(padding or op.attributes["pad"][-4:]))


def has_multiplier(op: Operator) -> bool:
    """Vela then makes a convolution of each, and transposes their results."""
    return op.kind == "depthwise_conv2d" and sizes(op.inputs[1])[3] > 1


def has_wide_bias(op: Operator, uses: Uses) -> bool:
    bias = root(op.inputs[2], uses)
    biases = numbers(bias) if bias.dtype is I48 else None
    return any(not -(1 << SUM_BITS - 1) <= n < 1 << SUM_BITS - 1 for n in biases or ())


def is_too_deep(op: Operator, uses: Uses) -> bool:
    return sizes(op.inputs[0])[-1] > MOST_AXIS


def is_long_transpose(op: Operator, uses: Uses) -> bool:
    return not is_transposable(op.inputs[0].type, op.attributes["perms"])


def is_long_sum(op: Operator, uses: Uses) -> bool:
    shape, axis = sizes(op.inputs[0]), op.attributes["axis"]
    return axis < len(shape) - 1 and max(around_axis(shape, axis)) > MOST_AXIS


def is_long_matmul(op: Operator, uses: Uses) -> bool:
    return max(*sizes(op.inputs[0]), *sizes(op.inputs[1])) > MOST_AXIS


def resizes_nothing(op: Operator, uses: Uses) -> bool:
    scale, offset, border = (numbers(tensor) or () for tensor in op.inputs[1:])
    is_unscaled = op.attributes["mode"] != "BILINEAR" or set(scale) == {1}
    return is_unscaled and scale[::2] == scale[1::2] and not any(offset + border)


def lacks_a_phase(op: Operator, uses: Uses) -> bool:
    pairs = zip(sizes(op.outputs[0])[1:3], op.attributes["stride"], strict=True)
    return any(size < stride for size, stride in pairs)


def is_split_average(op: Operator, uses: Uses) -> bool:
    return is_large_padded_average(op)


def is_split_by_stride(op: Operator, uses: Uses) -> bool:
    """Vela makes an operation of each tap, and each adds to the accumulators of the last."""
    if max(op.attributes["stride"][-2:]) <= MOST_STRIDE:
        return False
    if op.kind.traits.convolution:
        return sizes(op.outputs[0])[-1] > _CHANNELS_IN_A_BLOCK
    return any(op.attributes["pad"]) or sizes(op.inputs[0])[0] > 1


def has_long_shift(op: Operator, uses: Uses) -> bool:
    return max(numbers(op.inputs[2]) or [0]) > MOST_PRODUCT_SHIFT


def pads_result(op: Operator, uses: Uses) -> bool:
    return bool(max(op.attributes["out_pad"]) > 0)


def is_long_copy(op: Operator, uses: Uses) -> bool:
    shape = sizes(op.outputs[0])
    if op.kind == "pad":  # Vela fills each axis in turn, with those after it merged
        padded = [i // 2 for i, n in enumerate(numbers(op.inputs[1]) or ()) if n]
        shape = (max(shape[-1], math.prod(shape[min(padded, default=-2) + 1 :])),)
    return not is_copyable(TensorType(op.outputs[0].dtype, shape))


def starts_with_high_scalar(op: Operator, uses: Uses) -> bool:
    first, result = op.inputs[0], op.outputs[0]
    return math.prod(sizes(first)) == 1 < result.type.size and len(sizes(result)) > 4


def shares_memory_with_regions(op: Operator, uses: Uses) -> bool:
    """Vela lays out the memory of each region with no regard to the graph around it."""

    def computing(block: Block) -> list[Operator]:
        return [each for each in block.operators if not each.kind.traits.constant]

    def writes_only_an_output(inner: Operator) -> bool:
        is_one_operation = inner.kind.traits.elementwise and inner.kind != "select"
        return is_one_operation and uses.is_output(inner.outputs[0])

    is_masked = op.kind == "cond_if" and any(tensor.dtype is BOOL for tensor in op.outputs)
    if is_masked or computing(uses.block_of[op]) != [op]:
        return True
    inside = (inner for region in op.regions for inner in computing(region))
    return not all(is_view(inner) or writes_only_an_output(inner) for inner in inside)
