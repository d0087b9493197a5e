"""What a user can do about a refusal."""

from __future__ import annotations

import shlex
from collections.abc import Container, Iterator

from ...ir.dtypes import BOOL, I48, SHAPE
from ...ir.graph import Graph, Operator, Tensor
from ...ir.uses import Uses, nested_operators
from ...support.diagnostics import Refusal, brief
from .consumer import Objection


def static_shapes(graph: Graph, uses: Uses) -> Iterator[Objection]:
    """A graph constraint, for a consumer that needs to know every size."""
    for index, tensor in enumerate(graph.inputs):
        if not tensor.type.is_static:
            message = f"the input '{brief(tensor.name)}' is a {tensor.type}, with a dynamic size"
            sizes = "x".join(str(abs(size)) for size in tensor.shape or ())
            example = f", such as {index}={sizes}" if sizes else ""
            help = f"give its sizes with --input-shape{example}"
            yield Objection(graph.main.origin, Refusal(message, help))
            return


class Cuts:
    """Finds the flags that leave an operator out of the graph."""

    def __init__(self, graph: Graph, uses: Uses, plain_names: Container[str]) -> None:
        """A cut comes before any rewrite, so it knows only the names of a plain translation."""
        self.uses, self.plain_names = uses, plain_names
        self.outermost = {inner: op for op in graph.operators for inner in nested_operators(op)}

    def advice(self, op: Operator) -> str:
        op = self.outermost.get(op, op)
        if before := self._ends_before(op):
            return f"{_flag('--outputs', before)} cuts the graph just before it"
        after = [t for t in op.outputs if self._can_be_an_end(t) and self._is_used(t)]
        if after:
            return f"nothing comes before it; {_flag('--inputs', after)} starts the graph after it"
        return "nothing comes before it; compute it in the application, or replace it in the model"

    def _can_be_an_end(self, tensor: Tensor) -> bool:
        return tensor.name in self.plain_names and tensor.dtype not in (BOOL, I48, SHAPE)

    def _is_used(self, tensor: Tensor) -> bool:
        return bool(self.uses.operators_using(tensor))

    def _ends_before(self, op: Operator) -> list[Tensor]:
        """The nearest named tensors that it needs, but for constants and the graph's inputs."""
        pending, seen, found = list(op.inputs), set(), []
        for tensor in pending:
            producer = self.uses.producer.get(tensor)
            if producer and tensor not in seen and not self._is_constant(tensor):
                seen.add(tensor)
                if self._can_be_an_end(tensor):
                    found.append(tensor)
                else:
                    pending += producer.inputs
        return found

    def _is_constant(self, tensor: Tensor) -> bool:
        while (op := self.uses.producer.get(tensor)) and op.kind.traits.pure:
            varying = [operand for operand in op.inputs if not operand.is_constant]
            if len(varying) != 1:
                return not varying
            tensor = varying[0]
        return False


def _flag(flag: str, tensors: list[Tensor]) -> str:
    return f"{flag} {shlex.quote(','.join(brief(tensor.name, 300) for tensor in tensors))}"
