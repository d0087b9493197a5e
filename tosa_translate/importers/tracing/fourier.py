"""Fourier transforms as products, which take any length, and which NPUs run."""

from __future__ import annotations

import math

import numpy as np

from .elementwise import remainder
from .indexing import take
from .layout import arange, counted
from .matmul import matmul
from .value import Value

Complex = tuple[Value, Value | None]
"""The real part, and the imaginary part unless it is 0."""

_LONGEST_PRODUCT = 1024  # a longer transform is made of shorter ones, if its length has factors


def roots(length: int, rows: int, columns: int, like: Value) -> tuple[Value, Value]:
    """exp(-2 pi i row column / length)"""
    products = arange(rows).astype(np.int64).unsqueeze(1) * arange(columns).astype(np.int64)
    turns = remainder(products, products.like(length), floors=False)
    angles = counted(length) / length
    cosines, sines = np.cos(2 * np.pi * angles), np.sin(-2 * np.pi * angles)
    return take(like.like(cosines), turns, 0), take(like.like(sines), turns, 0)


def transform(x: Complex, bins: int) -> tuple[Value, Value]:
    """The first so many bins of the forward transform along the last axis."""
    real, imaginary = x
    *outer, length = real.shape
    candidates = counted(length)[1 : math.isqrt(length) + 1]
    factor = int(candidates[length % candidates == 0].max(initial=1))
    if length <= _LONGEST_PRODUCT or factor == 1:
        cosines, sines = roots(length, length, bins, real)
        if imaginary is None:
            return matmul(real, cosines), matmul(real, sines)
        return (
            matmul(real, cosines) - matmul(imaginary, sines),
            matmul(real, sines) + matmul(imaginary, cosines),
        )
    rest = length // factor

    def columns(part: Value) -> Value:
        return part.reshape(-1, factor, rest).mT

    a, b = transform((columns(real), None if imaginary is None else columns(imaginary)), factor)
    cosines, sines = roots(length, rest, factor, real)
    a, b = transform(((a * cosines - b * sines).mT, (a * sines + b * cosines).mT), rest)
    real, imaginary = (part.mT.reshape(*outer, length).slice(-1, 0, bins) for part in (a, b))
    return real, imaginary
