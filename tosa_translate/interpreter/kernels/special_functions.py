"""The floating-point functions that numpy lacks. Each takes `out` as a ufunc does."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ir.packing import Array

# erf(x) = tanh(x P(x^2)). This P, highest power first, is a minimax fit of the relative error on
# [0, 4]. Beyond that it keeps growing, so the result stays 1.
_ERF = np.array(
    [
        *(5.421576103087158e-09, 2.7576791298471268e-08, -4.794612126114306e-06),
        *(8.459661581929457e-05, -6.148383141473361e-04, -1.9528808983658184e-04),
        *(0.1027698640973664, 1.1283792471888792),
    ],
    np.float32,
)


def erf(x: Array, out: Array | None = None) -> Any:
    if x.dtype != np.float32:  # f64 is no type of TOSA, but a pass may fold it before narrowing
        return np.vectorize(math.erf, [x.dtype])(x)
    square = x * x
    result = square * _ERF[0]
    for coefficient in _ERF[1:-1]:
        result += coefficient
        result *= square
    result += _ERF[-1]
    result *= x
    return np.tanh(result, out=result if out is None else out)


def reciprocal(x: Array, out: Array | None = None) -> Any:
    return np.divide(1, x, out=out)


def rsqrt(x: Array, out: Array | None = None) -> Any:
    root = np.sqrt(x, out=out)
    return np.divide(1, root, out=root)


def sigmoid(x: Array, out: Array | None = None) -> Any:
    result = np.negative(x, out=out)
    np.exp(result, out=result)
    result += 1
    return np.divide(1, result, out=result)
