"""JSON as flatc reads it: also bare words, single quotes, comments, hex and trailing commas."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ...support.data import Buffer, Data
from ...support.diagnostics import TranslationError, brief
from ...support.limits import MAX_BRACKET_NESTING
from ...support.source import Source
from .schema import Table

_TOKEN = re.compile(
    rb"\s*(?:(?://[^\r\n]*|/\*(?s:.*?)\*/)\s*)*"
    rb"""([\w.+-]+|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|(?s:.?))"""
)
_SHORT_NUMBERS = re.compile(rb"([\d\s,-]{1,65536})\]")
_DIGITS_AND_SPACE = b"0123456789 \t\r\n"
_ESCAPE = re.compile(rb"(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\.")
_ESCAPED = dict(zip(b"ntrbf\"'\\/", b"\n\t\r\b\f\"'\\/", strict=True))
_LONGEST_NUMBER = 40
_WORDS = {b"true": True, b"false": False, b"null": None}


class JsonParser:
    """Objects become `Table`s. A long list of bytes becomes `Data`, and stays in the file."""

    def __init__(self, source: Source) -> None:
        self.source, self.text = source, source.content
        self.at = self.start = source.start  # `start` is that of the last token

    def error(self, message: str, at: int | None = None) -> TranslationError:
        return self.source.text_error(self.start if at is None else at, message, "correct the JSON")

    def parse(self) -> Any:
        value = self._value(self._next(), 0)
        if self._next():
            raise self.error("expected the end of the file")
        return value

    def _next(self) -> bytes:
        match = _TOKEN.match(self.text, self.at)
        self.start, self.at = match.span(1)  # type: ignore[union-attr]
        return self.text[self.start : self.at]

    def _value(self, token: bytes, depth: int) -> Any:
        if depth > MAX_BRACKET_NESTING:
            raise self.error(f"brackets nest deeper than the limit of {MAX_BRACKET_NESTING}")
        if token == b"{":
            return self._object(depth + 1)
        if token == b"[":
            return self._numbers() or [self._value(t, depth + 1) for t in self._items(b"]")]
        if token in _WORDS:
            return _WORDS[token]
        if not token[:1].isdigit() and not token.startswith((b"-", b"+")):
            return self._string(token)
        try:
            if len(token) > _LONGEST_NUMBER:
                raise ValueError
            return int(token, 16 if b"x" in token.lower() else 10)
        except ValueError:
            raise self.error(f"expected a whole number, not {brief(token.decode())}") from None

    def _items(self, closer: bytes) -> Iterator[bytes]:
        """The first token of each."""
        while (token := self._next()) != closer:
            yield token
            if (token := self._next()) == closer:
                return
            if token != b",":
                raise self._expected(token, f"',' or '{closer.decode()}'")

    def _expected(self, token: bytes, what: str) -> TranslationError:
        return self.error(f"expected {what}" + ("" if token else ", but the file ends"))

    def _object(self, depth: int) -> Table:
        table = Table()
        table.at = self.start
        for token in self._items(b"}"):
            if (key := self._string(token)) in table:
                raise self.error(f"the key '{brief(key)}' is there twice")
            if (colon := self._next()) != b":":
                raise self._expected(colon, "':'")
            table[key] = self._value(self._next(), depth)
        return table

    def _string(self, token: bytes) -> str:
        if len(token) >= 2 and token[0] in b"\"'":
            token = _ESCAPE.sub(self._unescape, token[1:-1]) if b"\\" in token else token[1:-1]
        elif not (token[:1].isalpha() or token.startswith(b"_")):
            raise self._expected(token, "a name or a value")
        try:
            return token.decode()
        except UnicodeDecodeError:
            raise self.error("this string is not UTF-8") from None

    def _unescape(self, match: re.Match[bytes]) -> bytes:
        escape = match[0]
        try:
            if len(escape) == 2:
                return bytes([_ESCAPED[escape[1]]])
            digits = bytes.fromhex(re.sub(rb"\\.", b"", escape).decode())
            return digits if escape[1:2] == b"x" else digits.decode("utf-16-be").encode()
        except (KeyError, UnicodeDecodeError):
            raise self.error("this string has an escape that means nothing") from None

    def _numbers(self) -> list[int] | Data | None:
        """A list of plain numbers, at once. None if it needs the general parser."""
        if not (short := _SHORT_NUMBERS.match(self.text, self.at)):
            return (
                self._long_bytes()
                if self.text[self.at : self.at + 64].strip()[:1].isdigit()
                else None
            )
        try:
            numbers = list(map(int, short[1].split(b",")))
        except ValueError:
            return None
        self.source.passed(short.end() - self.at)
        self.at = short.end()
        return numbers

    def _long_bytes(self) -> Data | None:
        start, end, count = self.at, self.source.find(b"]", self.at), 1
        if end - start < 1 << 16:
            return None
        for chunk in self.source.chunks(start, end):
            commas = bytes(chunk).translate(None, _DIGITS_AND_SPACE)
            if commas.strip(b","):
                return None
            count += len(commas)
        self.at = end + 1
        if (tail := self.text[end - 4096 : end].rstrip()).endswith(b","):
            end, count = end - 4096 + len(tail) - 1, count - 1
        return Data(count, lambda: self._bytes(start, end))

    def _bytes(self, start: int, end: int) -> Iterator[Buffer]:
        held = b""
        for chunk in self.source.chunks(start, end):
            whole, comma, held = (held + chunk).rpartition(b",")
            if comma:
                yield self._parsed_bytes(whole, start)
        yield self._parsed_bytes(held, start)

    def _parsed_bytes(self, text: bytes, at: int) -> Buffer:
        """`text` has only digits, spaces and commas."""
        import numpy as np

        characters = np.frombuffer(b"    " + text + b",", np.uint8)
        digits = characters - np.uint8(ord("0"))
        is_digit = digits < 10
        ends = np.flatnonzero(is_digit[:-1] & ~is_digit[1:])
        commas = np.flatnonzero(characters == ord(","))
        digits *= is_digit
        tens = is_digit[ends - 1]
        values = digits[ends] + 10 * digits[ends - 1] + np.uint16(100) * (digits[ends - 2] * tens)
        alternate = (
            len(ends) == len(commas) and (ends < commas).all() and (commas[:-1] < ends[1:]).all()
        )
        if (
            not alternate
            or values.max() > 255
            or (tens & is_digit[ends - 2] & is_digit[ends - 3]).any()
        ):
            raise self.error("this list must be numbers from 0 to 255, separated by commas", at)
        return bytes(values.astype(np.uint8).data)
