"""Lowerings of casts. None of them rounds twice."""

from __future__ import annotations

from ..build.op_builder import OpBuilder
from ..ir.dtypes import BF16, BOOL, F32, FLOATS, I8, I16, I32, I64, DType
from ..ir.graph import Operator, Tensor


def _types(op: Operator) -> tuple[DType, DType]:
    return op.inputs[0].dtype, op.outputs[0].dtype


def unsigned(op: Operator, b: OpBuilder) -> Tensor | None:
    """cast(x read as unsigned) = cast(cast(x, a wider integer) & mask)"""
    x, (source, target) = op.inputs[0], _types(op)
    if not target.floating and (target is BOOL or target.bits <= source.bits):
        return b.cast(x, target)
    if source in (I8, I16) or target is I64:
        wide = b.cast(x, I64 if source is I32 else I32)
        return b.cast(b.create("bitwise_and", wide, (1 << source.bits) - 1), target)
    if source not in (I32, I64) or not target.floating:
        return None
    # Half of a large number fits the signed type. The bit that it loses still decides a tie.
    rounded = target if target in FLOATS else F32
    half = b.create("logical_right_shift", x, 1)
    half = b.create("bitwise_or", half, b.create("bitwise_and", x, 1))
    large = b.mul(b.cast(half, rounded), 2.0)
    is_large = b.create("greater", 0, x)
    return b.cast(b.select(is_large, large, b.cast(x, rounded)), target)


def unchanged_or_constant(op: Operator, b: OpBuilder) -> Tensor | None:
    """cast(x, its own type) = x; cast(constant) = a constant"""
    source, target = _types(op)
    return op.inputs[0] if source is target else b.cast_constant(op.inputs[0], target)


def float_to_bool(op: Operator, b: OpBuilder) -> Tensor | None:
    """cast(x, bool) = logical_not(equal(x, 0)), which is true for NaN"""
    source, target = _types(op)
    if not source.floating or target is not BOOL:
        return None
    return b.create("logical_not", b.create("equal", op.inputs[0], 0.0))


def in_two_steps(op: Operator, b: OpBuilder) -> Tensor | None:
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
    if source.is_plain_integer and target is BF16:
        return None
    return b.cast(b.cast(op.inputs[0], middle), target)


def i64_to_float(op: Operator, b: OpBuilder) -> Tensor | None:
    """cast(x) = cast(x >> s, which fits i32) * 2^s; a lost bit sets the lowest, to decide ties"""
    x, (source, target) = op.inputs[0], _types(op)
    if source is not I64 or target not in FLOATS:
        return None
    sign = b.shift_right(x, 63)
    spare = b.create("clz", b.create("bitwise_xor", x, sign))
    shift = b.maximum(b.sub(33, spare), 0)
    top = b.shift_right(x, shift)
    lost = b.create("greater", x, b.shift_left(top, shift))
    result = b.create("bitwise_or", b.cast(top, I32), b.cast(lost, I32))
    result, shift = b.cast(result, target), b.cast(shift, I32)
    half = b.create("logical_right_shift", shift, 1)
    for part in half, b.sub(shift, half):  # 2^32 does not fit i32
        power = b.shift_left(1, part)
        result = b.mul(result, b.cast(power, target))
    return result


def f32_to_i64(op: Operator, b: OpBuilder) -> Tensor | None:
    """cast(x) = the sum of cast(what is left of x / 2^s, i32) << s, for s = 33, 16 and 0"""
    if _types(op) != (F32, I64):
        return None
    x, limit = op.inputs[0], 2.0**63
    rest = b.create("clamp", x, min_val=-limit, max_val=limit - 2.0**39, nan_mode="IGNORE")
    parts = []
    for shift in (33, 16):
        part = b.cast(b.mul(rest, 2.0**-shift), I32)
        rest = b.sub(rest, b.mul(b.cast(part, F32), 2.0**shift))
        parts.append(b.shift_left(b.cast(part, I64), shift))
    total = b.add(b.create("add", *parts), b.cast(b.cast(rest, I32), I64))
    return b.select(b.create("greater_equal", x, limit), I64.range[1], total)
