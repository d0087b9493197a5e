"""Exact rewrites for tensors of a rank above level 8K's, which work on fewer and longer axes.

Each leaves a reshape on both sides of its work. Those between two such operators then merge.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from ...ir.graph import Operator, Shape, Tensor, numbers
from ...ops.table import OPS
from ..edit import pattern_table
from ..rewriter import Pattern, Rewriter
from .tensor_constraints import MAX_RANK


def _shape(tensor: Tensor) -> Shape:
    return tensor.shape or ()


def _around(rewriter: Rewriter, tensor: Tensor, shape: Sequence[int], axis: int) -> Tensor:
    """As rank 3, with that axis in the middle."""
    sizes = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
    return rewriter.reshape(tensor, sizes)


def _finish(op: Operator, rewriter: Rewriter, result: Tensor) -> None:
    rewriter.replace(op, rewriter.reshape(result, _shape(op.outputs[0])))


def merge_reshapes(op: Operator, rewriter: Rewriter) -> None:
    """reshape(reshape(x)) = reshape(x); reshape(constant) = a constant"""
    source = op.inputs[0]
    if len(_shape(source)) > MAX_RANK:
        if inner := rewriter.producer(source, "reshape"):
            _finish(op, rewriter, inner.inputs[0])
        elif source.is_constant and not source.scale_data:
            _finish(op, rewriter, source)


def along_one_axis(op: Operator, rewriter: Rewriter) -> None:
    """f(x, axis) = f(x as [before, axis, after], 1)"""
    inputs = [_around(rewriter, t, _shape(t), op.attributes["axis"]) for t in op.inputs]
    attributes = {**op.attributes, "axis": 1}
    _finish(op, rewriter, rewriter.create(op.kind, inputs, op.outputs[0].dtype, **attributes))


def axis_by_axis(op: Operator, rewriter: Rewriter) -> None:
    """slice, pad or tile = the same along each axis that it changes, one after the other"""
    x, shape = op.inputs[0], list(_shape(op.inputs[0]))
    if (amounts := numbers(op.inputs[1])) is None:
        return
    for axis, size in enumerate(_shape(op.outputs[0])):
        if size != shape[axis]:
            x = _around(rewriter, x, shape, axis)
            if op.kind == "slice":
                x = rewriter.slice(x, (0, amounts[axis], 0), (_shape(x)[0], size, _shape(x)[2]))
            elif op.kind == "tile":
                x = rewriter.create("tile", [x, rewriter.shape((1, amounts[axis], 1))])
            else:
                padding = rewriter.shape((0, 0, *amounts[2 * axis : 2 * axis + 2], 0, 0))
                x = rewriter.create("pad", [x, padding, op.inputs[2]])
            shape[axis] = size
    _finish(op, rewriter, x)


def transpose_in_steps(op: Operator, rewriter: Rewriter) -> None:
    """transpose(x) = a transpose of rank 4 for each run of axes that stay together"""
    x, shape = op.inputs[0], _shape(op.inputs[0])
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
    _finish(op, rewriter, x)


def merge_like_axes(op: Operator, rewriter: Rewriter) -> None:
    """f(x, y) = f(x, y) with neighbouring axes joined where the same operands are broadcast"""
    shape = _shape(op.outputs[0])
    operands = [tensor for tensor in op.inputs if len(_shape(tensor)) == len(shape)]

    def role(axis: int) -> list[bool]:
        is_channel = op.attributes.get("per_channel", False) and axis == len(shape) - 1
        return [is_channel, *(_shape(tensor)[axis] == 1 for tensor in operands)]

    axes = [axis for axis, size in enumerate(shape) if size > 1 or axis == len(shape) - 1]
    groups = [list(group) for _, group in itertools.groupby(axes, role)]
    if len(groups) <= MAX_RANK:
        inputs = [
            rewriter.reshape(t, [math.prod(_shape(t)[axis] for axis in group) for group in groups])
            if t in operands
            else t
            for t in op.inputs
        ]
        _finish(
            op, rewriter, rewriter.create(op.kind, inputs, op.outputs[0].dtype, **op.attributes)
        )


def _if_too_high(pattern: Pattern) -> Pattern:
    def guarded(op: Operator, rewriter: Rewriter) -> None:
        tensors = op.inputs + op.outputs
        is_plain = all(t.type.is_static and t.dtype.category != "scaled" for t in tensors)
        if is_plain and len(_shape(op.inputs[0])) > MAX_RANK:
            pattern(op, rewriter)

    return guarded


_ROWS: list[tuple[Pattern, list[str]]] = [
    (merge_reshapes, ["reshape"]),
    (along_one_axis, ["concat", "reverse", *(k for k in OPS.values() if k.traits.reduces)]),
    (axis_by_axis, ["slice", "pad", "tile"]),
    (transpose_in_steps, ["transpose"]),
    (merge_like_axes, [k for k in OPS.values() if k.traits.elementwise]),
]

PATTERNS = pattern_table((_if_too_high(pattern), kinds) for pattern, kinds in _ROWS)
