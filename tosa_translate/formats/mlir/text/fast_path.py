"""The fast path, for operations as printers write them: one to a line.

A line's name and attributes repeat throughout a model. So the parser reads one line of each kind,
and the template that it makes serves for the others.
"""

import re
from typing import NamedTuple

from ..generic import LineTemplate
from ..type_table import TypeTable
from .locations import Locations
from .pending import Pending
from .scanner import Scanner

_LINE_END = rb'([^\n]{0,600}>)(?: loc\((#\w+|unknown|"[^"\\\n]*"(?::\d+:\d+)?)\))?\r?\n'
_LINE = re.compile(
    rb"\s*(%[\w$.-]+) = (?:"
    rb'("?tosa\.const[\w "(){<=]{7,24}?(dense(?:_resource)?))(?=<)|'
    rb'(tosa\.\w+ |"tosa\.\w+"\()((?:%[\w$.-]+(?:, %[\w$.-]+)*)?)' + _LINE_END + rb")"
)
_CONSTANT_END = re.compile(_LINE_END)
_MOST_REMEMBERED = 4096

Key = tuple[bytes, bytes]
"""A line before its operands or its data, and after them."""


class NewLine(NamedTuple):
    """How the fast path took a line apart."""

    key: Key
    operands_end: int | None  # None for a constant
    end: int


class FastPath:
    def __init__(self, locations: Locations) -> None:
        self.locations = locations
        self._recent: dict[Key, tuple[LineTemplate, list[int]]] = {}  # with the types' numbers
        # The same without the types: a template, and how many types it takes.
        self._templates: dict[Key, tuple[LineTemplate, int]] = {}

    def read(self, scanner: Scanner) -> NewLine | None:
        """Stops at a line of a new kind, and describes it if it could be learnt."""
        out, text, at, new = scanner.out, scanner.text, scanner.at, None
        lines, offsets, templates, table = out.lines, out.offsets, out.templates, out.type_table
        type_numbers, type_starts, recent = out.type_numbers, out.type_starts, self._recent
        while match := _LINE.match(text, at):
            result, constant, word, name, operands, rest, location = match.groups()
            offset = match.start(2 if constant else 4)
            if constant:
                scanner.at = match.end()
                literal, inner_type = scanner.literal(word)
                if inner_type or not (match := _CONSTANT_END.match(text, scanner.at)):
                    break
                name, operands, (rest, location) = constant, b"", match.groups()
            if not (known := recent.get(key := (name, rest))):
                if len(recent) > _MOST_REMEMBERED:
                    recent.clear()
                if not (known := self._retyped(table, key, word)):
                    ends = (None, match.end(1)) if constant else (match.end(5), match.end(6))
                    new = NewLine(key, *ends)
                    break
            template, types = known
            if constant:
                out.literal_of[len(lines)] = literal
            if location:
                self.locations.of_line[len(lines)] = location
            lines.append(template % (result + b"=", operands))
            templates.append(template)
            offsets.append(offset)
            type_starts.append(len(type_numbers))
            type_numbers.fromlist(types)
            at = match.end()
        scanner.at = at
        return new

    def learn(self, scanner: Scanner, line: NewLine, op: Pending, types: list[int]) -> None:
        """From the parser, which has just read the line, if it took it apart in the same way."""
        template = scanner.out.templates[op.line]
        is_constant = len(types) > len(op.operand_types) + len(op.result_types)
        ends = None if is_constant else op.operands_end, scanner.at
        if template and ends == line[1:]:
            name, rest = line.key
            self._recent[line.key] = template, types
            attributes, spellings = _split(rest, is_constant)
            if spellings[: len(types) - is_constant] == op.operand_types + op.result_types:
                self._templates[name, attributes] = template, len(types)

    def _retyped(
        self, table: TypeTable, key: Key, is_constant: object
    ) -> tuple[LineTemplate, list[int]] | None:
        """A line that differs from a known one only in its types, if those are plain or known."""
        attributes, spellings = _split(key[1], is_constant)
        try:
            template, count = self._templates[key[0], attributes]
            types = [*map(table.__getitem__, spellings)]
        except KeyError:
            return None
        if count != len(types) or 0 in types or (is_constant and types[-1] in table.unparsed):
            return None
        self._recent[key] = known = template, types
        return known


def _split(rest: bytes, is_constant: object) -> tuple[bytes, list[bytes]]:
    """The end of a line as its attributes, and the types of its operands, result and literal."""
    attributes, _, signature = rest.rpartition(b" : (")
    operands, _, result = signature.partition(b") -> ")
    types = operands.split(b", ") if operands else []
    types.append(result)
    if is_constant:
        type, bracket, after = attributes.partition(b">")
        return type[:3] + after, [*types, type[3:] + bracket]
    return attributes, types
