"""The bindings' types and attributes as the graph's. Each distinct one is converted once."""

import re
from typing import Any, NamedTuple

from ...ir.dtypes import (
    BLOCK_LENGTH,
    BLOCK_SCALED,
    BY_MLIR,
    INDEX,
    SCALE,
    SHAPE,
    DType,
    Signless,
    foreign,
)
from ...ir.graph import DYNAMIC, Quantization, TensorType
from ...support.string_literals import unarmoured
from .bindings import ir
from .constants import OWN_LITERAL, Constants, Unread
from .generic import TYPES_KEY, Generic

_DEEPEST = 4  # of arrays and dictionaries; nothing that has a meaning for us lies deeper
_ARRAYS = (ir.DenseI8ArrayAttr, ir.DenseI16ArrayAttr, ir.DenseI32ArrayAttr, ir.DenseI64ArrayAttr)
_QUANTIZED = r"!quant\.(?:uniform|any)<\s*(\w+)"
_SCALE_AND_ZERO_POINT = r"(\d+\.?\d*(?:[eE][-+]?\d+)?)(?::(-?\d{1,19}))?"
_PER_TENSOR = rf"!quant\.uniform<([su]?)i?\d+(?:<[-\d:]+>)?:\w+,{_SCALE_AND_ZERO_POINT}>"
_SCALED = rf"!tosa\.block_scaled<BLOCK_SHAPE_{BLOCK_LENGTH}:{SCALE.mlir}:([!.\w]+)(?:,\{{(.*)\}})?>"


class Signature(NamedTuple):
    inputs: list[TensorType]
    results: list[TensorType]
    quantizations: list[Quantization | None]  # of the inputs, then of the results


class Opaque:
    """An attribute that has no meaning for us, unless by its text."""

    def __init__(self, attribute: Any) -> None:
        self.attribute = attribute

    def __repr__(self) -> str:
        return str(self.attribute)


class Values:
    def __init__(self, generic: Generic, module: Any, *, ignore_encodings: bool) -> None:
        self.constants = Constants(generic)
        self._ignore_encodings = ignore_encodings
        self._types: dict[Any, TensorType] = {}
        self._foreign: dict[str, DType] = {}
        self.numbered_types = generic.type_table.types
        parsed = module.operation.attributes[TYPES_KEY]
        for index, number in enumerate(generic.type_table.unparsed):
            self.numbered_types[number] = self.type(parsed[index].value)

    def type(self, type: Any) -> TensorType:
        return self._types.get(type) or self._types.setdefault(type, self._type(type))

    def _type(self, type: Any) -> TensorType:
        if isinstance(type, ir.RankedTensorType) and (
            self._ignore_encodings or type.encoding is None
        ):
            shape = tuple([size if size >= 0 else DYNAMIC for size in type.shape])
            return TensorType(self._element(str(type.element_type)), shape)
        if isinstance(type, ir.UnrankedTensorType):
            return TensorType(self._element(str(type.element_type)), None)
        if match := re.fullmatch(r"!tosa\.shape<\s*(\d{1,9})\s*>", str(type)):
            return TensorType(SHAPE, (int(match[1]),))
        return TensorType(
            self._unknown(f"{type} outside a tensor" if str(type) in BY_MLIR else str(type)), ()
        )

    def _element(self, spelling: str) -> DType:
        name = spelling
        if spelling.startswith("!quant") and (match := re.match(_QUANTIZED, spelling)):
            name = re.sub(r"^u(?=\d)", "ui", match[1])
        elif spelling.startswith("!tosa.block") and (match := _scaled(spelling)):
            return BLOCK_SCALED.get(self._element(match[1])) or self._unknown(spelling)
        dtype = BY_MLIR.get(name.removeprefix("s") if name.startswith("si") else name)
        return dtype if dtype and dtype is not SHAPE else self._unknown(spelling)

    def _unknown(self, spelling: str) -> DType:
        return self._foreign.setdefault(spelling, foreign(spelling))

    def attribute(self, attribute: Any, depth: int = 0) -> Any:
        if isinstance(attribute, ir.IntegerAttr) and attribute.value < 0:
            number = Signless(attribute.value)
            number.bits = getattr(attribute.type, "width", INDEX.bits)
            return number
        if isinstance(attribute, (ir.BoolAttr, ir.IntegerAttr, ir.FloatAttr)):
            return attribute.value
        if isinstance(attribute, (ir.StringAttr, ir.FlatSymbolRefAttr)):
            return unarmoured(attribute.value)
        if isinstance(attribute, _ARRAYS):
            return tuple(attribute)
        if isinstance(attribute, ir.TypeAttr):
            return self._type_attribute(attribute.value)
        if isinstance(attribute, ir.OpaqueAttr):
            return self._opaque(attribute)
        if isinstance(attribute, ir.ArrayAttr) and depth < _DEEPEST:
            return tuple([self._item(attribute, i, depth) for i in range(len(attribute))])
        if isinstance(attribute, ir.DictAttr) and depth < _DEEPEST:
            names = [attribute[i].name for i in range(len(attribute))]
            return {unarmoured(name): self._item(attribute, name, depth) for name in names}
        return Opaque(attribute)

    def _item(self, container: Any, key: int | str, depth: int) -> Any:
        try:
            item = container[key]
        except TypeError:  # the bindings cannot give a location that is used as an attribute
            return Opaque("a location")
        return self.attribute(item, depth + 1)

    def _type_attribute(self, type: Any) -> Any:
        if isinstance(type, ir.FunctionType):
            inputs, results = list(map(self.type, type.inputs)), list(map(self.type, type.results))
            known = [_quantization(str(end)) for end in (*type.inputs, *type.results)]
            return Signature(inputs, results, known)
        if isinstance(type, (ir.RankedTensorType, ir.UnrankedTensorType)):
            return self.type(type)
        return self._element(str(type))

    def _opaque(self, attribute: Any) -> Any:
        dialect, text = attribute.dialect_namespace, attribute.data.decode()
        if dialect == "lifted" and re.fullmatch(r"[0-9]{0,12}", text):
            if not text:
                return OWN_LITERAL
            type = self.type(attribute.type)
            scaled = type.dtype.category == "scaled" and _scaled(str(attribute.type.element_type))
            return Unread(int(text), type, scaled[2] if scaled else None)
        if dialect == "tosa" and (match := re.fullmatch(r"\w+[<\s]\s*([A-Z]\w*)\s*>?", text)):
            return match[1]
        if dialect == "tosa" and (match := re.fullmatch(r"\w+_quant[<\s]([^<>]*)>?", text)):
            entries = [
                re.fullmatch(r"\s*(\w+)\s*=\s*(-?\d{1,19})\s*", e) for e in match[1].split(",")
            ]
            if all(entries):
                return {entry[1]: int(entry[2]) for entry in entries if entry}
        return Opaque(attribute)


def _quantization(spelling: str) -> Quantization | None:
    if "!quant" in spelling and (match := re.search(_PER_TENSOR, "".join(spelling.split()))):
        return Quantization(float(match[2]), int(match[3] or 0), is_unsigned=match[1] == "u")
    return None


def _scaled(spelling: str) -> re.Match[str] | None:
    return re.fullmatch(_SCALED, "".join(spelling.split()))
