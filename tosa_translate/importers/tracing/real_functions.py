"""Functions of one float: the activations, and the transcendental functions that TOSA lacks.

Each keeps its relative accuracy near 0, and overflows only where its result does.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from .elementwise import clip, sqrt, with_sign_of
from .value import Operand, Value, where

_LARGE = 2.0**16  # beside its square, 1 is lost


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """From the constant term up."""
    result = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result


def log1p(x: Value) -> Value:
    """The quotient undoes the rounding of 1 + x."""
    total = x + 1
    logarithm = total.apply("log")
    corrected = where(total.equals(1), x, logarithm * (x / (total - 1)))
    return where(abs(x) < 1, corrected, logarithm)


def expm1(x: Value) -> Value:
    series = x * _polynomial(x, [1 / math.factorial(n) for n in range(1, 9)])
    return where(abs(x) < 0.5, series, x.apply("exp") - 1)


def _half_exponential(x: Value) -> Value:
    root = (abs(x) * 0.5).apply("exp")
    return root * 0.5 * root


def cosh(x: Value) -> Value:
    half = _half_exponential(x)
    return half + 0.25 / half


def sinh(x: Value) -> Value:
    half = _half_exponential(x)
    series = x * _polynomial(x * x, [1 / math.factorial(n) for n in range(1, 11, 2)])
    return where(abs(x) < 1, series, with_sign_of(x, half - 0.25 / half))


def tan(x: Value) -> Value:
    return x.apply("sin") / x.apply("cos")


def atan(x: Value) -> Value:
    """Halving the angle twice brings it below pi / 16, where five terms of the series do."""
    is_steep = abs(x) > 1
    slope = where(is_steep, abs(x).apply("reciprocal"), abs(x))
    for _ in range(2):
        slope = slope / (sqrt(slope * slope + 1) + 1)
    angle = slope * _polynomial(slope * slope, [4 * (-1) ** n / (2 * n + 1) for n in range(5)])
    return with_sign_of(x, where(is_steep, math.pi / 2 - angle, angle))


def asin(x: Value) -> Value:
    return atan(x * ((1 - x) * (1 + x)).apply("rsqrt"))


def acos(x: Value) -> Value:
    return 2 * atan(sqrt(1 - x) * (1 + x).apply("rsqrt"))


def asinh(x: Value) -> Value:
    size = abs(x)
    near = log1p(size + size * size / (sqrt(size * size + 1) + 1))
    return with_sign_of(x, where(size > _LARGE, size.apply("log") + math.log(2), near))


def acosh(x: Value) -> Value:
    near = log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))
    return where(x > _LARGE, x.apply("log") + math.log(2), near)


def atanh(x: Value) -> Value:
    return with_sign_of(x, log1p(2 * abs(x) / (1 - abs(x))) * 0.5)


def relu(x: Value) -> Value:
    return clip(x, 0, None)


def leaky_relu(x: Value, slope: Operand) -> Value:
    return where(x >= 0, x, x * slope)


def thresholded_relu(x: Value, alpha: float) -> Value:
    return where(x > alpha, x, 0)


def elu(x: Value, alpha: float) -> Value:
    return where(x > 0, x, (x.apply("exp") - 1) * alpha)


def hard_sigmoid(x: Value, alpha: float, beta: float) -> Value:
    return clip(x * alpha + beta, 0, 1)


def swish(x: Value, alpha: float = 1) -> Value:
    return x * (x if alpha == 1 else x * alpha).apply("sigmoid")


def softplus(x: Value) -> Value:
    return relu(x) + log1p((-abs(x)).apply("exp"))


def softsign(x: Value) -> Value:
    return x / (abs(x) + 1)


def gelu(x: Value, *, by_tanh: bool = False) -> Value:
    if by_tanh:
        step = ((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).apply("tanh")
    else:
        step = (x * math.sqrt(0.5)).apply("erf")
    return x * 0.5 * (step + 1)
