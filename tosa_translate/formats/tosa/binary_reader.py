"""From a .tosa file to a document. Every offset and length is checked, and no weight is read."""

from __future__ import annotations

import itertools
import struct
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import add
from typing import Any, NamedTuple

from ...support.data import Data
from ...support.diagnostics import TranslationError, failure
from ...support.source import Source
from .schema import ALIGNED, IDENTIFIER, ROOT, SCALARS, UNION, Schema, Table

DAMAGED = "the file is damaged or cut short; copy or write it again"
UNKNOWN_LAYOUT = "it is from a version that we do not read; translate the model's MLIR instead"

_offset_at = struct.Struct("<I").unpack_from
_signed_at = struct.Struct("<i").unpack_from


def size_prefix(source: Source) -> int:
    """Its length: 4 if the flatbuffer follows its own size, as from `flatc --size-prefixed`."""
    head = source.content[:12]
    return 4 if head[4:8] != IDENTIFIER and head[8:] == IDENTIFIER else 0


class Tables:
    """A list of tables, which are decoded each time that it is iterated."""

    def __init__(self, decode: Callable[[int], Table], positions: Sequence[int]) -> None:
        self._decode, self._positions = decode, positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Table]:
        return map(self._decode, self._positions)


class _Cache(dict[int, Any]):
    """What lies at each position. Many offsets may lead to one."""

    def __init__(self, decode: Callable[[int], Any]) -> None:
        self._decode = decode

    def __missing__(self, at: int) -> Any:
        self[at] = value = self._decode(at)
        return value


class _Field(NamedTuple):
    """One that a vtable lists. With neither `follow` nor `names`, it is a number or the union."""

    name: str
    offset: int
    unpack: Callable[[Any, int], tuple[Any, ...]]
    follow: Callable[[int], Any] | None  # decodes what it points to
    names: dict[int, str] | None  # of an enumeration


class BinaryDecoder:
    def __init__(self, source: Source, schema: Schema, *, whole: bool = True) -> None:
        """Unless `whole`, the schema describes only some fields, and the others are skipped."""
        self.source, self.content, self.schema, self.whole = source, source.content, schema, whole
        self._fields: dict[tuple[str, int], list[_Field]] = {}
        self._decoders: dict[str, Callable[[int], Any]] = {}
        # Offsets may lead to one place many times. Files from real writers stay far below this.
        self._budget = 3 * len(self.content) + 4096

    def error(self, at: int, message: str, help: str = DAMAGED) -> TranslationError:
        return failure(self.source.binary_place(at), message, help)

    def root(self) -> Table:
        start = size_prefix(self.source)
        return self._table(ROOT, start + _offset_at(self.content, start)[0])

    def _present_fields(self, table: str, vtable: int) -> list[_Field]:
        if vtable < 0:
            raise struct.error
        count = max(0, struct.unpack_from("<H", self.content, vtable)[0] // 2 - 2)
        self._spend(vtable, count)
        offsets = struct.unpack_from(f"<{count}H", self.content, vtable + 4)
        declared = self.schema.fields(table)
        if self.whole and any(offsets[len(declared) :]):
            raise self.error(vtable, f"{table} has a field that we do not know", UNKNOWN_LAYOUT)
        self._fields[table, vtable] = present = []
        for (name, type, _), offset in zip(declared, offsets, strict=False):
            if offset and type:
                code = self.schema.code(type)
                unpack = struct.Struct(f"<{code}").unpack_from if code else _offset_at
                follow = None if code or type == UNION else self._decoder(type)
                present.append(_Field(name, offset, unpack, follow, self.schema.names.get(type)))
        return present

    def _table(self, name: str, at: int) -> Table:
        content, table = self.content, Table()
        table.at = at
        try:
            vtable = at - _signed_at(content, at)[0]
            if (fields := self._fields.get((name, vtable))) is None:
                fields = self._present_fields(name, vtable)
            for field, offset, unpack, follow, names in fields:
                (value,) = unpack(content, position := at + offset)
                if follow:
                    table[field] = follow(position + value)
                elif names:
                    if value not in names:
                        message = f"{name}.{field} is {value}, which we do not know"
                        raise self.error(position, message, UNKNOWN_LAYOUT)
                    table[field] = names[value]
                elif unpack is not _offset_at:
                    table[field] = value
                elif (held := table.get("attribute_type", "NONE")) != "NONE":
                    table[field] = self._decoder(held)(position + value)
        except struct.error:
            raise self.error(min(at, len(content)), f"a {name} reaches outside the file") from None
        return table

    def _decoder(self, type: str) -> Callable[[int], Any]:
        """For a type that lies behind an offset."""
        return self._decoders.get(type) or self._decoders.setdefault(type, self._new_decoder(type))

    def _new_decoder(self, type: str) -> Callable[[int], Any]:
        if type == "[string]":
            return partial(self._strings, self._decoder("string"))
        if type.startswith("[Tosa"):
            return lambda at: Tables(partial(self._table, type[1:-1]), array("q", self._items(at)))
        if type == "string":
            return _Cache(self._string).__getitem__
        if type in (ALIGNED, "[uint8]"):
            return _Cache(self._data).__getitem__
        if type.startswith("["):
            return _Cache(partial(self._numbers, SCALARS[type[1:-1]])).__getitem__
        return _Cache(partial(self._table, type)).__getitem__

    def _strings(self, string_at: Callable[[int], str], at: int) -> list[str]:
        if _offset_at(self.content, at)[0] == 1:
            return [string_at(at + 4 + _offset_at(self.content, at + 4)[0])]
        return list(map(string_at, self._items(at)))

    def _string(self, at: int) -> str:
        end = self._end(at, 1)
        self._spend(at, end - at)
        return self.content[at + 4 : end].decode(errors="backslashreplace")

    def _data(self, at: int) -> Data:
        end = self._end(at, 1)
        self.source.skipped(end - at)
        return self.source.data(at + 4, end)

    def _end(self, at: int, width: int) -> int:
        """Of a vector, whose length stands in its first four bytes."""
        end: int = at + 4 + width * _offset_at(self.content, at)[0]
        if end > len(self.content):
            raise self.error(at, "a vector reaches past the end of the file")
        return end

    def _numbers(self, code: str, at: int) -> tuple[int, ...]:
        width = struct.calcsize(code)
        nbytes = self._end(at, width) - at - 4
        self._spend(at, nbytes)
        return struct.unpack_from(f"<{nbytes // width}{code}", self.content, at + 4)

    def _items(self, at: int) -> Iterator[int]:
        return map(add, itertools.count(at + 4, 4), self._numbers("I", at))

    def _spend(self, at: int, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise self.error(at, "the file's offsets lead to more than it can hold")


def outside(source: Source, table: Table, start: int, size: int) -> Data | None:
    """The weights of a tensor, where they follow the flatbuffer. An offset counts from 2 on."""
    if start <= 1:
        return None
    if size_prefix(source):
        message = "the file has a size prefix, so the offsets of its weights have no clear origin"
        raise failure(source.binary_place(0), message, "write it without the prefix")
    if start + size > len(source.content):
        raise failure(
            source.binary_place(table.at), "a weight lies past the end of the file", DAMAGED
        )
    return source.data(start, start + size)
