"""Every era's syntax of operations: a function for each."""

from __future__ import annotations

import re

from ... import nesting
from ...source import Source
from ..generic import Generic
from ..strings import STRING
from .parser import Parser, Syntax
from .pending import Argument, Pending
from .scanner import KEY, NAME, QUOTED, VALUE, split_signature, split_types

_USE = re.compile(rb"%[\w$.-]+(?:#\d{1,9})?")
_BARE_CHOICE = re.compile(STRING + rb"|((?:mode|block_size)\s*=\s*)([A-Z]\w*)")


def rewrite_text(source: Source) -> Generic:
    out = Generic(source, is_text=True)
    if source.content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise source.text_error(0, "the file is UTF-16, and MLIR is UTF-8", "save it as UTF-8")
    Parser(out, _operation).read()
    return out


def _operation(parser: Parser, op: Pending) -> nesting.Task | None:
    if op.name.startswith(b'"'):
        op.name = op.name[1:-1]
        return _generic(parser, op)
    op.name = _FULL_NAMES.get(op.name, op.name)
    common: Syntax = _tosa if op.name.startswith(b"tosa.") else _foreign
    return _SYNTAXES.get(op.name, common)(parser, op)


def _uses(parser: Parser) -> list[bytes]:
    uses = [parser.take(_USE)] if parser.peek() == b"%" else []
    end = parser.at
    while uses and parser.accept(b","):
        uses.append(parser.require(_USE, "a value"))
        end = parser.at
    parser.at = end
    return uses


def _dictionary(parser: Parser, op: Pending, keyword: bytes = b"") -> None:
    if keyword and not parser.keyword(keyword):
        return
    if parser.peek() == b"{":
        entries = parser.inside().strip()
        if b"mode" in entries or b"block_size" in entries:
            entries = _BARE_CHOICE.sub(_quote_choice, entries)
        op.attributes += [entries] if entries else []
    elif keyword:
        raise parser.expected("'{'")


def _symbol(parser: Parser) -> bytes:
    """As a string."""
    parser.expect(b"@")
    name = parser.require(KEY, "a symbol")
    return name if name.startswith(b'"') else b'"%s"' % name


def _types(parser: Parser) -> bytes:
    types = [parser.type()]
    while parser.accept(b","):
        types.append(parser.type())
    return b"(%s)" % b", ".join(types)


def _bindings(parser: Parser) -> tuple[list[bytes], list[bytes]]:
    """`(%inner = %outer, ...)`"""
    inner: list[bytes] = []
    outer: list[bytes] = []
    if parser.accept(b"("):
        while not parser.accept(b")"):
            if inner:
                parser.expect(b",")
            inner.append(parser.require(VALUE, "a value"))
            parser.expect(b"=")
            outer.append(parser.require(_USE, "a value"))
    return inner, outer


def _quote_choice(match: re.Match[bytes]) -> bytes:
    return b'%s"%s"' % (match[1], match[2]) if match[1] else match[0]


def _generic(parser: Parser, op: Pending) -> nesting.Task | None:
    parser.expect(b"(")
    op.operands, op.operands_end = _uses(parser), parser.at
    parser.expect(b")")
    if parser.accept(b"<"):
        _dictionary(parser, op)
        parser.expect(b">")
    if parser.accept(b"("):
        return _generic_regions(parser, op)
    _dictionary_and_signature(parser, op)
    return None


def _generic_regions(parser: Parser, op: Pending) -> nesting.Task:
    op.operands_end = -1
    while op.line < 0 or parser.accept(b","):
        yield parser.region(op, [])
    parser.expect(b")")
    _dictionary_and_signature(parser, op)


def _dictionary_and_signature(parser: Parser, op: Pending) -> None:
    _dictionary(parser, op)
    parser.expect(b":")
    op.signature = parser.type()


def _tosa(parser: Parser, op: Pending) -> None:
    start = parser.at + 1
    op.operands = _uses(parser)
    op.operands_end = parser.at if op.operands else start
    while name := parser.take(NAME):  # from LLVM 24: `axis(1) nan_mode<IGNORE>`
        if parser.accept(b"<"):
            op.attributes.append(b'%s="%s"' % (name, parser.require(NAME, "a choice")))
            parser.expect(b">")
        elif parser.peek() == b"(":
            op.attributes.append(b"%s=%s" % (name, parser.inside()))
        else:
            raise parser.expected("'(' or '<' after an attribute's name")
    _dictionary_and_signature(parser, op)


def _terminator(parser: Parser, op: Pending) -> None:
    _dictionary(parser, op)
    op.operands = _uses(parser)
    _dictionary(parser, op)
    if parser.accept(b":") and op.operands:  # printers write an empty yield with a colon
        op.signature = _types(parser) + b" -> ()"


def _module(parser: Parser, op: Pending) -> nesting.Task:
    if parser.peek() == b"@":
        _symbol(parser)
    _dictionary(parser, op, b"attributes")
    yield parser.region(op, [])


def _function(parser: Parser, op: Pending) -> nesting.Task:
    parser.definitions.untyped.clear()
    if visibility := parser.take(NAME):
        op.attributes.append(b'sym_visibility="%s"' % visibility)
    op.attributes.append(b"sym_name=" + _symbol(parser))
    arguments, argument_attributes = parser.typed_items()
    results, result_attributes = list[Argument](), b"[]"
    if parser.accept(b"->"):
        if parser.peek() == b"(":
            results, result_attributes = parser.typed_items()
        else:
            results = [Argument(b"", parser.type())]
    types = tuple(b",".join(item.type for item in items) for items in (arguments, results))
    op.attributes.append(b"function_type=(%s)->(%s)" % types)
    op.attributes += [b"arg_attrs=" + argument_attributes, b"res_attrs=" + result_attributes]
    _dictionary(parser, op, b"attributes")
    if parser.peek() == b"{" and parser.peek(3) != b"{-#":
        yield parser.region(op, arguments)


def _call(parser: Parser, op: Pending) -> None:
    op.attributes.append(b"callee=" + _symbol(parser))
    parser.expect(b"(")
    op.operands = _uses(parser)
    parser.expect(b")")
    _dictionary_and_signature(parser, op)


def _constant(parser: Parser, op: Pending) -> None:
    _dictionary(parser, op)
    value = parser.attribute()
    op.attributes.append(b"value=" + value)
    op.signature = b"() -> " + parser.type_of_attribute(value)


def _cast(parser: Parser, op: Pending) -> None:
    op.operands = _uses(parser)
    _dictionary(parser, op)
    sources = _types(parser) if parser.accept(b":") else b"()"
    if not parser.keyword(b"to"):
        raise parser.expected("'to'")
    op.signature = sources + b" -> " + _types(parser)
    _dictionary(parser, op)


def _variable(parser: Parser, op: Pending) -> None:
    parser.take(QUOTED)  # its visibility
    op.attributes.append(b"sym_name=" + _symbol(parser))
    _dictionary(parser, op)
    type = parser.type() if parser.accept(b":") else b""
    if parser.accept(b"="):
        op.attributes.append(b"initial_value=" + (value := parser.attribute()))
        type = type or parser.type_of_attribute(value)
    if not type:
        raise parser.expected("the variable's type")
    op.attributes.append(b"type=" + type)


def _variable_access(parser: Parser, op: Pending) -> None:
    op.attributes.append(b"name=" + _symbol(parser))
    _dictionary(parser, op)
    op.operands = _uses(parser) if parser.accept(b",") else []
    _dictionary_and_signature(parser, op)
    op.signature = (b"(%s) -> ()" if op.operands else b"() -> %s") % op.signature


def _while_loop(parser: Parser, op: Pending) -> nesting.Task:
    names, op.operands = _bindings(parser)
    parser.expect(b":")
    op.signature = parser.type()
    types = split_signature(op.signature)[0]
    if len(types) != len(names):
        raise parser.error(f"the loop has {len(names)} inputs, and {len(types)} types for them")
    yield parser.region(op, list(map(Argument, names, types)))
    if not parser.keyword(b"do"):
        raise parser.expected("'do'")
    yield parser.region(op, [])
    _dictionary(parser, op, b"attributes")


def _cond_if(parser: Parser, op: Pending) -> nesting.Task:
    condition = parser.require(_USE, "a condition")
    names, inputs = _bindings(parser)
    op.operands, types = [condition, *inputs], []
    if parser.accept(b":"):
        condition_type = parser.type()
        types = split_types(parser.group()) if parser.peek() == b"(" else []
    else:  # LLVM 18 to 21
        condition_type = parser.definitions.type_of_condition(condition)
        parser.out.may_have_lost_inputs = True
    results = b"()"
    if parser.accept(b"->"):
        results = parser.group() if parser.peek() == b"(" else parser.type()
    op.signature = b"(%s) -> %s" % (b",".join([condition_type, *types]), results)
    arguments = list(map(Argument, names, types))
    yield parser.region(op, arguments)
    if not parser.keyword(b"else"):
        raise parser.expected("'else'")
    yield parser.region(op, arguments)
    _dictionary(parser, op)


def _foreign(parser: Parser, op: Pending) -> None:
    """It will be reported if it matters."""
    if b"." not in op.name:
        raise parser.error("expected an operation", "is this file MLIR?", op.offset)
    parser.skip_line()
    parser.definitions.leave_untyped(op)


_FULL_NAMES = {
    b"module": b"builtin.module",
    b"unrealized_conversion_cast": b"builtin.unrealized_conversion_cast",
    b"return": b"func.return",
    b"call": b"func.call",
}
_SYNTAXES: dict[bytes, Syntax] = {
    b"builtin.module": _module,
    b"builtin.unrealized_conversion_cast": _cast,
    b"tensor.cast": _cast,
    b"arith.constant": _constant,
    b"func.func": _function,
    b"func.call": _call,
    b"func.return": _terminator,
    b"tosa.yield": _terminator,
    b"tosa.cond_if": _cond_if,
    b"tosa.while_loop": _while_loop,
    b"tosa.variable": _variable,
    b"tosa.variable_read": _variable_access,
    b"tosa.variable_write": _variable_access,
    b"tosa.variable.read": _variable_access,
    b"tosa.variable.write": _variable_access,
}
