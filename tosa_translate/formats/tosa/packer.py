"""Packs a document as a flatbuffer, and streams the weights behind it.

The `flatbuffers` library would take 35 µs for each operator, hold the weights, and import numpy.
Like it, this works back to front, for offsets must point forward. A handle is the distance from
the start of something to the end of the tables; that of a weight is negative.
"""

import struct
from array import array
from collections.abc import Iterable, Sequence
from itertools import islice
from operator import sub
from typing import Any, BinaryIO, NamedTuple

from ...support.data import CHUNK, Data
from ...support.output import reserve
from ...support.progress import Progress
from .schema import ALIGNED, IDENTIFIER, ROOT, SCALARS, UNION, Document, current

GREATEST_FLATBUFFER = 2**31 - 1
LEAST_SHARED_BYTES = 16 << 10
"""From this size on, data that several tensors have is written once, and they all point to it."""

STRING_ENDS = (bytes(4), bytes(3), bytes(2), bytes(1))
"""A string's NUL and padding, by its length modulo 4."""

_word = struct.Struct(">I").pack  # backwards
_OUTSIDE = {"data": ("offset", "size"), "scale_data": ("scale_offset", "scale_size")}


class Packed(NamedTuple):
    """In a document, stands for tables that are packed already, or as this is iterated."""

    handles: Iterable[int]


class Packer:
    def __init__(self, weights_at: int | None = None) -> None:
        """With `weights_at`, weights lie outside the flatbuffer, from that offset on."""
        self.schema = current()
        self.weights_at = weights_at
        self.backwards = bytearray()  # the tables, from their last byte to their first
        self.weights: list[tuple[Data, int]] = []  # and its start, from the end of the tables
        self.weights_size = 0
        self._large: dict[Data, int] = {}
        self.tables = 0
        self._numbers: dict[str, dict[tuple[int, ...], int]] = {c: {} for c in SCALARS.values()}
        self._vtables: dict[bytes, int] = {}

    @property
    def size(self) -> int:
        return len(self.backwards)

    def add(self, part: bytes) -> int:
        self.backwards += part[::-1]
        return len(self.backwards)

    def _vector(self, count: int, content: bytes, alignment: int = 4) -> int:
        out = self.backwards
        out += bytes(-(len(out) + len(content)) % alignment) + content[::-1] + _word(count)
        return len(out)

    def string(self, text: str) -> int:
        out, encoded = self.backwards, text.encode()
        out += STRING_ENDS[len(encoded) & 3] + encoded[::-1] + _word(len(encoded))
        return len(out)

    def numbers(self, values: Sequence[int], code: str = "i") -> int:
        known, key = self._numbers[code], tuple(values)
        if (handle := known.get(key)) is None:
            content = struct.pack(f"<{len(key)}{code}", *key)
            handle = known[key] = self._vector(len(key), content)
        return handle

    def offsets(self, handles: Sequence[int]) -> int:
        count = len(handles)
        offsets = map(sub, range(self.size + 4, self.size + 4 * count + 4, 4), reversed(handles))
        while some := list(islice(offsets, 4096)):
            self.backwards += struct.pack(f">{len(some)}I", *some)
        return self.add(struct.pack("<I", count))

    def weight(self, data: Data) -> int:
        """Where its first byte will lie. Inside the flatbuffer, its length comes before that."""
        if data in self._large:
            return self._large[data]
        start = self.weights_size + (4 if self.weights_at is None else 0)
        start += -start % 8
        self.weights.append((data, start))
        self.weights_size = start + data.nbytes
        if data.nbytes >= LEAST_SHARED_BYTES:
            self._large[data] = start
        return start

    def vtable(self, table_size: int, offsets: Sequence[int]) -> int:
        part = struct.pack(f"<{2 + len(offsets)}H", 4 + 2 * len(offsets), table_size, *offsets)
        if part not in self._vtables:
            self._vtables[part] = self.add(part + bytes(len(part) % 4))
        return self._vtables[part]

    def table(self, name: str, table: Document) -> int:
        if self.weights_at is not None and name == "TosaTensor":
            table = self._with_weights_outside(table, self.weights_at)
        present = []  # an id, a struct code, and a value or a handle
        for index, (field, type, default) in enumerate(self.schema.fields(name)):
            if (value := table.get(field)) is None or value == default:
                continue
            if not (code := self.schema.code(type) or ""):
                value = self._child(table["attribute_type"] if type == UNION else type, value)
            elif type in self.schema.enums:
                value = self.schema.enums[type][value]
            present.append((index, code, value))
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
            return self.offsets(array("q", value.handles))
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
        for end in range(self.size, 0, -CHUNK):
            out.write(self.backwards[max(0, end - CHUNK) : end][::-1])
        end = 0
        for data, start in self.weights:
            length = struct.pack("<I", data.nbytes) if self.weights_at is None else b""
            out.write(length.rjust(start - end, b"\0"))
            for chunk in data.chunks():
                progress.done += out.write(chunk)
            end = start + data.nbytes
        out.write(bytes(-end % 8))
