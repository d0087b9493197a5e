"""From blocks as a caller built them to regions that every consumer accepts.

Only the arrangement changes. Operands, types and attributes stay as given, right or wrong, so that
a test can still be invalid on purpose.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ..formats.tosa.schema import CALLS, Table
from ..ir.names import Names
from ..ir.ordering import CycleError, topological_order
from ..ir.uses import repeated_outputs
from ..support.diagnostics import brief
from ._blocks import TosaSerializerBasicBlock as Block
from ._regions import ENTRY, TosaSerializerRegion
from ._tensors import TosaSerializerTensor as Tensor

_ACCESSES = ("VARIABLE_READ", "VARIABLE_WRITE")


def named_blocks(regions: Iterable[TosaSerializerRegion]) -> dict[str, Block]:
    """Each block by the name of the region that it becomes. The entry is first."""
    placed = [(r, index, block) for r in regions for index, block in enumerate(r.basicBlocks)]
    calls = (op for *_, block in placed for op in block.operators if op._name in CALLS)
    called = {name for op in calls for name in op._fields.values()}
    blocks = {ENTRY: Block(ENTRY)}
    for region, index, block in placed:
        own_name = index or (block.name in called and region.name not in called)
        name = block.name if own_name else region.name
        if name not in blocks or _is_empty(blocks[name]):
            blocks[name] = block
        elif not _is_empty(block):
            raise ValueError(f"two regions or blocks are called '{brief(name)}'")
    return blocks


def _is_empty(block: Block) -> bool:
    return not (block.inputs or block.outputs or block.operators)


def region_tables(regions: Iterable[TosaSerializerRegion], *, check_lengths: bool) -> list[Table]:
    blocks = named_blocks(regions)
    entry = blocks[ENTRY]
    outer = {name: t for name, t in entry._declared().items() if t._data or t.is_variable}
    tables = []
    for name, block in blocks.items():
        table = _Arranger(block, outer, check_lengths).table(name)
        tables.append(Table(name=name, blocks=[table]))
    return tables


class _Arranger:
    def __init__(self, block: Block, outer: dict[str, Tensor], check_lengths: bool) -> None:
        """`outer` are the constants and variables that a block may use without declaring them."""
        self.block = block
        self.operators = [op._table() for op in block.operators]
        self.outputs = list(block.outputs)
        operands = (name for op in self.operators for name in op["inputs"] + op["outputs"])
        self.used = dict.fromkeys([*block.inputs, *operands, *block.outputs])
        own, self.inputs = block._declared(), set(block.inputs)
        self.tensors: dict[str, Table] = {}
        for name in self.used:
            if tensor := own.get(name) or outer.get(name):
                if check_lengths and name not in self.inputs:
                    tensor._check_length()
                self.tensors[name] = tensor._table()
        self.variables = {name for name, t in self.tensors.items() if t.get("variable")}

    def table(self, name: str) -> Table:
        self._match_constants_to_data()
        operators = _ordered(self.operators, self.variables, self.inputs)
        for op in operators:
            if op["op"] in _ACCESSES and len(op["inputs"]) == len(op["outputs"]) == 1:
                op.update(self._operator("IDENTITY", op["inputs"], op["outputs"]))
        if name != ENTRY:  # scripts know the entry's outputs by their names
            operators += self._separate_outputs()
        shapes = [table for table in self.tensors.values() if "rank" in table]
        return Table(
            name=name,
            tensors=[table for table in self.tensors.values() if "rank" not in table],
            shapes=shapes,
            operators=operators,
            inputs=list(self.block.inputs),
            outputs=self.outputs,
        )

    def _operator(self, name: str, inputs: list[str], outputs: list[str]) -> Table:
        make = self.block._Operator
        return make(make._schema.enums["Op"][name], inputs, outputs)._table()

    def _match_constants_to_data(self) -> None:
        """An input has neither data nor a CONST. Other data has a CONST, but for a variable's."""
        no_constants = self.inputs | self.variables
        self.operators = [
            op
            for op in self.operators
            if op["op"] not in ("CONST", "CONST_SHAPE") or no_constants.isdisjoint(op["outputs"])
        ]
        produced = no_constants.union(*(op["outputs"] for op in self.operators))
        missing = []
        for name, table in self.tensors.items():
            if name in self.inputs:
                table.update(data=None, scale_data=None)
            elif table["data"] and name not in produced:
                kind = "CONST_SHAPE" if "rank" in table else "CONST"
                missing.append(self._operator(kind, [], [name]))
        self.operators = missing + self.operators

    def _separate_outputs(self) -> list[Table]:
        names, copies = Names(), []
        for name in self.used:
            names.claim(name)
        for index in repeated_outputs(self.inputs, self.outputs):
            name = self.outputs[index]  # one that is only listed twice does no harm in a region
            if name in self.inputs and "type" in self.tensors.get(name, ()):
                self.outputs[index] = copy = names.claim(name)
                self.tensors[copy] = Table(self.tensors[name], name=copy)
                copies.append(self._operator("IDENTITY", [name], [copy]))
        return copies


def _ordered(operators: list[Table], variables: set[str], inputs: set[str]) -> list[Table]:
    """The caller's order, but an operator waits for its operands. A cycle stays as it is.

    Those that may touch a variable keep their order among themselves.
    """
    producer: dict[str, int] = {}
    for index, op in enumerate(operators):
        for name in op["outputs"]:
            if name not in variables and name not in inputs:
                producer.setdefault(name, index)
    edges = [
        (producer[name], index)
        for index, op in enumerate(operators)
        for name in op["inputs"]
        if name in producer
    ]
    if all(first < second for first, second in edges):
        return operators
    edges += itertools.pairwise(
        index
        for index, op in enumerate(operators)
        if not variables.isdisjoint(op["inputs"] + op["outputs"])
        or (variables and op["op"] in CALLS)
    )
    users: list[list[int]] = [[] for _ in operators]
    for first, second in sorted(edges, reverse=True):
        users[first].append(second)
    try:  # from the end, so that a user moves down and its producer stays
        backwards = topological_order(reversed(range(len(operators))), users.__getitem__)
    except CycleError:
        return operators
    return [operators[index] for index in reversed(backwards)]
