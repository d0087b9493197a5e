"""What both front ends make: generic MLIR that means the same in every era.

Operation N is on line N after the aliases, which is how positions survive. Its name has `PREFIX` in
front, so that it is nobody's registered operation. Its attributes and properties are one dictionary
under `a`, which is an alias: models repeat them, and each is then parsed once.

Two things are lifted out. Every value has the type `i1`, and its true type is in a list beside the
text, so operations that differ only in their sizes read the same. The data of a constant is
`#lifted<N> : type`, and stays in the input file; without the N and the type, it is the literal of
the operation's line.
"""

import re
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...ir.dtypes import MXINT8
from ...support.diagnostics import TranslationError, brief
from ...support.source import Source
from ...support.string_literals import STRING, armoured
from . import bindings
from .aliases import Aliases
from .origins import MlirOrigins
from .type_table import TypeTable

ATTRIBUTES_KEY, TYPES_KEY = "a", "tosa.types"
PREFIX = "func._"
"""For each operation that they give out, the bindings import the module of its dialect. They
remember only an import that works, and one that fails takes longer than all else we do."""

LOST_BRANCH_INPUTS = (
    "LLVM 18 to 21 print tosa.cond_if without its inputs; print the module again with "
    "--mlir-print-op-generic, or write it as bytecode"
)

NO_BRANCHES = "TOSA has no branches; lower them"

CONSTANTS = (b"tosa.const", b"tosa.const_shape", b"arith.constant")

_VALUE = re.compile(rb'("?values?"?) ?= ?#lifted<(\d{1,12})> ?: ?(.*)')
_MXI8 = rb"(%s|[%%#^@][\w$.-]+)|(?:(?<=[\d?*]x)|\b)mxi8\b" % STRING
_PLACEHOLDER = b"i1"


class Literal(NamedTuple):
    """Where the data of a constant lies.

    `encoding` is "list" (or one number), "hex", "raw" (bytecode), "resource", "sparse" or "other".
    """

    encoding: str
    start: int = 0
    end: int = 0
    resource: bytes = b""
    parts: tuple[Any, ...] = ()  # if it is sparse, a literal of indices and one of values


LineTemplate = bytes
"""A line with `%s` for its results and their `=`, and for its operands."""

Region = tuple[int, int]
"""An operation's line, and which of its regions."""
Value = tuple[bytes, int]
"""A name, and the number of a type."""


def forget_after(line: int, by_line: dict[int, Any]) -> None:
    """They were the last to be added."""
    while by_line and next(reversed(by_line)) > line:
        by_line.popitem()


class Generic:
    def __init__(self, source: Source, *, is_text: bool) -> None:
        self.source, self.origins = source, MlirOrigins(source, is_text=is_text)
        self.error, self.offsets = self.origins.error, self.origins.offsets
        self.aliases = Aliases(self.error)
        self.type_table = TypeTable(self.aliases)
        self.lines: list[bytes] = []
        self.templates: list[LineTemplate | None] = []  # None where the operation has regions
        # The types of each line's operands, results and literal, and where each line's begin.
        self.type_numbers, self.type_starts = array("i"), array("i")
        self.arguments: dict[Region, list[Value]] = {}
        self.literals: list[Literal] = []
        self.literal_of: dict[int, Literal] = {}  # by line
        self.resources: dict[bytes, Literal] = {}
        self.unreadable: dict[int, TranslationError] = {}  # by the line that lost its regions
        self.may_have_lost_inputs = self.has_calls = False

    def add_line(self, text: bytes, offset: int) -> int:
        self.lines.append(text)
        self.offsets.append(offset)
        self.templates.append(None)
        self.type_starts.append(0)
        return len(self.lines) - 1

    def set_types(self, line: int, numbers: Sequence[int]) -> None:
        self.type_starts[line] = len(self.type_numbers)
        self.type_numbers.extend(numbers)

    def abandon_regions(self, line: int, error: TranslationError) -> None:
        """Takes back all after `line`. The error is raised only if its regions are needed."""
        for column in self.lines, self.offsets, self.templates, self.type_starts:
            del column[line + 1 :]
        forget_after(line, self.literal_of)
        self.unreadable.setdefault(line, error.with_traceback(None))

    @staticmethod
    def opening(name: bytes) -> bytes:
        """An operation's name, up to its operands. `name` is escaped already."""
        return b'"%s%s"(' % (PREFIX.encode(), name)

    def ending(self, attributes: list[bytes], operands: int, results: int, offset: int) -> bytes:
        """What follows an operation's operands and regions."""
        sides = (b",".join([_PLACEHOLDER] * count) for count in (operands, results))
        ending = b":" + self.aliases.share(b"!", b"(%s)->(%s)" % tuple(sides), offset)
        if not attributes:
            return ending
        alias = self.aliases.share(b"#", b"{%s}" % b",".join(attributes), offset)
        return b"{%s=%s}%s" % (ATTRIBUTES_KEY.encode(), alias, ending)

    def template(self, name: bytes, ending: bytes) -> LineTemplate:
        return b"%s" + self.opening(name).replace(b"%", b"%%") + b"%s)" + ending

    def begin_block(self, region: Region, arguments: list[Value]) -> None:
        self.arguments[region] = arguments
        self.lines[-1] += b"^b(%s):" % b",".join(
            [b"%s:%s" % (n, _PLACEHOLDER) for n, _ in arguments]
        )

    def lift(self, literal: Literal) -> bytes:
        self.literals.append(literal)
        return b"#lifted<%d>" % (len(self.literals) - 1)

    def take_literal(self, attributes: list[bytes]) -> tuple[Literal, int] | None:
        """Takes a constant's data and its type out of its attribute, if the type is plain."""
        if len(attributes) != 1 or not (match := _VALUE.fullmatch(attributes[0])):
            return None
        if int(match[2]) >= len(self.literals) or not (type := self.type_table.plain(match[3])):
            return None
        attributes[0] = match[1] + b"=#lifted<>"
        return self.literals[int(match[2])], type

    def parse(self) -> Any:
        """Hands the text to the bindings, and gives their module.

        Its attribute is the list of the types that are not plain.
        """
        types = b"[%s]" % b",".join(self.type_table.unparsed.values())
        start, end = b'"builtin.module"()({^b:', b"}){%s=%s}:()->()" % (TYPES_KEY.encode(), types)
        text = b"\n".join([*self.aliases.lines, start, *self.lines, end])
        self.lines.clear()
        self.type_table.clear()
        self.source.passed(len(self.source.content))
        self.has_calls = self.opening(b"func.call") in text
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
        return line - len(self.aliases.lines) - 2

    def _parse_error(self, error: bindings.ParseError, text: bytes) -> TranslationError:
        line, column, message = error.line, error.column - 1, brief(error.message, 400)
        offsets = [*self.aliases.offsets, self.source.start, *self.offsets]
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
        window = self.origins.text_from(offset)
        found = (match for pattern in patterns if (match := re.search(pattern, window)))
        return offset + next((match.start() for match in found), 0)
