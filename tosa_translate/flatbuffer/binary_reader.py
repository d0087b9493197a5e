"""From a .tosa file to a document. Every offset and length is checked, and no weight is read."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

from ..data import Data
from ..errors import TranslationError, failure
from ..source import Source
from .schema import ALIGNED, ROOT, SCALARS, UNION, Schema, Table

DAMAGED = "the file is damaged or cut short; copy or write it again"
UNKNOWN_LAYOUT = "it is from a version that we do not read; translate the model's MLIR instead"

_offset_at = struct.Struct("<I").unpack_from
_signed_at = struct.Struct("<i").unpack_from


class BinaryDecoder:
    """Lists of tables are decoded as they are iterated."""

    def __init__(self, source: Source, schema: Schema, *, whole: bool = True) -> None:
        """Unless `whole`, the schema describes only some fields, and the others are passed over."""
        self.source, self.content, self.schema, self.whole = source, source.content, schema, whole
        self._plans: dict[tuple[str, int], list[tuple[str, str, int, str | None]]] = {}
        self._shared: dict[tuple[str, int], Any] = {}
        # Offsets may lead to one place many times. Honest files stay far below this.
        self._budget = 2 * len(self.content) + 4096

    def error(self, at: int, message: str, help: str = DAMAGED) -> TranslationError:
        return failure(self.source.binary_place(at), message, help)

    def root(self) -> Table:
        return self._table(ROOT, _offset_at(self.content)[0])

    def _plan(self, name: str, vtable: int) -> list[tuple[str, str, int, str | None]]:
        """The fields that a table has: each one's name, type, offset and struct code."""
        if vtable < 0:
            raise struct.error
        count = max(0, struct.unpack_from("<H", self.content, vtable)[0] // 2 - 2)
        self._spend(vtable, count)
        offsets, fields = (
            struct.unpack_from(f"<{count}H", self.content, vtable + 4),
            self.schema.fields(name),
        )
        if self.whole and any(offsets[len(fields) :]):
            raise self.error(vtable, f"{name} has a field that we do not know", UNKNOWN_LAYOUT)
        pairs = zip(fields, offsets, strict=False)
        plan = [(f.name, f.type, at, self.schema.code(f.type)) for f, at in pairs if at and f.type]
        self._plans[name, vtable] = plan
        return plan

    def _table(self, name: str, at: int) -> Table:
        content, table = self.content, Table()
        table.at = at
        try:
            vtable = at - _signed_at(content, at)[0]
            plan = self._plans.get((name, vtable))
            for field, type, offset, code in self._plan(name, vtable) if plan is None else plan:
                position = at + offset
                if code is None:
                    held = table.get("attribute_type", "NONE") if type == UNION else type
                    if held != "NONE":
                        table[field] = self._child(
                            held, position + _offset_at(content, position)[0]
                        )
                    continue
                table[field] = value = struct.unpack_from("<" + code, content, position)[0]
                if names := self.schema.names.get(type):
                    if value not in names:
                        message = f"{name}.{field} is {value}, which we do not know"
                        raise self.error(position, message, UNKNOWN_LAYOUT)
                    table[field] = names[value]
        except struct.error:
            raise self.error(min(at, len(content)), f"a {name} reaches outside the file") from None
        return table

    def _child(self, type: str, at: int) -> Any:
        if type == "[string]":
            return [self._child("string", item) for item in self._items(at)]
        if type.startswith("[Tosa"):
            return self._tables(type[1:-1], self._items(at))
        if (found := self._shared.get((type, at))) is None:
            found = self._shared[type, at] = self._leaf(type, at)
        return found

    def _tables(self, name: str, positions: list[int]) -> Iterator[Table]:
        for at in positions:
            yield self._table(name, at)

    def _leaf(self, type: str, at: int) -> Any:
        if type == "string":
            start, end = self._span(at, 1)
            self._spend(at, end - start)
            return self.content[start:end].decode(errors="backslashreplace")
        if type in (ALIGNED, "[uint8]"):
            start, end = self._span(at, 1)
            self.source.skipped(end - start)
            return self.source.data(start, end)
        if type.startswith("["):
            return self._numbers(at, SCALARS[type[1:-1]])
        return self._table(type, at)

    def _span(self, at: int, width: int) -> tuple[int, int]:
        end = at + 4 + width * _offset_at(self.content, at)[0]
        if end > len(self.content):
            raise self.error(at, "a vector reaches past the end of the file")
        return at + 4, end

    def _numbers(self, at: int, code: str) -> tuple[int, ...]:
        width = struct.calcsize(code)
        start, end = self._span(at, width)
        self._spend(at, end - start)
        return struct.unpack_from(f"<{(end - start) // width}{code}", self.content, start)

    def _items(self, at: int) -> list[int]:
        return [at + 4 * i + offset for i, offset in enumerate(self._numbers(at, "I"), 1)]

    def _spend(self, at: int, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise self.error(at, "the file's offsets lead to more than it can hold")


def outside(source: Source, table: Table, prefix: str) -> Data | None:
    """The weights of a tensor, where they follow the flatbuffer. An offset counts from 2 on."""
    start, size = table.get(f"{prefix}offset", 0), table.get(f"{prefix}size", 0)
    if start <= 1:
        return None
    if start + size > len(source.content):
        raise failure(
            source.binary_place(table.at), "a weight lies past the end of the file", DAMAGED
        )
    return source.data(start, start + size)
