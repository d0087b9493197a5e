"""Where each operation stands in an MLIR input. This outlives the rest of the front end."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable
from itertools import islice

from ...support.diagnostics import NOWHERE, Origins, Place, TranslationError, failure
from ...support.source import Source
from ...support.string_literals import STRING, decoded, unquote

MOST_LABEL_BYTES = 4096
LIVE_MODULE = "<module>"
"""The name of a source that is no file. Its operations' own locations are the only places in it."""

_MOST_SEARCHED = 4096  # bytes, on either side of an operation's name
_RESULT = r"(%[\w$.-]+)(?:\s*:\s*(\d{1,9}))?"
_REVERSED_RESULTS = rb"\s*=(?:\s*(?:\d+\s*:\s*)?[\w$.-]+%\s*,)*\s*(?:\d+\s*:\s*)?[\w$.-]+%"
_USE_OR_BINDING = rb"(%[\w$.#-]+)(\s*=)?"


def input_error(
    source: Source, is_text: bool, offset: int, message: str, help: str = ""
) -> TranslationError:
    if not is_text:
        help = help or "the file is damaged; export it again"
        return failure(source.binary_place(offset), message, help)
    help = _stray_character(source, offset) or help or "correct the MLIR here"
    return source.text_error(offset, message, help)


def _stray_character(source: Source, offset: int) -> str:
    """Pasted text has no-break spaces and curly quotes that nobody can see."""
    start = max(offset - 200, source.line_of(offset)[1])
    line = source.content[start : offset + 200].partition(b"\n")[0]
    code = re.sub(STRING + rb"|//.*|\".*", b"", line).decode(errors="replace")
    if stray := re.search(r"[^\t\r -~]", code):
        where = "outside a string or a comment, where MLIR takes only printable ASCII"
        return f"this line has U+{ord(stray[0]):04X} {where}"
    return ""


class MlirOrigins(Origins):
    """An origin is an operation's number, in the order of the input."""

    def __init__(self, source: Source, *, is_text: bool) -> None:
        super().__init__(source.name)
        self.source, self.is_text = source, is_text
        self.offsets = array("q")  # of each operation; in text, of its name
        self.location_of: Callable[[int], bytes | None] = lambda origin: None
        self.function = range(0)  # the origins of the one that is translated, and of its body
        self.argument_names: list[bytes] = []  # of that function

    def error(self, offset: int, message: str, help: str = "") -> TranslationError:
        return input_error(self.source, self.is_text, offset, message, help)

    def text_from(self, offset: int) -> bytes:
        """A stretch to search for what a message is about. Bytecode has none."""
        return self.source.content[offset : offset + _MOST_SEARCHED] if self.is_text else b""

    def place(self, origin: int) -> Place:
        source = self.source
        if self.file == LIVE_MODULE:
            found = re.search(rb"(%s):(\d+):(\d+)" % STRING, (self.label(origin) or "").encode())
            if found:
                return Place(decoded(unquote(found[1])), int(found[2]), int(found[3]))
        offset = source.start if origin == NOWHERE else self.offsets[origin]
        return source.text_place(offset) if self.is_text else source.binary_place(offset)

    def locator(self) -> Callable[[int], Place]:
        if self.file == LIVE_MODULE:
            return {n: self.place(n) for n in range(NOWHERE, len(self.offsets))}.__getitem__
        offsets, start = self.offsets, self.source.start
        place_at = self.source.text_place if self.is_text else self.source.binary_place
        return lambda origin: place_at(start if origin == NOWHERE else offsets[origin])

    def label(self, origin: int) -> str | None:
        location = None if origin == NOWHERE else self.location_of(origin)
        return f"loc({decoded(location)})" if location and location != b"unknown" else None

    def provenance(self, origin: int) -> str | None:
        """The names and `file:line`s in the location, innermost first."""
        found = re.findall(rb"(%s)(:\d+)?" % STRING, (self.label(origin) or "").encode())
        parts = [decoded(unquote(text) + line) for text, line in found if text != b'"-"']
        return ", ".join(list(dict.fromkeys(parts))[:4]) or None

    def value_names(self, origin: int) -> list[str]:
        """Only within the translated function. Its own origin has the names of its arguments."""
        if not self.is_text or origin not in self.function:
            return []
        if origin == self.function.start:
            return [decoded(name) for name in self.argument_names]
        # Results stand right before the operation's name, so they are read backwards from there.
        end = self.offsets[origin]
        before = self.source.content[max(0, end - _MOST_SEARCHED) : end]
        results = re.match(_REVERSED_RESULTS, re.sub(rb"//.*[\r\n]", b" ", before)[::-1])
        return [
            f"{name}#{index}" if int(count or 1) > 1 else name
            for name, count in re.findall(_RESULT, decoded(results[0][::-1]) if results else "")
            for index in range(int(count or 1))
        ]

    def operand(self, origin: int, index: int) -> tuple[str, int]:
        """An operand's name, and its offset. Where that is not to be found, the operation's."""
        offset = self.offsets[origin]
        uses = (use for use in re.finditer(_USE_OR_BINDING, self.text_from(offset)) if not use[2])
        use = next(islice(uses, index, None), None)
        return (decoded(use[1]), offset + use.start()) if use else (f"operand {index}", offset)
