"""Lowerings of the draft's operators whose shape operands are constants."""

from __future__ import annotations

from typing import Any

from ..build.op_builder import OpBuilder
from ..ir.graph import Operator, Tensor, numbers
from ..ops.context import OpContext

FIXED_POOLS = {"avg_pool2d_adaptive": "avg_pool2d", "max_pool2d_adaptive": "max_pool2d"}


def fix_the_window(op: Operator, b: OpBuilder) -> Tensor | None:
    """pool_adaptive(x, kernel, stride, pad) = pool(x) with those as attributes"""
    kernel, stride, pad = window = [numbers(tensor) for tensor in op.inputs[-3:]]
    if None in window:
        return None
    attributes: dict[str, Any] = {**op.attributes, "kernel": kernel, "stride": stride, "pad": pad}
    return b.create(FIXED_POOLS[op.kind], *op.inputs[:-3], **attributes)


def reshape_without_scales(op: Operator, b: OpBuilder) -> Tensor | None:
    """reshape_block_scaled(x, shape) = reshape(x, shape)"""
    return b.create("reshape", *op.inputs) if len(op.outputs) == 1 else None


def fold_shape(op: Operator, b: OpBuilder) -> Tensor | None:
    """Arithmetic on constant shapes, or a fixed size of a tensor = a constant shape"""
    (context := OpContext(op, {})).infer()
    return None if context.value is None else b.shape(context.value)
