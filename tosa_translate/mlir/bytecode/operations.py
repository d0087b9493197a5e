"""The IR section of MLIR bytecode, rewritten to the generic text that the text front door makes."""

from __future__ import annotations

from ... import nesting
from ...limits import MAX_REGION_NESTING
from ...source import Source
from ..generic import CONSTANTS, NO_BRANCHES, Form, Generic, Literal
from ..strings import decoded, quote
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
    nesting.run(decoder.block(top, _Scope(0), 0, is_top=True))
    out.location_of = decoder.location_of
    return out


class _Scope:
    """The values that an isolated region numbers from 0. Their names go on from the outer ones."""

    def __init__(self, first_name: int) -> None:
        self.first_name = first_name
        self.reserved = 0
        self.values: dict[int, tuple[bytes, int]] = {}  # a name and a type


class _Decoder:
    def __init__(self, container: Container) -> None:
        self.container, self.out, self.version = container, container.out, container.version
        self.entries = Entries(container)
        self.properties = Properties(container.section(PROPERTIES), self.entries)
        self.known: dict[tuple[int, ...], tuple[Form, Literal | None]] = {}
        self.depth = 0

    def block(
        self, stream: Stream, scope: _Scope, value: int, is_top: bool = False
    ) -> nesting.Task:
        """`value` is the number of the first value that the block defines."""
        count, has_arguments = stream.flagged()
        arguments = self._arguments(stream, scope, value) if has_arguments else []
        value += len(arguments)
        lines, offsets, forms = self.out.lines, self.out.offsets, self.out.forms
        if not is_top:
            lines[-1] += b"^b(%s):" % b",".join(arguments)
        number, values, known = stream.number, scope.values, self.known
        for _ in range(stream.bounded(count)):
            offsets.append(stream.at)
            name, mask = number(), stream.byte_before_number()  # and the location
            attributes = number() if mask & _ATTRIBUTES else -1
            properties = number() if mask & _PROPERTIES else -1
            result_count = number() if mask & _RESULTS else 0
            key, uses, results = [name, attributes, properties, result_count], [], []
            for _ in range(result_count):
                key.append(number())
            for _ in range(number() if mask & _OPERANDS else 0):
                if (operand := values.get(number())) is None:
                    raise stream.error("an operand is not defined before its use")
                uses.append(operand[0])
                key.append(operand[1])
            if mask & (_SUCCESSORS | _USE_ORDERS):
                if mask & _SUCCESSORS:
                    raise self.out.error(stream.at, "a branch", NO_BRANCHES)
                _skip_use_orders(stream, result_count)
            form, literal = known.get(tuple(key)) or self._form(stream, tuple(key))
            if literal:
                self.out.literal_of[len(lines)] = literal
            for type in key[4 : 4 + result_count]:
                results.append(result := b"%%%d" % (scope.first_name + value))
                values[value] = result, type
                value += 1
            line = form % (b",".join(results) + b"=" if results else b"", b",".join(uses))
            if mask & _REGIONS:
                operands_end = line.rindex(b")") + 1
                lines.append(line[:operands_end])
                forms.append(None)
                yield self._regions(stream, scope)
                lines[-1] += line[operands_end:]
            else:
                lines.append(line)
                forms.append(form)

    def location_of(self, origin: int) -> bytes:
        stream = Stream(self.out, self.out.offsets[origin], len(self.out.source.content))
        stream.number()
        stream.byte()
        return self.entries.location(stream.number())

    def _form(self, stream: Stream, key: tuple[int, ...]) -> tuple[Form, Literal | None]:
        name, attributes, properties, result_count, *indices = key
        stream.checked(name, len(self.container.operations), "operation")
        types = [self.entries.type(stream, index) for index in indices]
        results, operands = types[:result_count], types[result_count:]
        pairs = self.entries.dictionary(stream, attributes) if attributes >= 0 else []
        spelt, registered = self.container.operations[name]
        if properties >= 0:
            pairs += self.properties.read(
                stream, properties, decoded(spelt), len(operands), registered
            )
        signature = b"(%s)->(%s)" % (b",".join(operands), b",".join(results))
        literal = self.out.without_literal(pairs) if spelt in CONSTANTS else None
        ending = self.out.ending(pairs, signature, self.out.offsets[-1])
        self.known[key] = self.out.form(quote(spelt)[1:-1], ending), literal
        return self.known[key]

    def _arguments(self, stream: Stream, scope: _Scope, value: int) -> list[bytes]:
        arguments = []
        for index in range(value, value + stream.count()):
            type, has_location = stream.flagged() if self.version >= 4 else (stream.number(), 1)
            if has_location:
                stream.number()
            scope.values[index] = b"%%%d" % (scope.first_name + index), type
            arguments.append(scope.values[index][0] + b":" + self.entries.type(stream, type))
        if self.version >= 3 and stream.byte():
            _skip_use_orders(stream, len(arguments))
        return arguments

    def _regions(self, stream: Stream, scope: _Scope) -> nesting.Task:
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
                raise self.out.error(stream.at, "a second block", NO_BRANCHES)
            if blocks:
                first = scope.reserved
                scope.reserved += stream.count()
                yield self.block(stream, scope, first)
                scope.reserved = first
            lines[-1] += b"})" if index == count - 1 else b"}"
        self.depth -= 1


def _skip_use_orders(stream: Stream, values: int) -> None:
    for _ in range(stream.count() if values > 1 else 1):
        if values > 1:
            stream.number()
        for _ in range(stream.bounded(stream.flagged()[0])):
            stream.number()
