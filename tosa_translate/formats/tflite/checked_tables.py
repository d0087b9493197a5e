"""The `flatbuffers` library's tables, with every offset and size checked before it is followed."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from flatbuffers import number_types, table

from ...ir.packing import Array
from ...support.data import Buffer
from ...support.diagnostics import Refusal
from ...support.limits import MAX_REREADING
from ...support.string_literals import decoded

_Item = TypeVar("_Item")

_NUMBERS = {
    "b": number_types.Int8Flags,
    "B": number_types.Uint8Flags,
    "i": number_types.Int32Flags,
    "I": number_types.Uint32Flags,
    "Q": number_types.Uint64Flags,
    "f": number_types.Float32Flags,
}
"""By the letters of the `struct` module."""

_OFFSET = 4  # bytes, of a reference and of a vector's length
_MOST_FIELDS = 16  # that are read of one table
_LEAST_BUDGET = 1 << 16


def damaged(how: str) -> Refusal:
    help = "copy the whole file again, or write it anew with the tool that made it"
    return Refusal(f"the file is damaged or truncated: {how}", help)


def item(items: Sequence[_Item], index: int, what: str) -> _Item:
    if not 0 <= index < len(items):
        raise damaged(f"there is no {what} {index}")
    return items[index]


class FlatBuffer:
    """Many tables may refer to one vector, so it counts how much has been copied out."""

    def __init__(self, content: Buffer) -> None:
        self.content = memoryview(content)
        self._budget = max(MAX_REREADING * len(content), _LEAST_BUDGET)

    def root(self) -> Table:
        self.check(0, _OFFSET)
        return Table(self, table.Table(self.content, 0).Indirect(0))

    def part(self, start: int, length: int) -> memoryview:
        self.check(start, length)
        return self.content[start : start + length]

    def check(self, start: int, length: int) -> None:
        if start < 0 or start + length > len(self.content):
            raise damaged(f"it refers to byte {start + length}, and has {len(self.content)}")

    def count_copied(self, nbytes: int) -> None:
        self._budget -= nbytes
        if self._budget < 0:
            raise damaged("its tables refer to the same bytes over and over")


class Table:
    """A field is known by its position in the schema. One that is absent is 0, or empty."""

    def __init__(self, file: FlatBuffer, position: int) -> None:
        file.check(position, _OFFSET)
        self._file, self._table = file, table.Table(file.content, position)
        vtable = position - self._table.Get(number_types.SOffsetTFlags, position)
        file.check(vtable, _OFFSET)
        length = self._table.Get(number_types.VOffsetTFlags, vtable)
        entries = file.part(vtable, length + length % 2)[_OFFSET : _OFFSET + 2 * _MOST_FIELDS]
        self._offsets: tuple[int, ...] = struct.unpack(f"<{len(entries) // 2}H", entries)

    def number(self, field: int, code: str, default: float = 0) -> Any:
        flags = _NUMBERS[code]
        offset = self._offset(field, flags.bytewidth)
        return self._table.Get(flags, self._table.Pos + offset) if offset else default

    def data(self, field: int, width: int = 1) -> memoryview:
        """A vector's bytes, which are not copied."""
        start, count = self._vector(field)
        return self._file.part(start, count * width)

    def array(self, field: int, code: str) -> Array:
        dtype = np.dtype(f"<{code}")
        content = self.data(field, dtype.itemsize)
        self._file.count_copied(len(content))
        return np.frombuffer(content, dtype)

    def integers(self, field: int) -> tuple[int, ...]:
        return tuple(self.array(field, "i").tolist())

    def text(self, field: int) -> str:
        return decoded(self.array(field, "B").tobytes())

    def table(self, field: int) -> Table | None:
        offset = self._offset(field, _OFFSET)
        return self._at(self._table.Pos + offset) if offset else None

    def tables(self, field: int) -> list[Table]:
        start, _ = self._vector(field)
        count = len(self.array(field, "I"))
        return [self._at(start + _OFFSET * index) for index in range(count)]

    def _at(self, reference: int) -> Table:
        self._file.count_copied(2 * _OFFSET)
        return Table(self._file, self._table.Indirect(reference))

    def _offset(self, field: int, width: int) -> int:
        offset = self._offsets[field] if field < len(self._offsets) else 0
        if offset:
            self._file.check(self._table.Pos + offset, width)
        return offset

    def _vector(self, field: int) -> tuple[int, int]:
        """Where its elements start, and their number."""
        if not (offset := self._offset(field, _OFFSET)):
            return 0, 0
        start = self._table.Indirect(self._table.Pos + offset)
        return start + _OFFSET, int.from_bytes(self._file.part(start, _OFFSET), "little")
