"""Recognises the steps of a quantize and of a dequantize, which the optimizer leaves whole.

`qdq` reads a whole chain, and needs each scale to be one number. This asks only whether one
operator may be part of a chain, also of one with a scale for each channel.

    quantize:    mul by 1/scale; add of the zero point and clamp, before or after rounding; cast
    dequantize:  cast; sub of the zero point, before or after the cast to float; mul by the scale
"""

from __future__ import annotations

from ...ir.graph import Operator, Tensor
from ..rewriter import Rewriter

_QUANTIZE_ORDER = {"mul": 0, "add": 1, "sub": 1, "clamp": 2}


def is_conversion_step(op: Operator, rewriter: Rewriter) -> bool:
    """Whether an `add`, `sub` or `mul` applies a scale or a zero point."""
    if op.outputs[0].dtype.floating:
        return _precedes_rounding(op, rewriter) or bool(dequantize_steps(op, rewriter))
    casts = [rewriter.producer(tensor, "cast") for tensor in op.inputs[:2]]
    return op.kind != "mul" and any(casts) and bool(rewriter.sole_user(op.outputs[0], "cast"))


def _precedes_rounding(op: Operator, rewriter: Rewriter) -> bool:
    for user in rewriter.users(op.outputs[0]):
        if user.kind == "floor" or (user.kind == "cast" and _is_integer(user.outputs[0])):
            return True
        is_later = _QUANTIZE_ORDER.get(user.kind, 0) > _QUANTIZE_ORDER[op.kind]
        if is_later and _precedes_rounding(user, rewriter):
            return True
    return False


def dequantize_steps(op: Operator, rewriter: Rewriter) -> list[Operator]:
    """From a float `mul`, `sub` or `add` back to the integers that it converts, if it does."""
    for operand in op.inputs[:2]:
        shift = rewriter.producer(operand, "sub", "add") if op.kind == "mul" else None
        steps, tensor = ([op, shift], shift.inputs[0]) if shift else ([op], operand)
        while rearrangement := rewriter.producer(tensor, "reshape", "transpose"):
            steps.append(rearrangement)
            tensor = rearrangement.inputs[0]
        if (cast := rewriter.producer(tensor, "cast")) and _is_integer(cast.inputs[0]):
            return [*steps, cast, *_integer_steps(cast.inputs[0], rewriter)]
    return []


def _integer_steps(tensor: Tensor, rewriter: Rewriter) -> list[Operator]:
    """The zero point's subtraction, and the cast that widened the values for it."""
    shift = rewriter.producer(tensor, "sub", "add")
    cast = rewriter.producer(shift.inputs[0] if shift else tensor, "cast")
    if not (cast and _is_integer(cast.inputs[0])):
        return []
    return [shift, cast] if shift else [cast]


def _is_integer(tensor: Tensor) -> bool:
    return tensor.dtype.category == "int"
