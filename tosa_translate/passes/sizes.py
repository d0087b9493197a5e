"""Exact rewrites for sizes that MLIR's verifiers let through, and TOSA 1.0 forbids.

A rule acts only where it is sure of the meaning. What it leaves, validation reports.
"""

from __future__ import annotations

import math

from ..dtypes import SHAPE
from ..graph import DYNAMIC, Operator, Shape, Tensor, TensorType, numbers
from ..limits import MAX_RANK
from ..ops.arithmetic_rules import reduce
from ..ops.table import BROADCASTING, OPS, REINTERPRET
from ..ops.window_rules import reach, resize_reach, transposed_size
from .conform import LOOSE_OUT_PAD
from .edit import Edit, rule_table, set_attributes

_KERNEL_AXES = {"conv2d": slice(1, 3), "conv3d": slice(1, 4), "depthwise_conv2d": slice(0, 2)}
_UNKNOWN = (-1, -(2**63))  # as exporters write it, and as MLIR holds it


def _sizes(tensor: Tensor, rank: int) -> Shape:
    """All dynamic, unless the tensor has that rank."""
    return tensor.shape if tensor.shape and len(tensor.shape) == rank else (DYNAMIC,) * rank


def _shape_operand(tensor: Tensor) -> Shape | None:
    return numbers(tensor) if tensor.dtype is SHAPE and tensor.type.size <= MAX_RANK else None


def equal_ranks(op: Operator, edit: Edit) -> None:
    """Up to LLVM 19, an operand of lower rank got leading sizes of 1."""
    a, b = op.inputs[0].type.shape, op.inputs[1].type.shape
    if a is None or b is None or (len(a) == len(b) and op.kind != "select"):
        return
    count = 3 if op.kind == "select" else 2
    rank = max(len(tensor.shape or ()) for tensor in op.inputs[:count])
    op.inputs = [
        edit.reshaped(t, (1,) * (rank - len(t.shape)) + t.shape)
        if i < count and t.shape is not None and len(t.shape) < rank and t.shape.count(DYNAMIC) < 2
        else t
        for i, t in enumerate(op.inputs)
    ]


def exact_windows(op: Operator, edit: Edit) -> None:
    """What no window reaches comes off the trailing pad, and then off the input."""
    if max(stride := op.attributes["stride"]) == 1:
        return
    pad = list(op.attributes["pad"])
    rank = len(stride) + 2
    kernel = op.attributes.get("kernel") or _sizes(op.inputs[1], rank)[_KERNEL_AXES[op.kind]]
    dilation = op.attributes.get("dilation", (1, 1))
    kept = list(shape := _sizes(op.inputs[0], rank))
    for i, step in enumerate(stride):
        distance = reach(shape[i + 1], kernel[i], pad[2 * i], pad[2 * i + 1], dilation[i])
        if min(shape[i + 1], kernel[i], step) >= 1 and min(distance, *pad) >= 0:
            unused_pad = min(distance % step, pad[2 * i + 1])
            pad[2 * i + 1] -= unused_pad
            kept[i + 1] -= distance % step - unused_pad
    if any(new < 1 <= old for new, old in zip(kept, shape, strict=True)):
        return
    if tuple(pad) != op.attributes["pad"]:
        set_attributes(op, pad=tuple(pad))
    if tuple(kept) != shape:
        bounds = [edit.shape([0] * rank), edit.shape(kept)]
        type = TensorType(op.inputs[0].dtype, tuple(kept))
        op.inputs = [edit.before("slice", [op.inputs[0], *bounds], type), *op.inputs[1:]]


def exact_transposed_convolution(op: Operator, edit: Edit) -> None:
    """Up to LLVM 20 the result's type had the last word on the size."""
    if LOOSE_OUT_PAD not in op.attributes:
        return
    set_attributes(op, LOOSE_OUT_PAD)
    source, kernel, result = (_sizes(t, 4) for t in (*op.inputs[:2], op.outputs[0]))
    pad, stride = list(op.attributes["out_pad"]), op.attributes["stride"]
    axes = [i for i in (1, 2) if min(source[i], kernel[i], result[i]) >= 1]

    def missing(i: int, sign: int = 1) -> int:
        before, after = sign * pad[2 * i - 2], sign * pad[2 * i - 1]
        return result[i] - transposed_size(source[i], kernel[i], before, after, stride[i - 1])

    if any(map(missing, axes)) and not any(missing(i, -1) for i in axes):
        pad = [-amount for amount in pad]  # TensorFlow 2.18 writes how much to crop
    computed = list(result)
    for i in axes:
        wanted = pad[2 * i - 1] + missing(i)
        pad[2 * i - 1] = max(wanted, 1 - kernel[i]) if missing(i) else wanted
        computed[i] += pad[2 * i - 1] - wanted
    if max(map(abs, pad)) < 2**31:
        set_attributes(op, out_pad=tuple(pad))
    if tuple(computed) != result:
        type = TensorType(op.outputs[0].dtype, tuple(computed))
        edit.after("slice", [edit.shape([0] * 4), edit.shape(result)], type)


def exact_resize(op: Operator, edit: Edit) -> None:
    """The border affects only the size, so it can absorb what the division leaves."""
    scale, offset, border = (_shape_operand(tensor) or () for tensor in op.inputs[1:])
    if (len(scale), len(offset), len(border)) != (4, 2, 2) or min(scale) < 1:
        return
    exact = list(border)
    for i, size in enumerate(_sizes(op.inputs[0], 4)[1:3]):
        if size != DYNAMIC:
            exact[i] -= resize_reach(size, scale[2 * i], offset[i], border[i]) % scale[2 * i + 1]
    if tuple(exact) != border:
        op.inputs = [*op.inputs[:3], edit.shape(exact)]


def inferred_reshape(op: Operator, edit: Edit) -> None:
    """-1 stands for the size that the result's type gives, or that is left over."""
    given = _shape_operand(op.inputs[-1])
    if not given or min(given) >= 0:
        return
    declared = _sizes(op.outputs[0], len(given))
    new = [d if n in _UNKNOWN else n for n, d in zip(given, declared, strict=True)]
    if new.count(DYNAMIC) == 1 and op.inputs[0].type.is_static and (rest := -math.prod(new)) > 0:
        new[new.index(DYNAMIC)] = max(1, op.inputs[0].type.size // rest)
    op.inputs = [*op.inputs[:-1], edit.shape(new)]


def inferred_slice(op: Operator, edit: Edit) -> None:
    """A size of -1 reaches to the end."""
    starts, given = _shape_operand(op.inputs[1]), _shape_operand(op.inputs[2])
    if not given or min(given) >= 0 or not starts or len(starts) != len(given):
        return
    whole, declared = _sizes(op.inputs[0], len(given)), _sizes(op.outputs[0], len(given))
    new = [
        n if n not in _UNKNOWN else d if w == DYNAMIC else w - start
        for n, d, w, start in zip(given, declared, whole, starts, strict=True)
    ]
    op.inputs = [*op.inputs[:2], edit.shape(new)]


def scalar_reduction(op: Operator, edit: Edit) -> None:
    if op.inputs[0].shape == () and op.attributes["axis"] == 0:
        op.kind = REINTERPRET


RULES = rule_table([
    (equal_ranks, BROADCASTING),
    (exact_windows, [*_KERNEL_AXES, "avg_pool2d", "max_pool2d"]),
    (exact_transposed_convolution, ["transpose_conv2d"]),
    (exact_resize, ["resize"]),
    (inferred_reshape, ["reshape", "reshape_block_scaled"]),
    (inferred_slice, ["slice"]),
    (scalar_reduction, [k for k in OPS.values() if k.rule is reduce]),
])  # fmt: skip
