"""The front door for text: every era's syntax of operations, rewritten to generic form.

`operations` and what it calls are a parser. It hands each region to `nesting`, so the Python stack
stays flat. Types and attributes are copied for the bindings to parse.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from .. import nesting
from ..limits import MAX_REGION_NESTING
from ..source import Source
from .generic import MOST_LABEL_BYTES, Generic
from .scanner import KEY, NAME, QUOTED, VALUE, Scanner, split_signature, split_types
from .strings import STRING, unquote

# An operation as printers write it. What follows its operands repeats throughout a model, so the
# parser's result for one such line serves for the others.
_PRINTED = re.compile(
    rb'\s*(%[\w$.-]+) = (tosa\.\w+ |"tosa\.\w+"\()((?:%[\w$.#-]+(?:, %[\w$.#-]+)*)?)([^\n]{0,600}>)'
    rb'(?: loc\((#\w+|unknown|"[^"\\\n]*"(?::\d+:\d+)?)\))?\r?\n'
)
_USE = re.compile(rb"%[\w$.-]+(?:#\d+)?")
_NUMBER = re.compile(rb"\d{1,9}")
_ALIAS = re.compile(rb"[#!][\w$.-]+")
_LABEL = re.compile(rb"\^[\w$.-]+")
_BARE_CHOICE = re.compile(STRING + rb"|((?:mode|block_size)\s*=\s*)([A-Z]\w*)")
_NO_TYPES = b"() -> ()"


class Argument(NamedTuple):
    name: bytes
    type: bytes


class Pending:
    """The operation being read."""

    def __init__(self, name: bytes, results: list[tuple[bytes, int]], offset: int) -> None:
        self.name, self.results, self.offset = name, results, offset
        self.operands: list[bytes] = []
        self.attributes: list[bytes] = []
        self.signature = _NO_TYPES
        self.line = -1
        self.operands_end = -1  # in the source, if the syntax is the common one


def rewrite_text(source: Source) -> Generic:
    out = Generic(source, is_text=True)
    if source.content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise out.error(0, "the file is UTF-16, and MLIR is UTF-8", "save it as UTF-8")
    TextParser(out).read()
    return out


class TextParser(Scanner):
    def __init__(self, out: Generic) -> None:
        super().__init__(out)
        self.depth = 0
        self.printed: dict[tuple[bytes, bytes], tuple[bytes, bytes, tuple[bytes, int]]] = {}
        self.locations: dict[int, bytes] = {}
        self.location_aliases: dict[bytes, bytes] = {}
        # Two syntaxes leave out a type that generic form needs, so the parser keeps track of some.
        self.definitions: dict[bytes, tuple[bytes, int]] = {}  # a signature, and which result
        self.untyped: dict[bytes, tuple[Pending, list[bytes], int]] = {}

    def read(self) -> None:
        nesting.run(self.operations())
        if self.peek():
            raise self.error("this '}' closes nothing")
        used = _ALIAS.findall(b" ".join(self.out.aliases)) if self.location_aliases else []
        for name in dict.fromkeys(name for name in used if name in self.location_aliases):
            self.out.define(name, b"loc(unknown)", 0, first=True)
        self.out.location_of = _Locations(self.locations, self.location_aliases)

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
                raise self.error("a region has a second block", "TOSA has no branches; lower them")
            elif start == b"loc" and self.out.lines and self._location(len(self.out.lines) - 1):
                continue
            else:
                op = self._begin()
                if regions := self._syntax_of(op)(self, op):
                    yield regions
                self._end(op, printed)

    def _printed_operations(self) -> re.Match[bytes] | None:
        """The fast path. Stops at a line of a new kind, and gives its match if it has one."""
        text, at, printed = self.text, self.at, self.printed
        lines, offsets, definitions = self.out.lines, self.out.offsets, self.definitions
        while match := _PRINTED.match(text, at):
            result, name, operands, rest, location = match.groups()
            if (known := printed.get((name, rest))) is None:
                break
            opening, ending, definitions[result] = known
            if location:
                self.locations[len(lines)] = location
            lines.append(result + opening + operands + ending)
            offsets.append(match.start(2))
            at = match.end()
        self.source.passed(at - self.at)
        self.at = at
        return match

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

    def _syntax_of(self, op: Pending) -> Callable[[TextParser, Pending], nesting.Task | None]:
        if op.name.startswith(b'"'):
            op.name = op.name[1:-1]
            return TextParser._generic
        op.name = _FULL_NAMES.get(op.name, op.name)
        common = TextParser._tosa if op.name.startswith(b"tosa.") else TextParser._foreign
        return _SYNTAXES.get(op.name, common)

    def _emit(self, op: Pending) -> None:
        """Starts the operation's line."""
        op.line = len(self.out.lines)
        self.out.lines.append(self._start_of(op))
        self.out.offsets.append(op.offset)

    def _start_of(self, op: Pending) -> bytes:
        results = b",".join([b"%s:%d" % result for result in op.results])
        opening = self.out.opening(op.name)
        return b"%s%s%s%s)" % (results, b"=" * bool(results), opening, b",".join(op.operands))

    def _end(self, op: Pending, printed: re.Match[bytes] | None) -> None:
        ending = self.out.ending(op.attributes, op.signature, op.offset)
        if op.line < 0:
            self._emit(op)
        self.out.lines[-1] += ending
        if printed and (op.operands_end, self.at) == (printed.end(3), printed.end(4)):
            opening = b"=" + self.out.opening(op.name)
            self.printed[printed[2], printed[4]] = opening, b")" + ending, (op.signature, 0)
        if self.untyped:
            self._learn_types(op)
        index = 0
        for name, count in op.results:
            self.definitions[name] = op.signature, index
            index += count
        self._location(op.line)

    def _location(self, line: int | None = None) -> bool:
        start = self.at
        if not (self.keyword(b"loc") and self.peek() == b"("):
            self.at = start
            return False
        location = self.inside().strip()
        if line is not None:
            self.locations[line] = location
        return True

    def _alias(self) -> None:
        name, offset = self.require(_ALIAS, "an alias"), self.at
        self.expect(b"=")
        if name.startswith(b"#") and self.keyword(b"loc"):
            if self.peek() != b"(":
                raise self.expected("'('")
            self.location_aliases[name] = self.inside().strip()
        else:
            self.out.define(name, self.type() if name[:1] == b"!" else self.attribute(), offset)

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

    # Pieces of syntax.

    def _uses(self) -> list[bytes]:
        uses = [self.take(_USE)] if self.peek() == b"%" else []
        end = self.at
        while uses and self.accept(b","):
            uses.append(self.require(_USE, "a value"))
            end = self.at
        self.at = end
        return uses

    def _dictionary(self, op: Pending, keyword: bytes = b"") -> None:
        if keyword and not self.keyword(keyword):
            return
        if self.peek() == b"{":
            entries = self.inside().strip()
            if b"mode" in entries or b"block_size" in entries:
                entries = _BARE_CHOICE.sub(_quote_choice, entries)
            op.attributes += [entries] if entries else []
        elif keyword:
            raise self.expected("'{'")

    def _symbol(self) -> bytes:
        """As a string."""
        self.expect(b"@")
        name = self.require(KEY, "a symbol")
        return name if name.startswith(b'"') else b'"%s"' % name

    def _types(self) -> bytes:
        types = [self.type()]
        while self.accept(b","):
            types.append(self.type())
        return b"(%s)" % b", ".join(types)

    def _typed_items(self) -> tuple[list[Argument], bytes]:
        """`(%a: T {attributes} loc(...), ...)`, where names are optional. Also gives the attributes."""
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

    def _bindings(self) -> tuple[list[bytes], list[bytes]]:
        """`(%inner = %outer, ...)`"""
        inner: list[bytes] = []
        outer: list[bytes] = []
        if self.accept(b"("):
            while not self.accept(b")"):
                if inner:
                    self.expect(b",")
                inner.append(self.require(VALUE, "a value"))
                self.expect(b"=")
                outer.append(self.require(_USE, "a value"))
        return inner, outer

    def _region(self, op: Pending, arguments: list[Argument]) -> nesting.Task:
        """A block label in the region has the last word on its arguments."""
        self.expect(b"{")
        opening = self.at - 1
        self.depth += 1
        if self.depth > MAX_REGION_NESTING:
            raise self.error(f"regions nest deeper than the limit of {MAX_REGION_NESTING}")
        if self.take(_LABEL):
            arguments = self._typed_items()[0] if self.peek() == b"(" else []
            self.expect(b":")
        for name, type in arguments:
            self.definitions[name] = b"() -> (%s)" % type, 0
            self.untyped.pop(name, None)
        label = b"{^b(%s):" % b",".join([b"%s:%s" % argument for argument in arguments])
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

    # The syntaxes.

    def _generic(self, op: Pending) -> nesting.Task | None:
        self.expect(b"(")
        op.operands, op.operands_end = self._uses(), self.at
        self.expect(b")")
        if self.accept(b"<"):
            self._dictionary(op)
            self.expect(b">")
        if self.accept(b"("):
            return self._generic_regions(op)
        self._dictionary_and_signature(op)
        return None

    def _generic_regions(self, op: Pending) -> nesting.Task:
        op.operands_end = -1
        while op.line < 0 or self.accept(b","):
            yield self._region(op, [])
        self.expect(b")")
        self._dictionary_and_signature(op)

    def _dictionary_and_signature(self, op: Pending) -> None:
        self._dictionary(op)
        self.expect(b":")
        op.signature = self.type()

    def _tosa(self, op: Pending) -> None:
        start = self.at + 1
        op.operands = self._uses()
        op.operands_end = self.at if op.operands else start
        while name := self.take(NAME):  # from LLVM 24: `axis(1) nan_mode<IGNORE>`
            if self.accept(b"<"):
                op.attributes.append(b'%s="%s"' % (name, self.require(NAME, "a choice")))
                self.expect(b">")
            elif self.peek() == b"(":
                op.attributes.append(b"%s=%s" % (name, self.inside()))
            else:
                raise self.expected("'(' or '<' after an attribute's name")
        self._dictionary_and_signature(op)

    def _terminator(self, op: Pending) -> None:
        self._dictionary(op)
        op.operands = self._uses()
        self._dictionary(op)
        if self.accept(b":") and op.operands:  # printers write an empty yield with a colon
            op.signature = self._types() + b" -> ()"

    def _module(self, op: Pending) -> nesting.Task:
        if self.peek() == b"@":
            self._symbol()
        self._dictionary(op, b"attributes")
        yield self._region(op, [])

    def _function(self, op: Pending) -> nesting.Task:
        self.untyped.clear()
        if visibility := self.take(NAME):
            op.attributes.append(b'sym_visibility="%s"' % visibility)
        op.attributes.append(b"sym_name=" + self._symbol())
        arguments, argument_attributes = self._typed_items()
        results, result_attributes = list[Argument](), b"[]"
        if self.accept(b"->"):
            if self.peek() == b"(":
                results, result_attributes = self._typed_items()
            else:
                results = [Argument(b"", self.type())]
        types = tuple(b",".join(item.type for item in items) for items in (arguments, results))
        op.attributes.append(b"function_type=(%s)->(%s)" % types)
        op.attributes += [b"arg_attrs=" + argument_attributes, b"res_attrs=" + result_attributes]
        self._dictionary(op, b"attributes")
        if self.peek() == b"{" and self.peek(3) != b"{-#":
            yield self._region(op, arguments)

    def _call(self, op: Pending) -> None:
        op.attributes.append(b"callee=" + self._symbol())
        self.expect(b"(")
        op.operands = self._uses()
        self.expect(b")")
        self._dictionary_and_signature(op)

    def _constant(self, op: Pending) -> None:
        self._dictionary(op)
        value = self.attribute()
        op.attributes.append(b"value=" + value)
        op.signature = b"() -> " + (value.partition(b":")[2] or b"i1")

    def _cast(self, op: Pending) -> None:
        op.operands = self._uses()
        self._dictionary(op)
        sources = self._types() if self.accept(b":") else b"()"
        if not self.keyword(b"to"):
            raise self.expected("'to'")
        op.signature = sources + b" -> " + self._types()
        self._dictionary(op)

    def _variable(self, op: Pending) -> None:
        self.take(QUOTED)  # its visibility
        op.attributes.append(b"sym_name=" + self._symbol())
        self._dictionary(op)
        type = self.type() if self.accept(b":") else b""
        if self.accept(b"="):
            op.attributes.append(b"initial_value=" + (value := self.attribute()))
            type = type or value.partition(b":")[2]
        if not type:
            raise self.expected("the variable's type")
        op.attributes.append(b"type=" + type)

    def _variable_access(self, op: Pending) -> None:
        op.attributes.append(b"name=" + self._symbol())
        self._dictionary(op)
        op.operands = self._uses() if self.accept(b",") else []
        self._dictionary_and_signature(op)
        op.signature = (b"(%s) -> ()" if op.operands else b"() -> %s") % op.signature

    def _while_loop(self, op: Pending) -> nesting.Task:
        names, op.operands = self._bindings()
        self.expect(b":")
        op.signature = self.type()
        types = split_signature(op.signature)[0]
        if len(types) != len(names):
            raise self.error(f"the loop has {len(names)} inputs, and {len(types)} types for them")
        yield self._region(op, list(map(Argument, names, types)))
        if not self.keyword(b"do"):
            raise self.expected("'do'")
        yield self._region(op, [])
        self._dictionary(op, b"attributes")

    def _cond_if(self, op: Pending) -> nesting.Task:
        condition = self.require(_USE, "a condition")
        names, inputs = self._bindings()
        op.operands, types = [condition, *inputs], []
        if self.accept(b":"):
            condition_type = self.type()
            types = split_types(self.group()) if self.peek() == b"(" else []
        else:  # LLVM 18 to 21
            condition_type = self._type_of(condition)
            self.out.may_have_lost_inputs = True
        results = b"()"
        if self.accept(b"->"):
            results = self.group() if self.peek() == b"(" else self.type()
        op.signature = b"(%s) -> %s" % (b",".join([condition_type, *types]), results)
        arguments = list(map(Argument, names, types))
        yield self._region(op, arguments)
        if not self.keyword(b"else"):
            raise self.expected("'else'")
        yield self._region(op, arguments)
        self._dictionary(op)

    def _type_of(self, use: bytes) -> bytes:
        name, _, number = use.partition(b"#")
        if name in self.untyped or name not in self.definitions:
            return b"tensor<i1>"
        signature, index = self.definitions[name]
        types = split_signature(signature)[1][index + int(number[:9] or 0) :]
        return types[0] if types else b"tensor<i1>"

    def _foreign(self, op: Pending) -> None:
        """It will be reported if it matters. Its results get their types from their uses."""
        if b"." not in op.name:
            raise self.error("expected an operation", "is this file MLIR?", op.offset)
        self.skip_line()
        types = [b"none"] * min(sum(count for _, count in op.results), 1 << 16)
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
                types[min(index + int(number[:9] or 0), len(types) - 1)] = type
                maker.signature = b"() -> (%s)" % b",".join(types)
                new = self.out.ending([], maker.signature, op.offset)
                self.out.lines[maker.line] = self.out.lines[maker.line].replace(old, new, 1)
        for name, _ in op.results:
            if name in self.untyped and self.untyped[name][0] is not op:
                del self.untyped[name]


def _quote_choice(match: re.Match[bytes]) -> bytes:
    return b'%s"%s"' % (match[1], match[2]) if match[1] else match[0]


class _Locations:
    """Gives an operation's location with its aliases written out, only when somebody asks."""

    def __init__(self, locations: dict[int, bytes], aliases: dict[bytes, bytes]) -> None:
        self.locations, self.aliases = locations, aliases

    def __call__(self, origin: int) -> bytes | None:
        location = self.locations.get(origin)
        for _ in range(MOST_LABEL_BYTES):
            if location is None or len(location) > MOST_LABEL_BYTES or b"#" not in location:
                break
            before, location = location, re.sub(STRING + rb"|#[\w$.-]+", self._expand, location)
            if location == before:
                break
        return location

    def _expand(self, match: re.Match[bytes]) -> bytes:
        return self.aliases.get(match[0], match[0])


_FULL_NAMES = {
    b"module": b"builtin.module",
    b"unrealized_conversion_cast": b"builtin.unrealized_conversion_cast",
    b"return": b"func.return",
    b"call": b"func.call",
}
_SYNTAXES: dict[bytes, Callable[[TextParser, Pending], nesting.Task | None]] = {
    b"builtin.module": TextParser._module,
    b"builtin.unrealized_conversion_cast": TextParser._cast,
    b"tensor.cast": TextParser._cast,
    b"arith.constant": TextParser._constant,
    b"func.func": TextParser._function,
    b"func.call": TextParser._call,
    b"func.return": TextParser._terminator,
    b"tosa.yield": TextParser._terminator,
    b"tosa.cond_if": TextParser._cond_if,
    b"tosa.while_loop": TextParser._while_loop,
    b"tosa.variable": TextParser._variable,
    b"tosa.variable_read": TextParser._variable_access,
    b"tosa.variable_write": TextParser._variable_access,
    b"tosa.variable.read": TextParser._variable_access,
    b"tosa.variable.write": TextParser._variable_access,
}
