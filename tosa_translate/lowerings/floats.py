"""Lowerings of float operators: the work is done in f32, and the result is rounded once."""

from __future__ import annotations

from typing import Any

from ..build.op_builder import OpBuilder
from ..ir.dtypes import F32
from ..ir.graph import Operator, Tensor


def _is_all_float(op: Operator) -> bool:
    """Whether each of its type columns is a float: a product of integers and floats is none."""
    operands = op.kind.match(op.kind.inputs, len(op.inputs), "operand") + op.kind.outputs
    pairs = zip(operands, op.inputs + op.outputs, strict=True)
    dtypes = [tensor.dtype for operand, tensor in pairs if operand.element.isupper()]
    dtypes += [op.attributes["acc_type"]] if "acc_type" in op.attributes else []
    return all(dtype.floating and dtype.bits <= F32.bits for dtype in dtypes)


def round_f32_result(op: Operator, b: OpBuilder) -> Tensor | None:
    """matmul(a, b) in a narrow float = cast(matmul(a, b) in f32)"""
    if not _is_all_float(op) or op.outputs[0].dtype is F32:
        return None
    return b.cast(b.copy(op, dtype=F32), op.outputs[0].dtype)


def compute_in_f32(op: Operator, b: OpBuilder) -> Tensor | None:
    """f(x, y) = cast(f(cast(x, f32), cast(y, f32)))"""
    dtype = op.outputs[0].dtype
    narrow = [t for t in op.inputs + op.outputs if t.dtype.floating and t.dtype is not F32]
    if not narrow or not _is_all_float(op):
        return None
    inputs = [b.cast(t, F32) if t.dtype.floating else t for t in op.inputs]
    accumulator: dict[str, Any] = {"acc_type": F32} if "acc_type" in op.attributes else {}
    wide = b.copy(op, *inputs, dtype=F32 if dtype.floating else dtype, **accumulator)
    return b.cast(wide, dtype)
