"""From a prepared graph to a document, in the layout that every consumer accepts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from ...ir import elements
from ...ir.attributes import ENUMERATIONS
from ...ir.dtypes import SCALE, SHAPE
from ...ir.graph import Block, Graph, Operator, Tensor
from ...ops.table import IDENTITY, OPS, VARIABLE_READ, VARIABLE_WRITE
from .schema import BLOCK_SHAPE, FEATURES, NEWEST_LIBRARY, VERSION_NUMBERS, Document, current


class Lists(Protocol):
    """Gives a document's long lists. A writer may have a faster way than `Layout` has."""

    def tensors(self, tensors: list[Tensor]) -> object: ...
    def shapes(self, shapes: list[Tensor]) -> object: ...
    def operators(self, operators: list[Operator]) -> object: ...


class Layout:
    """The tables of a graph, made when they are asked for."""

    def __init__(self, graph: Graph, *, with_locations: bool) -> None:
        self.graph, self.with_locations = graph, with_locations
        self.symbols = {tensor: symbol for symbol, tensor in graph.variables.items()}
        self._places = {tensor: index for index, tensor in enumerate(self.symbols)}

    def document(self, version: str, lists: Lists | None = None) -> Document:
        lists = lists or self
        root: Document = {"version": version_table(VERSION_NUMBERS[version]), "regions": []}
        for block in (blocks := self.graph.main.blocks()):
            declared = self._declared(block)
            table = {
                "name": block.name,
                "tensors": lists.tensors([t for t in declared if t.type.dtype is not SHAPE]),
                "operators": lists.operators(block.operators),
                "inputs": [tensor.name for tensor in block.inputs],
                "outputs": [tensor.name for tensor in block.outputs],
                "shapes": lists.shapes([t for t in declared if t.type.dtype is SHAPE]),
            }
            root["regions"].append({"name": block.name, "blocks": [table]})
        cast = OPS["cast"]
        if any(
            op.attributes["input_unsigned"] for b in blocks for op in b.operators if op.kind is cast
        ):
            root |= unsigned_cast_guard()
        return root

    def _declared(self, block: Block) -> list[Tensor]:
        """A variable that a block declares and does not touch stops the reference model."""
        declared = block.inputs + [tensor for op in block.operators for tensor in op.outputs]
        if self.symbols:
            accesses = (op for op in block.operators if op.kind in (VARIABLE_READ, VARIABLE_WRITE))
            touched = {self.graph.variables[op.attributes["name"]] for op in accesses}
            declared += sorted(touched, key=self._places.__getitem__)
        return declared

    def tensors(self, tensors: list[Tensor]) -> Iterator[Document]:
        return map(self.tensor, tensors)

    def shapes(self, shapes: list[Tensor]) -> Iterator[Document]:
        return map(self.shape, shapes)

    def operators(self, operators: list[Operator]) -> Iterator[Document]:
        return map(self.operator, operators)

    def tensor(self, tensor: Tensor) -> Document:
        dtype, shape = tensor.type
        table: Document = {"name": tensor.name, "shape": shape or (), "type": dtype.file_name}
        table |= {"data": tensor.data, "is_unranked": shape is None}
        if tensor in self.symbols:
            table |= {"variable": True, "variable_name": self.symbols[tensor]}
        if dtype.category == "scaled":
            table |= {"scale_type": SCALE.file_name, "scale_data": tensor.scale_data}
            table |= {"block_shape": BLOCK_SHAPE}
        return table

    @staticmethod
    def shape(tensor: Tensor) -> Document:
        data = tensor.data and tensor.data.read()
        return {"name": tensor.name, "rank": tensor.type.size, "data": data}

    def operator(self, op: Operator) -> Document:
        kind, inputs, outputs = op.kind, op.inputs, op.outputs
        if kind is VARIABLE_READ or kind is VARIABLE_WRITE:
            variable = [self.graph.variables[op.attributes["name"]]]
            kind, inputs, outputs = IDENTITY, inputs or variable, outputs or variable
        label = self.graph.origins.label(op.origin) if self.with_locations else None
        return {
            "op": kind.upper(),
            "attribute_type": kind.table,
            "attribute": {} if kind is IDENTITY else attribute_table(op),
            "inputs": [tensor.name for tensor in inputs],
            "outputs": [tensor.name for tensor in outputs],
            "location": None if label is None else {"text": label},
        }


def version_table(numbers: tuple[int, int, int, bool]) -> Document:
    fields = current().fields("Version")
    return {field.name: value for field, value in zip(fields, numbers, strict=True)}


def attribute_table(op: Operator) -> Document:
    table: Document = dict(zip(op.kind.regions, (r.name for r in op.regions), strict=True))
    for name, type, *_ in op.kind.attributes:
        value = op.attributes[name]
        if type == "element":
            value = elements.pack(op.outputs[0].dtype, [value])
        elif type == "DType":
            value = value.file_name
        elif type in ENUMERATIONS:
            value = ENUMERATIONS[type].choices[value].file_name
        table[name] = value
    return table


def unsigned_cast_guard() -> Document:
    """Makes readers from before `input_unsigned` refuse the file, where they would ignore it."""
    release = dict(zip(("_major", "_minor", "_micro"), NEWEST_LIBRARY, strict=True))
    library: Document = {**release, "_modifier": ""}
    features = 1 << FEATURES["CAST_INPUT_UNSIGNED"]
    compatibility = {"min_reader_version": library, "features": features}
    return {"software_version": library, "compatibility": compatibility}
