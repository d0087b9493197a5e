"""The types of a module's values, by number.

Exporters write few kinds of type but many sizes. To the bindings each new one costs more than the
operation that has it, so the plain ones are read here, and only the others are handed over.
"""

from __future__ import annotations

import re

from ...ir.dtypes import BY_MLIR, SHAPE, foreign
from ...ir.graph import DYNAMIC, TensorType
from ...support.limits import MAX_RANK
from .aliases import Aliases

UNTYPED = TensorType(foreign("none"), ())
"""Where the text gives no type that we can read. Its spelling is empty."""

_PLAIN = re.compile(
    rb"tensor<((?:\d{1,9}x|\?x){0,%d})(\w+)>|!tosa\.shape<(\d{1,9})>" % MAX_RANK
).fullmatch
_DYNAMIC = b"%d" % DYNAMIC
_ELEMENTS = {name.encode(): dtype for name, dtype in BY_MLIR.items()}


class TypeTable(dict[bytes, int]):
    """Gives the number of a spelling. It raises KeyError for a new one that is not plain."""

    def __init__(self, aliases: Aliases) -> None:
        super().__init__({b"": 0})
        self._aliases = aliases
        self.types = [UNTYPED]
        self.unparsed: dict[int, bytes] = {}  # an alias, for each that waits for the bindings

    def __missing__(self, spelling: bytes) -> int:
        if not (match := _PLAIN(spelling)):
            raise KeyError(spelling)
        sizes, element, length = match.groups()
        if length:
            type = TensorType(SHAPE, (int(length),))
        else:
            shape = sizes.replace(b"?", _DYNAMIC).split(b"x")[:-1]
            type = TensorType(_ELEMENTS[element], tuple(map(int, shape)))
        self[spelling] = number = len(self.types)
        self.types.append(type)
        return number

    def plain(self, spelling: bytes) -> int | None:
        try:
            number = self[spelling]
        except KeyError:
            return None
        return None if number in self.unparsed else number

    def number(self, spelling: bytes, offset: int) -> int:
        """Of any type. `offset` is for the message, should the bindings refuse it."""
        try:
            return self[spelling]
        except KeyError:
            self[spelling] = number = len(self.types)
            self.unparsed[number] = self._aliases.share(b"!", spelling, offset)
            self.types.append(UNTYPED)
            return number
