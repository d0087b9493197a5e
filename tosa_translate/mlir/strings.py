"""MLIR's string literals, both ways."""

from __future__ import annotations

import re

STRING = rb'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'

_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t"}


def escape_bytes(pattern: bytes, text: bytes) -> bytes:
    return re.sub(pattern, lambda match: b"\\%02X" % match[0][0], text)


def quote(text: bytes) -> bytes:
    return b'"%s"' % escape_bytes(rb"[^ !#-\[\]-~]", text)


def unquote(literal: bytes) -> bytes:
    """A bare word stays as it is."""

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return bytes([int(code, 16)]) if len(code) == 2 else _NAMED_ESCAPES.get(code, code)

    if not literal.startswith(b'"'):
        return literal
    return re.sub(rb"\\([0-9a-fA-F]{2}|.)", unescape, literal[1:-1])


def decoded(text: bytes) -> str:
    """For names and messages, where bytes that are not UTF-8 only need to stay distinct."""
    return text.decode(errors="backslashreplace")
