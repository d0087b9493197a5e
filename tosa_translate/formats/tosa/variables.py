"""From a file's variables, which are tensors like any other, to the graph's reads and writes."""

from __future__ import annotations

from ...ir.graph import Operator, Tensor
from ...ir.names import Names
from ...ir.opkind import OpKind
from ...ops.table import CONST, IDENTITY, VARIABLE_READ, VARIABLE_WRITE
from ...support.diagnostics import Refusal


class Variables:
    def __init__(self, by_symbol: dict[str, Tensor]) -> None:
        self.by_symbol = by_symbol
        self.symbols: dict[str, str] = {}  # by the name of the variable's tensor
        self.symbol_names = Names()

    def declare(self, tensor: Tensor, symbol: str) -> Tensor:
        """Blocks share a variable by the name of its tensor."""
        name = tensor.name or ""
        if name not in self.symbols:
            self.symbols[name] = self.symbol_names.claim(symbol)
        variable = self.by_symbol.setdefault(self.symbols[name], tensor)
        if variable.type != tensor.type:
            raise Refusal("this variable has another type in another block")
        variable.data = variable.data or tensor.data
        return variable

    def has(self, tensor: Tensor) -> bool:
        symbol = self.symbols.get(tensor.name or "")
        return symbol is not None and self.by_symbol[symbol] is tensor

    def with_accesses(self, op: Operator) -> list[Operator]:
        """In the graph, only a read or a write touches a variable."""

        def access(kind: OpKind, variable: Tensor, value: Tensor) -> Operator:
            inputs, outputs = ([], [value]) if kind is VARIABLE_READ else ([value], [])
            return Operator(
                kind, inputs, outputs, {"name": self.symbols[variable.name or ""]}, op.origin
            )

        marks = [self.has(tensor) for tensor in op.inputs + op.outputs]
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
                if self.has(tensor):
                    tensors[index] = Tensor(tensor.type)
                    accesses[kind].append(access(kind, tensor, tensors[index]))
        return [*accesses[VARIABLE_READ], op, *accesses[VARIABLE_WRITE]]
