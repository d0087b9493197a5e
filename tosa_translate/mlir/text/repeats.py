"""The fast path, for operations as printers write them.

What follows the operands repeats throughout a model, so the parser's result for one such line
serves for the others.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..generic import Form
from .definitions import Definition, Definitions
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
_PLAIN_TYPE = rb"(?:tensor|!tosa\.shape)<[\w?*]+>"
_PLAIN_SIGNATURE = re.compile(rb"\(%s(?:, %s)*\) -> %s" % ((_PLAIN_TYPE,) * 3))

Key = tuple[bytes, bytes]
"""A line before its operands or its data, and after them."""
Known = tuple[Form, Definition]


class NewLine(NamedTuple):
    """How the fast path took a line apart."""

    key: Key
    operands_end: int | None  # None for a constant
    end: int


class Repeats:
    def __init__(self, scanner: Scanner, definitions: Definitions, locations: Locations) -> None:
        self.scanner, self.out = scanner, scanner.out
        self.definitions, self.locations = definitions, locations
        self._known: dict[Key, Known] = {}
        self._heads: dict[Key, Pending] = {}  # by a line up to its signature

    def read(self) -> NewLine | None:
        """Stops at a line of a new kind, and describes it if it could be learnt."""
        scanner, known_lines, new = self.scanner, self._known, None
        text, at, definitions = scanner.text, scanner.at, self.definitions.by_name
        lines, offsets, forms = self.out.lines, self.out.offsets, self.out.forms
        while match := _LINE.match(text, at):
            result, constant, word, name, operands, rest, location = match.groups()
            offset = match.start(2 if constant else 4)
            if constant:
                scanner.at = match.end()
                literal, inner_type = scanner.literal(word)
                if inner_type or not (match := _CONSTANT_END.match(text, scanner.at)):
                    break
                name, operands, (rest, location) = constant, b"", match.groups()
            if not (known := known_lines.get((name, rest)) or self._retyped(name, rest, offset)):
                ends = (None, match.end(1)) if constant else (match.end(5), match.end(6))
                new = NewLine((name, rest), *ends)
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
        scanner.at = at
        return new

    def learn(self, line: NewLine, op: Pending) -> None:
        """From the parser, which has just read the line, if it took it apart in the same way."""
        is_constant = op.line in self.out.literal_of
        if (None if is_constant else op.operands_end, self.scanner.at) == line[1:]:
            self._remember(line.key, op, op.signature, op.offset)
            name, rest = line.key
            if rest.endswith(suffix := b" : " + op.signature) and not is_constant:
                self._heads[name, rest.removesuffix(suffix)] = op

    def _retyped(self, name: bytes, rest: bytes, offset: int) -> Known | None:
        """A line that differs from a known one only in its types, if those are plain."""
        head, _, signature = rest.rpartition(b" : ")
        if (like := self._heads.get((name, head))) and _PLAIN_SIGNATURE.fullmatch(signature):
            return self._remember((name, rest), like, signature, offset)
        return None

    def _remember(self, key: Key, like: Pending, signature: bytes, offset: int) -> Known:
        form = self.out.form(like.name, self.out.ending(like.attributes, signature, offset))
        self._known[key] = form, (signature, 0, 1)
        return self._known[key]
