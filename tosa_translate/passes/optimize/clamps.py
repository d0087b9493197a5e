"""Bounds by constants become `clamp`, and clamps merge. A NaN gives what it gave before."""

from __future__ import annotations

import math
from typing import Any

from ...analysis.constant_values import splat_value
from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Operator, Tensor, with_constant
from .optimizer import Optimizer


def _limits(dtype: DType) -> tuple[float, float]:
    return (-math.inf, math.inf) if dtype.floating else dtype.range


def bound_to_clamp(op: Operator, optimizer: Optimizer) -> None:
    """maximum(x, c) = clamp(x, c, inf), and minimum(x, c) = clamp(x, -inf, c)"""
    if not (operands := with_constant(op)):
        return
    tensor, bound = operands[0], splat_value(operands[1])
    if bound is None or bound != bound or tensor.type != op.outputs[0].type:
        return
    least, greatest = _limits(tensor.dtype)
    low, high = (bound, greatest) if op.kind == "maximum" else (least, bound)
    nan_mode = op.attributes["nan_mode"]
    if not tensor.dtype.floating:  # there is no clamp of i32
        if (low, high) == (least, greatest):
            optimizer.bypass(op, tensor)
        else:
            _clamp_before_widening(op, tensor, (low, high), optimizer)
        return
    if op.kind == "minimum" and nan_mode == "IGNORE":  # a NaN gives c, but a clamp gives min_val
        inner = optimizer.producer(tensor, "clamp")
        if not (inner and inner.attributes["nan_mode"] == "IGNORE"):
            return
        nan_mode = "PROPAGATE"
    attributes: dict[str, Any] = {"min_val": low, "max_val": high, "nan_mode": nan_mode}
    optimizer.replace(op, optimizer.create("clamp", tensor, result=tensor.type, **attributes))


def _clamp_before_widening(
    op: Operator, wide: Tensor, bounds: tuple[float, float], optimizer: Optimizer
) -> None:
    cast = optimizer.producer(wide, "cast")
    if not (cast and optimizer.sole_user(wide)) or cast.attributes["input_unsigned"]:
        return
    narrow = cast.inputs[0]
    if narrow.dtype in (I8, I16) and optimizer.supports("clamp", narrow.dtype):
        least, greatest = narrow.dtype.range
        low, high = int(max(bounds[0], least)), int(min(bounds[1], greatest))
        if low <= high:
            clamped = optimizer.clamp(narrow, low, high)
            optimizer.replace(op, optimizer.copy(cast, clamped))


def remove_full_clamp(op: Operator, optimizer: Optimizer) -> None:
    """clamp(x, least, greatest) = x"""
    dtype = op.inputs[0].dtype
    is_full = (op.attributes["min_val"], op.attributes["max_val"]) == _limits(dtype)
    if is_full and not (dtype.floating and op.attributes["nan_mode"] == "IGNORE"):
        optimizer.bypass(op, op.inputs[0])


def merge_clamps(op: Operator, optimizer: Optimizer) -> None:
    """clamp(clamp(x, a, b), c, d) = clamp(x, clamp(a, c, d), clamp(b, c, d))"""
    inner = optimizer.producer(op.inputs[0], "clamp")
    if not inner or not optimizer.sole_user(op.inputs[0]):
        return
    outer, nan_mode = op.attributes, inner.attributes["nan_mode"]
    low, high = (
        min(max(inner.attributes[bound], outer["min_val"]), outer["max_val"])
        for bound in ("min_val", "max_val")
    )
    if op.inputs[0].dtype.floating and (nan_mode, outer["nan_mode"]) == ("PROPAGATE", "IGNORE"):
        if low != outer["min_val"]:  # which is what a NaN must become
            return
        nan_mode = "IGNORE"
    optimizer.update(op, inner.inputs, min_val=low, max_val=high, nan_mode=nan_mode)
