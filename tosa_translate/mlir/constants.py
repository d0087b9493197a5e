"""From a constant in any of MLIR's spellings to the bytes of a file. Large ones stay unread."""

from __future__ import annotations

import binascii
import math
import re
from array import array
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .. import elements
from ..data import CHUNK, Buffer, Data
from ..dtypes import BLOCK_LENGTH, BOOL, F32, F64, INDEX, SCALE, SHAPE, SIGNED_OF, DType
from ..errors import Refusal, brief
from ..graph import DYNAMIC, Shape, Tensor, TensorType
from ..limits import MAX_RANK, MAX_SPLAT_BYTES
from .generic import Generic, Literal
from .strings import decoded

_READ_AT_ONCE = 1024  # bytes. Rules read small constants, so their faults must be known by then.
_SHORT = 256  # bytes of input, up to which equal constants are found
_SHORT_LIST = 1 << 14
_LONGEST_NUMBER = 2048  # any f64 in full is shorter, and Python will not print a longer integer
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[],"))
_NO_BRACKETS = bytes.maketrans(b"[]", b"  ")
_WORDS = {b"true": 1, b"false": 0}
_EXPORT_AGAIN = "export the model again, with its weights"


class Unread(NamedTuple):
    """The attribute that stands for a constant's data."""

    literal: int | None  # None: that of its operation
    type: TensorType
    scales: str | None  # the list that a block-scaled constant has in its type


class Constants:
    def __init__(self, generic: Generic) -> None:
        self.generic, self.source = generic, generic.source
        self._splat_bytes = 0
        self._read: dict[object, tuple[Data, Data | None]] = {}

    def fill(self, tensor: Tensor, value: object, origin: int) -> None:
        """Gives a tensor the data of an attribute. The two types may differ in signedness."""
        generic, literal = self.generic, None
        if isinstance(value, Unread) and value.literal is None:
            literal = generic.literal_of.get(origin)
        elif isinstance(value, Unread) and (value.literal or 0) < len(generic.literals):
            literal = generic.literals[value.literal or 0]
        if literal is None or not isinstance(value, Unread):
            raise Refusal(
                f"its value must be a dense tensor, not {brief(value)}", condition="value"
            )
        if value.type != tensor.type:
            tensor.type = _reconciled(value.type, tensor.type)
        form, start, end, resource = literal
        content = self.source.content[start:end] if end - start < _SHORT else start
        key = form, resource, content, value.type, value.scales  # equal constants share their data
        if (found := self._read.get(key)) is None:
            found = self._read[key] = self._data(literal, value.type, value.scales)
        self._splat_bytes += found[0].nbytes if found[0].pattern else 0
        if self._splat_bytes > MAX_SPLAT_BYTES:
            self._splat_bytes -= found[0].nbytes
            message = f"splats expand past the limit of {MAX_SPLAT_BYTES >> 30} GiB"
            raise Refusal(message, "a file holds each in full; broadcast a small constant instead")
        tensor.data, tensor.scale_data = found

    def _data(
        self, literal: Literal, type: TensorType, scales: str | None
    ) -> tuple[Data, Data | None]:
        dtype, count = type.dtype.element, type.size
        if not dtype.bits:
            raise Refusal(f"TOSA has no type {brief(dtype)}", "convert it before the export")
        if not type.is_static or len(type.shape or ()) > MAX_RANK:
            raise Refusal(f"a constant must have a fixed shape, of rank {MAX_RANK} or less")
        if literal.form == "resource":
            data = self._resource(literal.resource, dtype, count)
        elif literal.form == "list":
            data = self._list(literal, dtype, type.shape or ())
        elif literal.form in ("hex", "raw"):
            data = self._dense(self._bytes(literal), dtype, count, literal.form == "raw")
        else:
            raise Refusal("its data is not numbers", _EXPORT_AGAIN)
        if data.nbytes <= _READ_AT_ONCE and data.pattern is None and literal.form != "list":
            data = Data.of(data.read())
        return data, _scales(scales, count) if dtype is not type.dtype else None

    def _bytes(self, literal: Literal) -> Data:
        start, end = literal.start, literal.end
        if literal.form == "raw":
            return self.source.data(start, end)

        def chunks() -> Iterator[Buffer]:
            for index, digits in enumerate(self.source.chunks(start, end, 2 * CHUNK)):
                try:
                    yield binascii.a2b_hex(digits)
                except binascii.Error:
                    wrong = re.search(rb"[^0-9a-fA-F]|\Z", digits)
                    at = start + index * 2 * CHUNK + (wrong.start() if wrong else 0)
                    raise self.generic.error(at, "expected a hex digit", _EXPORT_AGAIN) from None

        if (end - start) % 2:
            raise Refusal("its data has an odd number of hex digits", _EXPORT_AGAIN)
        return Data((end - start) // 2, chunks)

    def _resource(self, name: bytes, dtype: DType, count: int) -> Data:
        literal, shown = self.generic.resources.get(name), brief(decoded(name))
        if literal is None or literal.form == "other":
            help = "print the module without large_elements_limit or --mlir-elide-* options"
            raise Refusal(f"the data of resource '{shown}' was elided", help, "elided")
        if literal.form == "hex":  # its first four bytes are an alignment
            literal = literal._replace(start=min(literal.start + 8, literal.end))
        stored = self._bytes(literal)
        if stored.nbytes == count * dtype.width:
            return _packed(stored, dtype, count)
        if stored.nbytes == dtype.nbytes(count):
            return elements.tidied(dtype, stored, count)
        needed = count * dtype.width
        message = f"resource '{shown}' has {stored.nbytes} bytes, and its type needs {needed}"
        raise Refusal(message, _EXPORT_AGAIN, "resource length")

    def _dense(self, stored: Data, dtype: DType, count: int, in_bytecode: bool) -> Data:
        if dtype is BOOL and count > 1:
            return self._dense_bool(stored, count, in_bytecode)
        if stored.nbytes == count * dtype.width:
            return _packed(stored, dtype, count)
        if stored.nbytes == dtype.width:
            return self._splat(stored.read(), dtype, count)
        message = f"its data has {stored.nbytes} bytes, and its type needs {count * dtype.width}"
        raise Refusal(message, _EXPORT_AGAIN, "data length")

    def _dense_bool(self, stored: Data, count: int, in_bytecode: bool) -> Data:
        """Eight to a byte in bytecode, and in text up to LLVM 22; then a byte for each."""
        only = stored.read() if stored.nbytes == 1 else b""
        if only == b"\x01" and count <= 8 and not in_bytecode:
            message = '"0x01" is all true from LLVM 23 on, and one true up to LLVM 22'
            raise Refusal(message, "write the constant as a list, or export bytecode")
        if only in (b"\x00", b"\xff") or (only == b"\x01" and count > 8):
            return self._splat(only, BOOL, count)
        if stored.nbytes == count:
            return _packed(stored, BOOL, count)
        if stored.nbytes == (count + 7) // 8:
            from ..packing import spread

            return stored.map(lambda piece: spread(1, piece).data, count)
        message = f"its data has {stored.nbytes} bytes, for {count} bools"
        raise Refusal(message, _EXPORT_AGAIN, "data length")

    def _splat(self, element: bytes, dtype: DType, count: int) -> Data:
        if dtype.bits >= 8:
            return Data.splat(
                element.translate(elements.TO_BOOL) if dtype is BOOL else element,
                dtype.nbytes(count),
            )
        whole, last = (_packed(Data.of(element * n), dtype, n).read() for n in (4, count % 4))
        return Data.splat(whole, dtype.nbytes(count), last)

    def _list(self, literal: Literal, dtype: DType, shape: Shape) -> Data:
        count, is_short = math.prod(shape), literal.end - literal.start <= _SHORT_LIST
        held = [_uncommented(self.source.content[literal.start : literal.end])] if is_short else []
        structure = b"".join(
            [p.translate(None, _NOT_STRUCTURE) for p in held or self._pieces(literal)]
        )
        if not structure and (word := b"".join(held or self._pieces(literal)).strip()):
            return self._splat(_list_items(word, dtype), dtype, count)
        if count == 0 and not structure.strip(b"[],"):
            return Data.of(b"")
        if not 0 < count <= len(structure) or structure != _structure(shape):
            message = f"its list does not have the shape of {brief(TensorType(dtype, shape))}"
            raise Refusal(message, condition="list")
        if is_short:
            return _packed(Data.of(_list_items(held[0], dtype)), dtype, count)

        def chunks() -> Iterator[Buffer]:
            try:
                yield from (_list_items(piece, dtype) for piece in self._pieces(literal))
            except Refusal as refusal:
                raise self.generic.error(literal.start, refusal.message) from None

        return _packed(Data(count * dtype.width, chunks), dtype, count)

    def _pieces(self, literal: Literal) -> Iterator[bytes]:
        """A list's text without comments, cut after commas."""
        held = b""
        for chunk in self.source.chunks(literal.start, literal.end):
            held = _uncommented(held + chunk)
            comment = held.find(b"//")
            cut = held.rfind(b",", 0, len(held) if comment < 0 else comment) + 1
            if cut:
                yield held[:cut]
            held = held[cut:]
        yield held


def _reconciled(given: TensorType, declared: TensorType) -> TensorType:
    signless = [SIGNED_OF.get(dtype, dtype) for dtype in (given.dtype, declared.dtype)]
    same_bits = signless[0] == signless[1] or signless == [INDEX, SHAPE]
    sizes = given.shape if declared.shape is None else declared.shape
    fits = len(sizes or ()) == len(given.shape or ()) and all(
        size in (other, DYNAMIC) for size, other in zip(sizes or (), given.shape or (), strict=True)
    )
    if not (same_bits and fits):
        message = f"its data is a {brief(given)}, and its type {brief(declared)}"
        raise Refusal(message, "make the two agree", "data type")
    return TensorType(declared.dtype, given.shape)


def _uncommented(text: bytes) -> bytes:
    return re.sub(rb"//[^\r\n]*[\r\n]", b" ", text) if b"//" in text else text


def _list_items(text: bytes, dtype: DType) -> bytes:
    """Of a piece of a list. From LLVM 23 each item may have its type."""
    untyped = re.sub(rb":\s*\w+", b"", text) if b":" in text else text
    return _numbers(untyped.translate(_NO_BRACKETS).removesuffix(b",").split(b","), dtype)


def _structure(shape: Shape) -> bytes:
    """The brackets and commas of a list of that shape."""
    structure = b""
    for size in reversed(shape):
        structure = b"[" + (structure + b",") * (size - 1) + structure + b"]"
    return structure


def _numbers(words: list[bytes], dtype: DType) -> bytes:
    """Whole bytes for each. Like MLIR, this reads a float as a double, and rounds that."""
    if dtype in (F32, F64):
        try:
            return array("f" if dtype is F32 else "d", map(float, words)).tobytes()
        except ValueError:
            pass  # some are bit patterns
    return b"".join([_bits(word.strip(), dtype).to_bytes(dtype.width, "little") for word in words])


def _bits(word: bytes, dtype: DType) -> int:
    is_hex = word.lstrip(b"-").startswith(b"0x")
    try:
        if len(word) > _LONGEST_NUMBER:
            raise ValueError
        if dtype.floating and not is_hex:
            return elements.to_bits(dtype, float(word))
        number = (
            _WORDS[word] if word in _WORDS and dtype is BOOL else int(word, 16 if is_hex else 10)
        )
    except ValueError:
        raise Refusal(f"'{brief(decoded(word), 40)}' is no {dtype}", condition="number") from None
    if not dtype.floating and (dtype.category != "unsigned" or number >= 0):
        return elements.to_bits(dtype, number)
    if not 0 <= number < 1 << dtype.bits:
        raise Refusal(f"{brief(decoded(word), 40)} does not fit {dtype}", condition="number")
    return number


def _packed(stored: Data, dtype: DType, count: int) -> Data:
    """From MLIR's whole bytes for each element."""
    if dtype is BOOL:
        return elements.tidied(dtype, stored, count)
    if dtype.bits < 8:
        from ..packing import squeeze

        return stored.map(partial(squeeze, dtype.bits), dtype.nbytes(count))
    return stored


def _scales(text: str | None, count: int) -> Data:
    if text is None:
        raise Refusal("a block-scaled constant has no scales in its type", _EXPORT_AGAIN)
    scales = _list_items(text.encode(), SCALE)
    if len(scales) * BLOCK_LENGTH != count:
        message = f"it has {len(scales)} scales for {count} values, not one for each {BLOCK_LENGTH}"
        raise Refusal(message, _EXPORT_AGAIN, "scales")
    return Data.of(scales)
