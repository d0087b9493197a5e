"""Conversions between element types: casts and rescale."""

from __future__ import annotations

from ..ir.attributes import BLOCK_SIZE, Attribute, flag
from ..ir.dtypes import DRAFT, I8, I16, I32, I48
from ..ir.graph import DYNAMIC, Shape
from ..ir.opkind import OpKind as Op
from .context import OpContext, need
from .shape_functions import block_size, check_scales, scales_shape


def cast(context: OpContext) -> Shape | None:
    is_integer = context.op.inputs[0].dtype.is_plain_integer
    need(is_integer or not context.attributes["input_unsigned"], "input_unsigned needs an integer")
    return context.shapes[0]


def cast_from_block_scaled(context: OpContext) -> Shape | None:
    check_scales(context.shapes[0], context.shapes[1], block_size(context))
    return context.shapes[0]


def cast_to_block_scaled(context: OpContext) -> list[Shape | None]:
    return [context.shapes[0], scales_shape(context.shapes[0], block_size(context))]


def rescale(context: OpContext) -> Shape | None:
    attributes, shape = context.attributes, context.shapes[0]
    source, multiplier, _, source_zp, target = (tensor.dtype for tensor in context.op.inputs)
    scale32, unsigned = (
        attributes["scale32"],
        (attributes["input_unsigned"], attributes["output_unsigned"]),
    )
    need(not (scale32 and source is I48), "an i48 input needs scale32 = false")
    need(scale32 or attributes["rounding_mode"] != "DOUBLE_ROUND", "DOUBLE_ROUND needs scale32")
    need(multiplier is (I32 if scale32 else I16), "multiplier must be i32 with scale32, else i16")
    need(not all(unsigned), "input and output cannot both be unsigned")
    need(
        not any(unsigned) or {source, target} <= {I8, I16}, "unsigned needs i8 or i16 on both sides"
    )
    for index, dtype, is_unsigned in zip((3, 4), (source_zp, target), unsigned, strict=True):
        if dtype is not I8 and (zp := context.values(index)):
            fits = zp[0] == 0 or (is_unsigned and dtype is I16 and zp[0] == -32768)
            condition = f"{context.operands[index].name} must be 0 (or 32768 for unsigned i16)"
            need(fits, f"{condition} for any type but i8", f"it is {zp[0]}")
    channels = 1
    if attributes["per_channel"]:
        need(shape != (), "per_channel needs rank 1 or more")
        channels = shape[-1] if shape else DYNAMIC
    fits = context.sizes["NC"] in (channels, DYNAMIC) or channels == DYNAMIC
    condition = "multiplier and shift must have one value, or with per_channel one for each channel"
    need(fits, condition, f"they have {context.sizes['NC']}, not {channels}")
    return shape


# fmt: off
_CAST_TYPES = ("bool int; int bool; i8 i16|i32; i16 i8|i32; i32 i8|i16; int float; float int;"
               "f16|bf16 f32; f32 f16|bf16; float fp8; fp8 float; bool|i32 i64; i64 bool|i32;"
               "bool f32 +draft; f32 bool +draft; fp8|float scaled; scaled fp8|float")

ROWS = (
    Op("cast", 65, "input:I -> output:O", _CAST_TYPES, cast,
       [Attribute("input_unsigned", "bool", False, draft=True)], traits="elementwise"),
    Op("rescale", 66, "input:I multiplier:any[NC]! shift:i8[NC]! input_zp:I[1]! output_zp:O[1]!"
       " -> output:O", "int|i48 int", rescale,
       [flag("scale32"), Attribute("rounding_mode", "RoundingMode"), flag("per_channel"),
        flag("input_unsigned"), flag("output_unsigned")], traits="elementwise"),
    Op("cast_from_block_scaled", 77, "input_data:I[+] input_scale:S[+] -> output_data:O",
       "mxfp|mxint8 fp8ue8m0 bf16|f32 +mx", cast_from_block_scaled, [BLOCK_SIZE],
       since=DRAFT),
    Op("cast_to_block_scaled", 78, "input_data:I[+] -> output_data:O output_scale:S",
       "bf16|f32 mxfp|mxint8 fp8ue8m0 +mx", cast_to_block_scaled, [BLOCK_SIZE],
       since=DRAFT),
)
# fmt: on
