"""Reads the numbers of a constant that is written as a list, such as `[[1, 2], [3, 4]]`."""

from __future__ import annotations

import re
import struct
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from ...ir import elements
from ...ir.dtypes import BOOL, F32, F64, I8, I16, I32, I64, INDEX, DType
from ...ir.graph import Shape, TensorType
from ...support.data import Data
from ...support.diagnostics import Refusal, brief
from ...support.source import Source
from ...support.string_literals import decoded

_MOST_PLAIN = 128  # numbers
_LONGEST_NUMBER = 2048  # any f64 in full is shorter, and Python will not print a longer integer
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[],"))
_NO_BRACKETS = bytes.maketrans(b"[]", b"  ")
_ARRAY_CODES = {F32: "f", F64: "d", I8: "b", I16: "h", I32: "i", I64: "q", INDEX: "q"}
_WORDS = {b"true": 1, b"false": 0}


def plain_list(text: Any, type: TensorType) -> Data | None:
    """The fast path, for a few decimal numbers of a common type. None for anything else."""
    if layout := _list_layout(type):
        structures, pack, convert = layout
        if structure_of(text) in structures:
            try:
                return Data.of(pack(*map(convert, text.translate(_NO_BRACKETS).split(b","))))
            except (ValueError, OverflowError, struct.error):
                pass
    return None


@lru_cache(maxsize=256)
def _list_layout(type: TensorType) -> tuple[tuple[bytes, ...], Callable[..., bytes], Any] | None:
    """The brackets and commas that it may have, how to pack it, and how to read a number."""
    if type.dtype not in _ARRAY_CODES or not type.is_static or not 0 < type.size <= _MOST_PLAIN:
        return None
    pack = struct.Struct(f"<{type.size}{_ARRAY_CODES[type.dtype]}").pack
    return (structure_for(type.shape or ()), b""), pack, float if type.dtype.floating else int


def list_pieces(source: Source, start: int, end: int) -> Iterator[bytes]:
    """A list's text without comments, cut after commas."""
    held = b""
    for chunk in source.chunks(start, end):
        held = uncommented(held + chunk)
        comment = held.find(b"//")
        cut = held.rfind(b",", 0, len(held) if comment < 0 else comment) + 1
        if cut:
            yield held[:cut]
        held = held[cut:]
    yield held


def uncommented(text: bytes) -> bytes:
    return re.sub(rb"//[^\r\n]*[\r\n]", b" ", text) if b"//" in text else text


def list_items(text: bytes, dtype: DType) -> bytes:
    """Of a piece of a list. From LLVM 23 each item may have its type."""
    untyped = re.sub(rb":\s*\w+", b"", text) if b":" in text else text
    return _numbers(untyped.translate(_NO_BRACKETS).removesuffix(b",").split(b","), dtype)


def structure_of(text: bytes) -> bytes:
    """Its brackets and commas."""
    return text.translate(None, _NOT_STRUCTURE)


def structure_for(shape: Shape) -> bytes:
    """The brackets and commas of a list of that shape."""
    structure = b""
    for size in reversed(shape):
        structure = b"[" + (structure + b",") * (size - 1) + structure + b"]"
    return structure


def _numbers(words: list[bytes], dtype: DType) -> bytes:
    """Whole bytes for each. Like MLIR, this reads a float as a double, and rounds that."""
    if code := _ARRAY_CODES.get(dtype):
        try:
            return array(code, map(float if dtype.floating else int, words)).tobytes()
        except (ValueError, OverflowError):
            pass  # some are bit patterns, or do not fit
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
