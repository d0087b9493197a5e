"""Steps through MLIR text. It knows spaces, comments, strings, brackets and constants' data."""

from __future__ import annotations

import re

from ....support.data import CHUNK
from ....support.diagnostics import TranslationError, brief
from ....support.limits import MAX_BRACKET_NESTING
from ....support.string_literals import STRING, decoded, unquote
from ..generic import Generic, Literal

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
SIMPLE_TYPE = re.compile(rb"(?:tensor|!tosa\.shape)<[\w?*]*>")
_FOREIGN = re.compile(rb'(?:->|(?!\bloc\()[^][<>(){}"/\n])*')
_BRACE = re.compile(rb'[{}]|"0x|%s|//[^\r\n]*' % STRING)
_EQUALS = re.compile(rb"\s*=")
_NEXT_OPERATION = re.compile(rb'[%"}^#!]|\{-#|\w+\.\w|(?:return|call|module|unrealized_\w+)\b|\Z')
_CLOSERS = dict(zip(b"([{<", b")]}>", strict=True))
_QUOTE, _SLASH, _GREATER, _LESS, _DASH, _PARENTHESIS = b'"/><-)'
_DATA_WORDS = b"dense", b"dense_resource", b"sparse"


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
        return self.take(SIMPLE_TYPE) or self._with_results(self._word_and_group("a type"))

    def _with_results(self, text: bytes) -> bytes:
        """The rest of a function type, if `text` begins one."""
        parts, end = [text], self.at
        while parts[-1].startswith(b"(") and self.accept(b"->"):
            parts.append(self._word_and_group("a type"))
            end = self.at
            if len(parts) > MAX_BRACKET_NESTING:
                raise self._too_deep()
        self.at = end
        return b" -> ".join(parts)

    def types(self) -> list[bytes]:
        """`A, B`"""
        types, end = [self.type()], self.at
        while self.accept(b","):
            types.append(self.type())
            end = self.at
        self.at = end
        return types

    def type_list(self) -> list[bytes]:
        """`(A, B)`, `()` or `A`"""
        if not self.accept(b"("):
            return [self.type()]
        types = [] if self.peek() == b")" else self.types()
        self.expect(b")")
        return types

    def attribute(self) -> bytes:
        """An attribute's text, with its type if it has one."""
        text = self._with_results(self._word_and_group("an attribute"))
        end = self.at
        while text.startswith(b"@") and self.accept(b"::"):
            text, end = text + b"::" + self.require(_WORD, "a symbol"), self.at
        if self.accept(b":"):
            return text + b":" + self.type()
        self.at = end
        return text

    def _word_and_group(self, what: str) -> bytes:
        if self.peek() in (b"(", b"[", b"{"):
            return self.group()
        word = self.require(_WORD, what)
        if word == b"distinct" and self.peek() == b"[":
            word += self.group()
        end = self.at
        if self.peek() == b"<":
            return self._data(word) if word in _DATA_WORDS else word + self.group()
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
            elif byte in b"<>" and closers[-1:] == [_PARENTHESIS] and _EQUALS.match(text, at + 1):
                at += 1  # a comparison, in an affine set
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
        """From the `<` after one of `_DATA_WORDS`. Also gives a type that stands inside."""
        if word == b"dense" and (short := _SHORT_LIST.match(self.text, self.at)):
            self.at = short.end()
            return Literal("list", *short.span(1)), b""
        self.at += 1
        type = b""
        if word == b"dense_resource":
            literal = Literal("resource", resource=unquote(self.require(KEY, "a resource's name")))
        elif word == b"sparse":
            literal = self._sparse()
        elif self.peek() == b'"':
            literal = self.blob()
        else:
            if self.peek(7) == b"tensor<" or self.peek() == b"!":  # from LLVM 23, for TOSA's types
                type = b":" + self._type_of_data()
                self.expect(b":")
            literal = self._list()
        self.expect(b">")
        return literal, type

    def _sparse(self) -> Literal:
        """`[[0, 1], [2, 3]], [4.0, 5.0]`, or nothing."""
        if self.peek() == b">":
            return Literal("sparse")
        start, first = self.at, self.peek()
        if first == b'"':
            indices = self.blob()
        else:
            self.group() if first == b"[" else self.require(_WORD, "indices")
            indices = Literal("list", start, self.at)
        self.expect(b",")
        return Literal(
            "sparse", parts=(indices, self.blob() if self.peek() == b'"' else self._list())
        )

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

    def skip_braces(self) -> bool:
        """Past a region of any syntax, from its `{`. False if it is never closed."""
        depth = 0
        while match := _BRACE.search(self.text, self.at):
            self.source.passed(match.end() - self.at)
            self.at = match.end()
            if match[0] == b'"0x':
                self.at = self.source.find(b'"', self.at) + 1 or len(self.text)
            depth += (match[0] == b"{") - (match[0] == b"}")
            if not depth:
                return True
        return False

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
    may_be = b"dense" in before or b"sparse" in before
    match = may_be and re.search(rb"(?<![\w$.#!])(%s)\s*\Z" % b"|".join(_DATA_WORDS), before)
    return match[1] if match else b""
