"""Upgrades of rescale and cast."""

from __future__ import annotations

from typing import Any

from ....build.walk import Edit, set_attributes
from ....ir.dtypes import I8, I16, I32, SIGNED_OF, DType
from ....ir.graph import Operator, TensorType
from ....ops.table import REINTERPRET
from ....support.diagnostics import Refusal
from .old_forms import exact_constant, has_operands, take_attribute

_UNSIGNED_OF = {signed: unsigned for unsigned, signed in SIGNED_OF.items()}
_HELD_BY_I32 = (I8, I16, I32, _UNSIGNED_OF[I8], _UNSIGNED_OF[I16])


def rescale_parameters(op: Operator, edit: Edit) -> None:
    if not has_operands(op, 1):
        return
    multipliers, shifts = (
        take_attribute(op, "multiplier", tuple),
        take_attribute(op, "shift", tuple),
    )
    if len(multipliers) != len(shifts):
        raise Refusal("multiplier and shift must be equally long")
    if len(shifts) == 1:
        set_attributes(op, per_channel=False)
    # Past TOSA's greatest shift the scaled value is 0, which a multiplier of 0 gives too.
    multipliers = [0 if shift > 62 else m for m, shift in zip(multipliers, shifts, strict=True)]
    dtype = I32 if op.attributes.get("scale32") else I16
    shifts = [min(shift, 62) for shift in shifts]
    op.inputs = [
        *op.inputs,
        exact_constant(edit, "multiplier", dtype, multipliers),
        exact_constant(edit, "shift", I8, shifts),
    ]


def rescale_modes(op: Operator, edit: Edit) -> None:
    if "double_round" in op.attributes:
        double = take_attribute(op, "double_round", bool)
        set_attributes(op, rounding_mode="DOUBLE_ROUND" if double else "SINGLE_ROUND")
    if "input_unsigned" not in op.attributes or "output_unsigned" not in op.attributes:
        op.attributes = {"input_unsigned": False, "output_unsigned": False, **op.attributes}


def rescale_through_i32(op: Operator, edit: Edit) -> None:
    """The old rescale took any two integer types, and zero points on both. TOSA 1.0 takes few.

    rescale(x, input_zp, output_zp) = saturate(rescale(i32(x) - input_zp, 0, 0) + output_zp)
    """
    if not has_operands(op, 3) or None in (op.inputs[0].shape, op.outputs[0].shape):
        return
    source, source_zp = _rescale_side(op, "input", op.inputs[0].dtype)
    target, target_zp = _rescale_side(op, "output", op.outputs[0].dtype)
    wide_source = not _takes_zero_point(source, source_zp)
    wide_target = not _takes_zero_point(target, target_zp)
    # One side may be unsigned, if the other is a signed i8 or i16.
    if wide_source or wide_target or {source, target}.isdisjoint((I8, I16)):
        wide_source |= source in SIGNED_OF
        wide_target |= target in SIGNED_OF
    if wide_source and source in _HELD_BY_I32:
        _subtract_zero_point(op, edit, source, source_zp)
    if wide_target and target in _HELD_BY_I32:
        _add_zero_point(op, edit, target, target_zp)


def _rescale_side(op: Operator, side: str, dtype: DType) -> tuple[DType, Any]:
    """Its type, unsigned if the flag says so, and its zero point."""
    zero_point = op.attributes.get(f"{side}_zp", 0)
    if op.attributes[f"{side}_unsigned"] is True:
        dtype = _UNSIGNED_OF.get(dtype, dtype)
    if (
        dtype in SIGNED_OF
        and isinstance(zero_point, int)
        and -(1 << dtype.bits - 1) <= zero_point < 0
    ):
        zero_point += 1 << dtype.bits  # given by its bits
    return dtype, zero_point


def _takes_zero_point(dtype: DType, zero_point: object) -> bool:
    return dtype.bits == 8 or zero_point == 0 or (dtype == "ui16" and zero_point == 32768)


def _subtract_zero_point(op: Operator, edit: Edit, dtype: DType, zero_point: int) -> None:
    take_attribute(op, "input_zp", int, 0)
    value, wide = op.inputs[0], TensorType(I32, op.inputs[0].shape)
    if dtype is not I32:
        value = edit.create("cast", edit.reinterpreted(value, dtype), result=wide)
    if zero_point:
        value = edit.create("sub", value, edit.scalar(zero_point, value), result=wide)
    op.inputs = [value, *op.inputs[1:]]
    set_attributes(op, input_unsigned=False)


def _add_zero_point(op: Operator, edit: Edit, dtype: DType, zero_point: int) -> None:
    """The operators that follow are made last to first."""
    take_attribute(op, "output_zp", int, 0)
    wide = TensorType(I32, op.outputs[0].shape)
    if dtype is not I32:
        edit.after(wide, "cast")
        edit.after(wide, "minimum", edit.scalar(dtype.range[1], op.outputs[0]))
        edit.after(wide, "maximum", edit.scalar(dtype.range[0], op.outputs[0]))
    if zero_point:
        edit.after(wide, "add", edit.scalar(zero_point, op.outputs[0]))
    set_attributes(op, output_unsigned=False)


def warn_of_contradicted_flags(op: Operator, edit: Edit) -> None:
    """Beside zero points as attributes, false was a mere default, and the type alone counted."""
    if op.kind == "rescale" and not has_operands(op, 5):
        return
    for flag, side in ("input_unsigned", op.inputs), ("output_unsigned", op.outputs):
        if op.attributes.get(flag) is False and side and side[0].dtype in SIGNED_OF:
            message = f"{flag} is false, but the type is {side[0].dtype}; we go by the type"
            edit.warn(message, "Arm's tools go by the flag; make the two agree")


def unsigned_flag_as_type(op: Operator, edit: Edit) -> None:
    """Released consumers ignore the draft's `input_unsigned`; `signless` can do without it."""
    if op.attributes.get("input_unsigned") is True and has_operands(op, 1):
        dtype = op.inputs[0].dtype
        if dtype in _UNSIGNED_OF or dtype in SIGNED_OF:
            op.inputs = [edit.reinterpreted(op.inputs[0], _UNSIGNED_OF.get(dtype, dtype))]
            set_attributes(op, "input_unsigned")


def cast_to_itself(op: Operator, edit: Edit) -> None:
    if has_operands(op, 1) and op.inputs[0].dtype is op.outputs[0].dtype:
        op.kind = REINTERPRET
