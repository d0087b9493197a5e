"""Exact identities of the operators that cut, join and pad tensors, and of control flow."""

from __future__ import annotations

import operator

from ...analysis.constant_values import splat_value
from ...ir.graph import Operator, Tensor, numbers
from ...ir.profiles import MOST_TENSORS
from .chains import rearranged, step_of
from .optimizer import Optimizer
from .rearrangements import shortened, transposed

CHANGE_SHAPE_OR_NOTHING = ("concat", "pad", "slice", "tile")


def remove_same_shape(op: Operator, optimizer: Optimizer) -> None:
    """A slice of everything, a pad of nothing, or a reduction of one element is its operand."""
    if op.inputs[0].type.is_static and op.attributes.get("nan_mode") != "IGNORE":
        optimizer.bypass(op, op.inputs[0])


def remove_short_reverse(op: Operator, optimizer: Optimizer) -> None:
    """reverse(x) = x along an axis of size 1"""
    if (shape := op.inputs[0].shape) and shape[op.attributes["axis"]] == 1:
        optimizer.bypass(op, op.inputs[0])


def merge_slices(op: Operator, optimizer: Optimizer) -> None:
    """slice(slice(x, a), b) = slice(x, a + b)"""
    inner = optimizer.producer(op.inputs[0], "slice")
    if inner and op.outputs[0].type.is_static and (start := _added(inner, op, optimizer)):
        optimizer.update(op, [inner.inputs[0], start, op.inputs[2]])


def _added(inner: Operator, outer: Operator, optimizer: Optimizer) -> Tensor | None:
    """The sum of their first shape operands, if those are constants."""
    first, second = numbers(inner.inputs[1]), numbers(outer.inputs[1])
    return optimizer.shape(map(operator.add, first, second)) if first and second else None


def slice_one_part(op: Operator, optimizer: Optimizer) -> None:
    """slice(concat(x, y)) = slice(x), if it lies within x"""
    concat, start = optimizer.producer(op.inputs[0], "concat"), list(numbers(op.inputs[1]) or ())
    result = op.outputs[0].type
    if not (concat and start and result.shape and result.is_static):
        return
    axis = concat.attributes["axis"]
    for part in concat.inputs[:MOST_TENSORS]:
        if not (part.shape and part.type.is_static) or start[axis] < 0:
            return
        if start[axis] + result.shape[axis] <= part.shape[axis]:
            optimizer.update(op, [part, optimizer.shape(start), op.inputs[2]])
            return
        start[axis] -= part.shape[axis]


def merge_concats(op: Operator, optimizer: Optimizer) -> None:
    """concat(concat(x, y), z) = concat(x, y, z)"""
    for index, tensor in enumerate(op.inputs):
        inner = optimizer.producer(tensor, "concat")
        if inner and inner.attributes == op.attributes and optimizer.sole_user(tensor):
            parts = [*op.inputs[:index], *inner.inputs, *op.inputs[index + 1 :]]
            if len(parts) <= MOST_TENSORS and tensor not in parts:
                optimizer.update(op, parts)
                return


def merge_pads(op: Operator, optimizer: Optimizer) -> None:
    """pad(pad(x, a, c), b, c) = pad(x, a + b, c)"""
    inner = optimizer.producer(op.inputs[0], "pad")
    if not (inner and inner.inputs[2] is op.inputs[2] and optimizer.sole_user(op.inputs[0])):
        return
    if padding := _added(inner, op, optimizer):
        optimizer.update(op, [inner.inputs[0], padding, op.inputs[2]])


def slice_before_pad(op: Operator, optimizer: Optimizer) -> None:
    """slice(pad(x)) = pad(slice(x)), so that the pad can go into a window after it"""
    inner, start = optimizer.producer(op.inputs[0], "pad"), numbers(op.inputs[1])
    if not (inner and start and optimizer.sole_user(op.inputs[0])):
        return
    source, padding, result = inner.inputs[0], numbers(inner.inputs[1]), op.outputs[0].type
    if not (padding and source.type.is_static and result.is_static):
        return
    ranges, amounts = {}, {}
    for axis, (whole, size) in enumerate(zip(source.sizes, op.outputs[0].sizes, strict=True)):
        begin = start[axis] - padding[2 * axis]
        first, end = max(begin, 0), min(begin + size, whole)
        if end <= first:
            return
        ranges[axis] = first, end - first
        amounts[axis] = first - begin, begin + size - end
    optimizer.replace(op, optimizer.pad(optimizer.slice(source, ranges), amounts, inner.inputs[2]))


def index_before_transpose(op: Operator, optimizer: Optimizer) -> None:
    """argmax(transpose(x, p), a) = transpose(argmax(x, p[a])), which has one axis less"""
    inner, axis = optimizer.producer(op.inputs[0], "transpose"), op.attributes["axis"]
    result = op.outputs[0].type
    if not (inner and (step := step_of(inner)) and step.perms and result.is_static):
        return
    source, old_axis = inner.inputs[0], step.perms[axis]
    leaves_last_axis = axis == len(step.perms) - 1 != old_axis and not source.dtype.floating
    if leaves_last_axis and optimizer.preferences.argmax_on_last_axis:
        return
    if not optimizer.sole_user(op.inputs[0]):
        return
    shape = step.before[:old_axis] + step.before[old_axis + 1 :]
    back = transposed(shape, [a - (a > old_axis) for a in step.perms if a != old_axis])
    if back.after != result.shape:
        return
    chain = shortened((back,))
    if not chain or optimizer.supports("transpose", result.dtype):
        index = optimizer.copy(op, source, axis=old_axis)
        optimizer.replace(op, rearranged(index, chain, optimizer))


def resolve_branch(op: Operator, optimizer: Optimizer) -> None:
    """cond_if(true, f, g, x) = f(x)"""
    if (condition := splat_value(op.inputs[0])) is None:
        return
    taken = op.regions[0 if condition else 1]
    pairs = zip(taken.inputs + taken.outputs, op.inputs[1:] + op.outputs, strict=True)
    if all(inner.type == outer.type for inner, outer in pairs):
        optimizer.replace(op, *optimizer.inline(taken, op.inputs[1:]))
