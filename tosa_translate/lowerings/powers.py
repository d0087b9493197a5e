"""Whole powers, by multiplications."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

GREATEST_EXPONENT = 16
"""That becomes multiplications. Each squaring doubles the rounding error."""

_Factor = TypeVar("_Factor")


def by_squaring(
    base: _Factor, exponent: int, times: Callable[[_Factor, _Factor], _Factor]
) -> _Factor:
    result = base
    for bit in f"{exponent:b}"[1:]:
        result = times(result, result)
        result = times(result, base) if bit == "1" else result
    return result
