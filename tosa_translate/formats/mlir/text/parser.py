"""The structure of MLIR text: regions, results, aliases, locations and resources.

It hands each region to `nesting`, so the Python stack stays flat. Types and attributes are copied
for the bindings to parse.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ....support import nesting
from ....support.diagnostics import TranslationError, brief
from ....support.limits import MAX_REGION_NESTING
from ....support.string_literals import unquote
from ..aliases import ALIAS
from ..generic import CONSTANTS, NO_BRANCHES, Generic, forget_after
from .fast_path import FastPath, NewLine
from .locations import Locations
from .pending import Argument, Pending
from .scanner import KEY, NAME, QUOTED, SIMPLE_TYPE, VALUE, Scanner

_NUMBER = re.compile(rb"\d{1,9}")
_PLAIN_SIGNATURE = re.compile(rb"\((%s(?:, %s)*)\) -> (%s)" % ((SIMPLE_TYPE.pattern,) * 3))
_LABEL = re.compile(rb"\^[\w$.-]+")

Syntax = Callable[["Parser", Pending], nesting.Task | None]
"""Reads what follows an operation's name. One with regions is a task."""


class Parser(Scanner):
    def __init__(self, out: Generic, read_operation: Syntax) -> None:
        super().__init__(out)
        self._read_operation = read_operation
        self.depth = 0
        self._alias_types: dict[bytes, bytes] = {}
        self._signatures: dict[bytes, tuple[list[bytes], list[bytes]]] = {}  # that aliases name
        self._result_counts: dict[bytes, int] = {}  # of the names that stand for several
        self._in_definition = False  # of a function, or of anything else that a module holds
        self.locations = Locations()
        self._fast_path = FastPath(self.locations)

    def read(self) -> None:
        try:
            self._read_all()
        except TranslationError as error:
            # A mistyped bracket makes a skipped region end in the wrong place.
            skipped = self.out.unreadable.values()
            raise next(
                (e for e in skipped if e.diagnostics[0].help != NO_BRANCHES), error
            ) from None

    def _read_all(self) -> None:
        nesting.run(self.operations())
        if self.peek():
            raise self.error("this '}' closes nothing")
        aliases = self.out.aliases
        used = ALIAS.findall(b" ".join(aliases.lines)) if self.locations.aliases else []
        for name in dict.fromkeys(name for name in used if name in self.locations.aliases):
            aliases.define(name, b"loc(unknown)", 0, first=True)
        self.out.origins.location_of = self.locations.written_out

    def operations(self) -> nesting.Task:
        while True:
            new_line = self._fast_path.read(self)
            start = self.peek(3)
            if start[:1] in (b"", b"}"):
                return
            if self.depth == 0 and start == b"{-#":
                self._metadata()
            elif self.depth == 0 and start[:1] in b"#!":
                self._alias()
            elif start[:1] == b"^":
                raise self.error("a region has a second block", NO_BRANCHES)
            elif start == b"loc" and self.out.lines and self._location(len(self.out.lines) - 1):
                continue
            else:
                op = self._begin()
                if regions := self._read_operation(self, op):
                    yield regions
                self._end(op, new_line)

    def _begin(self) -> Pending:
        results: list[tuple[bytes, int]] = []
        if self.peek() == b"%":
            while not results or self.accept(b","):
                name = self.require(VALUE, "a result's name")
                count = int(self.require(_NUMBER, "a count")) if self.accept(b":") else 1
                results.append((name, count))
            self.expect(b"=")
        self.peek()
        offset = self.at
        return Pending(self.take(QUOTED) or self.require(NAME, "an operation"), results, offset)

    def _emit(self, op: Pending) -> None:
        """Starts the operation's line."""
        for name, _, number in (use.partition(b"#") for use in op.operands):
            # For `%name#N`, MLIR would make room for N values before it looks.
            if int(number or 0) >= self._result_counts.get(name, 1):
                message = f"'{brief(name.decode())}' has no result number {int(number)}"
                raise self.error(message, at=op.offset)
        op.line = self.out.add_line(self._start_of(op), op.offset)

    def _start_of(self, op: Pending) -> bytes:
        results = b",".join([b"%s:%d" % result for result in op.results])
        opening = self.out.opening(op.name)
        return b"%s%s%s%s)" % (results, b"=" * bool(results), opening, b",".join(op.operands))

    def _end(self, op: Pending, new_line: NewLine | None) -> None:
        out = self.out
        types = [out.type_table.number(t, op.offset) for t in op.operand_types + op.result_types]
        taken = out.take_literal(op.attributes) if op.name in CONSTANTS else None
        ending = out.ending(op.attributes, len(op.operand_types), len(op.result_types), op.offset)
        if op.line < 0:
            self._emit(op)
            out.templates[-1] = out.template(op.name, ending)
        out.lines[-1] += b")" * bool(op.region_count) + ending
        if taken:
            out.literal_of[op.line] = taken[0]
            types.append(taken[1])
        out.set_types(op.line, types)
        if new_line:
            self._fast_path.learn(self, new_line, op, types)
        self._result_counts.update(result for result in op.results if result[1] > 1)
        self._location(op.line)

    def _location(self, line: int | None = None) -> bool:
        start = self.at
        if not (self.keyword(b"loc") and self.peek() == b"("):
            self.at = start
            return False
        location = self.inside().strip()
        if line is not None:
            self.locations.of_line[line] = location
        return True

    def _alias(self) -> None:
        name, offset = self.require(ALIAS, "an alias"), self.at
        self.expect(b"=")
        if name.startswith(b"#") and self.keyword(b"loc"):
            if self.peek() != b"(":
                raise self.expected("'('")
            self.locations.aliases[name] = self.inside().strip()
        else:
            if name[:1] == b"!" and self.peek() == b"(":
                start, self._signatures[name] = self.at, self.signature()
                self.at = start
            text = self.type() if name[:1] == b"!" else self.attribute()
            if text in self._signatures:
                self._signatures[name] = self._signatures[text]
            self.out.aliases.define(name, text, offset)
            self._alias_types[name] = self.type_of_attribute(text)

    def signature(self) -> tuple[list[bytes], list[bytes]]:
        """`(A, B) -> C`, as the types of operands and of results."""
        if self.peek() != b"(":
            start = self.at
            if known := self._signatures.get(self.type()):
                return known
            raise self.error("expected function type", at=start)
        if plain := _PLAIN_SIGNATURE.match(self.text, self.at):
            self.at = plain.end()
            return plain[1].split(b", "), [plain[2]]
        operands = self.type_list()
        self.expect(b"->")
        return operands, self.type_list()

    def type_of_attribute(self, text: bytes) -> bytes:
        """Of a constant's value."""
        return self._alias_types.get(text) or text.partition(b":")[2] or b"i1"

    def _metadata(self) -> None:
        self.expect(b"{-#")
        path: list[bytes] = []
        while not self.accept(b"#-}"):
            if path and self.accept(b"}"):
                path.pop()
            else:
                key, offset = unquote(self.require(KEY, "a resource's name")), self.at
                self.expect(b":")
                if len(path) < 2 and self.accept(b"{"):
                    path.append(key)
                elif not self.take(NAME):
                    blob = self.blob()
                    if path == [b"dialect_resources", b"builtin"]:
                        if key in self.out.resources:
                            raise self.error("two resources have this name", at=offset)
                        self.out.resources[key] = blob
            self.accept(b",")

    def typed_items(self) -> tuple[list[Argument], bytes]:
        """`(%a: T {attributes} loc(...), ...)`, names optional. Also gives the attributes."""
        arguments: list[Argument] = []
        dictionaries = []
        self.expect(b"(")
        while not self.accept(b")"):
            if arguments:
                self.expect(b",")
            if name := self.take(VALUE):
                self.expect(b":")
            arguments.append(Argument(name, self.type()))
            dictionaries.append(self.group() if self.peek() == b"{" else b"{}")
            self._location()
        return arguments, b"[%s]" % b",".join(dictionaries)

    def region(self, op: Pending, arguments: list[Argument]) -> nesting.Task:
        """A function's may hold any MLIR, unless the model needs it. So its errors wait."""
        if self.peek() != b"{":
            raise self.expected("'{'")
        if op.line < 0:
            self._emit(op)
        self.out.lines[-1] += b"," if op.region_count else b"("
        op.region_count += 1
        if self._in_definition or op.name == b"builtin.module":
            yield self._block(op, arguments)
            return
        opening, depth, self._in_definition = self.at, self.depth, True
        try:
            nesting.run(self._block(op, arguments))
        except TranslationError as error:
            self.at, self.depth, self._in_data = opening, depth, False
            if not self.skip_braces():
                raise
            self.out.abandon_regions(op.line, error)
            forget_after(op.line, self.locations.of_line)
            self.out.lines[-1] = self._start_of(op) + b"({}"
        self._in_definition = False

    def _block(self, op: Pending, arguments: list[Argument]) -> nesting.Task:
        """A label at the start of the region has the last word on its arguments."""
        out, opening = self.out, self.at
        self.expect(b"{")
        self.depth += 1
        if self.depth > MAX_REGION_NESTING:
            raise self.error(f"regions nest deeper than the limit of {MAX_REGION_NESTING}")
        written_at = op.offset
        if self.take(_LABEL):
            written_at = self.at
            arguments = self.typed_items()[0] if self.peek() == b"(" else []
            self.expect(b":")
        values = [(name, out.type_table.number(type, written_at)) for name, type in arguments]
        out.lines[-1] += b"{"
        out.begin_block((op.line, op.region_count - 1), values)
        yield self.operations()
        if not self.accept(b"}"):
            raise self.error("this bracket is never closed", "is the file cut short?", opening)
        self.depth -= 1
        out.lines[-1] += b"}"
