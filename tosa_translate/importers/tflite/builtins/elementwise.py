"""Arithmetic, comparisons and logic."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ...tracing.elementwise import clip, divide, power, remainder, shift
from ...tracing.value import Value

COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    "EQUAL": Value.equals,
    "GREATER": Value.__gt__,
    "GREATER_EQUAL": Value.__ge__,
    "LESS": Value.__lt__,
    "LESS_EQUAL": Value.__le__,
    "NOT_EQUAL": lambda x, y: ~x.equals(y),
}

MORE: dict[str, Callable[..., Value]] = {
    **COMPARISONS,
    "ADD": Value.__add__,
    "BITWISE_XOR": Value.__xor__,
    "LOGICAL_AND": Value.__and__,
    "LOGICAL_NOT": Value.__invert__,
    "LOGICAL_OR": Value.__or__,
    "MAXIMUM": Value.maximum,
    "MINIMUM": Value.minimum,
    "MUL": Value.__mul__,
    "SUB": Value.__sub__,
}


def ADD_N(*terms: Value) -> Value:
    return functools.reduce(Value.__add__, terms)


def SQUARED_DIFFERENCE(x: Value, y: Value) -> Value:
    difference = x - y
    return difference * difference


def DIV(x: Value, y: Value, *, is_stepped: bool) -> Value:
    return divide(x, y, exact=is_stepped)


def FLOOR_DIV(x: Value, y: Value, *, exact: bool) -> Value:
    if x.is_float:
        return divide(x, y, exact=exact).apply("floor")
    if min(x.bounds + y.bounds) >= 0:
        return divide(x, y)
    is_rounded_up = ~remainder(x, y, floors=False).equals(remainder(x, y, floors=True))
    return divide(x, y) - is_rounded_up.astype(x.dtype)


def FLOOR_MOD(x: Value, y: Value, *, exact: bool) -> Value:
    return remainder(x, y, floors=True, exact=exact)


def POW(x: Value, y: Value, *, exact: bool) -> Value:
    return power(x, y, exact=exact)


def RIGHT_SHIFT(x: Value, amount: Value) -> Value:
    return shift(x, clip(amount, 0, 8 * x.dtype.itemsize - 1), left=False)
