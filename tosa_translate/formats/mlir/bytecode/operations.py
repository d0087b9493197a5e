"""The IR section of MLIR bytecode, rewritten to the generic text that the text front end makes."""

from __future__ import annotations

from collections.abc import Hashable

from ....support import nesting
from ....support.diagnostics import TranslationError
from ....support.limits import MAX_REGION_NESTING
from ....support.source import Source
from ....support.string_literals import decoded, quote
from ..generic import CONSTANTS, NO_BRANCHES, Generic, LineTemplate, Literal, Region, Value
from .container import IR, PROPERTIES, Container, Stream
from .entries import Entries
from .properties import Properties

_ATTRIBUTES, _RESULTS, _OPERANDS, _SUCCESSORS, _REGIONS, _USE_ORDERS, _PROPERTIES = (
    1 << bit for bit in range(7)
)


def decode_bytecode(source: Source) -> Generic:
    out = Generic(source, is_text=False)
    decoder = _Decoder(Container(out))
    top = decoder.container.section(IR)
    nesting.run(decoder.block(top, _Scope(0), 0, None))
    out.origins.location_of = decoder.entries.location_at
    return out


class _Scope:
    """The values that an isolated region numbers from 0. Their names go on from the outer ones."""

    def __init__(self, first_name: int) -> None:
        self.first_name = first_name
        self.reserved = 0
        self.values: dict[int, Value] = {}


class _Decoder:
    def __init__(self, container: Container) -> None:
        self.container, self.out, self.version = container, container.out, container.version
        self.entries = Entries(container)
        self.properties = Properties(container.section(PROPERTIES), self.entries)
        self.known: dict[tuple[int, ...], tuple[LineTemplate, tuple[Literal, int] | None]] = {}
        self.templates: dict[Hashable, LineTemplate] = {}  # constants of different data share one
        self.type_numbers: dict[int, int] = {}  # in the type table, by the index in the file
        self.depth = 0
        self.in_definition = False  # of a function, or of anything else that a module holds
        self.unsupported: TranslationError | None = None  # the first thing in that definition

    def block(
        self, stream: Stream, scope: _Scope, value: int, region: Region | None
    ) -> nesting.Task:
        """`value` is the number of the first value that the block defines."""
        out, (count, has_arguments) = self.out, stream.flagged()
        arguments = self._arguments(stream, scope, value) if has_arguments else []
        value += len(arguments)
        lines, offsets, templates = out.lines, out.offsets, out.templates
        if region:
            out.begin_block(region, arguments)
        number, values, known, type_of = stream.number, scope.values, self.known, self.type_numbers
        type_numbers, type_starts = out.type_numbers, out.type_starts
        for _ in range(stream.bounded(count)):
            offsets.append(stream.at)
            type_starts.append(len(type_numbers))
            name, mask = number(), stream.byte_before_number()  # and the location
            attributes = number() if mask & _ATTRIBUTES else -1
            properties = number() if mask & _PROPERTIES else -1
            result_count = number() if mask & _RESULTS else 0
            result_types = [number()] if result_count == 1 else stream.numbers(result_count)
            uses = []
            for _ in range(number() if mask & _OPERANDS else 0):
                use, type = values.get(number()) or self._undefined(stream)
                uses.append(use)
                type_numbers.append(type)
            if mask & (_SUCCESSORS | _USE_ORDERS):
                if mask & _SUCCESSORS:
                    self._refuse(stream, "a branch", NO_BRANCHES)
                    stream.numbers()
                if mask & _USE_ORDERS:
                    _skip_use_orders(stream, result_count)
            key = name, attributes, properties, len(uses), result_count
            template, taken = known.get(key) or self._template(stream, key)
            results = []
            for index in result_types:
                results.append(result := b"%%%d" % (scope.first_name + value))
                type_numbers.append(type := type_of.get(index) or self._type(stream, index))
                values[value] = result, type
                value += 1
            if taken:
                out.literal_of[len(lines)] = taken[0]
                type_numbers.append(taken[1])
            line = template % (b",".join(results) + b"=" if results else b"", b",".join(uses))
            if mask & _REGIONS:
                templates.append(None)
                yield self._with_regions(stream, scope, name, line)
            else:
                lines.append(line)
                templates.append(template)

    def _type(self, stream: Stream, index: int) -> int:
        spelling = self.entries.type(stream, index)
        self.type_numbers[index] = number = self.out.type_table.number(spelling, stream.at)
        return number

    def _refuse(self, stream: Stream, message: str, help: str = "") -> None:
        """A function may hold any MLIR, unless the model needs it. So its errors wait."""
        if not self.in_definition:
            raise self.out.error(stream.at, message, help)
        self.unsupported = self.unsupported or self.out.error(stream.at, message, help)

    def _undefined(self, stream: Stream) -> Value:
        self._refuse(stream, "an operand is not defined before its use")
        return b"", 0

    def _template(
        self, stream: Stream, key: tuple[int, ...]
    ) -> tuple[LineTemplate, tuple[Literal, int] | None]:
        name, attributes, properties, operands, results = key
        stream.checked(name, len(self.container.operations), "operation")
        pairs = self.entries.dictionary(stream, attributes) if attributes >= 0 else []
        spelt, registered = self.container.operations[name]
        if properties >= 0:
            pairs += self.properties.read(stream, properties, decoded(spelt), operands, registered)
        taken = self.out.take_literal(pairs) if spelt in CONSTANTS else None
        if (same := (name, operands, results, *pairs)) not in self.templates:
            ending = self.out.ending(pairs, operands, results, self.out.offsets[-1])
            self.templates[same] = self.out.template(quote(spelt)[1:-1], ending)
        self.known[key] = self.templates[same], taken
        return self.known[key]

    def _with_regions(self, stream: Stream, scope: _Scope, name: int, text: bytes) -> nesting.Task:
        """Writes an operation's line, with its regions behind its operands."""
        lines, line = self.out.lines, len(self.out.lines)
        operands_end = text.index(b")", text.rindex(b'"(')) + 1
        is_module = self.container.operations[name][0] == b"builtin.module"
        is_definition = not (self.in_definition or is_module)
        self.in_definition |= is_definition
        lines.append(text[:operands_end])
        yield self._regions(stream, scope, line)
        if is_definition:
            if self.unsupported:
                self.out.abandon_regions(line, self.unsupported)
                lines[-1] = text[:operands_end]
            self.in_definition, self.unsupported = False, None
        lines[-1] += text[operands_end:]

    def _arguments(self, stream: Stream, scope: _Scope, value: int) -> list[Value]:
        arguments = []
        for index in range(value, value + stream.count()):
            type, has_location = stream.flagged() if self.version >= 4 else (stream.number(), 1)
            if has_location:
                stream.number()
            scope.values[index] = b"%%%d" % (scope.first_name + index), self._type(stream, type)
            arguments.append(scope.values[index])
        if self.version >= 3 and stream.byte():
            _skip_use_orders(stream, len(arguments))
        return arguments

    def _regions(self, stream: Stream, scope: _Scope, line: int) -> nesting.Task:
        count, isolated = stream.flagged()
        self.depth += 1
        if self.depth > MAX_REGION_NESTING:
            raise stream.error(f"regions nest deeper than the limit of {MAX_REGION_NESTING}")
        if isolated:
            scope = _Scope(scope.first_name + scope.reserved)
            stream = stream.section()[1] if self.version >= 2 else stream
        lines = self.out.lines
        for index in range(stream.bounded(count)):
            lines[-1] += b",{" if index else b"({"
            if (blocks := stream.number()) > 1:
                self._refuse(stream, "a second block", NO_BRANCHES)
            if blocks:
                first = scope.reserved
                scope.reserved += stream.count()
                for _ in range(stream.bounded(blocks)):
                    yield self.block(stream, scope, first, (line, index))
                scope.reserved = first
            lines[-1] += b"})" if index == count - 1 else b"}"
        self.depth -= 1


def _skip_use_orders(stream: Stream, values: int) -> None:
    for _ in range(stream.count() if values > 1 else 1):
        if values > 1:
            stream.number()
        for _ in range(stream.bounded(stream.flagged()[0])):
            stream.number()
