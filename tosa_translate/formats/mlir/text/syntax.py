"""Every era's syntax of TOSA's operations, and of modules and functions."""

from __future__ import annotations

from ....support import nesting
from ....support.source import Source
from ..generic import Generic
from . import other_syntax
from .clauses import (
    USE,
    read_accessed_type,
    read_dictionary,
    read_dictionary_and_signature,
    read_symbol,
    read_uses,
)
from .parser import Parser, Syntax
from .pending import Argument, Pending
from .scanner import NAME, QUOTED, VALUE

_MOST_FOREIGN_RESULTS = 1024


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
            outer.append(parser.require(USE, "a value"))
    return inner, outer


def _generic(parser: Parser, op: Pending) -> nesting.Task | None:
    parser.expect(b"(")
    op.operands, op.operands_end = read_uses(parser), parser.at
    parser.expect(b")")
    if parser.accept(b"<"):
        read_dictionary(parser, op)
        parser.expect(b">")
    if parser.accept(b"("):
        return _generic_regions(parser, op)
    read_dictionary_and_signature(parser, op)
    return None


def _generic_regions(parser: Parser, op: Pending) -> nesting.Task:
    op.operands_end = -1
    while op.line < 0 or parser.accept(b","):
        yield parser.region(op, [])
    parser.expect(b")")
    read_dictionary_and_signature(parser, op)


def _tosa(parser: Parser, op: Pending) -> None:
    start = parser.at + 1
    op.operands = read_uses(parser)
    op.operands_end = parser.at if op.operands else start
    while name := parser.take(NAME):  # from LLVM 24: `axis(1) nan_mode<IGNORE>`
        if parser.accept(b"<"):
            op.attributes.append(b'%s="%s"' % (name, parser.require(NAME, "a choice")))
            parser.expect(b">")
        elif parser.peek() == b"(":
            op.attributes.append(b"%s=%s" % (name, parser.inside()))
        else:
            raise parser.expected("'(' or '<' after an attribute's name")
    read_dictionary_and_signature(parser, op)


def _terminator(parser: Parser, op: Pending) -> None:
    read_dictionary(parser, op)
    op.operands = read_uses(parser)
    read_dictionary(parser, op)
    if parser.accept(b":") and op.operands:  # printers write an empty yield with a colon
        op.operand_types = parser.types()


def _module(parser: Parser, op: Pending) -> nesting.Task:
    if parser.peek() == b"@":
        read_symbol(parser)
    read_dictionary(parser, op, b"attributes")
    yield parser.region(op, [])


def _function(parser: Parser, op: Pending) -> nesting.Task:
    if visibility := parser.take(NAME):
        op.attributes.append(b'sym_visibility="%s"' % visibility)
    op.attributes.append(b"sym_name=" + read_symbol(parser))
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
    read_dictionary(parser, op, b"attributes")
    if parser.peek() == b"{" and parser.peek(3) != b"{-#":
        yield parser.region(op, arguments)


def _call(parser: Parser, op: Pending) -> None:
    op.attributes.append(b"callee=" + read_symbol(parser))
    parser.expect(b"(")
    op.operands = read_uses(parser)
    parser.expect(b")")
    read_dictionary_and_signature(parser, op)


def _variable(parser: Parser, op: Pending) -> None:
    parser.take(QUOTED)  # its visibility
    op.attributes.append(b"sym_name=" + read_symbol(parser))
    read_dictionary(parser, op)
    type = parser.type() if parser.accept(b":") else b""
    if parser.accept(b"="):
        op.attributes.append(b"initial_value=" + (value := parser.attribute()))
        type = type or parser.type_of_attribute(value)
    if not type:
        raise parser.expected("the variable's type")
    op.attributes.append(b"type=" + type)


def _variable_access(parser: Parser, op: Pending) -> None:
    op.attributes.append(b"name=" + read_symbol(parser))
    read_dictionary(parser, op)
    op.operands = read_uses(parser) if parser.accept(b",") else []
    read_accessed_type(parser, op)


def _while_loop(parser: Parser, op: Pending) -> nesting.Task:
    names, op.operands = _bindings(parser)
    parser.expect(b":")
    op.operand_types, op.result_types = parser.signature()
    types = op.operand_types
    if len(types) != len(names):
        raise parser.error(f"the loop has {len(names)} inputs, and {len(types)} types for them")
    yield parser.region(op, list(map(Argument, names, types)))
    if not parser.keyword(b"do"):
        raise parser.expected("'do'")
    yield parser.region(op, [])
    read_dictionary(parser, op, b"attributes")


def _cond_if(parser: Parser, op: Pending) -> nesting.Task:
    condition = parser.require(USE, "a condition")
    names, inputs = _bindings(parser)
    op.operands, types = [condition, *inputs], []
    if parser.accept(b":"):
        condition_type = parser.type()
        types = parser.type_list() if parser.peek() == b"(" else []
    else:  # LLVM 18 to 21
        condition_type = b""
        parser.out.may_have_lost_inputs = True
    op.operand_types = [condition_type, *types]
    op.result_types = parser.type_list() if parser.accept(b"->") else []
    arguments = list(map(Argument, names, types))
    yield parser.region(op, arguments)
    if not parser.keyword(b"else"):
        raise parser.expected("'else'")
    yield parser.region(op, arguments)
    read_dictionary(parser, op)


def _foreign(parser: Parser, op: Pending) -> None:
    """It will be reported if it matters. Its results get their types from their uses."""
    if b"." not in op.name:
        raise parser.error("expected an operation", "is this file MLIR?", op.offset)
    parser.skip_line()
    op.result_types = [b""] * min(sum(count for _, count in op.results), _MOST_FOREIGN_RESULTS)


_FULL_NAMES = {
    b"module": b"builtin.module",
    b"unrealized_conversion_cast": b"builtin.unrealized_conversion_cast",
    b"return": b"func.return",
    b"call": b"func.call",
}
_SYNTAXES: dict[bytes, Syntax] = {
    **other_syntax.SYNTAXES,
    b"builtin.module": _module,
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
