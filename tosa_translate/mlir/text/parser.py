"""The structure of MLIR text: regions, results, aliases, locations and resources.

It hands each region to `nesting`, so the Python stack stays flat. Types and attributes are copied
for the bindings to parse.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ... import nesting
from ...limits import MAX_REGION_NESTING
from ..aliases import ALIAS
from ..generic import CONSTANTS, NO_BRANCHES, Generic
from ..strings import unquote
from .definitions import Definitions
from .locations import Locations
from .pending import Argument, Pending
from .repeats import NewLine, Repeats
from .scanner import KEY, NAME, QUOTED, VALUE, Scanner

_NUMBER = re.compile(rb"\d{1,9}")
_LABEL = re.compile(rb"\^[\w$.-]+")

Syntax = Callable[["Parser", Pending], nesting.Task | None]
"""Reads what follows an operation's name. One with regions is a task."""


class Parser(Scanner):
    def __init__(self, out: Generic, read_operation: Syntax) -> None:
        super().__init__(out)
        self._read_operation = read_operation
        self.depth = 0
        self._alias_types: dict[bytes, bytes] = {}
        self.locations, self.definitions = Locations(), Definitions(out)
        self._repeats = Repeats(self, self.definitions, self.locations)

    def read(self) -> None:
        nesting.run(self.operations())
        if self.peek():
            raise self.error("this '}' closes nothing")
        aliases = self.out.aliases
        used = ALIAS.findall(b" ".join(aliases.lines)) if self.locations.aliases else []
        for name in dict.fromkeys(name for name in used if name in self.locations.aliases):
            aliases.define(name, b"loc(unknown)", 0, first=True)
        self.out.location_of = self.locations.written_out

    def operations(self) -> nesting.Task:
        while True:
            new_line = None if self.definitions.untyped else self._repeats.read()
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
        self.definitions.check_uses(op)
        op.line = len(self.out.lines)
        self.out.lines.append(self._start_of(op))
        self.out.offsets.append(op.offset)
        self.out.forms.append(None)

    def _start_of(self, op: Pending) -> bytes:
        results = b",".join([b"%s:%d" % result for result in op.results])
        opening = self.out.opening(op.name)
        return b"%s%s%s%s)" % (results, b"=" * bool(results), opening, b",".join(op.operands))

    def _end(self, op: Pending, new_line: NewLine | None) -> None:
        literal = self.out.without_literal(op.attributes) if op.name in CONSTANTS else None
        ending = self.out.ending(op.attributes, op.signature, op.offset)
        if op.line < 0:
            self._emit(op)
            self.out.forms[-1] = self.out.form(op.name, ending)
        self.out.lines[-1] += ending
        if literal:
            self.out.literal_of[op.line] = literal
        if new_line:
            self._repeats.learn(new_line, op)
        self.definitions.add_results(op)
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
            text = self.type() if name[:1] == b"!" else self.attribute()
            self.out.aliases.define(name, text, offset)
            self._alias_types[name] = self.type_of_attribute(text)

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
        """A block label in the region has the last word on its arguments."""
        self.expect(b"{")
        opening = self.at - 1
        self.depth += 1
        if self.depth > MAX_REGION_NESTING:
            raise self.error(f"regions nest deeper than the limit of {MAX_REGION_NESTING}")
        written_at = op.offset
        if self.take(_LABEL):
            written_at = self.at
            arguments = self.typed_items()[0] if self.peek() == b"(" else []
            self.expect(b":")
        self.definitions.add_arguments(arguments)
        share = self.out.aliases.share
        typed = [name + b":" + share(b"!", type, written_at) for name, type in arguments]
        label = b"{^b(%s):" % b",".join(typed)
        if op.line < 0:
            self._emit(op)
            self.out.lines[-1] += b"(" + label
        else:
            self.out.lines[-1] = self.out.lines[-1][:-1] + b"," + label
        yield self.operations()
        if not self.accept(b"}"):
            raise self.error("this bracket is never closed", "is the file cut short?", opening)
        self.depth -= 1
        self.out.lines[-1] += b"})"
