"""The structure of MLIR text: regions, results, aliases, locations and resources.

It hands each region to `nesting`, so the Python stack stays flat. Types and attributes are copied
for the bindings to parse.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from .. import nesting
from ..errors import brief
from ..limits import MAX_REGION_NESTING
from .generic import CONSTANTS, NO_BRANCHES, Form, Generic
from .locations import Locations
from .scanner import KEY, NAME, QUOTED, VALUE, Scanner, split_signature
from .strings import unquote

# An operation as printers write it. What follows its operands repeats throughout a model, so the
# parser's result for one such line serves for the others.
_LINE_END = rb'([^\n]{0,600}>)(?: loc\((#\w+|unknown|"[^"\\\n]*"(?::\d+:\d+)?)\))?\r?\n'
_PRINTED = re.compile(
    rb"\s*(%[\w$.-]+) = (?:"
    rb'("?tosa\.const[\w "(){<=]{7,24}?(dense(?:_resource)?))(?=<)|'
    rb'(tosa\.\w+ |"tosa\.\w+"\()((?:%[\w$.-]+(?:, %[\w$.-]+)*)?)' + _LINE_END + rb")"
)
_PRINTED_CONSTANT_END = re.compile(_LINE_END)
_PLAIN_TYPE = rb"(?:tensor|!tosa\.shape)<[\w?*]+>"
_PLAIN_SIGNATURE = re.compile(rb"\(%s(?:, %s)*\) -> %s" % ((_PLAIN_TYPE,) * 3))
_NUMBER = re.compile(rb"\d{1,9}")
_ALIAS = re.compile(rb"[#!][\w$.-]+")
_LABEL = re.compile(rb"\^[\w$.-]+")
_MOST_FOREIGN_RESULTS = 1024
_NO_TYPES = b"() -> ()"


class Argument(NamedTuple):
    name: bytes
    type: bytes


class PrintedLine(NamedTuple):
    """How the fast path took a line apart. It learns the line if the parser agrees."""

    key: tuple[bytes, bytes]
    operands_end: int | None  # None for a constant
    end: int


class Pending:
    """The operation being read."""

    def __init__(self, name: bytes, results: list[tuple[bytes, int]], offset: int) -> None:
        self.name, self.results, self.offset = name, results, offset
        self.operands: list[bytes] = []
        self.attributes: list[bytes] = []
        self.signature = _NO_TYPES
        self.line = -1
        self.operands_end = -1  # in the source, if the syntax is the common one


Learnt = tuple[Form, tuple[bytes, int]]
"""A line's form, and its entry in `definitions`."""

Syntax = Callable[["Parser", Pending], nesting.Task | None]
"""Reads what follows an operation's name. One with regions is a task."""


class Parser(Scanner):
    def __init__(self, out: Generic, read_operation: Syntax) -> None:
        super().__init__(out)
        self._read_operation = read_operation
        self.depth = 0
        self._alias_types: dict[bytes, bytes] = {}
        self.printed: dict[tuple[bytes, bytes], Learnt] = {}
        self._heads: dict[tuple[bytes, bytes], Pending] = {}  # by a line up to its signature
        self.locations = Locations()
        self._result_counts: dict[bytes, int] = {}
        # Two syntaxes leave out a type that generic form needs, so the parser keeps track of some.
        self.definitions: dict[bytes, tuple[bytes, int]] = {}  # a signature, and which result
        self.untyped: dict[bytes, tuple[Pending, list[bytes], int]] = {}

    def read(self) -> None:
        nesting.run(self.operations())
        if self.peek():
            raise self.error("this '}' closes nothing")
        used = _ALIAS.findall(b" ".join(self.out.aliases)) if self.locations.aliases else []
        for name in dict.fromkeys(name for name in used if name in self.locations.aliases):
            self.out.define(name, b"loc(unknown)", 0, first=True)
        self.out.location_of = self.locations.written_out

    def operations(self) -> nesting.Task:
        while True:
            printed = None if self.untyped else self._printed_operations()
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
                self._end(op, printed)

    def _printed_operations(self) -> PrintedLine | None:
        """The fast path. Stops at a line of a new kind, and describes it if it could be learnt."""
        text, at, printed, new = self.text, self.at, self.printed, None
        lines, offsets, forms = self.out.lines, self.out.offsets, self.out.forms
        definitions = self.definitions
        while match := _PRINTED.match(text, at):
            result, constant, word, name, operands, rest, location = match.groups()
            offset = match.start(2 if constant else 4)
            if constant:
                self.at = match.end()
                literal, inner_type = self.literal(word)
                if inner_type or not (match := _PRINTED_CONSTANT_END.match(text, self.at)):
                    break
                name, operands, (rest, location) = constant, b"", match.groups()
            if (known := printed.get((name, rest)) or self._retyped(name, rest, offset)) is None:
                ends = (None, match.end(1)) if constant else (match.end(5), match.end(6))
                new = PrintedLine((name, rest), *ends)
                break
            form, definitions[result] = known
            if constant:
                self.out.literal_of[len(lines)] = literal
            if location:
                self.locations.of_line[len(lines)] = location
            lines.append(form % (result + b"=", operands))
            forms.append(form)
            offsets.append(offset)
            at = match.end()
        self.at = at
        return new

    def _retyped(self, name: bytes, rest: bytes, offset: int) -> Learnt | None:
        """A line that differs from a known one only in its types, if those are plain."""
        head, _, signature = rest.rpartition(b" : ")
        if (known := self._heads.get((name, head))) and _PLAIN_SIGNATURE.fullmatch(signature):
            ending = self.out.ending(known.attributes, signature, offset)
            return self._learn((name, rest), known.name, ending, signature)
        return None

    def _learn(
        self, key: tuple[bytes, bytes], name: bytes, ending: bytes, signature: bytes
    ) -> Learnt:
        self.printed[key] = self.out.form(name, ending), (signature, 0)
        return self.printed[key]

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
            # MLIR would make room for that many before it looks.
            if number and int(number) >= self._result_counts.get(name, 1):
                message = f"'{brief(name.decode())}' has no result number {int(number)}"
                raise self.error(message, at=op.offset)
        op.line = len(self.out.lines)
        self.out.lines.append(self._start_of(op))
        self.out.offsets.append(op.offset)
        self.out.forms.append(None)

    def _start_of(self, op: Pending) -> bytes:
        results = b",".join([b"%s:%d" % result for result in op.results])
        opening = self.out.opening(op.name)
        return b"%s%s%s%s)" % (results, b"=" * bool(results), opening, b",".join(op.operands))

    def _end(self, op: Pending, printed: PrintedLine | None) -> None:
        literal = self.out.without_literal(op.attributes) if op.name in CONSTANTS else None
        ending = self.out.ending(op.attributes, op.signature, op.offset)
        if op.line < 0:
            self._emit(op)
            self.out.forms[-1] = self.out.form(op.name, ending)
        self.out.lines[-1] += ending
        if literal:
            self.out.literal_of[op.line] = literal
        if printed and (None if literal else op.operands_end, self.at) == printed[1:]:
            self._learn(printed.key, op.name, ending, op.signature)
            name, rest = printed.key
            if rest.endswith(suffix := b" : " + op.signature) and not literal:
                self._heads[name, rest.removesuffix(suffix)] = op
        if self.untyped:
            self._learn_types(op)
        index = 0
        for name, count in op.results:
            self.definitions[name], self._result_counts[name] = (op.signature, index), count
            index += count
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
        name, offset = self.require(_ALIAS, "an alias"), self.at
        self.expect(b"=")
        if name.startswith(b"#") and self.keyword(b"loc"):
            if self.peek() != b"(":
                raise self.expected("'('")
            self.locations.aliases[name] = self.inside().strip()
        else:
            text = self.type() if name[:1] == b"!" else self.attribute()
            self.out.define(name, text, offset)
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
        for name, type in arguments:
            self.definitions[name] = b"() -> (%s)" % type, 0
            self.untyped.pop(name, None)
        typed = [name + b":" + self.out.share(b"!", type, written_at) for name, type in arguments]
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

    def type_of(self, use: bytes) -> bytes:
        name, _, number = use.partition(b"#")
        if name in self.untyped or name not in self.definitions:
            return b"tensor<i1>"
        signature, index = self.definitions[name]
        types = split_signature(signature)[1][index + int(number or 0) :]
        return types[0] if types else b"tensor<i1>"

    def leave_untyped(self, op: Pending) -> None:
        """Its results get their types from their uses."""
        types = [b"none"] * min(sum(count for _, count in op.results), _MOST_FOREIGN_RESULTS)
        op.signature, index = b"() -> (%s)" % b",".join(types), 0
        self._learn_types(op)
        for name, count in op.results:
            self.untyped[name] = op, types, index
            index += count

    def _learn_types(self, op: Pending) -> None:
        for use, type in zip(op.operands, split_signature(op.signature)[0], strict=False):
            name, _, number = use.partition(b"#")
            if name in self.untyped:
                maker, types, index = self.untyped[name]
                old = self.out.ending([], maker.signature, maker.offset)
                types[min(index + int(number or 0), len(types) - 1)] = type
                maker.signature = b"() -> (%s)" % b",".join(types)
                new = self.out.ending([], maker.signature, op.offset)
                self.out.lines[maker.line] = self.out.lines[maker.line].replace(old, new, 1)
        for name, _ in op.results:
            if name in self.untyped and self.untyped[name][0] is not op:
                del self.untyped[name]
