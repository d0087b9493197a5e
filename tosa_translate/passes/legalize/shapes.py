"""Lowerings of the draft's operators whose shape operands are constants."""

from __future__ import annotations

from ...ir.graph import Operator, Tensor, numbers
from ...ops.context import OpContext
from .legalizer import Legalizer, is_well_formed

FIXED_POOLS = {"avg_pool2d_adaptive": "avg_pool2d", "max_pool2d_adaptive": "max_pool2d"}


def fix_the_window(op: Operator, legal: Legalizer) -> Tensor | None:
    """pool_adaptive(x, kernel, stride, pad) = pool(x) with those as attributes"""
    kernel, stride, pad = window = [numbers(tensor) for tensor in op.inputs[-3:]]
    if None in window:
        return None
    attributes = {**op.attributes, "kernel": kernel, "stride": stride, "pad": pad}
    return legal.create(FIXED_POOLS[op.kind], *op.inputs[:-3], **attributes)


def reshape_without_scales(op: Operator, legal: Legalizer) -> Tensor | None:
    """reshape_block_scaled(x, shape) = reshape(x, shape)"""
    return legal.create("reshape", *op.inputs) if len(op.outputs) == 1 else None


def fold_shape(op: Operator, legal: Legalizer) -> Tensor | None:
    """Arithmetic on constant shapes, or a fixed size of a tensor = a constant shape"""
    (context := OpContext(op, {})).infer()
    return None if context.value is None else legal.rewriter.shape(context.value)


def drop_true_assertion(op: Operator, legal: Legalizer) -> None:
    """assert_equal_shape(a constant, an equal one) = nothing"""
    if not legal.is_legal(op) and all(t.is_constant for t in op.inputs) and is_well_formed(op):
        legal.rewriter.erase(op)
