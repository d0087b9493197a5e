"""From the arguments of a method to an operator, by the operator's row in the table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..formats.in_memory import plain
from ..ir.attributes import BLOCK_SIZE
from ..ir.dtypes import DTYPES, I16, I32, DType
from ..ir.graph import Operator, Tensor, TensorType
from ..ir.opkind import Operand, OpKind
from ..ir.type_rows import ABSENT
from ..ops.context import need, zero_point_type
from ..support.diagnostics import Refusal
from . import values
from .type_choice import complete

_CONVERTING = ("cast", "rescale", "cast_from_block_scaled", "cast_to_block_scaled")
_ON_BITS = ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "clz")
_ON_BITS_OF_FIRST = ("logical_left_shift", "logical_right_shift")

Given = list[tuple[Operand, Any]]


def bind(kind: OpKind, arguments: Mapping[str, Any]) -> tuple[Operator, list[Tensor]]:
    """The operator, whose results have no shapes yet, and the constants that were made for it.

    `arguments` has each operand and attribute under its name in lower case, and perhaps
    `output_type`.
    """
    given = _operands(kind, arguments)
    optional = [operand for operand in kind.inputs if operand.arity == "?"]
    with_scales = all(arguments[operand.name] is not None for operand in optional)
    attributes = _attributes(kind, arguments, with_scales)
    known: dict[str, str | None] = {name: attributes.get(name) for name in kind.columns}
    if not with_scales:
        known[optional[0].element] = ABSENT
    if kind in _CONVERTING:
        need(arguments["output_type"] is not None, "output_type must be given")
    if arguments.get("output_type") is not None:
        known[kind.outputs[0].element] = values.element_type(arguments["output_type"])
    types = _types(kind, given, known)
    if "acc_type" in attributes:
        attributes["acc_type"] = types["acc_type"]
    if kind == "rescale":
        types["any"] = I32 if attributes["scale32"] else I16
    inputs = _tensors(kind, given, types, attributes)
    outputs = [
        Tensor(TensorType(types[result.element], None))
        for result in kind.outputs
        if with_scales or result.arity != "?"
    ]
    made = [tensor for tensor, (_, value) in zip(inputs, given, strict=True) if tensor is not value]
    return Operator(kind, inputs, outputs, attributes), made


def _operands(kind: OpKind, arguments: Mapping[str, Any]) -> Given:
    given: Given = []
    for operand in kind.inputs:
        value = arguments[operand.name.lower()]
        if operand.arity == "*":
            given += [(operand, item) for item in listed(operand.name, value)]
        elif value is not None or operand.arity != "?":
            given.append((operand, value))
    return given


def listed(name: str, value: Any) -> list[Any]:
    need(isinstance(value, (list, tuple)), f"{name} must be a list or a tuple")
    return list(value)


def _attributes(kind: OpKind, arguments: Mapping[str, Any], with_scales: bool) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for attribute in kind.attributes:
        if attribute is BLOCK_SIZE:
            attributes[attribute.name] = "BLOCK_SIZE_32" if with_scales else "BLOCK_SIZE_1"
        elif attribute.type == "DType" and arguments[attribute.name] is not None:
            attributes[attribute.name] = values.element_type(arguments[attribute.name])
        else:
            attributes[attribute.name] = plain(arguments[attribute.name])
    return attributes


def _types(kind: OpKind, given: Given, known: dict[str, str | None]) -> dict[str, Any]:
    """The element type for each type variable of the signature, and for each type's name."""
    first_values: dict[str, Any] = {}
    for operand, value in given:
        if operand.element in known and not operand.constant:
            first_values.setdefault(operand.element, value)
            known[operand.element] = known[operand.element] or values.own_type(value)
    # A type that is still open prefers that of the first tensor, or else of the first value.
    lead = next(filter(None, map(known.get, first_values)), None)
    if first_values and lead is None:
        lead = values.default_type(values.as_array(next(iter(first_values.values()))))
    preferred = tuple(lead if column.isupper() else None for column in known)
    chosen = complete(kind, tuple(known.values()), preferred)
    return DTYPES | dict(zip(known, chosen, strict=True))


def _takes_bits(kind: OpKind, operand: Operand, attributes: Mapping[str, Any]) -> bool:
    """Whether the operator reads it as unsigned, or as a pattern of bits."""
    if operand.name in ("input", "input_zp", "output_zp"):
        return bool(attributes.get(operand.name.removesuffix("_zp") + "_unsigned"))
    return kind in _ON_BITS or (kind in _ON_BITS_OF_FIRST and operand is kind.inputs[0])


def _tensors(
    kind: OpKind, given: Given, types: Mapping[str, DType], attributes: Mapping[str, Any]
) -> list[Tensor]:
    arrays = {i: values.as_array(v) for i, (_, v) in enumerate(given) if not isinstance(v, Tensor)}
    tensors = [value for _, value in given]
    rank = 0
    if arrays and kind.traits.broadcasts:
        shapes = [arrays[i].shape if i in arrays else t.shape for i, t in enumerate(tensors)]
        rank = max(len(s or ()) for s, (o, _) in zip(shapes, given, strict=True) if not o.sizes)
    for index, array in arrays.items():
        operand, value = given[index]
        dtype = types[operand.element]
        if operand.zero_point:
            dtype = zero_point_type(dtype)
        elif not operand.constant:
            dtype = values.own_type(value) or dtype
        # As in numpy, a value of too low a rank gets leading sizes of 1.
        missing = (len(operand.sizes) == 1 if operand.sizes else rank) - array.ndim
        try:
            as_bits = _takes_bits(kind, operand, attributes)
            shaped = array[(None,) * missing + (...,)]
            if not dtype.floating:
                values.check_not_rounded(value, array)
            tensors[index] = values.constant(shaped, dtype, as_bits=as_bits)
        except Refusal as refusal:
            help = refusal.help or "choose its type with const(value, dtype)"
            raise Refusal(f"{operand.name}: {refusal.message}", help) from None
    return tensors
