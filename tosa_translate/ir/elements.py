"""Encodes and decodes a few numbers without numpy, which takes longer to import than a small model
takes to translate. `packing` does the same for arrays.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence

from ..support.data import Buffer, Data
from ..support.diagnostics import Refusal
from .dtypes import DType, FloatFormat

TO_BOOL = bytes([0] + [1] * 255)

_STRUCT_CODES = {"i8": "b", "i16": "h", "i32": "i", "i64": "q", "shape": "q", "f32": "f"}


def to_bits(dtype: DType, number: float) -> int:
    """Floats round to nearest even. An integer may be in the signed or the unsigned range."""
    if dtype.floating:
        return _float_bits(dtype, dtype.floating, float(number))
    bits = 1 if dtype.category == "bool" else dtype.bits
    if not -(1 << bits - 1) <= number < 1 << bits or number != int(number):
        raise Refusal(f"{number} does not fit {dtype}", condition="a value does not fit")
    return int(number) & (1 << bits) - 1


def from_bits(dtype: DType, bits: int) -> float:
    if dtype.floating:
        return _float_value(dtype.floating, bits)
    if dtype.category in ("bool", "unsigned"):
        return bits
    return bits - (bits >> dtype.bits - 1 << dtype.bits)


def pack(dtype: DType, numbers: Sequence[float]) -> bytes:
    """The numbers as a file holds them."""
    codes = [to_bits(dtype, number) for number in numbers]
    if dtype.bits % 8 == 0:
        return b"".join(code.to_bytes(dtype.width, "little") for code in codes)
    stream = sum(code << i * dtype.bits for i, code in enumerate(codes))
    return stream.to_bytes(dtype.nbytes(len(codes)), "little")


def unpack(dtype: DType, packed: bytes, count: int) -> tuple[float, ...]:
    if code := _STRUCT_CODES.get(dtype):
        return struct.unpack_from(f"<{count}{code}", packed)
    mask = (1 << dtype.bits) - 1
    numbers = []
    for start in range(0, count * dtype.bits, dtype.bits):
        window = int.from_bytes(packed[start // 8 : start // 8 + 9], "little")
        numbers.append(from_bits(dtype, window >> start % 8 & mask))
    return tuple(numbers)


def tidied(dtype: DType, data: Data, count: int) -> Data:
    """Packed data with each bool 0 or 1, and with zeros in the bits past the last element."""
    if dtype.category == "bool":
        return data.map(lambda piece: bytes(piece).translate(TO_BOOL), count)
    if not (used := count * dtype.bits % 8):
        return data

    def chunks() -> Iterator[Buffer]:
        left = data.nbytes
        for piece in data.pieces():
            left -= len(piece)
            yield piece if left else bytes([*piece[:-1], piece[-1] & (1 << used) - 1])

    return Data(data.nbytes, chunks)


def nearest(dtype: DType, number: float) -> float:
    """The closest value that the type has: integers saturate, floats round."""
    if dtype.floating:
        return from_bits(dtype, to_bits(dtype, number))
    low, high = dtype.range
    return max(low, min(high, number))


def _layout(format: FloatFormat) -> tuple[int, int, int]:
    """The bias, the exponent of the least normal number, and the greatest finite magnitude."""
    bias = (1 << format.exponent_bits - 1) - 1
    all_ones = (1 << format.exponent_bits + format.mantissa_bits) - 1
    reserved = {"ieee": 1 << format.mantissa_bits, "none": 0}.get(format.specials, 1)
    return bias, -bias if format.specials == "scale" else 1 - bias, all_ones - reserved


def _float_bits(dtype: DType, format: FloatFormat, number: float) -> int:
    bias, least, greatest = _layout(format)
    mantissa, ieee = format.mantissa_bits, format.specials == "ieee"
    if number != number:
        magnitude = greatest + 1 + (1 << mantissa - 1 if ieee else 0)
        fits = format.specials != "none"
    elif math.isinf(number):
        magnitude, fits = greatest + 1, ieee
    else:
        exponent = max(math.frexp(number)[1] - 1, least) if number else least
        steps = round(math.ldexp(abs(number), mantissa - exponent))
        magnitude = min((exponent + bias - 1 << mantissa) + steps, greatest + 1)
        fits = ieee or 0 <= magnitude <= greatest
    sign = math.copysign(1, number) < 0
    if not fits or (sign and format.specials == "scale"):
        raise Refusal(f"{number} does not fit {dtype}", condition="a value does not fit")
    return sign << format.exponent_bits + mantissa | magnitude


def _float_value(format: FloatFormat, bits: int) -> float:
    bias, least, greatest = _layout(format)
    mantissa = format.mantissa_bits
    sign, magnitude = divmod(bits, 1 << format.exponent_bits + mantissa)
    if magnitude > greatest:
        value = math.inf if format.specials == "ieee" and magnitude == greatest + 1 else math.nan
    else:
        exponent = max((magnitude >> mantissa) - bias, least)
        value = math.ldexp(magnitude - (exponent + bias - 1 << mantissa), exponent - mantissa)
    return -value if sign else value
