"""Convolutions in terms of the `conv2d` that the NPU has."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.constant_values import constant_integer, constant_value
from ....build.rewriter import Rewriter
from ....ir.dtypes import I32, I48
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array
from ....lowerings.rearranging import take
from ....ops.window import PLAIN_WINDOW
from ..faults.neighbours import writer
from ..npu_limits import CHANNELS_AT_A_TIME, MOST_DILATION, MOST_STRIDE
from .epilogue import Epilogue

_PIXELS_FOR_ONE_LOAD = 350
"""By Vela's estimates, loading a weight takes as long as using it for this many pixels."""
_MOST_FILLED_KERNEL = 32
_TAPS_IN_A_CYCLE = 16  # of up to 8 channels each, on the U55 with 128 MACs


class _Convolution:
    """One with constant parameters, and its epilogue."""

    def __init__(self, op: Operator, rewriter: Rewriter, weight: Array, bias: Array) -> None:
        self.op, self.rewriter, self.weight, self.bias = op, rewriter, weight, bias
        self.epilogue = Epilogue(op, rewriter)

    @staticmethod
    def of(op: Operator, rewriter: Rewriter) -> _Convolution | None:
        if op.inputs[0].dtype.floating or not op.inputs[4].is_constant:
            return None
        weight, bias = (constant_value(tensor, rewriter.uses) for tensor in op.inputs[1:3])
        if weight is None or bias is None:
            return None
        found = _Convolution(op, rewriter, weight, bias)
        return found if found.epilogue.is_movable else None

    def blank_weight(self, *shape: int) -> Array:
        """Weights that add nothing."""
        return np.full(shape, (numbers(self.op.inputs[4]) or [0])[0], self.weight.dtype)

    def conv2d(self, x: Tensor, weight: Array, **window: Any) -> Tensor:
        """With the epilogue. `weight` may have several sets of the output channels."""
        op, rewriter, copies = self.op, self.rewriter, len(weight) // len(self.weight)
        bias = np.tile(np.broadcast_to(self.bias, len(self.weight)), copies)
        attributes = {**PLAIN_WINDOW, **window, "acc_type": op.attributes["acc_type"]}
        filters = rewriter.array(op.inputs[1].dtype, weight)
        dtype = op.outputs[0].dtype
        result = rewriter.create(
            "conv2d", x, filters, bias, *op.inputs[3:], dtype=dtype, **attributes
        )
        return self.epilogue.apply(result, copies)


def add_bias_afterwards(op: Operator, rewriter: Rewriter) -> None:
    """conv(x, weight, bias) = conv(x, weight, 0) + bias"""
    x, weight, bias = op.inputs[:3]
    if weight.is_constant and bias.dtype is I32 and constant_integer(bias, rewriter.uses) != 0:
        product = rewriter.copy(op, x, weight, 0)
        rewriter.replace(op, rewriter.add(product, bias))


def add_varying_bias_afterwards(op: Operator, rewriter: Rewriter) -> None:
    if not op.inputs[2].is_constant:
        add_bias_afterwards(op, rewriter)


def widen_kernel(op: Operator, rewriter: Rewriter) -> None:
    """conv(x, w) = conv(x, w with one more column that adds nothing, and padding for it)"""
    weight = constant_value(op.inputs[1], rewriter.uses)
    if weight is None or op.kind == "transpose_conv2d":
        return
    amounts = [(0, 0)] * weight.ndim
    amounts[1 if op.kind == "depthwise_conv2d" else -2] = 0, 1
    wider = np.pad(weight, amounts, constant_values=numbers(op.inputs[4]) or 0)
    *padding, right = op.attributes["pad"]
    operands = op.inputs[0], rewriter.array(op.inputs[1].dtype, wider), *op.inputs[2:]
    padding.append(right + op.attributes["dilation"][-1])
    rewriter.replace(op, rewriter.copy(op, *operands, pad=tuple(padding)))


def accumulate_for_each_rescale(op: Operator, rewriter: Rewriter) -> None:
    """An i48 result exists only inside the NPU, so each rescale gets a convolution of its own."""
    result = op.outputs[0]
    if result.dtype is I48:
        for copy in [user for user in rewriter.users(result) if user.kind == "identity"]:
            if not rewriter.is_output(copy.outputs[0]):
                rewriter.replace(copy, result)
        for user in [user for user in rewriter.users(result) if user.kind == "rescale"][1:]:
            rewriter.update(user, [rewriter.copy(op), *user.inputs[1:]])


class _Folding(NamedTuple):
    """Along one axis, `inputs` pixels become one, and so do `outputs` pixels of the result."""

    inputs: int = 1
    outputs: int = 1


def _fold_axis(
    convolution: _Convolution, x: Tensor, weight: Array, axis: int, folding: _Folding
) -> tuple[Tensor, Array, tuple[int, int], int]:
    """Moves pixels into the channels. Gives the input, the weight, the padding and the stride."""
    op, rewriter = convolution.op, convolution.rewriter
    stride, padding = op.attributes["stride"][axis - 1], op.attributes["pad"][2 * axis - 2 :][:2]
    if folding == _Folding():
        return x, weight, padding, stride
    group, copies = folding
    before, kernel = -(-padding[0] // group), weight.shape[axis]
    starts = [before * group - padding[0] + copy * stride for copy in range(copies)]
    taps = -(-(starts[-1] + kernel) // group)
    rows = weight.swapaxes(axis, 2)
    spread = convolution.blank_weight(copies, *rows.shape[:2], taps * group, rows.shape[3])
    for copy, start in enumerate(starts):
        spread[copy, :, :, start : start + kernel] = rows
    weight = spread.reshape(-1, rows.shape[1], taps, group * rows.shape[3]).swapaxes(axis, 2)

    stride = stride * copies // group
    reached = (op.outputs[0].sizes[axis] // copies - 1) * stride + taps - before
    length = max(1, min(reached, -(-x.sizes[axis] // group)))
    if reached < length:  # every window lies in the padding
        weight = _extended(convolution, weight, axis, length - reached)
        taps, reached = taps + length - reached, length
    x = rewriter.pad(x, {axis: (0, length * group - x.sizes[axis])}, op.inputs[3])
    batch, height, width, channels = x.sizes
    if axis == 2:
        x = rewriter.reshape(x, (batch, height, length, group * channels))
    else:
        x = rewriter.reshape(x, (batch, length, group * width, channels))
        x = rewriter.concat([rewriter.slice(x, {2: (i * width, width)}) for i in range(group)], 3)
    return x, weight, (before, reached - length), stride


def _extended(convolution: _Convolution, weight: Array, axis: int, count: int) -> Array:
    blank = convolution.blank_weight(*weight.shape[:axis], count, *weight.shape[axis + 1 :])
    return np.concatenate([weight, blank], axis)


def _fold(op: Operator, rewriter: Rewriter, height: _Folding, width: _Folding) -> None:
    dilation = op.attributes["dilation"]
    if any(d > 1 and f != _Folding() for d, f in zip(dilation, (height, width), strict=True)):
        return
    if convolution := _Convolution.of(op, rewriter):
        x, weight = op.inputs[0], convolution.weight
        x, weight, pad_x, stride_x = _fold_axis(convolution, x, weight, 2, width)
        x, weight, pad_y, stride_y = _fold_axis(convolution, x, weight, 1, height)
        window = {"pad": (*pad_y, *pad_x), "stride": (stride_y, stride_x), "dilation": dilation}
        convolution.epilogue.replace(convolution.conv2d(x, weight, **window))


def fold_large_stride(op: Operator, rewriter: Rewriter) -> None:
    """conv2d(x, stride s) = conv2d(x with each s pixels moved into the channels, stride 1)"""
    if max(strides := op.attributes["stride"]) > MOST_STRIDE:
        _fold(op, rewriter, *(_Folding(s if s > MOST_STRIDE else 1) for s in strides))


def fold_few_channels(op: Operator, rewriter: Rewriter) -> None:
    """The same along the width, where an input has fewer channels than the NPU reads at a time.

    One of the graph's inputs must be copied for that, in about a cycle for each byte.
    """
    (x, weight), stride = op.inputs[:2], op.attributes["stride"][1]
    (_, _, width, channels), (_, rows, columns, _) = x.sizes, weight.sizes
    if stride == 1 or width % stride or stride > columns or channels * stride > CHANNELS_AT_A_TIME:
        return
    saved = (
        op.outputs[0].type.size * rows * (columns - math.ceil(columns / stride)) // _TAPS_IN_A_CYCLE
    )
    if writer(x, rewriter.uses) or saved > x.type.size:
        _fold(op, rewriter, _Folding(), _Folding(stride))


def fill_large_dilation(op: Operator, rewriter: Rewriter) -> None:
    """conv(x, w, dilation a b) = conv(x, w with b - 1 zeros between its taps, dilation a)

    Vela makes an operator for each phase of a dilation over 2, and each loads the weights again.
    That takes longer than multiplying by the zeros, unless the image is large.
    """
    dilation = op.attributes["dilation"]
    if max(dilation) <= MOST_DILATION or not (convolution := _Convolution.of(op, rewriter)):
        return
    weight, first = convolution.weight, int(op.kind == "conv2d")
    kept = [MOST_DILATION if d % MOST_DILATION == 0 else 1 for d in dilation]
    shape, taps = list(weight.shape), [slice(None)] * weight.ndim
    for axis, (d, a) in enumerate(zip(dilation, kept, strict=True), first):
        shape[axis], taps[axis] = (shape[axis] - 1) * (d // a) + 1, slice(None, None, d // a)
    work = math.prod(shape) * math.prod(op.outputs[0].sizes[1:3])
    loads = weight.size * math.prod(dilation) * _PIXELS_FOR_ONE_LOAD
    if work < loads and max(shape[first : first + 2]) <= _MOST_FILLED_KERNEL:
        filled = convolution.blank_weight(*shape)
        filled[tuple(taps)] = weight
        operands = [op.inputs[0], rewriter.array(op.inputs[1].dtype, filled), *op.inputs[2:]]
        rewriter.update(op, operands, dilation=tuple(kept))


def transposed_as_phases(op: Operator, rewriter: Rewriter) -> None:
    """transpose_conv2d(x, w, stride s)[s i + p] = conv2d(x, w[p::s] flipped)[i]

    The phases of a row are sets of output channels, and the rows' phases lie side by side.
    """
    if not (convolution := _Convolution.of(op, rewriter)):
        return
    x, strides, out_pad = op.inputs[0], op.attributes["stride"], op.attributes["out_pad"]
    (outputs, *kernel, inputs), wanted = convolution.weight.shape, op.outputs[0].sizes
    taps, padding, kept = [], {}, {}
    for axis, (size, stride) in enumerate(zip(kernel, strides, strict=True), 1):
        taps.append(-(-size // stride))
        first, skipped = divmod(-out_pad[2 * axis - 2], stride)
        last = first + (skipped + wanted[axis] - 1) // stride
        padding[axis] = taps[-1] - 1 - first, last + 1 - x.sizes[axis]
        kept[axis] = skipped, wanted[axis]
    if min(map(min, padding.values())) < 0:
        x, padding = rewriter.pad(x, padding, op.inputs[3]), {1: (0, 0), 2: (0, 0)}
    whole = convolution.blank_weight(outputs, taps[0] * strides[0], taps[1] * strides[1], inputs)
    whole[:, : kernel[0], : kernel[1]] = convolution.weight
    phases = whole.reshape(outputs, taps[0], strides[0], taps[1], strides[1], inputs)
    weights = (
        phases[:, ::-1, :, ::-1].transpose(2, 4, 0, 1, 3, 5).reshape(strides[0], -1, *taps, inputs)
    )
    rows = [convolution.conv2d(x, weight, pad=(*padding[1], *padding[2])) for weight in weights]
    batch, height, width, _ = rows[0].sizes
    shape = batch, height * strides[0], width * strides[1], outputs
    image = rewriter.reshape(rewriter.concat(rows, 2), shape)
    convolution.epilogue.replace(rewriter.slice(image, kept))


def depth_into_channels(op: Operator, rewriter: Rewriter) -> None:
    """conv3d(x, w) = conv2d(the slices of x that each depth of w sees, along the channels)"""
    if not (convolution := _Convolution.of(op, rewriter)):
        return
    padding, stride, dilation = (op.attributes[name] for name in ("pad", "stride", "dilation"))
    x = rewriter.pad(op.inputs[0], {1: padding[:2]}, op.inputs[3])
    (batch, depth, height, width, channels), count = x.sizes, op.outputs[0].sizes[1]
    x = rewriter.reshape(x, (batch, depth, height * width, channels))
    outputs, taps, *kernel, _ = convolution.weight.shape
    starts = np.arange(count) * stride[0]
    slices = [take(rewriter, x, 1, starts + tap * dilation[0]) for tap in range(taps)]
    x = rewriter.reshape(
        rewriter.concat(slices, 3), (batch * count, height, width, taps * channels)
    )
    weight = convolution.weight.transpose(0, 2, 3, 1, 4).reshape(outputs, *kernel, -1)
    window = {"pad": padding[2:], "stride": stride[1:], "dilation": dilation[1:]}
    convolution.epilogue.replace(convolution.conv2d(x, weight, **window))
