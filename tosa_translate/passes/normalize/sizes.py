"""Exact rewrites for what MLIR's verifiers let through, and TOSA 1.0 forbids: mostly sizes.

They run while sizes are inferred, so each sees its operands' final shapes. A pattern acts only
where it is sure of the meaning. What it leaves, validation reports.
"""

from __future__ import annotations

import math

from ...build.pattern_table import pattern_table
from ...build.walk import Edit, set_attributes
from ...ir.dtypes import I32, I64, SHAPE
from ...ir.graph import DYNAMIC, Operator, Shape, Tensor, TensorType, data_operands, numbers
from ...ops.conformance import LOOSE_OUT_PAD
from ...ops.shape_functions import in_rank
from ...ops.table import REINTERPRET, kinds_with
from ...ops.window import reach, resize_reach, transposed_size
from ...support.limits import MAX_RANK
from .upgrade.operands import clamp_by_comparing

_KERNEL_AXES = {"conv2d": slice(1, 3), "conv3d": slice(1, 4), "depthwise_conv2d": slice(0, 2)}
_VALUE_REDUCTIONS = kinds_with("reduces", but="gives_index")
_UNKNOWN = (-1, -(2**63))  # as exporters write it, and as MLIR holds it


def _sizes(tensor: Tensor, rank: int) -> Shape:
    """All dynamic, unless the tensor has that rank."""
    return tensor.shape if tensor.shape and len(tensor.shape) == rank else (DYNAMIC,) * rank


def _shape_operand(tensor: Tensor) -> Shape | None:
    return numbers(tensor) if tensor.dtype is SHAPE and tensor.type.size <= MAX_RANK else None


def _with_unknown_size(tensor: Tensor) -> Shape | None:
    """A shape operand's values, if one is negative. Its top byte tells, faster than unpacking."""
    data = tensor.data
    if data is None or data.nbytes > MAX_RANK * SHAPE.width or data.read()[7::8].isascii():
        return None
    return _shape_operand(tensor)


def equal_ranks(op: Operator, edit: Edit) -> None:
    """Up to LLVM 19, an operand of lower rank got leading sizes of 1."""
    a, b = op.inputs[0].type.shape, op.inputs[1].type.shape
    if a is None or b is None or (len(a) == len(b) and op.kind != "select"):
        return
    operands, op.inputs = data_operands(op), list(op.inputs)
    rank = max(len(tensor.sizes) for tensor in operands)
    for index, tensor in enumerate(operands):
        if tensor.shape is not None and tensor.shape.count(DYNAMIC) < 2:
            op.inputs[index] = edit.reshape(tensor, in_rank(tensor.shape, rank))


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
        type = TensorType(op.inputs[0].dtype, tuple(kept))
        op.inputs = [
            edit.create("slice", op.inputs[0], [0] * rank, kept, result=type),
            *op.inputs[1:],
        ]


def exact_transposed_convolution(op: Operator, edit: Edit) -> None:
    """Up to LLVM 20 the result's type had the last word on the size, and after it `out_shape`."""
    if LOOSE_OUT_PAD not in op.attributes:
        return
    out_shape = op.attributes[LOOSE_OUT_PAD]
    set_attributes(op, LOOSE_OUT_PAD)
    source, kernel, declared = (_sizes(t, 4) for t in (*op.inputs[:2], op.outputs[0]))
    implied = (source[0], *(out_shape[1:3] if len(out_shape) == 4 else (DYNAMIC,) * 2), kernel[0])
    result = tuple(
        d if d != DYNAMIC or n < 1 else n for d, n in zip(declared, implied, strict=True)
    )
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
    # Where `out_pad` cannot carry the size, the result's type must.
    is_unchecked = any(result[i] != declared[i] and i not in axes for i in (1, 2))
    if (tuple(computed) != result or is_unchecked) and len(op.outputs[0].shape or result) == 4:
        op.outputs[0].shape = result
    if tuple(computed) != result:
        type = TensorType(op.outputs[0].dtype, tuple(computed))
        edit.after(type, "slice", [0] * 4, result)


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
    if not (given := _with_unknown_size(op.inputs[-1])):
        return
    declared = _sizes(op.outputs[0], len(given))
    new = [d if n in _UNKNOWN else n for n, d in zip(given, declared, strict=True)]
    if new.count(DYNAMIC) == 1 and op.inputs[0].type.is_static and (rest := -math.prod(new)) > 0:
        new[new.index(DYNAMIC)] = max(1, op.inputs[0].type.size // rest)
    op.inputs = [*op.inputs[:-1], edit.shape(new)]


def inferred_slice(op: Operator, edit: Edit) -> None:
    """A size of -1 reaches to the end."""
    given = _with_unknown_size(op.inputs[2])
    if not given or len(starts := _shape_operand(op.inputs[1]) or ()) != len(given):
        return
    whole, declared = _sizes(op.inputs[0], len(given)), _sizes(op.outputs[0], len(given))
    new = [
        n if n not in _UNKNOWN else d if w == DYNAMIC else w - start
        for n, d, w, start in zip(given, declared, whole, starts, strict=True)
    ]
    op.inputs = [*op.inputs[:2], edit.shape(new)]


def scalar_along_axis(op: Operator, edit: Edit) -> None:
    """To reduce or reverse a tensor of rank 0 changes nothing."""
    if op.inputs[0].shape == () and op.attributes["axis"] == 0:
        op.kind = REINTERPRET


def scalar_layout(op: Operator, edit: Edit) -> None:
    """Nor does an operator that has a parameter for each axis, where there is none."""
    source, result = op.inputs[0].type, op.outputs[0].type
    if source.shape == () and not result.shape and result.dtype is source.dtype:
        shapes = [tensor for tensor in op.inputs if tensor.dtype is SHAPE]
        if not (op.attributes.get("perms") or any(tensor.type.size for tensor in shapes)):
            op.kind, op.inputs = REINTERPRET, op.inputs[:1]


def wide_clamp(op: Operator, edit: Edit) -> None:
    """The dialect has a clamp of i32 and i64, and TOSA has not."""
    source, is_ordered = op.inputs[0], op.attributes["min_val"] <= op.attributes["max_val"]
    if source.dtype in (I32, I64) and op.outputs[0].dtype is source.dtype and is_ordered:
        clamp_by_comparing(op, edit)


PATTERNS = pattern_table([
    (equal_ranks, kinds_with("broadcasts")),
    (exact_windows, [*_KERNEL_AXES, "avg_pool2d", "max_pool2d"]),
    (exact_transposed_convolution, ["transpose_conv2d"]),
    (exact_resize, ["resize"]),
    (inferred_reshape, ["reshape", "reshape_block_scaled"]),
    (inferred_slice, ["slice"]),
    (scalar_along_axis, [*_VALUE_REDUCTIONS, "reverse"]),
    (scalar_layout, ["transpose", "tile", "slice", "pad"]),
    (wide_clamp, ["clamp"]),
])  # fmt: skip
