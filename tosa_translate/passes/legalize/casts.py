"""Lowerings of casts. None of them rounds twice."""

from __future__ import annotations

from ...ir.dtypes import BF16, BOOL, F16, F32, I8, I16, I32, I64, DType
from ...ir.graph import Operator, Tensor
from .legalizer import Legalizer, Lowering, is_integer

_FLOATS = (F16, BF16, F32)


def _types(op: Operator) -> tuple[DType, DType]:
    return op.inputs[0].dtype, op.outputs[0].dtype


def _unsigned(op: Operator, legal: Legalizer) -> Tensor | None:
    """cast(x read as unsigned) = cast(cast(x, a wider integer) & mask)"""
    x, (source, target) = op.inputs[0], _types(op)
    if not target.floating and (target is BOOL or target.bits <= source.bits):
        return legal.cast(x, target)
    if source in (I8, I16) or target is I64:
        wide = legal.cast(x, I64 if source is I32 else I32)
        return legal.cast(legal.create("bitwise_and", wide, (1 << source.bits) - 1), target)
    if source not in (I32, I64) or not target.floating:
        return None
    # Half of a large number fits the signed type. The bit that it loses still decides a tie.
    rounded = target if target in _FLOATS else F32
    half = legal.create("logical_right_shift", x, 1)
    half = legal.create("bitwise_or", half, legal.create("bitwise_and", x, 1))
    large = legal.create("mul", legal.cast(half, rounded), 2.0)
    is_large = legal.create("greater", 0, x)
    return legal.cast(legal.create("select", is_large, large, legal.cast(x, rounded)), target)


def _unchanged_or_constant(op: Operator, legal: Legalizer) -> Tensor | None:
    """cast(x, its own type) = x; cast(constant) = a constant"""
    source, target = _types(op)
    return op.inputs[0] if source is target else legal.cast_constant(op.inputs[0], target)


def _float_to_bool(op: Operator, legal: Legalizer) -> Tensor | None:
    """cast(x, bool) = logical_not(equal(x, 0)), which is true for NaN"""
    source, target = _types(op)
    if not source.floating or target is not BOOL:
        return None
    return legal.create("logical_not", legal.create("equal", op.inputs[0], 0.0))


def _in_two_steps(op: Operator, legal: Legalizer) -> Tensor | None:
    """cast(x) = cast(cast(x, a type that changes no result))"""
    source, target = _types(op)
    if source is BOOL and target.floating:
        middle = I8
    elif {source, target} in ({I8, I64}, {I16, I64}):
        middle = I32
    elif F32 not in (source, target) and any(t.floating and t.bits < 32 for t in (source, target)):
        # f32 has every narrow float. It rounds only integers that all of them but bf16 overflow.
        middle = F32
    else:
        return None
    if is_integer(source) and target is BF16:
        return None
    return legal.cast(legal.cast(op.inputs[0], middle), target)


def _i64_to_float(op: Operator, legal: Legalizer) -> Tensor | None:
    """cast(x) = cast(x >> s, which fits i32) * 2^s; a lost bit sets the lowest, to decide ties"""
    x, (source, target) = op.inputs[0], _types(op)
    if source is not I64 or target not in _FLOATS:
        return None
    sign = legal.create("arithmetic_right_shift", x, 63, round=False)
    spare = legal.create("clz", legal.create("bitwise_xor", x, sign))
    shift = legal.create("maximum", legal.create("sub", 33, spare), 0)
    top = legal.create("arithmetic_right_shift", x, shift, round=False)
    lost = legal.create("greater", x, legal.create("logical_left_shift", top, shift))
    result = legal.create("bitwise_or", legal.cast(top, I32), legal.cast(lost, I32))
    result, shift = legal.cast(result, target), legal.cast(shift, I32)
    half = legal.create("logical_right_shift", shift, 1)
    for part in half, legal.create("sub", shift, half):  # 2^32 does not fit i32
        power = legal.create("logical_left_shift", 1, part)
        result = legal.create("mul", result, legal.cast(power, target))
    return result


def _f32_to_i64(op: Operator, legal: Legalizer) -> Tensor | None:
    """cast(x) = the sum of cast(what is left of x / 2^s, i32) << s, for s = 33, 16 and 0"""
    if _types(op) != (F32, I64):
        return None
    x, limit = op.inputs[0], 2.0**63
    rest = legal.create("clamp", x, min_val=-limit, max_val=limit - 2.0**39, nan_mode="IGNORE")
    parts = []
    for shift in (33, 16):
        part = legal.cast(legal.create("mul", rest, 2.0**-shift), I32)
        rest = legal.create("sub", rest, legal.create("mul", legal.cast(part, F32), 2.0**shift))
        parts.append(legal.create("logical_left_shift", legal.cast(part, I64), shift))
    total = legal.create("add", legal.create("add", *parts), legal.cast(legal.cast(rest, I32), I64))
    return legal.create("select", legal.create("greater_equal", x, limit), I64.range[1], total)


def _if_unsigned(unsigned: bool, lowering: Lowering) -> Lowering:
    def guarded(op: Operator, legal: Legalizer) -> Tensor | None:
        return lowering(op, legal) if op.attributes["input_unsigned"] == unsigned else None

    return guarded


_SIGNED = _unchanged_or_constant, _float_to_bool, _i64_to_float, _f32_to_i64, _in_two_steps

LOWERINGS = [_if_unsigned(True, _unsigned), *(_if_unsigned(False, each) for each in _SIGNED)]
