"""The syntax of the other dialects' operations that we translate."""

from __future__ import annotations

from .clauses import (
    USE,
    read_accessed_type,
    read_dictionary,
    read_dictionary_and_signature,
    read_symbol,
    read_uses,
)
from .parser import Parser, Syntax
from .pending import Pending
from .scanner import NAME


def _constant(parser: Parser, op: Pending) -> None:
    read_dictionary(parser, op)
    value = parser.attribute()
    op.attributes.append(b"value=" + value)
    op.result_types = [parser.type_of_attribute(value)]


def _cast(parser: Parser, op: Pending) -> None:
    op.operands = read_uses(parser)
    read_dictionary(parser, op)
    op.operand_types = parser.types() if parser.accept(b":") else []
    if not (parser.keyword(b"to") or parser.keyword(b"into")):
        raise parser.expected("'to'")
    op.result_types = parser.types()
    read_dictionary(parser, op)


def _regroup_axes(parser: Parser, op: Pending) -> None:
    """The result's type says all that the groups and the `output_shape` do."""
    source = parser.require(USE, "a value")
    _bracketed(parser)
    if parser.keyword(b"output_shape"):
        _bracketed(parser)
    _cast(parser, op)
    op.operands = [source]


def _reshape(parser: Parser, op: Pending) -> None:
    op.operands = [parser.require(USE, "a value")]
    parser.expect(b"(")
    op.operands += read_uses(parser)
    parser.expect(b")")
    read_dictionary_and_signature(parser, op)


def _extract_slice(parser: Parser, op: Pending) -> None:
    """A bound that is a value is left out of its list, and so is refused later."""
    source = parser.require(USE, "a value")
    for name in b"offsets", b"sizes", b"strides":
        bounds = _bracketed(parser)
        op.attributes.append(b"static_%s=%s" % (name, b"[]" if b"%" in bounds else bounds))
    _cast(parser, op)
    op.operands = [source]


def _bracketed(parser: Parser) -> bytes:
    if parser.peek() != b"[":
        raise parser.expected("'['")
    return parser.group()


def _global(parser: Parser, op: Pending) -> None:
    while word := parser.take(NAME):  # or its visibility
        op.attributes += [b"is_mutable"] * (word == b"mutable")
    op.attributes.append(b"sym_name=" + read_symbol(parser))
    if parser.peek() == b"(":
        op.attributes.append(b"value=" + parser.inside())
    parser.expect(b":")
    op.attributes.append(b"type=" + parser.type())
    if parser.peek(3) != b"{-#":
        read_dictionary(parser, op)


def _global_access(parser: Parser, op: Pending) -> None:
    op.attributes.append(b"global=" + read_symbol(parser))
    op.operands = read_uses(parser) if parser.accept(b"=") else []
    read_accessed_type(parser, op)
    read_dictionary(parser, op)


SYNTAXES: dict[bytes, Syntax] = {
    b"builtin.unrealized_conversion_cast": _cast,
    b"quant.scast": _cast,
    b"tensor.cast": _cast,
    b"tensor.collapse_shape": _regroup_axes,
    b"tensor.expand_shape": _regroup_axes,
    b"tensor.reshape": _reshape,
    b"tensor.extract_slice": _extract_slice,
    b"ml_program.global": _global,
    b"ml_program.global_load": _global_access,
    b"ml_program.global_load_const": _global_access,
    b"ml_program.global_store": _global_access,
    b"arith.constant": _constant,
}
