"""Packs a document as a flatbuffer, and streams the weights behind it.

The `flatbuffers` library would take 35 µs for each operator, hold the weights, and import numpy.
Like it, this works back to front, for offsets must point forward. A handle is the distance from
the start of something to the end of the tables; that of a weight is negative.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from operator import sub
from typing import Any, BinaryIO, NamedTuple

from ..data import Data
from ..output import reserve
from ..progress import Progress
from .schema import ALIGNED, IDENTIFIER, ROOT, SCALARS, UNION, Document, current

GREATEST_FLATBUFFER = 2**31 - 1

_OUTSIDE = {"data": ("offset", "size"), "scale_data": ("scale_offset", "scale_size")}


class Packed(NamedTuple):
    """In a document, stands for tables that are packed already."""

    handles: Sequence[int]


class Packer:
    def __init__(self, weights_at: int | None = None) -> None:
        """With `weights_at`, weights lie outside the flatbuffer, from that offset on."""
        self.schema = current()
        self.weights_at = weights_at
        self.backwards = bytearray()  # the tables, from their last byte to their first
        self.weights: list[tuple[Data, int]] = []  # and its start, from the end of the tables
        self.weights_size = 0
        self.tables = 0
        self._shared: dict[bytes | str, int] = {}

    @property
    def size(self) -> int:
        return len(self.backwards)

    def add(self, part: bytes) -> int:
        self.backwards += part[::-1]
        return len(self.backwards)

    def _vector(self, count: int, content: bytes, alignment: int = 4) -> int:
        padding = bytes(-(self.size + len(content)) % alignment)
        return self.add(struct.pack("<I", count) + content + padding)

    def string(self, text: str) -> int:
        encoded = text.encode()
        return self._vector(len(encoded), encoded + b"\0")

    def numbers(self, values: Sequence[int], code: str = "i") -> int:
        key = code.encode() + (content := struct.pack(f"<{len(values)}{code}", *values))
        if key not in self._shared:
            self._shared[key] = self._vector(len(values), content)
        return self._shared[key]

    def offsets(self, handles: Sequence[int]) -> int:
        offsets = map(sub, range(self.size + 4 * len(handles), 0, -4), handles)
        return self.add(struct.pack(f"<{1 + len(handles)}I", len(handles), *offsets))

    def weight(self, data: Data) -> int:
        """Where its first byte will lie. Inside the flatbuffer, its length stands before that."""
        start = self.weights_size + (4 if self.weights_at is None else 0)
        start += -start % 8
        self.weights.append((data, start))
        self.weights_size = start + data.nbytes
        return start

    def vtable(self, table_size: int, offsets: Sequence[int]) -> int:
        part = struct.pack(f"<{2 + len(offsets)}H", 4 + 2 * len(offsets), table_size, *offsets)
        if (key := b"v" + part) not in self._shared:
            self._shared[key] = self.add(part + bytes(len(part) % 4))
        return self._shared[key]

    def table(self, name: str, table: Document) -> int:
        if self.weights_at is not None and name == "TosaTensor":
            table = self._with_weights_outside(table, self.weights_at)
        present = []  # an id, a struct code, and a value or a handle
        for index, (field, type, default) in enumerate(self.schema.fields(name)):
            if (value := table.get(field)) is None or value == default:
                continue
            if code := self.schema.code(type):
                present.append(
                    (
                        index,
                        code,
                        self.schema.enums[type][value] if type in self.schema.enums else value,
                    )
                )
            else:
                present.append(
                    (
                        index,
                        "",
                        self._child(table["attribute_type"] if type == UNION else type, value),
                    )
                )
        present.sort(key=lambda field: -struct.calcsize(field[1] or "I"))
        wide = bool(present) and present[0][1] == "Q"
        size, offsets = 8 if wide else 4, {}
        for index, code, _ in present:
            offsets[index] = size
            size += struct.calcsize(code or "I")
        size += -size % 4
        vtable = self.vtable(size, [offsets.get(i, 0) for i in range(max(offsets, default=-1) + 1)])
        part = bytearray(size + (-(self.size + size) % 8 if wide else 0))
        handle = self.size + len(part)
        struct.pack_into("<i", part, 0, vtable - handle)
        for index, code, value in present:
            at = offsets[index]
            struct.pack_into("<" + (code or "I"), part, at, value if code else handle - at - value)
        self.tables += 1
        return self.add(bytes(part))

    def _with_weights_outside(self, table: Document, weights_at: int) -> Document:
        table = dict(table)
        for field, (offset, size) in _OUTSIDE.items():
            if (data := table.pop(field, None)) is not None:
                table |= {offset: weights_at + self.weight(data), size: data.nbytes}
        return table

    def _child(self, type: str, value: Any) -> int:
        if isinstance(value, Data):
            return 4 - self.weight(value)
        if isinstance(value, Packed):
            return self.offsets(value.handles)
        if type == "string":
            return self.string(value)
        if type in (ALIGNED, "[uint8]"):
            return self._vector(len(value), bytes(value), 8)
        if not type.startswith("["):
            return self.table(type, value)
        if type[1:-1] in SCALARS:
            return self.numbers(value, SCALARS[type[1:-1]])
        return self.offsets([self._child(type[1:-1], item) for item in value])

    def finish(self, document: Document) -> None:
        root = self.table(ROOT, document)
        self.add(bytes(-self.size % 8))
        self.add(struct.pack("<I", self.size + 8 - root) + IDENTIFIER)

    def write(self, out: BinaryIO, progress: Progress) -> None:
        progress.begin("writing", self.weights_size)
        reserve(out, self.size + self.weights_size)
        out.write(self.backwards[::-1])
        end = 0
        for data, start in self.weights:
            length = struct.pack("<I", data.nbytes) if self.weights_at is None else b""
            out.write(length.rjust(start - end, b"\0"))
            for chunk in data.chunks():
                progress.done += out.write(chunk)
            end = start + data.nbytes
        out.write(bytes(-end % 8))
