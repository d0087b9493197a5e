"""From a constant in any of MLIR's spellings to the bytes of a file. Large ones stay unread."""

import binascii
import math
import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ...ir import elements
from ...ir.dtypes import BLOCK_LENGTH, BOOL, INDEX, SCALE, SHAPE, SIGNED_OF, DType
from ...ir.graph import DYNAMIC, Shape, Tensor, TensorType
from ...support.data import CHUNK, Buffer, Data
from ...support.diagnostics import Refusal, brief
from ...support.limits import MAX_RANK, MAX_SPLAT_BYTES
from ...support.string_literals import decoded
from .generic import Generic, Literal
from .lists import list_items, list_pieces, plain_list, structure_for, structure_of, uncommented
from .origins import input_error

_READ_AT_ONCE = 1024  # bytes. Shape functions read small constants, and expect no faults then.
_SHORT = 256  # bytes of input, up to which equal constants are found
_MOST_REMEMBERED = 4096
_SHORT_LIST = 1 << 14
_EXPORT_AGAIN = "export the model again, with its weights"


class Unread(NamedTuple):
    """The attribute that stands for a constant's data."""

    literal: int
    type: TensorType
    scales: str | None  # the list that a block-scaled constant has in its type


OWN_LITERAL = "#lifted<>"
"""The attribute of a constant whose data is the literal of its line."""


class Constants:
    """The data that it gives holds on to the source, and to nothing else of the front end."""

    def __init__(self, generic: Generic) -> None:
        self.generic, self.source = generic, generic.source
        self._error = partial(input_error, generic.source, generic.origins.is_text)
        self._expanded_bytes = self._last_start = 0
        # Equal constants share their data. Of the small ones, only the recent are remembered.
        self._large: dict[object, tuple[Data, Data | None]] = {}
        self._small: dict[object, tuple[Data, Data | None]] = {}

    def fill(self, tensor: Tensor, value: object) -> None:
        """Gives a tensor the data of an attribute."""
        if not isinstance(value, Unread) or value.literal >= len(self.generic.literals):
            message = f"its value must be a dense tensor, not {brief(value)}"
            raise Refusal(message, condition="value")
        self.fill_from(tensor, self.generic.literals[value.literal], value.type, value.scales)

    def fill_from(
        self, tensor: Tensor, literal: Literal, type: TensorType, scales: str | None = None
    ) -> None:
        """`type` is the literal's. The tensor's may differ from it in signedness."""
        if type != tensor.type:
            tensor.type = _reconciled(type, tensor.type)
        encoding, start, end, resource, parts = literal
        content = self.source.content[start:end] if end - start < _SHORT else start
        if start > self._last_start + CHUNK:
            self.source.passed(start - self._last_start)
            self._last_start = start
        key = encoding, content, resource, parts, type, scales
        if (found := self._small.get(key) or self._large.get(key)) is None:
            is_short_list = encoding == "list" and isinstance(content, bytes)
            plain = is_short_list and plain_list(content, type)
            found = (plain, None) if plain else self._data(literal, type, scales)
            if len(self._small) > _MOST_REMEMBERED:
                self._small.clear()
            (self._small if found[0].nbytes <= _SHORT else self._large)[key] = found
        if found[0].pattern or encoding == "sparse":
            if self._expanded_bytes + found[0].nbytes > MAX_SPLAT_BYTES:
                message = f"splats expand past the limit of {MAX_SPLAT_BYTES >> 30} GiB"
                help = "a file holds each in full; broadcast a small constant instead"
                raise Refusal(message, help)
            self._expanded_bytes += found[0].nbytes
        tensor.data, tensor.scale_data = found

    def _data(
        self, literal: Literal, type: TensorType, scales: str | None
    ) -> tuple[Data, Data | None]:
        dtype, count = type.dtype.element, type.size
        if not dtype.bits:
            raise Refusal(f"TOSA has no type {brief(dtype)}", "convert it before the export")
        if not type.is_static or len(type.shape or ()) > MAX_RANK:
            raise Refusal(f"a constant must have a fixed shape, of rank {MAX_RANK} or less")
        if literal.encoding == "resource":
            data = self._resource(literal.resource, dtype, count)
        elif literal.encoding == "list":
            data = self._list(literal, dtype, type.shape or ())
        elif literal.encoding == "sparse":
            data = self._sparse(literal, dtype, type.shape or ())
        elif literal.encoding in ("hex", "raw"):
            data = self._dense(self._bytes(literal), dtype, count, literal.encoding == "raw")
        else:
            raise Refusal("its data is not numbers", _EXPORT_AGAIN)
        if data.nbytes <= _READ_AT_ONCE and data.pattern is None and literal.encoding != "list":
            data = Data.of(data.read())
        return data, _scales(scales, count) if dtype is not type.dtype else None

    def _bytes(self, literal: Literal) -> Data:
        source, error, start, end = self.source, self._error, literal.start, literal.end
        if literal.encoding == "raw":
            return source.data(start, end)

        def chunks() -> Iterator[Buffer]:
            for index, digits in enumerate(source.chunks(start, end, 2 * CHUNK)):
                try:
                    yield binascii.a2b_hex(digits)
                except binascii.Error:
                    wrong = re.search(rb"[^0-9a-fA-F]|\Z", digits)
                    at = start + index * 2 * CHUNK + (wrong.start() if wrong else 0)
                    raise error(at, "expected a hex digit", _EXPORT_AGAIN) from None

        if (end - start) % 2:
            raise Refusal("its data has an odd number of hex digits", _EXPORT_AGAIN)
        return Data((end - start) // 2, chunks)

    def _sparse(self, literal: Literal, dtype: DType, shape: Shape) -> Data:
        from .literals import whole_bytes
        from .sparse import densified

        indices: tuple[int, ...] = ()
        values = b""
        if literal.parts:
            indices = self._indices(literal.parts[0])
            if len(indices) == 1:  # a splat
                indices *= len(shape)
            count, rest = divmod(len(indices), len(shape)) if shape else (1, len(indices))
            if rest:
                raise Refusal(f"each of its indices must have {len(shape)} numbers")
            given = self._data(literal.parts[1], TensorType(dtype, (count,)), None)[0]
            values = whole_bytes(given, dtype, count).read()
        return _packed(densified(indices, values, shape, dtype.width), dtype, math.prod(shape))

    def _indices(self, literal: Literal) -> tuple[int, ...]:
        if literal.encoding == "list":
            text = b"".join(list_pieces(self.source, literal.start, literal.end))
            stored = list_items(text, INDEX) if text.strip(b"[] \t\r\n") else b""
        else:
            stored = self._bytes(literal).read()
        return struct.unpack_from(f"<{len(stored) // INDEX.width}q", stored)

    def _resource(self, name: bytes, dtype: DType, count: int) -> Data:
        literal, shown = self.generic.resources.get(name), brief(decoded(name))
        if literal is None or literal.encoding == "other":
            help = "print the module without large_elements_limit or --mlir-elide-* options"
            raise Refusal(f"the data of resource '{shown}' was elided", help, "elided")
        if literal.encoding == "hex":  # its first four bytes are an alignment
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
            from ...ir.packing import spread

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
        error, count, start, end = self._error, math.prod(shape), literal.start, literal.end
        pieces = partial(list_pieces, self.source, start, end)
        if is_short := end - start <= _SHORT_LIST:
            text = uncommented(self.source.content[start:end])
            structure = structure_of(text)
        else:
            structure = b"".join(map(structure_of, pieces()))
            text = b"" if structure else b"".join(pieces())
        if not structure and text.strip():
            return self._splat(list_items(text, dtype), dtype, count)
        if count == 0 and not structure.strip(b"[],"):
            return Data.of(b"")
        if not 0 < count <= len(structure) or structure != structure_for(shape):
            message = f"its list does not have the shape of {brief(TensorType(dtype, shape))}"
            raise Refusal(message, condition="list")
        if is_short:
            return _packed(Data.of(list_items(text, dtype)), dtype, count)

        def chunks() -> Iterator[Buffer]:
            try:
                yield from (list_items(piece, dtype) for piece in pieces())
            except Refusal as refusal:
                raise error(start, refusal.message) from None

        return _packed(Data(count * dtype.width, chunks), dtype, count)


def _reconciled(given: TensorType, declared: TensorType) -> TensorType:
    if declared.dtype is SHAPE and given.dtype is INDEX and given.shape == declared.shape:
        return declared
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


def _packed(stored: Data, dtype: DType, count: int) -> Data:
    """From MLIR's whole bytes for each element."""
    if dtype is BOOL:
        return elements.tidied(dtype, stored, count)
    if dtype.bits < 8:
        from ...ir.packing import squeeze

        return stored.map(partial(squeeze, dtype.bits), dtype.nbytes(count))
    return stored


def _scales(text: str | None, count: int) -> Data:
    if text is None:
        raise Refusal("a block-scaled constant has no scales in its type", _EXPORT_AGAIN)
    scales = list_items(text.encode(), SCALE)
    if len(scales) * BLOCK_LENGTH != count:
        message = f"it has {len(scales)} scales for {count} values, not one for each {BLOCK_LENGTH}"
        raise Refusal(message, _EXPORT_AGAIN, "scales")
    return Data.of(scales)
