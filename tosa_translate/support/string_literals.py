"""MLIR's string literals, both ways."""

from __future__ import annotations

import re

STRING = rb'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'

_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t"}


def quote(text: bytes) -> bytes:
    return b'"%s"' % re.sub(rb"[^ !#-\[\]-~]", lambda match: b"\\%02X" % match[0][0], text)


def armoured(mlir: bytes) -> bytes:
    """Escapes twice what is not ASCII, so that the bindings hold only ASCII.

    They abort the process when they must give out a name or a message that is not UTF-8, and
    cut a name short at a NUL.
    """

    def twice(match: re.Match[bytes]) -> bytes:
        if match[1]:  # no escape, and the backslash must not pair up with one of ours
            return b"\\?"
        return b"\\\\%02X" % unquote(b'"%s"' % match[0])[0]

    if mlir.isascii() and b"\\" not in mlir and 0 not in mlir:
        return mlir
    return re.sub(
        rb"\\(?:[89a-fA-F][0-9a-fA-F]|5[cC]|00|\\|([\x80-\xff\0]))|[\x80-\xff\0]", twice, mlir
    )


def unarmoured(value: str) -> str:
    """Of a string that the bindings give. Bytes that are not UTF-8 become surrogates."""
    return (
        unquote(b'"%s"' % value.encode()).decode(errors="surrogateescape")
        if "\\" in value
        else value
    )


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
