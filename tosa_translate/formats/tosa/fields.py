"""From the fields of a document to the graph's types and attribute values."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ...ir import elements
from ...ir.attributes import ENUMERATIONS
from ...ir.dtypes import BLOCK_SCALED, BY_FILE_NAME, DTYPES, SCALE, SHAPE, DType
from ...ir.graph import DYNAMIC, Shape, TensorType
from ...support.diagnostics import Refusal
from ...support.limits import MAX_RANK
from .schema import ALIGNED, BLOCK_SHAPE, Document, Schema

_DTYPES = BY_FILE_NAME | {"UINT8": DTYPES["ui8"], "UINT16": DTYPES["ui16"]}


def type_of(table: Document) -> TensorType:
    """Of a TosaTensor."""
    scaling = table.get("scale_type", "UNKNOWN"), table.get("block_shape", "UNKNOWN")
    shape = None if table.get("is_unranked") else tuple(table.get("shape", ()))
    return _type(table.get("type", ""), shape, scaling)


@lru_cache(maxsize=1024)
def _type(name: str, sizes: Shape | None, scaling: tuple[str, str]) -> TensorType:
    dtype, shape = _DTYPES.get(name), sizes or ()
    if dtype is None:
        raise Refusal("it has no element type")
    if len(shape) > MAX_RANK or min(shape, default=0) < DYNAMIC:
        raise Refusal(f"it has a size below -1, or a rank above {MAX_RANK}")
    if scaling != ("UNKNOWN", "UNKNOWN"):
        if scaling != (SCALE.file_name, BLOCK_SHAPE) or dtype not in BLOCK_SCALED:
            raise Refusal("TOSA has no such block-scaled type")
        dtype = BLOCK_SCALED[dtype]
    if dtype is SHAPE:
        return TensorType(SHAPE, (abs(TensorType(SHAPE, shape).size),))
    return TensorType(dtype, sizes)


def element_of(dtype: DType, stored: bytes) -> float:
    if not dtype.width <= len(stored) <= 8:
        raise Refusal(f"an attribute has {len(stored)} bytes for one {dtype}")
    return elements.unpack(dtype.element, stored, 1)[0]


def field_values(schema: Schema, name: str, table: Document) -> dict[str, Any]:
    """An enumeration that is UNKNOWN is left out, for the passes to fill in or to refuse."""
    values = {}
    for field, type, default in schema.fields(name):
        value = table.get(field, default)
        if type in (ALIGNED, "[uint8]"):
            values[field] = value.read() if value else b""
        elif value is None:
            values[field] = "" if type == "string" else ()
        elif type not in schema.enums:
            values[field] = value
        elif value != "UNKNOWN" and type == "DType":
            values[field] = _DTYPES[value]
        elif value != "UNKNOWN":
            choices = ENUMERATIONS[type].choices
            values[field] = next(key for key in choices if choices[key].file_name == value)
    return values
