"""The graph under construction, and how an operator is checked and added to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..ir.graph import Block, Graph, Operator, Shape, Tensor, TensorType
from ..ops.context import OpContext
from ..ops.table import OPS, constant_operator
from ..passes.conform import conformed
from ..support.diagnostics import Refusal
from . import values
from .binding import bind
from .sites import CallSites, Located


class Core:
    def __init__(self) -> None:
        self._sites = CallSites()
        self._graph = Graph(origins=self._sites)
        self._open = [self._graph.main]  # the blocks being filled, from the outside in
        self._block_of: dict[Tensor, Block] = {}
        self._inputs: dict[str, Tensor] = {}  # by name
        self._computed: dict[Tensor, Shape] = {}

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
        op.attributes, op.origin = conformed(op), origin
        context = OpContext(op, self._computed)
        context.combination()
        for tensor, shape in zip(op.outputs, context.check(), strict=True):
            tensor.type = values.checked(TensorType(tensor.dtype, shape))
        if context.value is not None:
            self._computed[op.outputs[0]] = context.value
        for tensor in constants:
            self._append(constant_operator(tensor, origin))
        self._append(op)
        return tuple(op.outputs)

    def _append(self, op: Operator) -> None:
        self._open[-1].operators.append(op)
        for tensor in op.outputs:
            self._block_of[tensor] = self._open[-1]

    def _check_visible(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            if tensor not in self._block_of:
                raise Refusal(f"a {tensor.type} does not come from this Builder")
            if self._block_of[tensor] not in self._open:
                help = "return it from that function, and use the result of cond_if or while_loop"
                raise Refusal(f"a {tensor.type} was made in a branch or loop that has ended", help)
