"""Makes the operators that several patterns need. Every shape here is static."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....ir.dtypes import I8, I16, I32, I48, DType
from ....ir.graph import Operator, Shape, Tensor
from ....ir.packing import Array
from ....ir.targets import LEVELS
from ....ops.shape_functions import replaced
from ...rewriter import Rewriter
from ..value_ranges import lies_within, value_range
from .values import Scaling


def sizes(tensor: Tensor) -> Shape:
    return tensor.shape or ()


def reapply(op: Operator, rewriter: Rewriter, *operands: Tensor, **attributes: Any) -> Tensor:
    """An operator like `op`, with these in place of its first operands and of some attributes."""
    inputs = [*operands, *op.inputs[len(operands) :]]
    return rewriter.create(op.kind, inputs, op.outputs[0].dtype, **{**op.attributes, **attributes})


def cast(tensor: Tensor, dtype: DType, rewriter: Rewriter) -> Tensor:
    return tensor if tensor.dtype is dtype else rewriter.create("cast", [tensor], dtype)


def binary(kind: str, a: Tensor | int, b: Tensor | int, rewriter: Rewriter) -> Tensor:
    """Of i32 tensors or numbers. A right shift does not round."""
    like = a if isinstance(a, Tensor) else b
    assert isinstance(like, Tensor)
    operands = [x if isinstance(x, Tensor) else rewriter.scalar(x, like) for x in (a, b)]
    attributes = {"round": False} if kind == "arithmetic_right_shift" else {}
    return rewriter.create(kind, operands, I32, **attributes)


def clipped(tensor: Tensor, low: int, high: int, rewriter: Rewriter) -> Tensor:
    """Of an i32, which `clamp` does not take."""
    return binary("minimum", binary("maximum", tensor, low, rewriter), high, rewriter)


def rescale(
    tensor: Tensor,
    dtype: DType,
    scaling: Scaling,
    rewriter: Rewriter,
    rounding: str = "SINGLE_ROUND",
) -> Tensor:
    is_wide = tensor.dtype is I48
    types = I16 if is_wide else I32, I8, tensor.dtype, dtype
    operands = [rewriter.constant(type, [n]) for type, n in zip(types, scaling, strict=True)]
    flags = dict.fromkeys(["per_channel", "input_unsigned", "output_unsigned"], False)
    attributes = {"scale32": not is_wide, "rounding_mode": rounding, **flags}
    return rewriter.create("rescale", [tensor, *operands], dtype, **attributes)


def narrowed(tensor: Tensor, dtype: DType, rewriter: Rewriter, zero_point: int = 0) -> Tensor:
    """An i32 plus the zero point, saturated to that type."""
    if dtype is I32:
        return tensor
    limit = 1 << I16.bits  # a rescale is not defined for every i32
    if not lies_within(value_range(tensor, rewriter.uses), (-limit << 12, limit << 12)):
        tensor = clipped(tensor, -limit, limit, rewriter)
    return rescale(tensor, dtype, Scaling(output_zp=zero_point), rewriter)


def split(x: Tensor, bits: int, rewriter: Rewriter) -> tuple[Tensor, Tensor]:
    """divmod(x, 2^bits)"""
    high = binary("arithmetic_right_shift", x, bits, rewriter)
    return high, binary("sub", x, binary("logical_left_shift", high, bits, rewriter), rewriter)


def depthwise(
    tensor: Tensor, kernel: Array, rewriter: Rewriter, zp: int = 0, **window: Any
) -> Tensor:
    """One kernel over each channel. Gives i32 for i8, and i48 for i16."""
    channels, wide = sizes(tensor)[3], I32 if tensor.dtype is I8 else I48
    weight = np.broadcast_to(kernel[:, :, None, None], (*kernel.shape, channels, 1))
    constants = rewriter.array(I8, weight), rewriter.array(wide, np.zeros(channels))
    zero_points = rewriter.constant(tensor.dtype, [zp]), rewriter.constant(I8, [0])
    attributes = {"pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1), **window}
    operands = [tensor, *constants, *zero_points]
    return rewriter.create("depthwise_conv2d", operands, wide, acc_type=wide, **attributes)


def window_sums(
    tensor: Tensor, kernel: Shape, rewriter: Rewriter, zp: int, **window: Any
) -> Tensor:
    """The i32 sum of each window, less `zp` for each element. It must fit."""
    sums = depthwise(tensor, np.ones(kernel), rewriter, zp, **window)
    return sums if sums.dtype is I32 else rescale(sums, I32, Scaling(1 << 14, 14), rewriter)


def concat(parts: Sequence[Tensor], axis: int, rewriter: Rewriter) -> Tensor:
    most = LEVELS["8K"]["MAX_TENSOR_LIST_SIZE"]
    if len(parts) > most:
        parts = [concat(parts[i : i + most], axis, rewriter) for i in range(0, len(parts), most)]
        return concat(parts, axis, rewriter)
    return parts[0] if len(parts) == 1 else rewriter.create("concat", parts, axis=axis)


def crop(tensor: Tensor, ranges: Mapping[int, tuple[int, int]], rewriter: Rewriter) -> Tensor:
    """`ranges` has a start and a size for some axes."""
    pairs = [ranges.get(axis, (0, size)) for axis, size in enumerate(sizes(tensor))]
    return rewriter.slice(tensor, (start for start, _ in pairs), (size for _, size in pairs))


def pad(
    tensor: Tensor, amounts: Mapping[int, Sequence[int]], value: Tensor, rewriter: Rewriter
) -> Tensor:
    """`amounts` has what goes before and after, for some axes. A negative amount crops."""
    pairs = [amounts.get(axis, (0, 0)) for axis in range(len(sizes(tensor)))]
    if any(amount > 0 for pair in pairs for amount in pair):
        padding = rewriter.shape(max(amount, 0) for pair in pairs for amount in pair)
        tensor = rewriter.create("pad", [tensor, padding, value])
    kept = {
        axis: (-min(before, 0), size + min(before, 0) + min(after, 0))
        for axis, (size, (before, after)) in enumerate(zip(sizes(tensor), pairs, strict=True))
    }
    return crop(tensor, kept, rewriter)


def take(tensor: Tensor, axis: int, indices: Array, rewriter: Rewriter) -> Tensor:
    """As `numpy.take`: by one slice if the indices are evenly spaced, else by one for each run."""
    shape, count, steps = sizes(tensor), len(indices), np.diff(indices)
    if count > 2 and steps.min() == steps.max() > 1:
        step, inner = int(steps[0]), math.prod(shape[axis + 1 :])
        first = max(0, min(int(indices[0]), shape[axis] - count * step))
        amounts = {axis: (-first, first + count * step - shape[axis])}
        whole = pad(tensor, amounts, rewriter.constant(tensor.dtype, [0]), rewriter)
        groups = rewriter.reshape(whole, (1, math.prod(shape[:axis]), count, step * inner))
        chosen = crop(groups, {3: ((indices[0] - first) * inner, inner)}, rewriter)
        return rewriter.reshape(chosen, replaced(shape, axis, count))
    runs = np.split(indices, np.flatnonzero(steps != 1) + 1)
    return concat([crop(tensor, {axis: (r[0], len(r))}, rewriter) for r in runs], axis, rewriter)


class Epilogue:
    """The rescale and the activation after an operator, which Vela fuses into it.

    A pattern that rearranges the operator's result does so after these, on the narrow type. No
    operator can rearrange i48.
    """

    def __init__(self, op: Operator, rewriter: Rewriter) -> None:
        self.rewriter, self.last = rewriter, op
        self.steps: list[Operator] = []
        for kind in "rescale", "clamp", "table":
            result = self.last.outputs[0]
            user = rewriter.sole_user(result, kind)
            if user and user.inputs[0] is result and (kind != "table" or result.dtype is I8):
                self.steps.append(user)
                self.last = user

    @property
    def is_movable(self) -> bool:
        parameters = (tensor for step in self.steps for tensor in step.inputs[1:])
        return self.last.outputs[0].dtype is not I48 and all(t.is_constant for t in parameters)

    def apply(self, result: Tensor, copies: int = 1) -> Tensor:
        """To a result whose channels are `copies` sets of the original's."""
        for step in self.steps:
            scales = step.inputs[1:3] if step.attributes.get("per_channel") and copies > 1 else []
            tiled = [self.rewriter.array(t.dtype, np.tile(t.numpy(), copies)) for t in scales]
            result = reapply(step, self.rewriter, result, *tiled)
        return result

    def replace(self, result: Tensor) -> None:
        shape = sizes(self.last.outputs[0])
        self.rewriter.replace(self.last, self.rewriter.reshape(result, shape))
