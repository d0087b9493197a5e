"""The graph under construction, and how an operator is checked and added to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..build.op_builder import OpBuilder
from ..ir.graph import Block, Graph, Operator, Tensor
from ..ops.context import OpContext
from ..ops.table import OPS, constant_operator
from ..support.diagnostics import Refusal
from . import values
from .binding import bind
from .sites import CallSites, Located


class _Blocks(OpBuilder):
    """Appends to the innermost of the blocks that are being filled."""

    def __init__(self, main: Block) -> None:
        super().__init__(main.operators)
        self.open = [main]  # from the outside in
        self.block_of: dict[Tensor, Block] = {}

    def insert(self, op: Operator) -> None:
        self.open[-1].operators.append(op)
        self.block_of.update(dict.fromkeys(op.outputs, self.open[-1]))


class Core:
    def __init__(self) -> None:
        self._sites = CallSites()
        self._graph = Graph(origins=self._sites)
        self._ops = _Blocks(self._graph.main)
        self._inputs: dict[str, Tensor] = {}  # by name

    def _at_caller(self, subject: str) -> Located:
        return Located(self._sites, subject)

    def _results(self, name: str, arguments: Mapping[str, Any]) -> tuple[Tensor, ...]:
        """A method passes its `locals()`: its parameters have the names that the table has."""
        with self._at_caller(name) as origin:
            op, constants = bind(OPS[name], arguments)
            return self._add(op, constants, origin)

    def _result(self, name: str, arguments: Mapping[str, Any]) -> Tensor:
        return self._results(name, arguments)[0]

    def _add(self, op: Operator, constants: Sequence[Tensor], origin: int) -> tuple[Tensor, ...]:
        """Checks the operator and completes its results. A refusal leaves the graph as it was."""
        new = set(constants)
        self._check_visible([tensor for tensor in op.inputs if tensor not in new])
        self._ops.origin = origin
        self._ops.conform(op)
        context = OpContext(op, self._ops.shape_values)
        context.combination()
        self._ops.infer(context)
        for tensor in op.outputs:
            values.checked(tensor.type)
        for tensor in constants:
            self._ops.insert(constant_operator(tensor, origin))
        self._ops.insert(op)
        return tuple(op.outputs)

    def _check_visible(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            if tensor not in self._ops.block_of:
                raise Refusal(f"a {tensor.type} does not come from this Builder")
            if self._ops.block_of[tensor] not in self._ops.open:
                help = "return it from that function, and use the result of cond_if or while_loop"
                raise Refusal(f"a {tensor.type} was made in a branch or loop that has ended", help)
