"""Hands out unique names."""

from __future__ import annotations

import itertools
from collections.abc import Iterator


class Names:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._suffixes: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        """`wanted` if it is free; else `wanted_1`, `wanted_2`, ..."""
        name = wanted
        while name in self._taken:
            self._suffixes[wanted] = suffix = self._suffixes.get(wanted, 0) + 1
            name = f"{wanted}_{suffix}"
        self._taken.add(name)
        return name

    def series(self, prefix: str) -> Iterator[str]:
        """`prefix_0`, `prefix_1`, ..., without the claimed ones. Claim nothing afterwards."""
        numbered = map(f"{prefix}_%d".__mod__, itertools.count())
        return (
            itertools.filterfalse(self._taken.__contains__, numbered) if self._taken else numbered
        )
