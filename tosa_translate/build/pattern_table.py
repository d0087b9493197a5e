"""Tables of patterns, for both ways to rewrite."""

from collections.abc import Iterable
from typing import TypeVar

P = TypeVar("P")


def pattern_table(rows: Iterable[tuple[P, Iterable[str]]]) -> dict[str, list[P]]:
    """Turns rows of a pattern and its operators into each operator's patterns, in order."""
    table: dict[str, list[P]] = {}
    for pattern, kinds in rows:
        for kind in kinds:
            table.setdefault(kind, []).append(pattern)
    return table
