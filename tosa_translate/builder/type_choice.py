"""Completes an operator's types from those that are known, by its rows in the table."""

from __future__ import annotations

from functools import lru_cache

from ..ir.dtypes import F32, RELEASE
from ..ir.opkind import OpKind
from ..ir.type_rows import ABSENT, Combination
from ..support.diagnostics import Refusal, brief

Partial = tuple[str | None, ...]
"""A combination with None for each column that is open."""


@lru_cache(maxsize=4096)
def complete(kind: OpKind, known: Partial, preferred: Partial) -> Combination:
    """The combination that has all `known` types and the most `preferred` ones.

    Among equals it is one of TOSA 1.0, then one that accumulates in f32, then the table's first.
    """
    fitting = [
        combination
        for combination in kind.combinations()
        if all(given in (None, type) for given, type in zip(known, combination, strict=True))
    ]
    if not fitting:
        raise _refusal(kind, known)

    def cost(combination: Combination) -> tuple[int, str, bool]:
        missed = sum(w not in (None, t) for w, t in zip(preferred, combination, strict=True))
        return missed, _version(kind, combination), combination[-1:] != (F32,)

    return min(fitting, key=cost)


def _version(kind: OpKind, combination: Combination) -> str:
    return min(way.version for way in kind.support(combination))


def _refusal(kind: OpKind, known: Partial) -> Refusal:
    by_column = {operand.element: operand.name for operand in reversed(kind.inputs + kind.outputs)}
    names = [by_column.get(column, column) for column in kind.columns]
    given = [f"{n} {type}" for n, type in zip(names, known, strict=True) if type and type != ABSENT]
    released = [c for c in kind.combinations() if _version(kind, c) == RELEASE]
    offered = ", ".join(map("/".join, released or kind.combinations()))
    return Refusal(
        f"TOSA does not have it for {', '.join(given)}",
        f"{'/'.join(names)} can be {brief(offered, 400)}",
    )
