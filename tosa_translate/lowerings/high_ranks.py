"""Exact rewrites for tensors of a rank above level 8K's, which work on fewer and longer axes.

Each leaves a reshape on both sides of its work. Those between two such operators then merge.
"""

from __future__ import annotations

import itertools
import math

from ..build.pattern_table import pattern_table
from ..build.rewriter import Pattern, Rewriter, only_where
from ..ir.graph import Operator, Tensor, numbers
from ..ir.profiles import MOST_AXES
from ..ops.shape_functions import around_axis
from ..ops.table import kinds_with


def merge_reshapes(op: Operator, rewriter: Rewriter) -> None:
    """reshape(reshape(x)) = reshape(x); reshape(constant) = a constant"""
    source = op.inputs[0]
    if len(source.sizes) > MOST_AXES:
        if inner := rewriter.producer(source, "reshape"):
            rewriter.replace_reshaped(op, inner.inputs[0])
        elif source.is_constant and not source.scale_data:
            rewriter.replace_reshaped(op, source)


def along_one_axis(op: Operator, rewriter: Rewriter) -> None:
    """f(x, axis) = f(x as [before, axis, after], 1)"""
    inputs = [rewriter.reshape(t, around_axis(t.sizes, op.attributes["axis"])) for t in op.inputs]
    rewriter.replace_reshaped(op, rewriter.copy(op, *inputs, axis=1))


def axis_by_axis(op: Operator, rewriter: Rewriter) -> None:
    """slice, pad or tile = the same along each axis that it changes, one after the other"""
    x, shape = op.inputs[0], list(op.inputs[0].sizes)
    if (amounts := numbers(op.inputs[1])) is None:
        return
    for axis, size in enumerate(op.outputs[0].sizes):
        if size != shape[axis]:
            x = rewriter.reshape(x, around_axis(shape, axis))
            if op.kind == "slice":
                x = rewriter.slice(x, {1: (amounts[axis], size)})
            elif op.kind == "tile":
                x = rewriter.create("tile", x, (1, amounts[axis], 1))
            else:
                x = rewriter.pad(x, {1: amounts[2 * axis : 2 * axis + 2]}, op.inputs[2])
            shape[axis] = size
    rewriter.replace_reshaped(op, x)


def transpose_in_steps(op: Operator, rewriter: Rewriter) -> None:
    """transpose(x) = a transpose of rank 4 for each run of axes that stay together"""
    x, shape = op.inputs[0], op.inputs[0].sizes
    wanted = [axis for axis in op.attributes["perms"] if shape[axis] > 1]
    order = sorted(wanted)
    for place, axis in enumerate(wanted):
        if (start := order.index(axis)) != place:
            pairs = zip(order[start:], wanted[place:], strict=False)
            end = start + len([*itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)])
            parts = order[:place], order[place:start], order[start:end], order[end:]
            x = rewriter.reshape(x, [math.prod(shape[a] for a in part) for part in parts])
            x = rewriter.transpose(x, (0, 2, 1, 3))
            order = parts[0] + parts[2] + parts[1] + parts[3]
    rewriter.replace_reshaped(op, x)


def merge_like_axes(op: Operator, rewriter: Rewriter) -> None:
    """f(x, y) = f(x, y) with neighbouring axes joined where the same operands are broadcast"""
    shape = op.outputs[0].sizes
    operands = [tensor for tensor in op.inputs if len(tensor.sizes) == len(shape)]

    def role(axis: int) -> list[bool]:
        is_channel = op.attributes.get("per_channel", False) and axis == len(shape) - 1
        return [is_channel, *(tensor.sizes[axis] == 1 for tensor in operands)]

    axes = [axis for axis, size in enumerate(shape) if size > 1 or axis == len(shape) - 1]
    groups = [list(group) for _, group in itertools.groupby(axes, role)]

    def merged(tensor: Tensor) -> Tensor:
        sizes = [math.prod(tensor.sizes[axis] for axis in group) for group in groups]
        return rewriter.reshape(tensor, sizes)

    if len(groups) <= MOST_AXES:
        inputs = [merged(tensor) if tensor in operands else tensor for tensor in op.inputs]
        rewriter.replace_reshaped(op, rewriter.copy(op, *inputs))


def _is_too_high(op: Operator) -> bool:
    tensors = op.inputs + op.outputs
    is_plain = all(t.type.is_static and t.dtype.category != "scaled" for t in tensors)
    return is_plain and len(op.inputs[0].sizes) > MOST_AXES


_ROWS: list[tuple[Pattern, list[str]]] = [
    (merge_reshapes, ["reshape"]),
    (along_one_axis, ["concat", "reverse", *kinds_with("reduces")]),
    (axis_by_axis, ["slice", "pad", "tile"]),
    (transpose_in_steps, ["transpose"]),
    (merge_like_axes, kinds_with("elementwise")),
]

PATTERNS = pattern_table((only_where(_is_too_high, pattern), kinds) for pattern, kinds in _ROWS)
