"""Steps through MLIR text. It knows spaces, comments, strings, brackets and constants' data."""

from __future__ import annotations

import re

from ...data import CHUNK
from ...errors import TranslationError, brief
from ...limits import MAX_BRACKET_NESTING
from ..generic import Generic, Literal
from ..strings import STRING, decoded, unquote

Pattern = re.Pattern[bytes]

NAME = re.compile(rb"[A-Za-z_][\w$.]*")
VALUE = re.compile(rb"%[\w$.-]+")
QUOTED = re.compile(STRING)
KEY = re.compile(rb"[\w$.-]+|" + STRING)

_SPACE = re.compile(rb"\s*(?://[^\r\n]*\s*)*")
_PLAIN = re.compile(rb'[^][<>(){}"/]*')
_WORD = re.compile(rb"[#!@]?-?[\w$.]+(?:(?<=\d[eE])[+-]\d+)?|@?" + STRING)
_SHORT_LIST = re.compile(rb'<([\[\d-][^>/"]{0,4096})>')
_LITERAL_BODY = re.compile(rb'[^>/"]{0,%d}' % CHUNK)
_SIMPLE_TYPE = re.compile(rb"(?:tensor|!tosa\.shape)<[\w?*]*>|\((?:[\w ,!.]*<[\w?*]*>)*\)")
_FOREIGN = re.compile(rb'(?:->|(?!\bloc\()[^][<>(){}"/\n])*')
_NEXT_OPERATION = re.compile(rb'[%"}^#!]|\{-#|\w+\.\w|(?:return|call|module|unrealized_\w+)\b|\Z')
_CLOSERS = dict(zip(b"([{<", b")]}>", strict=True))
_QUOTE, _SLASH, _GREATER, _LESS, _DASH = b'"/><-'


class Scanner:
    def __init__(self, out: Generic) -> None:
        self.out, self.source = out, out.source
        self.text = out.source.content
        self.at = out.source.start
        self._in_data, self._last_hex = False, (0, 0)

    def error(self, message: str, help: str = "", at: int | None = None) -> TranslationError:
        return self.out.error(self.at if at is None else at, message, help)

    def expected(self, what: str) -> TranslationError:
        if not self.peek():
            return self.error(
                f"expected {what}, but the file ends", "it is cut short; export it again"
            )
        return self.error(f"expected {what}")

    def peek(self, length: int = 1) -> bytes:
        """Moves to the next token, and gives its first bytes."""
        self.at = at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
        return self.text[at : at + length]

    def accept(self, token: bytes) -> bool:
        found = self.peek(len(token)) == token
        self.at += found * len(token)
        return found

    def expect(self, token: bytes) -> None:
        if not self.accept(token):
            raise self.expected(f"'{token.decode()}'")

    def take(self, pattern: Pattern) -> bytes:
        """The next token if it matches; else empty."""
        self.peek()
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
            return match[0]
        return b""

    def require(self, pattern: Pattern, what: str) -> bytes:
        if token := self.take(pattern):
            return token
        raise self.expected(what)

    def keyword(self, word: bytes) -> bool:
        start = self.at
        if self.take(NAME) != word:
            self.at = start
        return self.at != start

    def type(self) -> bytes:
        """A type's text. The position stays right behind it."""
        parts = []
        while True:
            self.peek()
            parts.append(self.take(_SIMPLE_TYPE) or self._word_and_group("a type"))
            end = self.at
            if not (parts[-1].startswith(b"(") and self.accept(b"->")):
                self.at = end
                return b" -> ".join(parts)
            if len(parts) > MAX_BRACKET_NESTING:
                raise self._too_deep()

    def attribute(self) -> bytes:
        """An attribute's text, with its type if it has one."""
        text = self._word_and_group("an attribute")
        end = self.at
        if self.accept(b":"):
            return text + b":" + self.type()
        self.at = end
        return text

    def _word_and_group(self, what: str) -> bytes:
        if self.peek() in (b"(", b"[", b"{"):
            return self.group()
        word = self.require(_WORD, what)
        end = self.at
        if self.peek() == b"<":
            return (
                self._data(word) if word in (b"dense", b"dense_resource") else word + self.group()
            )
        self.at = end
        return word

    def inside(self) -> bytes:
        """What the brackets that come next hold."""
        self.peek()
        return self.group()[1:-1]

    def group(self) -> bytes:
        """From a bracket to its partner: on one line, without comments, with data lifted out."""
        text, opening = self.text, self.at
        parts: list[bytes] = []
        closers: list[int] = []
        copied = at = opening
        while True:
            at = _PLAIN.match(text, at).end()  # type: ignore[union-attr]
            if at == len(text):
                raise self.error("this bracket is never closed", "is the file cut short?", opening)
            byte = text[at]
            if byte == _QUOTE:
                at = self._past_string(at)
            elif byte == _SLASH and text[at : at + 2] == b"//":
                parts.append(text[copied:at] + b" ")
                self.at = at
                self.peek()
                copied = at = self.at
            elif byte == _LESS and (word := _data_word(text[max(copied, at - 40) : at])):
                parts.append(text[copied:at].rstrip().removesuffix(word))
                self.at = at
                parts.append(self._data(word))
                copied = at = self.at
            elif byte in _CLOSERS:
                closers.append(_CLOSERS[byte])
                if len(closers) > MAX_BRACKET_NESTING:
                    raise self._too_deep(at)
                at += 1
            elif byte == _SLASH or (byte == _GREATER and text[at - 1] == _DASH):
                at += 1
            elif byte != closers.pop():
                raise self.error(f"this '{chr(byte)}' does not match the open bracket", at=at)
            else:
                at += 1
                if not closers:
                    self.at = at
                    return b"".join([*parts, text[copied:at]]).replace(b"\n", b" ")

    def _too_deep(self, at: int | None = None) -> TranslationError:
        return self.error(f"brackets nest deeper than the limit of {MAX_BRACKET_NESTING}", at=at)

    def _past_string(self, at: int) -> int:
        if match := QUOTED.match(self.text, at):
            return match.end()
        raise self.error("this string is not closed on its line", at=at)

    def blob(self) -> Literal:
        """A string, which may be very long if it is hex."""
        if self.peek(3) != b'"0x':
            self.require(QUOTED, "a string")
            return Literal("other")
        start = self.at + 3
        if self._last_hex[0] != start:  # a constant of a new type is scanned twice
            self._last_hex = start, self.source.find(b'"', start)
        if (end := self._last_hex[1]) < 0:
            raise self.error(
                "this string is never closed", "the file is cut short; export it again"
            )
        self.at = end + 1
        return Literal("hex", start, end)

    def _data(self, word: bytes) -> bytes:
        literal, type = self.literal(word)
        return self.out.lift(literal) + type

    def literal(self, word: bytes) -> tuple[Literal, bytes]:
        """From the `<` after `dense` or `dense_resource`. Also gives a type that stands inside."""
        if word == b"dense" and (short := _SHORT_LIST.match(self.text, self.at)):
            self.at = short.end()
            return Literal("list", *short.span(1)), b""
        self.at += 1
        type = b""
        if word == b"dense_resource":
            literal = Literal("resource", resource=unquote(self.require(KEY, "a resource's name")))
        elif self.peek() == b'"':
            literal = self.blob()
        else:
            if self.peek(7) == b"tensor<" or self.peek() == b"!":  # from LLVM 23, for TOSA's types
                type = b":" + self._type_of_data()
                self.expect(b":")
            literal = self._list()
        self.expect(b">")
        return literal, type

    def _type_of_data(self) -> bytes:
        if self._in_data:
            raise self.error("a constant's type cannot hold another constant")
        self._in_data = True
        type = self.type()
        self._in_data = False
        return type

    def _list(self) -> Literal:
        start = self.at
        while (byte := self.peek()) not in (b">", b""):
            before = self.at
            if byte == b'"':
                self.at = self._past_string(before)
            else:
                self.at = max(_LITERAL_BODY.match(self.text, before).end(), before + 1)  # type: ignore[union-attr]
            self.source.passed(self.at - before)
        return Literal("list", start, self.at)

    def skip_line(self) -> None:
        """Past an operation of unknown syntax: to the next line that can start another."""
        while True:
            self.at = _FOREIGN.match(self.text, self.at).end()  # type: ignore[union-attr]
            byte = self.text[self.at : self.at + 1]
            if byte in (b"", b"}", b"l"):
                return
            if byte in (b"\n", b"/"):
                self.at += byte == b"/" and self.text[self.at : self.at + 2] != b"//"
                if _NEXT_OPERATION.match(self.peek(64)):
                    return
            elif byte == b'"':
                self.at = self._past_string(self.at)
            elif byte in b"([{<":
                self.group()
            else:
                raise self.error(f"unexpected '{brief(decoded(byte))}'")


def _data_word(before: bytes) -> bytes:
    match = b"dense" in before and re.search(rb"(?<![\w$.#!])(dense|dense_resource)\s*\Z", before)
    return match[1] if match else b""


def split_types(types: bytes) -> list[bytes]:
    """`(A, B<C, D>)` or `A`, as a list."""
    inner = types.strip()
    inner = inner[1:-1] if inner.startswith(b"(") else inner
    return [part.strip() for part in _split(inner, b",") if part.strip()]


def split_signature(signature: bytes) -> tuple[list[bytes], list[bytes]]:
    inputs, *results = _split(signature, b"->")
    return split_types(inputs), split_types(b"->".join(results))


def _split(text: bytes, separator: bytes) -> list[bytes]:
    parts, depth, start = [], 0, 0
    for match in re.finditer(rb"->|[][<>(){},]|" + STRING, text):
        if match[0] == separator and not depth:
            parts.append(text[start : match.start()])
            start = match.end()
        depth += (match[0] in b"([{<") - (match[0] in (b")", b"]", b"}", b">"))
    return [*parts, text[start:]]
