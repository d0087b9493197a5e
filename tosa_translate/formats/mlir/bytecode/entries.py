"""The attributes and types of MLIR bytecode, as text. Each is decoded when it is first needed."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import accumulate

from ....ir import elements
from ....ir.dtypes import BY_MLIR, F64, INDEX
from ....support.limits import MAX_BRACKET_NESTING
from ....support.string_literals import quote
from ..generic import Literal
from ..origins import MOST_LABEL_BYTES
from .container import ENTRIES, ENTRY_OFFSETS, Container, Stream

ARRAY, DICTIONARY, STRING, TYPED_STRING, SYMBOL, _, TYPE, UNIT, INTEGER, FLOAT = range(10)
CALL_SITE, FILE_LOCATION, FUSED, FUSED_WITH_METADATA, NAME_LOCATION = range(10, 15)
RESOURCE, DENSE_ARRAY, DENSE, DENSE_STRINGS, SPARSE, _, FILE_RANGE = range(16, 23)
TEXT = -1
"""In place of a code: the entry is its MLIR text."""

_INTEGER_TYPE, _FUNCTION, _TENSOR, _ENCODED_TENSOR, _UNRANKED = 0, 2, 13, 14, 18
# fmt: off
_PLAIN_TYPES = {
    1: b"index", 3: b"bf16", 4: b"f16", 5: b"f32", 6: b"f64", 7: b"f80", 8: b"f128", 12: b"none",
    22: b"f8E5M2", 24: b"f8E4M3FN", 29: b"f4E2M1FN", 30: b"f6E2M3FN", 31: b"f6E3M2FN",
    32: b"f8E8M0FNU", 35: b"!tosa.mxint8",
}
# fmt: on
_OTHER_TYPES = {9: b"complex", 10: b"memref", 11: b"memref", 15: b"tuple", 19: b"vector"}
_PER_TENSOR = 4  # of the quant dialect's types
_LONGEST_INLINE = 40
_UNKNOWN = b"#bytecode.unknown"


class Entries:
    def __init__(self, container: Container) -> None:
        self.container, self.out = container, container.out
        offsets, data = container.section(ENTRY_OFFSETS), container.section(ENTRIES)
        self.attribute_count, self.type_count = offsets.count(), offsets.count()
        self._starts, self._dialects = [data.at], list[bytes | None]()  # None: it is text
        while offsets.at < offsets.end:
            dialect = container.dialect(offsets)
            sizes = offsets.numbers()
            self._starts += accumulate([size >> 1 for size in sizes], initial=self._starts.pop())
            self._dialects += [dialect if size & 1 else None for size in sizes]
        data.take(self._starts[-1] - data.at)
        if len(self._dialects) != self.attribute_count + self.type_count:
            raise offsets.error("the counts of attributes and types are wrong")
        self._texts: dict[int, bytes] = {}
        self._depth = 0

    def _open(self, entry: int) -> tuple[bytes | None, int, Stream]:
        stream, dialect = Stream(self.out, *self._starts[entry : entry + 2]), self._dialects[entry]
        return dialect, stream.number() if dialect in (b"builtin", b"quant") else TEXT, stream

    def code(self, index: int) -> int | None:
        """Of a builtin attribute; TEXT; or None."""
        dialect, code, _ = self._open(index) if index < self.attribute_count else (b"", 0, None)
        return code if dialect in (b"builtin", None) else None

    def attribute(self, stream: Stream, index: int | None = None) -> bytes:
        """The one at `index`, or the one that the stream names next."""
        index = stream.number() if index is None else index
        stream.checked(index, self.attribute_count, "attribute")
        return self._text(index, b"#", self._attribute)

    def type(self, stream: Stream, index: int | None = None) -> bytes:
        index = stream.number() if index is None else index
        stream.checked(index, self.type_count, "type")
        return self._text(self.attribute_count + index, b"!", self._type)

    def _text(self, entry: int, sigil: bytes, decode: Callable[[int, Stream], bytes]) -> bytes:
        if entry not in self._texts:
            dialect, code, stream = self._open(entry)
            self._depth += 1
            if self._depth > MAX_BRACKET_NESTING:
                raise stream.error("attributes or types nest without end")
            if dialect is None:
                text = _as_text(stream) or sigil + _UNKNOWN[1:]
            elif dialect == b"builtin":
                text = decode(code, stream)
            elif dialect == b"quant" and sigil == b"!":
                text = self._quantized(code, stream)
            else:
                text = b"%sbytecode.of<%s>" % (sigil, quote(dialect))
            self._depth -= 1
            # A long one may be used many times over.
            if len(text) > _LONGEST_INLINE and not text.startswith((b'"', b"#lifted")):
                text = self.out.aliases.define(b"%se%d" % (sigil, entry), text, self._starts[entry])
            self._texts[entry] = text
        return self._texts[entry]

    def dictionary(self, stream: Stream, index: int) -> list[bytes]:
        """The `name=value`s of an operation's attributes."""
        if self.code(index) != DICTIONARY:
            raise stream.error("an operation's attributes are no dictionary")
        return self._pairs(self._open(index)[2])

    def _pairs(self, stream: Stream) -> list[bytes]:
        return [
            self.attribute(stream) + b"=" + self.attribute(stream) for _ in range(stream.count())
        ]

    def _attribute(self, code: int, stream: Stream) -> bytes:
        if code == ARRAY:
            return b"[%s]" % b",".join([self.attribute(stream) for _ in range(stream.count())])
        if code == DICTIONARY:
            return b"{%s}" % b",".join(self._pairs(stream))
        if code in (STRING, TYPED_STRING):
            return quote(self.container.string(stream))
        if code in (SYMBOL, TYPE):
            return self.attribute(stream) if code == SYMBOL else self.type(stream)
        if code in (INTEGER, FLOAT):
            return self._number(self.type(stream), stream)
        if code == DENSE_ARRAY:
            return self._array(self.type(stream), stream)
        if code in (RESOURCE, DENSE, DENSE_STRINGS, SPARSE):
            type = self.type(stream)
            return self.out.lift(self._literal(code, stream)) + b":" + type
        return b"unit" if code == UNIT else _UNKNOWN

    def _literal(self, code: int, stream: Stream) -> Literal:
        if code == DENSE:
            return stream.blob(stream.number())
        if code == SPARSE:
            return Literal("sparse", parts=(self._dense_part(stream), self._dense_part(stream)))
        if code == RESOURCE:
            names = self.container.resource_names
            return Literal("resource", resource=names[stream.index(len(names), "resource")])
        is_splat = stream.number()  # to MLIR, the hex of an mxint8 constant is one string
        start, end = self.container.string_span(stream, stream.number())
        is_hex = is_splat and stream.content[start:end].startswith(b"0x")
        return Literal("hex", start + 2, end) if is_hex else Literal("other")

    def _dense_part(self, stream: Stream) -> Literal:
        """The indices or the values of a sparse constant."""
        if self.code(index := stream.number()) != DENSE:
            return Literal("other")
        part = self._open(index)[2]
        part.number()  # its type
        return self._literal(DENSE, part)

    def _number(self, type: bytes, stream: Stream) -> bytes:
        integer = re.fullmatch(rb"([su]?)i(\d+)", type)
        dtype = BY_MLIR.get(type.decode(errors="replace"))
        width = int(integer[2]) if integer else dtype.bits if dtype else 0
        if not 0 < width <= 64:
            return _UNKNOWN
        bits = (stream.byte() if width <= 8 else stream.signed()) & (1 << width) - 1
        if not integer and dtype is not INDEX:
            return b"0x%X:%s" % (bits, type)
        negative = bits >> width - 1 and not type.startswith(b"u")
        return b"%d:%s" % (bits - (1 << width) if negative else bits, type)

    def _array(self, type: bytes, stream: Stream) -> bytes:
        count, data = stream.number(), stream.take(stream.number()).rest()
        if type not in (b"i8", b"i16", b"i32", b"i64"):
            return _UNKNOWN
        dtype = BY_MLIR[type.decode()]
        if len(data) != dtype.nbytes(count):
            raise stream.error("an array's data does not fit its length")
        return b"[%s]" % b",".join([b"%d" % n for n in elements.unpack(dtype, data, count)])

    def _type(self, code: int, stream: Stream) -> bytes:
        if code == _INTEGER_TYPE:
            width, signedness = divmod(stream.number(), 4)
            return b"%si%d" % ({1: b"s", 2: b"u"}.get(signedness, b""), width)
        if code == _FUNCTION:
            inputs, results = ([self.type(stream) for _ in range(stream.count())] for _ in "io")
            return b"(%s)->(%s)" % (b",".join(inputs), b",".join(results))
        if code in (_TENSOR, _ENCODED_TENSOR):
            encoding = b"," + self.attribute(stream) if code == _ENCODED_TENSOR else b""
            sizes = [stream.signed() for _ in range(stream.count())]
            shape = b"".join([b"?x" if size == -(2**63) else b"%dx" % size for size in sizes])
            return b"tensor<%s%s%s>" % (shape, self.type(stream), encoding)
        if code == _UNRANKED:
            return b"tensor<*x%s>" % self.type(stream)
        return _PLAIN_TYPES.get(code) or b"!bytecode.%s" % _OTHER_TYPES.get(code, b"type%d" % code)

    def _quantized(self, code: int, stream: Stream) -> bytes:
        """Every kind but the calibrated one begins with its storage type."""
        if code not in (1, 2, 4, 5, 6):
            return b"!quant.calibrated"
        is_signed, storage = stream.number() & 1, self.type(stream)
        if integer := re.fullmatch(rb"[su]?i(\d+)", storage):
            storage = (b"i" if is_signed else b"u") + integer[1]
        if code != _PER_TENSOR:
            return b"!quant.any<%s>" % storage
        expressed, scale = self.type(stream), elements.from_bits(F64, stream.signed() % 2**64)
        return b"!quant.uniform<%s:%s, %r:%d>" % (storage, expressed, scale, stream.signed())

    def location_at(self, origin: int) -> bytes:
        """What stands inside an operation's `loc(...)`, cut short where it grows past all use."""
        operation = Stream(self.out, self.out.offsets[origin], len(self.out.source.content))
        operation.number()
        operation.byte()
        budget = MOST_LABEL_BYTES

        def spell(index: int, depth: int) -> bytes:
            nonlocal budget
            budget -= 16
            code = self.code(index) if budget > 0 and depth < MAX_BRACKET_NESTING else None
            if code is None:
                return b"unknown"
            stream = self._open(index)[2]
            if code == CALL_SITE:
                callee, caller = (spell(stream.number(), depth + 1) for _ in range(2))
                return b"callsite(%s at %s)" % (callee, caller)
            if code in (FUSED, FUSED_WITH_METADATA):
                return b"fused[%s]" % b", ".join([spell(i, depth + 1) for i in stream.numbers()])
            if code == NAME_LOCATION:
                name, child = self.attribute(stream), spell(stream.number(), depth + 1)
                return name if child == b"unknown" else b"%s(%s)" % (name, child)
            if code in (FILE_LOCATION, FILE_RANGE):
                file = self.attribute(stream)
                position = (
                    stream.numbers() if code == FILE_RANGE else [stream.number(), stream.number()]
                )
                line, column, *_ = *position, 0, 0
                return b"%s:%d:%d" % (file, line, column)
            return b"unknown"

        return spell(operation.number(), 0)


def _as_text(stream: Stream) -> bytes | None:
    """None unless it is surely one type or attribute, which cannot reach into the text around it.

    All that has a meaning for us passes. Another dialect may write what it likes.
    """
    text = stream.rest().removesuffix(b"\0")
    bare = re.sub(rb'"[^"\\]*(?:\\.[^"\\]*)*"|->', b"", text)
    for _ in range(MAX_BRACKET_NESTING):
        bare, found = re.subn(rb"[<(\[{][^][<>(){}\"/]*[]>)}]", b"", bare)
        if not found:
            break
    is_whole = re.fullmatch(rb"[#!]?[\w$.]+(?: : [!\w$.]+)?", bare)
    return text if is_whole and not re.search(rb"[\0-\x1f]", text) else None
