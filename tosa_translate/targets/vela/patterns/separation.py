"""Keeps Vela from joining two operators, by a copy between them."""

from __future__ import annotations

from ....build.rewriter import Rewriter
from ....ir.dtypes import BOOL, I8, I16, I32
from ....ir.graph import Operator, Tensor
from ....lowerings.fixed_point import rescale_by
from ...consumer import Fault
from ..faults.neighbours import has_other_shapes, is_copy, is_sliced, sole_reader, writer
from ..npu_limits import is_copyable

_MOST_RECOMPUTED = 4096  # elements


def copied(tensor: Tensor, rewriter: Rewriter) -> Tensor:
    """By a `tile`, since Vela removes an `identity`. That has no rank 0."""
    shape = tensor.sizes or (1,)
    copy = rewriter.create("tile", rewriter.reshape(tensor, shape), [1] * len(shape))
    return rewriter.reshape(copy, tensor.sizes)


def _recomputed(tensor: Tensor, rewriter: Rewriter) -> Tensor:
    """By an operator that changes no element, and that takes in a slice for good."""
    if tensor.dtype is BOOL:
        return rewriter.create("logical_or", tensor, tensor)
    least, most = tensor.dtype.range
    if tensor.dtype is I32:
        return rewriter.maximum(tensor, least)
    return rewriter.clamp(tensor, least, most)


def recompute_copy(op: Operator, rewriter: Rewriter) -> None:
    """identity(x) = maximum(x, the least number)"""
    if op.inputs[0].type == op.outputs[0].type:
        rewriter.replace(op, _recomputed(op.inputs[0], rewriter))


def recompute_small_input(op: Operator, rewriter: Rewriter) -> None:
    """reshape(an input) = reshape(rescale(mul(it, 1), by 1)), since a copy takes longer to start"""
    x = op.inputs[0]
    is_small = x.dtype in (I8, I16) and x.type.size <= _MOST_RECOMPUTED
    is_column = x.sizes[-1:] == (1,) and x.type.size > 1  # which would be reshaped for the mul
    has_rows = len(x.sizes) == 2 and not is_column
    if is_small and has_rows and x in rewriter.graph.inputs and x.shape != op.outputs[0].shape:
        rewriter.update(op, [rescale_by(rewriter, rewriter.mul(x, 1), x.dtype, 1), op.inputs[1]])


def _is_separate(tensor: Tensor, rewriter: Rewriter) -> bool:
    """So that another copy would change nothing."""
    source = writer(tensor, rewriter.uses)
    is_alone = sole_reader(tensor, rewriter.uses) and not has_other_shapes(tensor, rewriter.uses)
    return bool(source and is_copy(source) and is_alone)


def separate(fault: Fault, op: Operator, rewriter: Rewriter) -> None:
    """f(x) = f(a copy of x); an output x = a copy of x"""
    if operand := fault.operand_of(op, rewriter.uses):
        is_part = is_sliced(operand, rewriter.uses) and operand.dtype in (BOOL, I8, I16, I32)
        if not is_part and _is_separate(operand, rewriter):
            return
        is_copied = not is_part and is_copyable(operand.type)
        copy = (copied if is_copied else _recomputed)(operand, rewriter)
        rewriter.update(op, [copy if tensor is operand else tensor for tensor in op.inputs])
    elif output := fault.output_of(op, rewriter.uses):
        copy, block = copied(output, rewriter), rewriter.block
        if known := rewriter.graph.quantization.get(output):
            rewriter.graph.quantization[copy] = known
        rewriter.set_outputs(block, [copy if t is output else t for t in block.outputs])
