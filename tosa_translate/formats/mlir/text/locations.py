"""The locations in MLIR text. They stay text until a message or `--keep-locations` needs one."""

from __future__ import annotations

import re

from ....support.string_literals import STRING
from ..origins import MOST_LABEL_BYTES

_STRING_OR_ALIAS = rb"(%s|#[\w$.-]+)" % STRING


class Locations:
    """Each is what stands inside `loc(...)`."""

    def __init__(self) -> None:
        self.of_line: dict[int, bytes] = {}
        self.aliases: dict[bytes, bytes] = {}

    def written_out(self, origin: int) -> bytes | None:
        """Without aliases, and cut short where it grows past all use."""
        if origin not in self.of_line:
            return None
        pending = re.split(_STRING_OR_ALIAS, self.of_line[origin])[::-1]
        parts, budget = [], MOST_LABEL_BYTES
        while pending:
            if (text := self.aliases.get(piece := pending.pop())) is None:
                parts.append(piece)
            elif budget <= 0:
                parts.append(b"unknown")
            else:
                budget -= len(text) + 1
                pending += reversed(re.split(_STRING_OR_ALIAS, text))
        return b"".join(parts)
