"""From a document of any generation to a graph. Tensors are linked by name, and put in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import elements, nesting
from ..data import Data
from ..dtypes import BLOCK_LENGTH, SHAPE
from ..errors import NOWHERE, Origins, Place, Refusal, Report, TranslationError, brief, failure
from ..graph import Attributes, Block, Graph, Operator, Tensor, TensorType
from ..limits import MAX_EXPANDED_OPERATORS, MAX_REGION_NESTING
from ..names import Names
from ..ops.kinds import OpKind
from ..ops.table import (
    CONST,
    CONST_SHAPE,
    DIV_SHAPE,
    FULLY_CONNECTED,
    IDENTITY,
    OPS,
    VARIABLE_READ,
    VARIABLE_WRITE,
)
from ..reading import Reading
from ..source import Source
from . import generations, old_operators
from .binary_reader import DAMAGED, outside
from .old_schemas import V0_80
from .schema import Schema, Table, current
from .values import element_of, exact, field_values, type_of

_KINDS = {kind.upper(): kind for kind in (*OPS.values(), FULLY_CONNECTED, DIV_SHAPE)}


class FileOrigins(Origins):
    """An operator's origin is the offset of its table."""

    def __init__(self, source: Source, place_at: Callable[[int], Place]) -> None:
        super().__init__(source.name)
        self._place_at, self._start = place_at, source.start

    def place(self, origin: int) -> Place:
        return self._place_at(self._start if origin == NOWHERE else origin)


def read_binary(source: Source, report: Report) -> Reading:
    report.origins = FileOrigins(source, source.binary_place)
    return read_document(*generations.decode_binary(source, report), report.origins, source)


def read_json(source: Source, report: Report) -> Reading:
    report.origins = FileOrigins(source, source.text_place)
    return read_document(*generations.decode_json(source), report.origins, None)


def read_document(root: Table, schema: Schema, origins: Origins, file: Source | None) -> Reading:
    """`file` holds the weights that lie outside the flatbuffer."""
    linker = _Linker(schema, origins, file)
    graph = linker.link(root)
    if schema is current():
        graph.version = generations.version_of(root)
        return Reading.of(graph)._replace(stamp=graph.version)
    stamp = "0.80" if schema is V0_80 else "mid-2024 draft"
    return Reading.of(graph)._replace(is_current=False, old_shape_arithmetic=True, stamp=stamp)


class _Linker:
    def __init__(self, schema: Schema, origins: Origins, file: Source | None) -> None:
        self.schema, self.origins, self.file = schema, origins, file
        self.graph = Graph(origins=origins)
        self.blocks: dict[str, Table] = {}
        self.sizes: dict[
            int, int | None
        ] = {}  # operators of a block and below; None while counting
        self.symbols: dict[str, str] = {}  # by the name of the variable's tensor
        self.symbol_names = Names()
        self.attributes: dict[tuple[object, ...], tuple[object, Attributes]] = {}

    def error(self, table: Table, message: str, help: str = DAMAGED) -> TranslationError:
        return failure(self.origins.place(table.at), message, help)

    def link(self, root: Table) -> Graph:
        """A sub-graph is named by its region or, in some old files, by its block."""
        by_block: dict[str, Table] = {}
        for region in root.get("regions", ()):
            name = region.get("name", "")
            if name in self.blocks:
                raise self.error(region, f"two regions are called '{brief(name)}'")
            for block in region.get("blocks", ()):
                for key in "operators", "tensors", "shapes":
                    block[key] = list(block.get(key, ()))
                self.blocks.setdefault(name, block)
                by_block.setdefault(block.get("name", ""), block)
        if not self.blocks:
            raise self.error(root, "the file has no block of operators")
        entry = self.blocks.get("main") or next(iter(self.blocks.values()))
        self.blocks = by_block | self.blocks
        nesting.run(self._measure(entry, 0))
        nesting.run(self._block(entry, self.graph.main))
        return self.graph

    def _called(self, operator: Table) -> list[str]:
        if operator.get("op") not in ("COND_IF", "WHILE_LOOP"):
            return []
        names = operator.get("attribute", {}).values()  # in the order of the schema
        return [name for name in names if isinstance(name, str)]

    def _measure(self, block: Table, depth: int) -> nesting.Task:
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
                return [tensors[name] for name in owner.get(key, ())]
            except KeyError as missing:
                message = f"the tensor '{brief(missing.args[0])}' is not declared in its block"
                raise self.error(owner, message) from None

        block.inputs, operators = named(table, "inputs"), []
        if len(inputs := set(block.inputs)) != len(block.inputs) or any(
            map(self._is_variable, inputs)
        ):
            raise self.error(table, "an input is listed twice, or is a variable")
        for tensor in block.inputs:
            tensor.data = tensor.scale_data = None
        for operator in table["operators"]:
            op = self._operator(operator, named(operator, "inputs"), named(operator, "outputs"))
            op.regions = [Block(name=name) for name in self._called(operator)] or ()
            for region in op.regions:
                yield self._block(self.blocks[region.name or ""], region)
            if op.kind not in (CONST, CONST_SHAPE) or inputs.isdisjoint(op.outputs):
                operators += self._with_variables(op) if self.symbols else [op]
        ending = Operator(OPS["custom"], named(table, "outputs"), [], origin=table.at)
        *operators, ending = self._ordered(block, operators + self._with_variables(ending))
        block.operators, block.outputs = operators, ending.inputs

    def _tensors(self, block: Table) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        declared = [(table, False) for table in block["tensors"]]
        for table, is_shape in declared + [(table, True) for table in block["shapes"]]:
            if (name := table.get("name", "")) in tensors:
                raise self.error(table, f"the tensor '{brief(name)}' is declared twice")
            try:
                type = TensorType(SHAPE, (table.get("rank", 0),)) if is_shape else type_of(table)
                tensors[name] = tensor = Tensor(type, name=name)
                self._fill(tensor, table)
                if table.get("variable"):
                    tensors[name] = self._variable(tensor, table.get("variable_name") or name)
            except Refusal as refusal:
                raise self.error(table, f"the tensor '{brief(name)}': {refusal.message}") from None
        return tensors

    def _stored(self, table: Table, prefix: str = "") -> Data | None:
        data: Data | None = table.get(f"{prefix}data")
        if f"{prefix}offset" in table and not (data and data.nbytes):
            if self.file is None and table[f"{prefix}offset"] > 1:
                raise Refusal("its data lies behind a flatbuffer, which JSON does not have")
            return outside(self.file, table, prefix) if self.file else None
        return data if data and data.nbytes else None

    def _fill(self, tensor: Tensor, table: Table) -> None:
        if (data := self._stored(table)) is None:
            return
        dtype, count = tensor.dtype, tensor.type.size
        if not tensor.type.is_static:
            raise Refusal("it has data, but no fixed shape")
        if dtype.category == "scaled" and (tensor.shape or (1,))[-1] % BLOCK_LENGTH:
            raise Refusal(f"its last size must be a multiple of {BLOCK_LENGTH}")
        if self.schema is V0_80 and (stored := old_operators.STORED_AS_IN_0_80.get(dtype)):
            data = old_operators.narrowed_from_0_80(exact(data, stored.nbytes(count)), dtype, count)
        tensor.data = elements.tidied(dtype, exact(data, dtype.nbytes(count)), count)
        if dtype.category == "scaled":
            tensor.scale_data = exact(
                self._stored(table, "scale_") or Data.of(b""), count // BLOCK_LENGTH
            )

    def _variable(self, tensor: Tensor, symbol: str) -> Tensor:
        """Blocks share a variable by the name of its tensor."""
        name = tensor.name or ""
        if name not in self.symbols:
            self.symbols[name] = self.symbol_names.claim(symbol)
        variable = self.graph.variables.setdefault(self.symbols[name], tensor)
        if variable.type != tensor.type:
            raise Refusal("this variable has another type in another block")
        variable.data = variable.data or tensor.data
        return variable

    def _is_variable(self, tensor: Tensor) -> bool:
        symbol = self.symbols.get(tensor.name or "")
        return symbol is not None and self.graph.variables[symbol] is tensor

    def _with_variables(self, op: Operator) -> list[Operator]:
        """In the graph, only a read or a write touches a variable."""

        def access(kind: OpKind, variable: Tensor, value: Tensor) -> Operator:
            inputs, outputs = ([], [value]) if kind is VARIABLE_READ else ([value], [])
            return Operator(
                kind, inputs, outputs, {"name": self.symbols[variable.name or ""]}, op.origin
            )

        marks = [self._is_variable(tensor) for tensor in op.inputs + op.outputs]
        if op.kind is CONST and marks == [True]:
            return []
        if op.kind in (IDENTITY, VARIABLE_READ, VARIABLE_WRITE) and len(op.inputs) == 1:
            if marks == [True, False]:
                return [access(VARIABLE_READ, op.inputs[0], op.outputs[0])]
            if marks == [False, True]:
                return [access(VARIABLE_WRITE, op.outputs[0], op.inputs[0])]
        accesses: dict[OpKind, list[Operator]] = {VARIABLE_READ: [], VARIABLE_WRITE: []}
        for kind, tensors in zip(accesses, (op.inputs, op.outputs), strict=True):
            for index, tensor in enumerate(tensors):
                if self._is_variable(tensor):
                    tensors[index] = Tensor(tensor.type)
                    accesses[kind].append(access(kind, tensor, tensors[index]))
        return [*accesses[VARIABLE_READ], op, *accesses[VARIABLE_WRITE]]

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

    def _ordered(self, block: Block, operators: list[Operator]) -> list[Operator]:
        """The file's order, but with each producer before its first use."""
        makers: dict[Tensor, Operator] = {}
        ready, ordered = set(block.inputs), []
        entered: set[Operator] = set()

        def fail(op: Operator, tensor: Tensor, problem: str) -> TranslationError:
            message = f"the tensor '{brief(tensor.name)}' {problem}"
            return failure(self.origins.place(op.origin), message, DAMAGED)

        def place(op: Operator) -> nesting.Task:
            entered.add(op)
            for tensor in op.inputs:
                if tensor in ready:
                    continue
                if tensor not in makers and not tensor.data:
                    raise fail(op, tensor, "is used, but nothing produces it")
                kind = CONST_SHAPE if tensor.dtype is SHAPE else CONST
                maker = makers.get(tensor) or Operator(kind, [], [tensor], origin=op.origin)
                if maker in entered:
                    raise fail(op, tensor, "depends on itself: the graph has a cycle")
                yield place(maker)
            ordered.append(op)
            ready.update(op.outputs)

        for op in operators:
            for tensor in op.outputs:
                if tensor in makers or tensor in ready:
                    raise fail(op, tensor, "is produced twice")
                makers[tensor] = op
                if op.kind not in (CONST, CONST_SHAPE):
                    tensor.data = tensor.scale_data = None
                elif tensor.data is None:
                    if tensor.type.size or not tensor.type.is_static:
                        raise fail(op, tensor, "is a constant without data")
                    tensor.data = Data.of(b"")
        for op in operators:
            if ready.issuperset(op.inputs) and op not in entered:
                ordered.append(op)
                ready.update(op.outputs)
            elif op not in entered:
                nesting.run(place(op))
        return ordered
