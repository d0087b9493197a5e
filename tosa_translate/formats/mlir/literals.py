"""Numbers and constants as MLIR text, bit for bit. Large constants are streamed."""

from __future__ import annotations

import binascii
import itertools
import math
from collections.abc import Iterator
from functools import cache

from ...ir import elements
from ...ir.dtypes import BOOL, INDEX, MXINT8, SCALE, SHAPE, DType
from ...ir.graph import Shape, Tensor, TensorType
from ...support.data import Buffer, Data

_AT_A_TIME = 1 << 14
_LONGEST_LIST = 100  # as in MLIR, a longer constant is hex


def number(dtype: DType, bits: int) -> str:
    value = elements.from_bits(dtype, bits)
    if dtype is BOOL:
        return "true" if bits else "false"
    if not dtype.floating:
        return str(value)
    if not math.isfinite(value):
        return f"0x{bits:0{2 * dtype.width}X}"
    short = f"{value:e}"
    return (
        short if _reads_back(dtype, short, bits) else f"{value:.{8 if dtype.bits <= 32 else 16}e}"
    )


def _reads_back(dtype: DType, text: str, bits: int) -> bool:
    return dtype.bits <= 16 or elements.to_bits(dtype, float(text)) == bits


def whole_bytes(data: Data, dtype: DType, count: int) -> Data:
    """As MLIR holds it: whole bytes for each element."""
    if dtype.bits >= 8:
        return data
    from ...ir.packing import spread

    return data.map(lambda piece: spread(dtype.bits, piece).data, count)


def _codes(stored: Buffer, width: int) -> list[int]:
    return [int.from_bytes(stored[i : i + width], "little") for i in range(0, len(stored), width)]


def _nested(words: Iterator[str], shape: Shape) -> Iterator[bytes]:
    """Row by row."""
    *outer, length = shape
    strides = [math.prod(outer[i:]) for i in range(len(outer))]
    for row in range(math.prod(outer)):
        opening = "[" * (1 + sum(row % stride == 0 for stride in strides))
        closing = "]" * (1 + sum((row + 1) % stride == 0 for stride in strides))
        yield f"{', ' * bool(row)}{opening}".encode()
        for start in range(0, length, _AT_A_TIME):
            items = ", ".join(itertools.islice(words, min(_AT_A_TIME, length - start)))
            yield f"{', ' * bool(start)}{items}".encode()
        yield closing.encode()


def dense(tensor: Tensor) -> Iterator[Buffer]:
    """The `dense<...>` attribute of a constant, with its type."""
    assert tensor.data is not None
    type = TensorType(INDEX if tensor.dtype is SHAPE else tensor.dtype, tensor.shape)
    dtype, count = type.dtype.element, type.size
    stored = whole_bytes(tensor.data, dtype, count)
    if type.dtype.category == "scaled" or dtype is MXINT8:
        yield from _type_first(tensor, stored)
        return
    yield b"dense<"
    if tensor.data.pattern is not None and count:
        yield number(
            dtype, _codes(next(iter(stored.chunks()))[: dtype.width], dtype.width)[0]
        ).encode()
    elif count > _LONGEST_LIST and dtype is BOOL:  # each era has its own hex for bools
        words = (_byte_words(BOOL)[code] for chunk in stored.chunks() for code in chunk)
        yield from _nested(words, type.shape or ())
    elif count > _LONGEST_LIST:
        yield b'"0x'
        yield from map(binascii.b2a_hex, stored.chunks())
        yield b'"'
    elif len(set(codes := _codes(stored.read(), dtype.width))) == 1:
        yield number(dtype, codes[0]).encode()
    elif codes:
        yield from _nested((number(dtype, code) for code in codes), type.shape or ())
    yield f"> : {type}".encode()


@cache
def _byte_words(dtype: DType) -> list[str]:
    return [number(dtype, code) for code in range(1 << dtype.bits)]


def _type_first(tensor: Tensor, stored: Data) -> Iterator[Buffer]:
    """The only form in which MLIR takes elements of TOSA's own types."""
    dtype, spelt = tensor.dtype.element, str(tensor.type)
    yield b"dense<"
    if tensor.scale_data is None:
        yield spelt.encode()
    else:
        scales = map(_byte_words(SCALE).__getitem__, tensor.scale_data.read())
        yield f"{spelt.removesuffix('>>')}, {{{', '.join(scales)}}}>>".encode()
    yield b" : "
    typed = [f"{word} : {'i8' if dtype is MXINT8 else dtype.mlir}" for word in _byte_words(dtype)]
    words = (typed[code] for chunk in stored.chunks() for code in chunk)
    yield from _nested(words, tensor.shape) if tensor.shape else [next(words).encode()]
    yield b">"
