"""The file format of TOSA 1.0 and the 1.1 draft. schema/*.fbs is written from this."""

from typing import Any, NamedTuple

from ...ir.attributes import ENUMERATIONS
from ...ir.dtypes import BLOCK_LENGTH, DRAFT, IN_FILES, RELEASE
from ...ir.opkind import OpKind
from ...ops.table import OPS

IDENTIFIER = b"TOSA"
ROOT = "TosaGraph"
UNION = "Attribute"
TAG = "AttributeTag"
"""The type of the field before a union, which says what table that holds."""
ALIGNED = "aligned"
"""Bytes that start at a multiple of 8."""

CALLS = tuple(kind.upper() for kind in OPS.values() if kind.regions)
"""The operators whose attributes name regions."""

SCALARS = {"bool": "?", "int16": "h", "int32": "i", "uint32": "I", "uint64": "Q", "uint8": "B"}
VERSION_NUMBERS = {RELEASE: (1, 0, 0, False), DRAFT: (1, 1, 0, True)}
BLOCK_SHAPE = f"BLOCK_SHAPE_{BLOCK_LENGTH}"

NEWEST_LIBRARY = (2026, 11, 0)
"""The release of Arm's library whose schema this follows."""
FEATURES = {"NONE": 0, "MXFP": 1, "CAST_INPUT_UNSIGNED": 2}
"""Bit numbers in `compatibility.features`."""

Document = dict[str, Any]


class Table(Document):
    """A table that was read, and the offset at which it lies."""

    at = 0


class Field(NamedTuple):
    """A field's id is its index in its table."""

    name: str
    type: str
    default: object = None


class Schema:
    def __init__(self, enums: dict[str, dict[str, int]], tables: dict[str, str]) -> None:
        """A table is written as words `name:type`, with `=default` where that is not zero."""
        self.enums, self.spellings = enums, tables
        self.names = {
            enum: {n: name for name, n in values.items()} for enum, values in enums.items()
        }
        self._fields: dict[str, tuple[Field, ...]] = {}

    def fields(self, table: str) -> tuple[Field, ...]:
        if table not in self._fields:
            self._fields[table] = tuple(map(self._field, self.spellings[table].split()))
        return self._fields[table]

    def _field(self, word: str) -> Field:
        declared, _, default = word.partition("=")
        name, type = declared.split(":")
        if type in self.enums:
            return Field(name, type, self.names[type][0])
        if type == "bool":
            return Field(name, type, default == "true")
        return Field(name, type, int(default or 0) if type in SCALARS else None)

    def code(self, type: str) -> str | None:
        """The `struct` code of a type that lies in its table; None for one behind an offset."""
        return "B" if type == TAG else "I" if type in self.enums else SCALARS.get(type)


def numbered(names: str) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split())}


COMMON_TABLES = {
    "Version": "_major:int32=-1 _minor:int32=-1 _patch:int32=-1 _draft:bool=true",
    "TosaTensor": f"name:string shape:[int32] type:DType data:{ALIGNED} variable:bool"
    " is_unranked:bool variable_name:string",
    "TosaOperator": f"op:Op attribute_type:{TAG} attribute:{UNION}"
    " inputs:[string] outputs:[string]",
    "TosaBasicBlock": "name:string operators:[TosaOperator] tensors:[TosaTensor] inputs:[string]"
    " outputs:[string]",
    "TosaRegion": "name:string blocks:[TosaBasicBlock]",
    ROOT: "version:Version regions:[TosaRegion]",
}
"""What every generation has. Later ones append fields and tables."""

_APPENDED = {
    RELEASE: {
        "TosaShape": f"name:string rank:uint32 data:{ALIGNED}",
        "OpLocation": "text:string",
        "TosaOperator": "location:OpLocation",
        "TosaBasicBlock": "shapes:[TosaShape]",
    },
    DRAFT: {
        "TosaTensor": f"offset:uint64 size:uint64 scale_type:DType scale_data:{ALIGNED}"
        " block_shape:BlockShape scale_offset:uint64 scale_size:uint64",
        "SoftwareVersion": "_major:int32=-1 _minor:int32=-1 _micro:int32=-1 _modifier:string",
        "SerializationCompatibility": "min_reader_version:SoftwareVersion features:uint64",
        ROOT: "software_version:SoftwareVersion compatibility:SerializationCompatibility",
    },
}
_STORED_AS = {"element": ALIGNED, "bytes": "[uint8]"}


def _attribute_table(kind: OpKind, version: str) -> str:
    kept = [a for a in kind.attributes if a.type != "symbol" and (version == DRAFT or not a.draft)]
    fields = [f"{a.name}:{_STORED_AS.get(a.type, a.type)}" for a in kept]
    return " ".join(fields + [f"{region}:string" for region in kind.regions])


_current: dict[str, Schema] = {}


def current(version: str = DRAFT) -> Schema:
    """1.0 is a prefix of the draft, so the draft's schema reads and writes both.

    Schemas are compared by identity. Threads that build one at the same time all get the first.
    """
    return _current.get(version) or _current.setdefault(version, _build(version))


def _build(version: str) -> Schema:
    kinds = [kind for kind in OPS.values() if kind.since <= version]
    tables = {kind.table: _attribute_table(kind, version) for kind in kinds} | COMMON_TABLES
    for since, appended in _APPENDED.items():
        for name, fields in appended.items() if since <= version else ():
            tables[name] = f"{tables.get(name, '')} {fields}"
    used = {attribute.type for kind in kinds for attribute in kind.attributes}
    enums = {
        "DType": {dtype.file_name: dtype.code for dtype in IN_FILES if dtype.since <= version},
        **{
            e: {c.file_name: c.code for c in v.choices.values()}
            for e, v in ENUMERATIONS.items()
            if e in used
        },
        **({"BlockShape": {BLOCK_SHAPE: BLOCK_LENGTH}} if version == DRAFT else {}),
        "Op": {kind.upper(): kind.opcode for kind in kinds},
    }
    enums = {name: {"UNKNOWN": 0} | values for name, values in enums.items()}
    enums[TAG] = {"NONE": 0} | {kind.table: kind.opcode for kind in kinds}
    return Schema(enums, tables)
