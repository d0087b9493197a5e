"""Hands out unique names, and reads lists of names."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator

_MOST_PARTS = 32  # of one name, between commas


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


def split_names(texts: Iterable[str], is_known: Callable[[str], bool]) -> list[str]:
    """Splits lists at their commas, but not at those inside a name that is known."""
    names = []
    for text in texts:
        parts, start = text.split(","), 0
        while start < len(parts):
            longest_first = range(min(len(parts), start + _MOST_PARTS), start + 1, -1)
            joined = ((end, ",".join(parts[start:end])) for end in longest_first)
            alone = start + 1, parts[start]
            start, name = next((each for each in joined if is_known(each[1].strip())), alone)
            names.append(name if is_known(name) else name.strip())
    return list(filter(None, names))
