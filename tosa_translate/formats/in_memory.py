"""Graphs in users' hands: made ready for editing on the way out, and checked on the way back in."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from ..ir.dtypes import DTYPES
from ..ir.graph import Attributes, Block, Graph, Operator, Tensor, TensorType, copy_graph
from ..ir.import_result import ImportResult
from ..ir.ordering import CycleError, topological_order
from ..ir.uses import sort_operators
from ..ir.verifier import verify
from ..ops.table import OPS, constant_operator
from ..support.diagnostics import NOWHERE, Refusal, Report, StoredOrigins, brief, failure


def export_graph(graph: Graph) -> Graph:
    """Gives each operator attributes of its own and its location, and lets go of the reader."""
    origins = {op.origin for op in graph.walk()} | {block.origin for block in graph.main.blocks()}
    graph.origins = StoredOrigins(graph.origins, {*origins, *graph.origins.of_variable.values()})
    labels = graph.origins.labels
    for op in graph.walk():
        op.attributes, op._location = dict(op.attributes), labels.get(op.origin)
    return graph


def import_graph(given: Graph, report: Report) -> ImportResult:
    """A copy that is well formed, with our own types where an edit left Python's or numpy's."""
    report.origins = given.origins
    _check_containers(given)
    graph = copy_graph(given)
    shared: dict[Hashable, Attributes] = {}
    is_stored = isinstance(graph.origins, StoredOrigins)
    for original, op in zip(given.walk(), graph.walk(), strict=True):
        if is_stored and original.location != graph.origins.label(op.origin):
            op.origin = NOWHERE  # it was taken from another graph
        try:
            _normalize_operator(op, shared)
        except Refusal as refusal:
            report.refuse(op.origin, _described(op), refusal)
    blocks = graph.main.blocks()
    tensors = {t: op.origin for op in graph.walk() for t in op.inputs + op.outputs}
    tensors |= {t: block.origin for block in blocks for t in block.inputs + block.outputs}
    types: dict[int, tuple[object, TensorType]] = {}
    for tensor, origin in (dict.fromkeys(graph.variables.values(), NOWHERE) | tensors).items():
        try:
            if id(tensor.type) not in types:
                types[id(tensor.type)] = tensor.type, _normal_type(tensor.type)
            tensor.type = types[id(tensor.type)][1]
            if not isinstance(tensor.name, str | None):
                raise Refusal("its name must be a string")
        except Refusal as refusal:
            report.refuse(origin, f"the tensor '{brief(tensor.name)}'", refusal)
    report.stop_on_errors()
    _define_constants(blocks)
    try:
        for block in blocks:
            sort_operators(block)
    except CycleError:
        pass  # the verifier names a tensor on the cycle
    verify(graph, report)
    report.stop_on_errors()
    return ImportResult.of(graph)


def _check_containers(graph: Graph) -> None:
    """Before anything walks the graph: its lists hold what they should, and regions are a tree."""

    def expect(items: Any, wanted: type, owner: Operator | Block) -> None:
        if not isinstance(items, list | tuple) or not all(isinstance(i, wanted) for i in items):
            message = f"expected a list of {wanted.__name__} objects, not {brief(items)}"
            help = "make tensors, constants too, and operators with a Builder"
            raise failure(graph.origins.place(owner.origin), message, help)

    def regions(block: Block) -> list[Block]:
        expect(block.inputs, Tensor, block)
        expect(block.outputs, Tensor, block)
        expect(block.operators, Operator, block)
        for op in block.operators:
            expect(op.inputs, Tensor, op)
            expect(op.outputs, Tensor, op)
            expect(op.regions, Block, op)
        return [region for op in block.operators for region in op.regions]

    expect(list(graph.variables.values()), Tensor, graph.main)
    try:
        topological_order([graph.main], regions)
    except CycleError:
        raise failure(graph.origins.place(NOWHERE), "a region contains itself") from None


def _described(op: Operator) -> str:
    return f"the operator of '{brief(op.outputs[0].name)}'" if op.outputs else "an operator"


def plain(value: Any) -> Any:
    """numpy's scalars and arrays as Python's, and a list as a tuple."""
    if getattr(getattr(value, "dtype", None), "kind", "") == "V" and hasattr(value, "astype"):
        value = value.astype(float)  # a float of ml_dtypes
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return tuple(item.tolist() if hasattr(item, "tolist") else item for item in value)
    return bytes(value) if isinstance(value, bytearray) else value


def _normalize_operator(op: Operator, shared: dict[Hashable, Attributes]) -> None:
    name = op.kind.lower().removeprefix("tosa.") if isinstance(op.kind, str) else ""
    if name not in OPS or name == "variable":
        raise Refusal(f"there is no operator '{brief(op.kind)}'", "use its name in MLIR, as 'add'")
    op.kind = OPS[name]
    if not isinstance(op.attributes, Mapping):
        raise Refusal(f"its attributes must be a mapping, not {brief(op.attributes)}")
    if op.attributes:
        attributes = {key: plain(value) for key, value in op.attributes.items()}
        for key in [a.name for a in op.kind.attributes if a.type == "DType"]:
            if isinstance(attributes.get(key), str):
                attributes[key] = DTYPES.get(attributes[key], attributes[key])
        # Equal mappings become one again. `repr` tells 1 from True, and 0.0 from -0.0.
        op.attributes = shared.setdefault(repr(attributes), attributes)


def _normal_type(type: Any) -> TensorType:
    dtype, shape = type
    if not isinstance(dtype, str) or dtype not in DTYPES:
        raise Refusal(f"there is no type '{brief(dtype)}'", "use a name such as 'f32' or 'i8'")
    sizes = plain(shape)
    if sizes is not None and not (
        isinstance(sizes, tuple) and all(isinstance(size, int) and size >= -1 for size in sizes)
    ):
        raise Refusal(f"{brief(shape)} is no shape", "give whole sizes, with -1 for a dynamic one")
    return TensorType(DTYPES[dtype], sizes)


def _define_constants(blocks: list[Block]) -> None:
    """A constant from a `Builder` or from another graph comes without its operator."""
    defined = {t for block in blocks for op in block.operators for t in op.outputs}
    defined.update(*(block.inputs for block in blocks))
    uses = [(t, op.origin) for block in blocks for op in block.operators for t in op.inputs]
    uses += [(t, block.origin) for block in blocks for t in block.outputs]
    missing = {t: origin for t, origin in uses if t.is_constant and t not in defined}
    blocks[0].operators[:0] = [constant_operator(t, origin) for t, origin in missing.items()]
