"""Checks operand counts, attributes and variables, fills in defaults, and checks tensor types.

Unlike validation this cannot be turned off, for no file could hold what it refuses.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable

from ...ir.attribute_cache import AttributeCache
from ...ir.dtypes import F64, SHAPE
from ...ir.graph import NO_ATTRIBUTES, Attributes, Graph, Operator, Tensor, TensorType
from ...ops.conformance import conformed
from ...ops.context import merge
from ...ops.table import BROKEN, VARIABLE_READ, VARIABLE_WRITE, subject
from ...support import limits
from ...support.diagnostics import Refusal, Report, brief


def conform(graph: Graph, report: Report, ignored: Collection[str] = ()) -> None:
    """Leaves each operator with all of its attributes, typed as `Attribute` describes.

    Attributes that the operator does not have are dropped if they are `ignored`, and else errors.
    """
    seen = AttributeCache[Attributes]()
    for op in graph.walk():
        kind = op.kind
        if not kind.opcode:
            continue
        key: Hashable = kind, len(op.inputs), len(op.outputs)
        if op.attributes is not NO_ATTRIBUTES:
            key = seen.key(op, (key, op.outputs[0].type.dtype if op.outputs else None))
        try:
            if (attributes := seen.get(key)) is None or op.regions:
                seen[key] = attributes = conformed(op, ignored)
            op.attributes = attributes
            if kind is VARIABLE_READ or kind is VARIABLE_WRITE:
                _check_variable(op, graph)
        except Refusal as refusal:
            report.refuse(op.origin, subject(kind), refusal)
            op.kind = BROKEN


def _check_variable(op: Operator, graph: Graph) -> None:
    name, (tensor,) = op.attributes["name"], op.inputs + op.outputs
    if (variable := graph.variables.get(name)) is None:
        raise Refusal(f"there is no variable '{brief(name)}'", "declare it with tosa.variable")
    if tensor.dtype != variable.dtype:
        raise Refusal(f"the variable '{brief(name)}' is {variable.dtype}, not {tensor.dtype}")
    merge(tensor.shape, variable.shape, "the tensor must have the variable's shape")


def _objection(type: TensorType) -> Refusal | None:
    if type.dtype is F64:
        return Refusal("TOSA has no f64", "--narrow-f64 converts it to f32")
    if not type.dtype.code:
        help = "convert the model to tensors of TOSA's element types before the export"
        if type.dtype.startswith("tensor<"):  # it is a tensor, but has an encoding
            help = "--ignore-attribute encoding drops it, if it changes no meaning"
        return Refusal(f"TOSA has no type {brief(type.dtype)}", help)
    if len(type.shape or ()) > limits.MAX_RANK:
        return Refusal(f"a tensor's rank is above the limit of {limits.MAX_RANK}")
    if type.dtype is SHAPE and type.size > limits.MAX_SHAPE_LENGTH:
        return Refusal(f"a shape has more values than the limit of {limits.MAX_SHAPE_LENGTH}")
    if max(type.shape or (0,)) > limits.MAX_SIZE:
        return Refusal(f"a size is above {limits.MAX_SIZE}, the most that a file can hold")
    return None


def check_types(graph: Graph, report: Report, types: set[TensorType]) -> None:
    """Reports the tensors that no file can hold. `types` has at least all that the graph uses."""
    objections = {type: found for type in types if (found := _objection(type))}
    if not objections:
        return
    blocks = graph.main.blocks()
    # What only an operator that is already reported touches is part of that operator's fault.
    used = {t for op in graph.walk() if op.kind is not BROKEN for t in op.inputs + op.outputs}

    def check(origin: int, where: str, these: list[Tensor]) -> bool:
        found = {o.message: o for t in these if (o := objections.get(t.type))}
        for refusal in found.values():
            report.error(origin, f"{refusal.message} ({where})", refusal.help, refusal.message)
        return bool(found)

    reached = {t for op in graph.walk() if op.kind is BROKEN for t in op.inputs} - used
    check(graph.main.origin, "an input", [t for t in graph.inputs if t not in reached])
    for op in graph.walk():
        if op.kind is not BROKEN and check(op.origin, subject(op.kind), op.inputs + op.outputs):
            op.kind = BROKEN
    for block in blocks[1:]:
        check(block.origin, "a region's input", [t for t in block.inputs if t not in used])


def all_types(graph: Graph) -> set[TensorType]:
    return {tensor.type for tensor in graph.main.tensors()}
