"""The schema's enumerations as Python's, and the few that only the serializer has."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any

from ..formats.tosa.schema import Schema, current, numbered
from ..ir.dtypes import BLOCK_LENGTH, BLOCK_SCALED, SCALE
from ..support.diagnostics import brief

_PACKAGE = __name__.rpartition(".")[0]


class _Enumeration(enum.IntEnum):
    __str__ = enum.Enum.__str__  # from Python 3.11 on, IntEnum's gives the bare number


def _enumeration(name: str, members: Mapping[str, int] | None = None) -> Any:
    make: Any = _Enumeration
    return make(name, members or current().enums[name], module=_PACKAGE)


ELEMENT_OF_SCALED = {
    f"BS{BLOCK_LENGTH}_{SCALE.file_name}_{element.file_name}": element for element in BLOCK_SCALED
}

BlockShape = _enumeration("BlockShape")
BlockSize = _enumeration("BlockSize")
DType = _enumeration("DType")
NanPropagationMode = _enumeration("NanPropagationMode")
Op = _enumeration("Op")
ResizeMode = _enumeration("ResizeMode")
RoundingMode = _enumeration("RoundingMode")
ScaledDType = _enumeration("ScaledDType", numbered(" ".join(["UNKNOWN", *ELEMENT_OF_SCALED])))

OF_ATTRIBUTES = {
    members.__name__: members
    for members in (BlockSize, DType, NanPropagationMode, ResizeMode, RoundingMode)
}

DTypeNames: list[str] = list(DType.__members__)
ScaledDTypeNames: list[str] = list(ScaledDType.__members__)


class ConstMode(_Enumeration):
    """Where `addConst` puts the values: in the file, there and in NAME.npy, or only in that."""

    EMBED = 0
    EMBED_DUMP = 1
    INPUTS = 2


class TensorDir(_Enumeration):
    PLACEHOLDER = 0
    CONST = 1
    INTERMEDIATE = 2
    RESULT = 3


class TosaError(_Enumeration):
    """What saving returns. A failure raises, so there is no other member."""

    TOSA_OK = 0


def name_of(schema: Schema, enumeration: str, number: int) -> str:
    if number not in (names := schema.names[enumeration]):
        raise ValueError(f"{brief(repr(number))} is no {enumeration}")
    return names[number]


def named(members: Mapping[str, Any], name: str) -> Any:
    if name.upper() not in members:
        raise RuntimeError(f"there is no type '{brief(name)}'; choose from {', '.join(members)}")
    return members[name.upper()]


def dtype_str_to_val(name: str) -> Any:
    """The `DType` of that name, in any case."""
    return named(DType.__members__, name)


def scaled_dtype_str_to_val(name: str) -> Any:
    """The `ScaledDType` of that name, in any case."""
    return named(ScaledDType.__members__, name)
