"""The numbers, sections, strings and resources of MLIR bytecode. No length is trusted."""

from __future__ import annotations

import itertools

from ....support.diagnostics import TranslationError, brief
from ....support.string_literals import decoded
from ..generic import Generic, Literal

NEWEST_VERSION = 6
STRINGS, DIALECTS, ENTRIES, ENTRY_OFFSETS, IR, RESOURCES, RESOURCE_OFFSETS, _, PROPERTIES = range(9)

_TRAILING_ZEROS = [8] + [(byte & -byte).bit_length() - 1 for byte in range(1, 256)]
_ODD, _HALVED = bytes(range(1, 256, 2)), bytes(byte >> 1 for byte in range(256))


class Stream:
    """A stretch of the file, read from the front."""

    __slots__ = ("at", "content", "end", "out")

    def __init__(self, out: Generic, start: int, end: int) -> None:
        self.out, self.content, self.at, self.end = out, out.source.content, start, end

    def error(self, message: str) -> TranslationError:
        return self.out.error(min(self.at, self.end), f"damaged bytecode: {message}")

    def byte(self) -> int:
        if self.at >= self.end:
            raise self.error("it ends too early")
        self.at += 1
        return self.content[self.at - 1]

    def byte_before_number(self) -> int:
        """Passes over the number. The next read finds out if it reached past the end."""
        at = self.at
        if at + 1 >= self.end:
            raise self.error("it ends too early")
        self.at = at + 2 + _TRAILING_ZEROS[self.content[at + 1]]
        return self.content[at]

    def number(self) -> int:
        at, content = self.at, self.content
        if at < self.end:
            first = content[at]
            if first & 1:
                self.at = at + 1
                return first >> 1
            more = _TRAILING_ZEROS[first]
            self.at = end = at + 1 + more
            if end <= self.end:
                if more <= 2:  # much faster than the general way, and enough for most models
                    high = content[at + 2] << 16 if more == 2 else 0
                    return (first | content[at + 1] << 8 | high) >> more + 1
                return int.from_bytes(content[at:end], "little") >> (more + 1 if first else 8)
        raise self.error("it ends too early")

    def signed(self) -> int:
        number = self.number()
        return number >> 1 ^ -(number & 1)

    def flagged(self) -> tuple[int, int]:
        return divmod(self.number(), 2)

    def count(self) -> int:
        """Of items that follow, each at least a byte long."""
        return self.bounded(self.number())

    def bounded(self, count: int) -> int:
        if count > self.end - self.at:
            raise self.error(f"a length of {count} reaches past the end")
        return count

    def numbers(self, count: int | None = None) -> list[int]:
        """Their count comes first, unless it is given."""
        count = self.count() if count is None else self.bounded(count)
        if not (short := self.content[self.at : self.at + count]).translate(None, _ODD):
            self.at += count
            return list(short.translate(_HALVED))
        return [self.number() for _ in range(count)]

    def index(self, length: int, what: str) -> int:
        return self.checked(self.number(), length, what)

    def checked(self, index: int, length: int, what: str) -> int:
        if index >= length:
            raise self.error(f"there is no {what} number {index}")
        return index

    def take(self, length: int) -> Stream:
        self.at += self.bounded(length)
        return Stream(self.out, self.at - length, self.at)

    def rest(self) -> bytes:
        return self.content[self.at : self.end]

    def align(self, alignment: int) -> None:
        if not alignment or alignment & alignment - 1:
            raise self.error(f"an alignment of {alignment}")
        self.take(-self.at % alignment)

    def section(self) -> tuple[int, Stream]:
        identity, length = self.byte(), self.number()
        if identity & 0x80:
            self.align(self.number())
        return identity & 0x7F, self.take(length)

    def blob(self, length: int) -> Literal:
        self.out.source.skipped(length)
        return Literal("raw", self.take(length).at, self.at)


class Container:
    def __init__(self, out: Generic) -> None:
        self.out = out
        stream = Stream(out, 4, len(out.source.content))
        self.version = stream.number()
        producer = stream.content[stream.at : stream.at + 256].partition(b"\0")[0]
        self.producer = brief(decoded(producer))
        stream.take(len(producer) + 1)
        if self.version > NEWEST_VERSION:
            message = (
                f"bytecode version {self.version}, from {self.producer}, is newer than we read"
            )
            raise out.error(4, message, "export text, or add --emit-bytecode-version=4")
        self._sections: dict[int, Stream] = {}
        while stream.at < stream.end:
            identity, section = stream.section()
            if identity > PROPERTIES or self._sections.setdefault(identity, section) is not section:
                raise section.error(f"section {identity} is unknown, or there twice")
        for identity in STRINGS, DIALECTS, ENTRIES, ENTRY_OFFSETS, IR:
            if identity not in self._sections:
                raise stream.error(f"it ends too early, without section {identity}")
        self._read_strings(self.section(STRINGS))
        self._read_dialects(self.section(DIALECTS))
        self._read_resources(self.section(RESOURCE_OFFSETS), self.section(RESOURCES))

    def section(self, identity: int) -> Stream:
        return self._sections.get(identity) or Stream(self.out, 0, 0)

    def _read_strings(self, stream: Stream) -> None:
        lengths = stream.numbers()[::-1]
        stream.bounded(sum(lengths))
        self._string_starts = list(itertools.accumulate(lengths, initial=stream.at))

    def string_span(self, stream: Stream, index: int) -> tuple[int, int]:
        stream.checked(index, len(self._string_starts) - 1, "string")
        return self._string_starts[index], self._string_starts[index + 1] - 1

    def string(self, stream: Stream, index: int | None = None) -> bytes:
        """The one at `index`, or the one that the stream names next."""
        start, end = self.string_span(stream, stream.number() if index is None else index)
        return stream.content[start:end]

    def _name(self, stream: Stream, flagged_from: int) -> tuple[bytes, int]:
        index, flag = stream.flagged() if self.version >= flagged_from else (stream.number(), 0)
        return self.string(stream, index), flag

    def _read_dialects(self, stream: Stream) -> None:
        self.dialects: list[bytes] = []
        for _ in range(stream.count()):
            name, has_version = self._name(stream, flagged_from=1)
            self.dialects.append(name)
            if has_version:
                stream.section()
        if self.version >= 4:
            stream.number()
        self.operations: list[tuple[bytes, int]] = []  # a name, and whether it was registered
        while stream.at < stream.end:
            dialect = self.dialect(stream)
            for _ in range(stream.count()):
                name, registered = self._name(stream, flagged_from=5)
                self.operations.append((dialect + b"." + name, registered))

    def dialect(self, stream: Stream) -> bytes:
        return self.dialects[stream.index(len(self.dialects), "dialect")]

    def _read_resources(self, offsets: Stream, entries: Stream) -> None:
        self.resource_names: list[bytes] = []
        external = offsets.count() if offsets.end else 0
        for group in itertools.count():
            if offsets.at == offsets.end:
                return
            owner = self.string(offsets) if group < external else self.dialect(offsets)
            for _ in range(offsets.count()):
                name, entry, kind = (
                    self.string(offsets),
                    entries.take(offsets.number()),
                    offsets.byte(),
                )
                if group >= external:
                    self.resource_names.append(name)
                    if owner == b"builtin" and kind == 0 and entry.at < entry.end:
                        alignment, length = entry.number(), entry.number()
                        entry.align(alignment)
                        self.out.resources[name] = entry.blob(length)
