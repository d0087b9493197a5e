"""The parts that the syntaxes of many operations share."""

from __future__ import annotations

import re

from ....support.string_literals import STRING
from .parser import Parser
from .pending import Pending
from .scanner import KEY

USE = re.compile(rb"%[\w$.-]+(?:#\d{1,9})?")
_BARE_CHOICE = re.compile(STRING + rb"|((?:mode|block_size)\s*=\s*)([A-Z]\w*)")


def read_uses(parser: Parser) -> list[bytes]:
    uses = [parser.take(USE)] if parser.peek() == b"%" else []
    end = parser.at
    while uses and parser.accept(b","):
        uses.append(parser.require(USE, "a value"))
        end = parser.at
    parser.at = end
    return uses


def read_symbol(parser: Parser) -> bytes:
    """As a string."""
    parser.expect(b"@")
    name = parser.require(KEY, "a symbol")
    return name if name.startswith(b'"') else b'"%s"' % name


def read_dictionary(parser: Parser, op: Pending, keyword: bytes = b"") -> None:
    if keyword and not parser.keyword(keyword):
        return
    if parser.peek() == b"{":
        entries = parser.inside().strip()
        if b"mode" in entries or b"block_size" in entries:
            entries = _BARE_CHOICE.sub(_quote_choice, entries)
        op.attributes += [entries] if entries else []
    elif keyword:
        raise parser.expected("'{'")


def _quote_choice(match: re.Match[bytes]) -> bytes:
    return b'%s"%s"' % (match[1], match[2]) if match[1] else match[0]


def read_dictionary_and_signature(parser: Parser, op: Pending) -> None:
    read_dictionary(parser, op)
    parser.expect(b":")
    op.operand_types, op.result_types = parser.signature()


def read_accessed_type(parser: Parser, op: Pending) -> None:
    """Of the operand that is written, or else of the result that is read."""
    read_dictionary(parser, op)
    parser.expect(b":")
    (op.operand_types if op.operands else op.result_types).append(parser.type())
