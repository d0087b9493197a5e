"""Checks an operator's operand counts and attributes against its row, and fills in defaults."""

from __future__ import annotations

from collections.abc import Collection
from types import MappingProxyType
from typing import Any

from ..ir import elements
from ..ir.attributes import ENUMERATIONS, Attribute
from ..ir.dtypes import BY_FILE_NAME, F64, DType, Signless
from ..ir.graph import NO_ATTRIBUTES, Attributes, Operator
from ..support.diagnostics import Refusal, brief, flag_with

_DESCRIPTIONS = {"int32": "an int32", "bool": "true or false", "bytes": "a string"}

LOOSE_OUT_PAD = "old.out_pad"
"""Marks an operator from `upgrade` to `sizes`. Readers drop names with a dot, so none has it."""


def conformed(op: Operator, ignored: Collection[str] = ()) -> Attributes:
    kind = op.kind
    kind.signature(len(op.inputs), len(op.outputs))
    if len(op.regions) != len(kind.regions):
        raise Refusal(f"it must have {len(kind.regions)} regions")
    given = dict(op.attributes)
    attributes = {LOOSE_OUT_PAD: given.pop(LOOSE_OUT_PAD)} if LOOSE_OUT_PAD in given else {}
    for attribute in kind.attributes:
        attributes[attribute.name] = given.pop(attribute.name, attribute.default)
    for name in [name for name in given if name not in ignored]:
        known = ", ".join(a.name for a in kind.attributes) or "none"
        help = f"{flag_with('--ignore-attribute', name)} drops a mere remark; known here: {known}"
        raise Refusal(f"unknown attribute '{brief(name)}'", help)
    for attribute in kind.attributes:
        attributes[attribute.name] = _value(op, attribute, attributes[attribute.name])
    return MappingProxyType(attributes) if attributes else NO_ATTRIBUTES


def _is_int32(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and -(2**31) <= value < 2**31


def _value(op: Operator, attribute: Attribute, value: Any) -> Any:
    name, kind = attribute.name, attribute.type
    if value is None:
        raise Refusal(f"the attribute '{name}' is missing", "add it, or export the model again")
    is_number = isinstance(value, (int, float)) and not isinstance(value, bool)
    if is_number and kind in ("element", "float"):
        return _bound(op.outputs[0].dtype, name, value) if kind == "element" else float(value)
    if kind == "bytes" and isinstance(value, (str, bytes)):
        return value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
    if kind == "[int32]":
        fits = isinstance(value, tuple) and attribute.length in (None, len(value))
        fits = fits and all(map(_is_int32, value))
        wanted = f"{attribute.length or 'a list of'} int32"
    elif kind in ENUMERATIONS:
        choices = ENUMERATIONS[kind].choices
        fits, wanted = isinstance(value, str) and value in choices, " or ".join(choices)
    elif kind == "DType":
        fits = isinstance(value, DType) and (value in BY_FILE_NAME.values() or value is F64)
        wanted = "an element type"
    elif kind in ("string", "symbol"):
        fits = isinstance(value, str) and (kind == "symbol" or _is_unicode(value))
        wanted = "a UTF-8 string"
    else:
        fits = _is_int32(value) if kind == "int32" else kind == "bool" and isinstance(value, bool)
        wanted = _DESCRIPTIONS.get(kind, "a number")
    if not fits:
        raise Refusal(f"'{name}' must be {wanted}, not {brief(value)}", condition=name)
    return value


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _bound(dtype: DType, name: str, value: float) -> float:
    """A clamp's bound, as the tensor's type has it. Rounding and saturating change no result."""
    if dtype.category not in ("int", "unsigned", "float"):
        raise Refusal(f"there is none of {dtype}")
    if isinstance(value, float) and not dtype.floating:
        raise Refusal(f"'{name}' must be an integer for {dtype}, not {value}", condition=name)
    if dtype.category == "unsigned" and isinstance(value, Signless) and value.bits == dtype.bits:
        return value + (1 << dtype.bits)  # MLIR reads a signless 255 : i8 as -1
    return elements.nearest(dtype, value)
