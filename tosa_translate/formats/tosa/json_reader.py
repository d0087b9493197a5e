"""From parsed JSON to a document: checks it against a schema, as flatc does."""

from __future__ import annotations

import struct
from typing import Any

from ...support.data import Data
from ...support.diagnostics import TranslationError, brief
from ...support.source import Source
from .schema import ALIGNED, ROOT, SCALARS, UNION, Schema, Table

_RENAMED = {"identifier": "operator_name", "config": "domain_name"}  # after 0.80.0
_QUOTED_BOOLS = {"true": 1, "false": 0}


def json_document(source: Source, parsed: Any, schema: Schema) -> Table:
    return _Checker(source, schema).value(ROOT, parsed, source.start, "the file")  # type: ignore[no-any-return]


class _Checker:
    def __init__(self, source: Source, schema: Schema) -> None:
        self.source, self.schema = source, schema

    def _error(self, at: int, key: str, message: str) -> TranslationError:
        """At the key, if it is near the start of its object."""
        found = self.source.content.find(key.encode(), at, at + 4096)
        return self.source.text_error(max(at, found), message, "correct the JSON")

    def _table(self, name: str, parsed: Table) -> Table:
        table = Table()
        table.at = at = parsed.at
        given = {_RENAMED.get(key, key): value for key, value in parsed.items()}
        if isinstance(given.get("$schema"), str):  # for editors
            del given["$schema"]
        for field, type, _ in self.schema.fields(name):
            if (value := given.pop(field, None)) is None:
                continue
            held = table.get("attribute_type", "NONE") if type == UNION else type
            if held == "NONE":
                raise self._error(at, field, "the attribute has no attribute_type")
            table[field] = self.value(held, value, at, field)
        for key in given:
            raise self._error(at, key, f"{name} has no field '{brief(key)}'")
        return table

    def value(self, type: str, value: Any, at: int, key: str) -> Any:
        try:
            return self._converted(type, value, at, key)
        except (TypeError, ValueError, KeyError, struct.error):
            wanted = "list of bytes" if type == ALIGNED else type
            raise self._error(
                at, key, f"'{key}' is no valid {wanted}: {brief(value, 40)}"
            ) from None

    def _converted(self, type: str, value: Any, at: int, key: str) -> Any:
        if type in self.schema.enums:
            if isinstance(value, str) and not value[:1].isdigit():
                value = self.schema.enums[type][value.rpartition(".")[2]]
            return self.schema.names[type][_number(value)]
        if type == "bool":
            return bool(bytes([_number(_QUOTED_BOOLS.get(value, value))])[0])
        if type in SCALARS:
            return struct.unpack(SCALARS[type], struct.pack(SCALARS[type], _number(value)))[0]
        if type in (ALIGNED, "[uint8]"):
            return value if isinstance(value, Data) else Data.of(_bytes(_of(list, value)))
        if type.startswith("["):
            items = list(value.read()) if isinstance(value, Data) else _of(list, value)
            return tuple([self.value(type[1:-1], item, at, key) for item in items])
        if type == "string":
            return _of(str, value)
        if isinstance(value, list):  # all of a table's fields, in order
            value = Table(zip((f.name for f in self.schema.fields(type)), value, strict=True))
            value.at = at
        return self._table(type, _of(Table, value))


def _number(value: Any) -> Any:
    """flatc takes a number in quotes too."""
    return int(value, 16 if "x" in value.lower() else 10) if isinstance(value, str) else value


def _bytes(values: list[Any]) -> bytes:
    try:
        return bytes(values)
    except TypeError:
        return bytes(map(_number, values))


def _of(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value
