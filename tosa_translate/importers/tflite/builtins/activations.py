"""Functions of one tensor, element by element."""

from __future__ import annotations

from collections.abc import Callable

from ...tracing import real_functions
from ...tracing.elementwise import clip, round_half_to_even, sign, sqrt
from ...tracing.value import Value


def _applying(kind: str) -> Callable[[Value], Value]:
    return lambda x: x.apply(kind)


MORE: dict[str, Callable[[Value], Value]] = {
    "ABS": Value.__abs__,
    "CEIL": _applying("ceil"),
    "COS": _applying("cos"),
    "ELU": lambda x: real_functions.elu(x, 1),
    "EXP": _applying("exp"),
    "FLOOR": _applying("floor"),
    "HARD_SWISH": lambda x: x * real_functions.hard_sigmoid(x, 1 / 6, 0.5),
    "LOG": _applying("log"),
    "LOGISTIC": _applying("sigmoid"),
    "NEG": Value.__neg__,
    "RELU": real_functions.relu,
    "RELU6": lambda x: clip(x, 0, 6),
    "RELU_0_TO_1": lambda x: clip(x, 0, 1),
    "RELU_N1_TO_1": lambda x: clip(x, -1, 1),
    "ROUND": round_half_to_even,
    "RSQRT": _applying("rsqrt"),
    "SIGN": sign,
    "SIN": _applying("sin"),
    "SQUARE": lambda x: x * x,
    "TANH": _applying("tanh"),
}


def SQRT(x: Value, *, is_stepped: bool = False) -> Value:
    return sqrt(x, exact=is_stepped)


def GELU(x: Value, *, approximate: int = 0) -> Value:
    return real_functions.gelu(x, by_tanh=bool(approximate))


def LEAKY_RELU(x: Value, *, alpha: float = 0) -> Value:
    return real_functions.leaky_relu(x, alpha)


def PRELU(x: Value, alpha: Value) -> Value:
    return real_functions.leaky_relu(x, alpha)
