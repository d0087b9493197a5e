"""Gives old files' operators the attributes of old MLIR, so that the same pass upgrades both."""

from __future__ import annotations

from typing import Any

from ...ir.dtypes import BF16, F32, I48, SHAPE, DType
from ...ir.graph import Operator
from ...support.data import Data
from ...support.diagnostics import Refusal
from .binary_reader import UNKNOWN_LAYOUT
from .fields import element_of
from .old_schemas import V0_80
from .schema import Schema

_RENAMED = {
    "accum_dtype": "acc_type",
    "output_shape": "out_shape",
    "then_branch": "then_graph",
    "else_branch": "else_graph",
    "cond_branch": "cond_graph",
    "body_branch": "body_graph",
}

# Operand counts in 0.80 and in mid-2024. Others are the only sign of the layouts between that and
# 1.0, which have the same version number.
_OPERANDS = {
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"), ((3,), (3,))),
    **dict.fromkeys(("avg_pool2d", "negate", "transpose", "table"), ((1,), (1,))),
    **dict.fromkeys(("pad", "reshape", "tile"), ((1,), (2,))),
    "matmul": ((2,), (2,)),
    "mul": ((2,), (2, 3)),
    "rescale": ((1,), (3,)),
    "slice": ((1,), (3,)),
    "resize": ((1,), (1, 4)),
}
_LEFT_OVER = {  # fields that these operators do not use, given this many operands
    ("max_pool2d", 1): ("input_zp", "output_zp", "acc_type"),
    ("mul", 3): ("shift",),
    ("resize", 4): ("scale", "offset", "border"),
}
STORED_AS_IN_0_80 = {BF16: F32, SHAPE: I48}


def old_attributes(op: Operator, fields: dict[str, Any], schema: Schema) -> dict[str, Any]:
    counts = _OPERANDS.get(op.kind)
    if counts and len(op.inputs) not in counts[schema is not V0_80]:
        raise Refusal(
            f"it has {len(op.inputs)} operands, which fits no known layout", UNKNOWN_LAYOUT
        )
    attributes = {_RENAMED.get(name, name): value for name, value in fields.items()}
    for name in _LEFT_OVER.get((op.kind, len(op.inputs)), ()):
        attributes.pop(name, None)
    if "pad_const_fp" in attributes:
        integer, stored = attributes.pop("pad_const_int"), attributes.pop("pad_const_fp")
        attributes["pad_const"] = (
            element_of(F32, stored) if op.inputs[0].dtype.floating else integer
        )
    elif "pad_const" in attributes:
        attributes["pad_const"] = element_of(op.inputs[0].dtype, attributes["pad_const"])
    for name in "min_fp", "max_fp":
        if name in attributes:
            attributes[name] = element_of(F32, attributes[name] or bytes(4))
    return attributes


def narrowed_from_0_80(data: Data, dtype: DType, count: int) -> Data:
    """bf16 was stored as f32, and a size in six bytes."""
    from ...ir import packing

    def convert(piece: bytes | bytearray | memoryview) -> bytes:
        if dtype is SHAPE:
            return packing.unpack(I48, piece).tobytes()
        return packing.unpack(BF16, piece)[1::2].tobytes()

    return data.map(convert, dtype.nbytes(count))
