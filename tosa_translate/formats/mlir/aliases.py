"""The aliases at the head of generic text. Types and attributes reach the bindings through them."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...support.diagnostics import TranslationError
from ...support.limits import MAX_ALIAS_BYTES, MAX_BRACKET_NESTING, MAX_INTEGER_BITS, MAX_ITEM_BYTES
from ...support.string_literals import STRING

ALIAS = re.compile(rb"[#!][\w$.-]+")

_WIDE_INTEGER = re.compile(rb"i\d{%d}" % len(str(MAX_INTEGER_BITS + 1)))


class Aliases:
    def __init__(self, error: Callable[[int, str], TranslationError]) -> None:
        self.lines: list[bytes] = []
        self.offsets: list[int] = []  # in the source, for each line
        self._error = error
        self._expansions: dict[bytes, tuple[int, int]] = {}  # each alias's length and depth
        self._shared: dict[bytes, bytes] = {}

    def define(self, name: bytes, text: bytes, offset: int, *, first: bool = False) -> bytes:
        """Adds an alias, unless it would be too much for MLIR to parse, or to write out."""
        if len(text) > MAX_ITEM_BYTES or _WIDE_INTEGER.search(text):
            self._check_items(text, offset)
        length, depth = len(text), 1
        for used in ALIAS.findall(text):
            more, deeper = self._expansions.get(used, (0, 0))
            length, depth = length + more, max(depth, deeper + 1)
        if length > len(text) + MAX_ALIAS_BYTES or depth > MAX_BRACKET_NESTING:
            raise self._error(offset, "aliases expand past the limit of length or depth here")
        self._expansions[name] = length, depth
        index = 0 if first else len(self.lines)
        self.lines.insert(index, b"%s=%s" % (name, text))
        self.offsets.insert(index, offset)
        return name

    def share(self, sigil: bytes, text: bytes, offset: int) -> bytes:
        """The one alias for a type (`!`) or an attribute (`#`)."""
        if text not in self._shared:
            self._shared[text] = self.define(b"%s_$%d" % (sigil, len(self._shared)), text, offset)
        return self._shared[text]

    def _check_items(self, text: bytes, offset: int) -> None:
        """MLIR's parser takes quadratic time, or overflows its stack, on what this refuses."""
        bare = re.sub(STRING, b"", text).translate(None, b" \t\r")
        if max(map(len, bare.split(b","))) > MAX_ITEM_BYTES:
            what = "a shape, a number or an expression"
            raise self._error(offset, f"{what} is longer than the limit of {MAX_ITEM_BYTES} bytes")
        if re.search(rb"(?:^|[:<]|[\d?*]x)[su]?" + _WIDE_INTEGER.pattern, bare):
            message = f"an integer type is wider than the limit of {MAX_INTEGER_BITS} bits"
            raise self._error(offset, message)
