"""Convolutions of i16 by i8. TOSA has their sums as i48, which only a rescale can take."""

from __future__ import annotations

from collections import Counter

from ....build.op_builder import rescale_attributes
from ....build.walk import Edit
from ....ir.dtypes import I8, I16, I32, I48
from ....ir.graph import DYNAMIC, Graph, Operator, Tensor, TensorType
from ....ir.uses import sort_operators
from ....ops.table import CONVOLUTIONS, FULLY_CONNECTED, OPS
from .old_forms import has_operands

_PRODUCTS = {*CONVOLUTIONS, FULLY_CONNECTED}


def widen_rescaled_sums(graph: Graph) -> None:
    """Such a result becomes an i48 where only rescales that can take one use it."""
    blocks = graph.main.blocks()
    sums = {
        op.outputs[0]
        for block in blocks
        for op in block.operators
        if op.kind in _PRODUCTS and _has_narrow_sum(op)
    }
    for block in blocks if sums else ():
        sums.difference_update(block.outputs)
        for op in block.operators:
            takes_i48 = op.kind == "rescale" and op.attributes.get("scale32") is False
            if not (takes_i48 and has_operands(op, 1) and not op.attributes.get("input_zp")):
                sums.difference_update(op.inputs)
    for tensor in sums:
        tensor.dtype = I48


def narrow_sum_by_rescaling(op: Operator, edit: Edit) -> None:
    """For any other user, a rescale by 1 makes the i32."""
    if _has_narrow_sum(op):
        wide, multiplier = TensorType(I48, op.outputs[0].shape), edit.constant(I16, [1 << 14])
        edit.after(wide, "rescale", multiplier, 14, **rescale_attributes(I48))


def _has_narrow_sum(op: Operator) -> bool:
    """TensorFlow 2.18 gives the result the type i32, as it does the bias."""
    return (
        has_operands(op, 3)
        and (op.inputs[0].dtype, op.inputs[1].dtype, op.outputs[0].dtype) == (I16, I8, I32)
        and op.attributes.get("acc_type", I48) is I48
    )


def rescale_before_reshaping(graph: Graph) -> None:
    """rescale(reshape(x)) = reshape(rescale(x)), if the channels stay the last axis.

    The upgrade of `fully_connected` ends with a reshape.
    """
    reshape = OPS["reshape"]
    for block in graph.main.blocks():
        wide = {
            op.outputs[0]: op
            for op in block.operators
            if op.kind is reshape and op.outputs and op.outputs[0].type.dtype is I48 and op.inputs
        }
        if not wide:
            continue
        uses = Counter(t for b in block.blocks() for op in b.operators for t in op.inputs)
        uses.update(tensor for inner in block.blocks() for tensor in inner.outputs)
        for op in block.operators:
            while op.kind == "rescale" and op.inputs and uses[op.inputs[0]] <= 1:
                if not (before := wide.pop(op.inputs[0], None)) or not _commute(before, op):
                    break
                _swap(before, op)
        sort_operators(block)


def _commute(reshape: Operator, rescale: Operator) -> bool:
    source = reshape.inputs[0]
    channels = {(tensor.shape or (DYNAMIC,))[-1] for tensor in (source, reshape.outputs[0])}
    keeps_channels = len(channels) == 1 and DYNAMIC not in channels
    is_sound = source.dtype is I48 and len(reshape.outputs) == len(rescale.outputs) == 1
    return is_sound and (keeps_channels or not rescale.attributes.get("per_channel"))


def _swap(reshape: Operator, rescale: Operator) -> None:
    source, result = reshape.inputs[0], rescale.outputs[0]
    between = Tensor(TensorType(result.dtype, source.shape))
    rescale.inputs, rescale.outputs = [source, *rescale.inputs[1:]], [between]
    reshape.inputs, reshape.outputs = [between, *reshape.inputs[1:]], [result]
