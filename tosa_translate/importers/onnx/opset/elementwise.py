"""Arithmetic, logic, comparisons and activations."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from ....ops.context import need
from ...nodes import Function
from ...tracing import elementwise as arithmetic
from ...tracing import real_functions as real
from ...tracing.value import Operand, Value, where
from ..signatures import in_own_type


def _of_tosa(kind: str) -> Function:
    return in_own_type(lambda X: X.apply(kind))


def _of_two(function: Function) -> Function:
    def of_two(A: Value, B: Value) -> Any:
        return function(A, B)

    return in_own_type(of_two)


def _of_many(function: Function) -> Function:
    return in_own_type(lambda *data: functools.reduce(function, data))


MORE: dict[str, Function] = {
    **{
        name: _of_tosa(name.lower())
        for name in (
            "Ceil",
            "Cos",
            "Erf",
            "Exp",
            "Floor",
            "Log",
            "Reciprocal",
            "Sigmoid",
            "Sin",
            "Tanh",
        )
    },
    "Add": _of_two(operator.add),
    "Sub": _of_two(operator.sub),
    "Mul": _of_two(operator.mul),
    "Equal": _of_two(Value.equals),
    "Greater": _of_two(operator.gt),
    "GreaterOrEqual": _of_two(operator.ge),
    "Less": _of_two(operator.lt),
    "LessOrEqual": _of_two(operator.le),
    **dict.fromkeys(["And", "BitwiseAnd"], _of_two(operator.and_)),
    **dict.fromkeys(["Or", "BitwiseOr"], _of_two(operator.or_)),
    **dict.fromkeys(["Xor", "BitwiseXor"], _of_two(operator.xor)),
    **dict.fromkeys(["Not", "BitwiseNot"], Value.__invert__),
    "Max": _of_many(Value.maximum),
    "Min": _of_many(Value.minimum),
    "Sum": _of_many(operator.add),
    "Abs": in_own_type(Value.__abs__),
    "Neg": in_own_type(Value.__neg__),
    "Relu": in_own_type(real.relu),
    "Where": in_own_type(where),
    "IsNaN": arithmetic.is_nan,
    "Round": arithmetic.round_half_to_even,
    "Sign": arithmetic.sign,
    **{
        name: getattr(real, name.lower())
        for name in (
            "Acos",
            "Acosh",
            "Asin",
            "Asinh",
            "Atan",
            "Atanh",
            "Cosh",
            "Expm1",
            "Log1p",
            "Sinh",
            "Softplus",
            "Softsign",
            "Tan",
        )
    },
}


def Div(A: Value, B: Value, *, is_stepped: bool) -> Value:
    return arithmetic.divide(A, B, exact=is_stepped)


def Sqrt(X: Value, *, is_stepped: bool) -> Value:
    return arithmetic.sqrt(X, exact=is_stepped)


def Mean(*data: Value, is_stepped: bool) -> Value:
    return arithmetic.divide(functools.reduce(operator.add, data), len(data), exact=is_stepped)


def Mod(A: Value, B: Value, *, fmod: int = 0, exact: bool) -> Value:
    return arithmetic.remainder(A, B, floors=not fmod, exact=exact)


def Pow(X: Value, Y: Value, *, exact: bool, is_stepped: bool) -> Value:
    if Y.number == 0.5 and Y.size == 1 and X.is_float:
        return Sqrt(X.in_rank(Y.ndim), is_stepped=is_stepped)
    return arithmetic.power(X, Y, exact=exact)


def BitShift(X: Value, Y: Value, *, direction: str) -> Value:
    need(direction in ("LEFT", "RIGHT"), "its direction must be LEFT or RIGHT")
    return arithmetic.shift(X, Y, left=direction == "LEFT")


def IsInf(X: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    wanted = [-math.inf] * bool(detect_negative) + [math.inf] * bool(detect_positive)
    return functools.reduce(operator.or_, map(X.equals, wanted), Value.full(X.shape, False, bool))


@in_own_type
def Clip(input: Value, min: Operand | None = None, max: Operand | None = None) -> Value:
    return arithmetic.clip(input, min, max)


@in_own_type
def PRelu(X: Value, slope: Value) -> Value:
    return real.leaky_relu(X, slope)


def LeakyRelu(X: Value, *, alpha: float = 0.01) -> Value:
    return real.leaky_relu(X, alpha)


def ThresholdedRelu(X: Value, *, alpha: float = 1.0) -> Value:
    return real.thresholded_relu(X, alpha)


def Elu(X: Value, *, alpha: float = 1.0) -> Value:
    return real.elu(X, alpha)


def Celu(X: Value, *, alpha: float = 1.0) -> Value:
    return where(X > 0, X, ((X / alpha).apply("exp") - 1) * alpha)


def Selu(
    X: Value, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Value:
    return real.elu(X, alpha) * gamma


def HardSigmoid(X: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return real.hard_sigmoid(X, alpha, beta)


def HardSwish(X: Value) -> Value:
    return X * real.hard_sigmoid(X, 1 / 6, 0.5)


def Swish(X: Value, *, alpha: float = 1.0) -> Value:
    return real.swish(X, alpha)


def Mish(X: Value) -> Value:
    return X * real.softplus(X).apply("tanh")


def Gelu(X: Value, *, approximate: str = "none") -> Value:
    return real.gelu(X, by_tanh=approximate == "tanh")


def Shrink(input: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    x = input if input.is_float else input.astype(np.float32)
    return where(x < -lambd, x + bias, where(x > lambd, x - bias, 0)).astype(input.dtype)
