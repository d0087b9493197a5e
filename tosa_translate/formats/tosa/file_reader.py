"""From a document of any generation to a graph. It resolves tensors' names and sorts operators."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from ...ir import elements
from ...ir.dtypes import BLOCK_LENGTH, SCALE, SHAPE, DType
from ...ir.graph import Attributes, Block, Graph, Operator, Tensor, TensorType
from ...ir.import_result import ImportResult
from ...ops.table import CONST, CONST_SHAPE, DIV_SHAPE, FULLY_CONNECTED, OPS
from ...support import nesting
from ...support.data import Data
from ...support.diagnostics import (
    NOWHERE,
    Origins,
    Place,
    Refusal,
    Report,
    TranslationError,
    brief,
    failure,
)
from ...support.limits import MAX_EXPANDED_OPERATORS, MAX_REGION_NESTING
from ...support.source import Source
from . import generations, old_operators
from .binary_reader import DAMAGED, outside
from .execution_order import in_order
from .fields import element_of, field_values, type_of
from .old_schemas import V0_80
from .packer import LEAST_SHARED_BYTES
from .schema import CALLS, Schema, Table, current
from .surplus import SURPLUS_HELP, cut, surplus_differs, surplus_problem
from .variables import Variables

_KINDS = {kind.upper(): kind for kind in (*OPS.values(), FULLY_CONNECTED, DIV_SHAPE)}


class FileOrigins(Origins):
    """An operator's origin is the offset of its table."""

    def __init__(self, source: Source, place_at: Callable[[int], Place]) -> None:
        super().__init__(source.name)
        self._place_at, self._start = place_at, source.start

    def place(self, origin: int) -> Place:
        return self._place_at(self._start if origin == NOWHERE else origin)

    def provenance(self, origin: int) -> str | None:
        if (label := self.label(origin)) and label.startswith("{"):
            from ..executorch import describe_location

            return describe_location(label) or label
        return label


def read_binary(source: Source, report: Report) -> ImportResult:
    report.origins = FileOrigins(source, source.binary_place)
    return read_document(*generations.decode_binary(source, report), report, source)


def read_json(source: Source, report: Report) -> ImportResult:
    report.origins = FileOrigins(source, source.text_place)
    return read_document(*generations.decode_json(source), report, None)


def read_document(root: Table, schema: Schema, report: Report, file: Source | None) -> ImportResult:
    """`file` holds the weights that lie outside the flatbuffer."""
    importer = GraphImporter(schema, report, file)
    graph = importer.import_graph(root)
    if schema is current():
        graph.version = generations.version_of(root)
        return ImportResult.of(graph)._replace(file_version=graph.version)
    version = "0.80" if schema is V0_80 else "mid-2024 draft"
    return ImportResult.of(graph)._replace(
        is_current=False, old_shape_arithmetic=True, file_version=version
    )


class GraphImporter:
    def __init__(self, schema: Schema, report: Report, file: Source | None) -> None:
        self.schema, self.report, self.origins, self.file = schema, report, report.origins, file
        self.graph = Graph(origins=self.origins)
        self.blocks: dict[str, Table] = {}
        self.sizes: dict[int, int | None] = {}  # of a block with its regions; None while counted
        self.variables = Variables(self.graph.variables)
        self.large: dict[tuple[Data, DType, int], Data] = {}
        self.outside: dict[tuple[int, int], Data | None] = {}
        self.attributes: dict[tuple[object, ...], tuple[object, Attributes]] = {}

    def error(self, table: Table, message: str, help: str = DAMAGED) -> TranslationError:
        return failure(self.origins.place(table.at), message, help)

    def import_graph(self, root: Table) -> Graph:
        """A sub-graph is named by its region or, in some old files, by its block."""
        by_block: dict[str, Table] = {}
        for region in root.get("regions", ()):
            name = region.get("name", "")
            if name in self.blocks:
                raise self.error(region, f"two regions are called '{brief(name)}'")
            for block in region.get("blocks", ()):
                for key in "operators", "tensors", "shapes":
                    block.setdefault(key, ())
                self.blocks.setdefault(name, block)
                by_block.setdefault(block.get("name", ""), block)
        if not self.blocks:
            raise self.error(root, "the file has no block of operators")
        self.entry = self.blocks.get("main") or next(iter(self.blocks.values()))
        self.blocks = by_block | self.blocks
        nesting.run(self._block(self.entry, self.graph.main))
        return self.graph

    def _called(self, operator: Table) -> list[str]:
        if operator.get("op") not in CALLS:
            return []
        names = operator.get("attribute", {}).values()  # in the order of the schema
        return [name for name in names if isinstance(name, str)]

    def _measure(self, block: Table, depth: int) -> nesting.Task:
        """Refuses regions that are missing, call themselves, or expand past the limit."""
        block["operators"] = list(block["operators"])  # a region is imported for each call
        self.sizes[id(block)], size = None, len(block["operators"]) + len(block["tensors"])
        limit = size + MAX_EXPANDED_OPERATORS
        for operator in block["operators"]:
            for name in self._called(operator):
                if (inner := self.blocks.get(name)) is None:
                    raise self.error(operator, f"there is no region '{brief(name)}'")
                if id(inner) not in self.sizes and depth < MAX_REGION_NESTING:
                    yield self._measure(inner, depth + 1)
                if (more := self.sizes.get(id(inner), limit)) is None:
                    raise self.error(operator, f"the region '{brief(name)}' calls itself")
                if (size := size + more) > limit:
                    raise self.error(operator, "regions nest or repeat past the limit")
        self.sizes[id(block)] = size

    def _block(self, table: Table, block: Block) -> nesting.Task:
        block.origin, tensors = table.at, self._tensors(table)

        def named(owner: Table, key: str) -> list[Tensor]:
            try:
                return list(map(tensors.__getitem__, owner.get(key, ())))
            except KeyError as missing:
                message = f"the tensor '{brief(missing.args[0])}' is not declared in its block"
                raise self.error(owner, message) from None

        block.inputs, operators = named(table, "inputs"), []
        inputs = set(block.inputs)
        if len(inputs) != len(block.inputs) or any(map(self.variables.has, inputs)):
            raise self.error(table, "an input is listed twice, or is a variable")
        for tensor in block.inputs:
            tensor.data = tensor.scale_data = None
        for operator in table["operators"]:
            op = self._operator(operator, named(operator, "inputs"), named(operator, "outputs"))
            if op.kind.regions:
                if not self.sizes:
                    yield self._measure(self.entry, 0)
                op.regions = [Block(name=name) for name in self._called(operator)]
                for region in op.regions:
                    yield self._block(self.blocks[region.name or ""], region)
            if not op.kind.traits.constant or inputs.isdisjoint(op.outputs):
                operators += self.variables.with_accesses(op) if self.graph.variables else [op]
        # While the operators are sorted, a temporary last one uses the block's outputs.
        terminator = Operator(OPS["custom"], named(table, "outputs"), [], origin=table.at)
        operators += self.variables.with_accesses(terminator)
        *operators, terminator = in_order(block.inputs, operators, self.origins)
        block.operators, block.outputs = operators, terminator.inputs

    def _tensors(self, block: Table) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        first_shape = len(block["tensors"])
        for position, table in enumerate(itertools.chain(block["tensors"], block["shapes"])):
            if (name := table.get("name", "")) in tensors:
                raise self.error(table, f"the tensor '{brief(name)}' is declared twice")
            try:
                if position >= first_shape:
                    type = TensorType(SHAPE, (table.get("rank", 0),))
                else:
                    type = type_of(table)
                tensors[name] = tensor = Tensor(type, None, name)
                if "data" in table or "offset" in table:
                    self._fill(tensor, table)
                if table.get("variable"):
                    tensors[name] = self.variables.declare(
                        tensor, table.get("variable_name") or name
                    )
            except Refusal as refusal:
                raise self.error(table, f"the tensor '{brief(name)}': {refusal.message}") from None
        return tensors

    def _stored(self, table: Table, prefix: str = "") -> Data | None:
        data: Data | None = table.get(f"{prefix}data")
        if f"{prefix}offset" in table and not (data and data.nbytes):
            if self.file is None and table[f"{prefix}offset"] > 1:
                raise Refusal("its data lies behind a flatbuffer, which JSON does not have")
            if (
                span := (table[f"{prefix}offset"], table.get(f"{prefix}size", 0))
            ) not in self.outside:
                self.outside[span] = outside(self.file, table, *span) if self.file else None
            return self.outside[span]
        return data if data and data.nbytes else None

    def _fill(self, tensor: Tensor, table: Table) -> None:
        if (data := self._stored(table)) is None:
            return
        dtype, count = tensor.dtype, tensor.type.size
        if not tensor.type.is_static:
            raise Refusal("it has data, but no fixed shape")
        if dtype.category == "scaled" and (tensor.shape or (1,))[-1] % BLOCK_LENGTH:
            raise Refusal(f"its last size must be a multiple of {BLOCK_LENGTH}")
        if data.nbytes < LEAST_SHARED_BYTES:
            tensor.data = self._values(table, data, dtype, count)
        else:  # tensors that point at one vector keep sharing it
            if (key := (data, dtype, count)) not in self.large:
                self.large[key] = self._values(table, data, dtype, count)
            tensor.data = self.large[key]
        if dtype.category == "scaled":
            scales = self._stored(table, "scale_") or Data.of(b"")
            tensor.scale_data = self._without_surplus(table, scales, SCALE, count // BLOCK_LENGTH)

    def _values(self, table: Table, data: Data, dtype: DType, count: int) -> Data:
        if self.schema is V0_80 and (stored := old_operators.STORED_AS_IN_0_80.get(dtype)):
            data = self._without_surplus(table, data, stored, count)
            data = old_operators.narrowed_from_0_80(data, dtype, count)
        return elements.tidied(dtype, self._without_surplus(table, data, dtype, count), count)

    def _without_surplus(self, table: Table, data: Data, dtype: DType, count: int) -> Data:
        kept = cut(data, dtype.nbytes(count))
        if kept is not data and surplus_differs(data, dtype, count):
            message = f"the tensor '{brief(table.get('name', ''))}' {surplus_problem(count)}"
            self.report.error(table.at, message, SURPLUS_HELP, "surplus")
        return kept

    def _operator(self, table: Table, inputs: list[Tensor], outputs: list[Tensor]) -> Operator:
        name = table.get("op", "UNKNOWN")
        if (kind := _KINDS.get(name)) is None or kind == "variable":
            raise self.error(table, f"TOSA has no operator {name}")
        if text := table.get("location", {}).get("text"):
            self.origins.labels[table.at] = text
        if kind is CONST and outputs and outputs[0].dtype is SHAPE:
            kind = CONST_SHAPE
        op = Operator(kind, inputs, outputs, origin=table.at)
        tag, fields = table.get("attribute_type", "NONE"), table.get("attribute")
        key = (kind, tag, id(fields), len(inputs), inputs[0].dtype if inputs else None)
        if key not in self.attributes:
            try:
                self.attributes[key] = fields, self._attributes(op, tag, fields or {})
            except Refusal as refusal:
                raise self.error(
                    table, f"{name}: {refusal.message}", refusal.help or DAMAGED
                ) from None
        op.attributes = self.attributes[key][1]
        return op

    def _attributes(self, op: Operator, tag: str, fields: dict[str, Any]) -> Attributes:
        values = {} if tag == "NONE" else field_values(self.schema, tag, fields)
        if self.schema is not current():
            values = old_operators.old_attributes(op, values, self.schema)
        elif values and tag != op.kind.table:
            raise Refusal(f"its attribute is a {tag}")
        for name in "min_val", "max_val":
            if name in values and op.inputs:
                values[name] = element_of(op.inputs[0].dtype, values[name])
        return {name: value for name, value in values.items() if name not in op.kind.regions}
