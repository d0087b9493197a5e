"""What both front doors make: generic MLIR that means the same in every era.

Operation N is on line N after the aliases, which is how positions survive. Its name has `PREFIX` in
front, so that it is nobody's registered operation. Its attributes and properties are one dictionary
under `a`, and its type is an alias too: models repeat both, and each is then parsed once. The data
of a constant is `#lifted<N> : type`, and stays in the input file. Without the N, it is the literal
of the operation's line.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from ..dtypes import MXINT8
from ..errors import NOWHERE, Origins, Place, TranslationError, brief, failure
from ..source import Source
from . import bindings
from .aliases import Aliases
from .strings import STRING, armoured, decoded, unquote

ATTRIBUTES_KEY = "a"
PREFIX = "func._"
"""For each operation that they give out, the bindings import the module of its dialect. They
remember only an import that works, and one that fails takes longer than all else we do."""

MOST_LABEL_BYTES = 4096
LIVE_MODULE = "<module>"
"""The name of a source that is no file. Its operations' own locations are the only places in it."""

LOST_BRANCH_INPUTS = (
    "LLVM 18 to 21 print tosa.cond_if without its inputs; print the module again with "
    "--mlir-print-op-generic, or write it as bytecode"
)

NO_BRANCHES = "TOSA has no branches; lower them"

CONSTANTS = (b"tosa.const", b"tosa.const_shape", b"arith.constant")

_VALUE = re.compile(rb'("?values?"? ?= ?#lifted<)(\d{1,12})>')
_MXI8 = rb"(%s|[%%#^@][\w$.-]+)|(?:(?<=[\d?*]x)|\b)mxi8\b" % STRING


class Literal(NamedTuple):
    """Where the data of a constant lies.

    `form` is "list" (or one number), "hex", "raw" (bytecode), "resource", or "other".
    """

    form: str
    start: int = 0
    end: int = 0
    resource: bytes = b""


Form = bytes
"""A line with `%s` for its results and their `=`, and for its operands."""


class Generic(Origins):
    def __init__(self, source: Source, *, is_text: bool) -> None:
        super().__init__(source.name)
        self.source, self.is_text = source, is_text
        self.lines: list[bytes] = []
        self.offsets = array("q")  # in the source, for each line
        self.forms: list[Form | None] = []  # for each line; None where the operation has regions
        self.literals: list[Literal] = []
        self.literal_of: dict[int, Literal] = {}  # by line
        self.resources: dict[bytes, Literal] = {}
        self.location_of: Callable[[int], bytes | None] = lambda origin: None
        self.may_have_lost_inputs = self.has_calls = False
        self.aliases = Aliases(self.error)

    def ending(self, attributes: list[bytes], signature: bytes, offset: int) -> bytes:
        """What follows an operation's operands and regions."""
        ending = b":" + self.aliases.share(b"!", signature, offset)
        if not attributes:
            return ending
        alias = self.aliases.share(b"#", b"{%s}" % b",".join(attributes), offset)
        return b"{%s=%s}%s" % (ATTRIBUTES_KEY.encode(), alias, ending)

    @staticmethod
    def opening(name: bytes) -> bytes:
        """An operation's name, up to its operands. `name` is escaped already."""
        return b'"%s%s"(' % (PREFIX.encode(), name)

    def form(self, name: bytes, ending: bytes) -> Form:
        return b"%s" + self.opening(name).replace(b"%", b"%%") + b"%s)" + ending

    def lift(self, literal: Literal) -> bytes:
        self.literals.append(literal)
        return b"#lifted<%d>" % (len(self.literals) - 1)

    def without_literal(self, attributes: list[bytes]) -> Literal | None:
        """Takes the number out of a constant's attribute, so those of one type read the same."""
        if len(attributes) != 1 or not (match := _VALUE.match(attributes[0])):
            return None
        if int(match[2]) >= len(self.literals):
            return None
        attributes[0] = match[1] + attributes[0][match.end(2) :]
        return self.literals[int(match[2])]

    def parse(self) -> Any:
        """Hands the text to the bindings, and gives their module."""
        text = b"\n".join(self.aliases.lines + self.lines)
        self.lines, self.has_calls = [], self.opening(b"func.call") in text
        if b"mxi8" in text:  # the newest builds have it as a builtin type, and the bindings do not
            text = re.sub(_MXI8, lambda match: match[1] or MXINT8.mlir.encode(), text)
        text = armoured(text)
        try:
            return bindings.parse_bare(text)
        except bindings.ParseError as error:
            raise self._parse_error(error, text) from None

    def origin_of(self, operation: Any) -> int:
        """Of an operation in the parsed module."""
        line: int = operation.location.start_line
        return line - len(self.aliases.lines) - 1

    def _parse_error(self, error: bindings.ParseError, text: bytes) -> TranslationError:
        line, column, message = error.line, error.column - 1, brief(error.message, 400)
        offsets = [*self.aliases.offsets, *self.offsets]
        offset = offsets[line - 1] if 0 < line <= len(offsets) else self.source.start
        words = text.split(b"\n", line)[line - 1][column : column + 24] if line else b""
        if alias := re.search(r"alias id '([\w$.-]+)'", message):  # MLIR points behind it
            offset = self._find([rb"[!#]%s\b" % re.escape(alias[1].encode())], offset)
        elif token := re.match(rb"[%#!@^]?[\w$.]*", words):
            offset = self._find([re.escape(words), re.escape(token[0]) + rb"(?![\w$.])"], offset)
        lost = self.may_have_lost_inputs and "value" in message
        return self.error(offset, message, LOST_BRANCH_INPUTS if lost else "")

    def _find(self, patterns: list[bytes], offset: int) -> int:
        """Where the user wrote what the parser stopped at."""
        window = self.source.content[offset : offset + 4096] if self.is_text else b""
        found = (match for pattern in patterns if (match := re.search(pattern, window)))
        return offset + next((match.start() for match in found), 0)

    def error(self, offset: int, message: str, help: str = "") -> TranslationError:
        if not self.is_text:
            return failure(
                self.place_at(offset), message, help or "the file is damaged; export it again"
            )
        help = self._stray_character(offset) or help or "correct the MLIR here"
        return failure(self.place_at(offset), message, help)

    def _stray_character(self, offset: int) -> str:
        """Pasted text has no-break spaces and curly quotes that nobody can see."""
        start = max(offset - 200, self.source.line_of(offset)[1])
        line = self.source.content[start : offset + 200].partition(b"\n")[0]
        code = re.sub(STRING + rb"|//.*|\".*", b"", line).decode(errors="replace")
        if stray := re.search(r"[^\t\r -~]", code):
            where = "outside a string or a comment, where MLIR takes only printable ASCII"
            return f"this line has U+{ord(stray[0]):04X} {where}"
        return ""

    def place_at(self, offset: int) -> Place:
        source = self.source
        return source.text_place(offset) if self.is_text else source.binary_place(offset)

    def place(self, origin: int) -> Place:
        if self.file == LIVE_MODULE:
            found = re.search(rb"(%s):(\d+):(\d+)" % STRING, (self.label(origin) or "").encode())
            if found:
                return Place(decoded(unquote(found[1])), int(found[2]), int(found[3]))
        return self.place_at(self.source.start if origin == NOWHERE else self.offsets[origin])

    def label(self, origin: int) -> str | None:
        location = None if origin == NOWHERE else self.location_of(origin)
        return f"loc({decoded(location)})" if location and location != b"unknown" else None

    def provenance(self, origin: int) -> str | None:
        return spoken(self.label(origin))


def spoken(label: str | None) -> str | None:
    """The names and `file:line`s in an MLIR location, innermost first."""
    found = re.findall(rb"(%s)(:\d+)?" % STRING, (label or "").encode())
    parts = [decoded(unquote(text) + line) for text, line in found if text != b'"-"']
    return ", ".join(list(dict.fromkeys(parts))[:4]) or None
