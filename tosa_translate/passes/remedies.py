"""What a user can do about a refusal."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple

from ..analysis.constant_values import ConstantValues
from ..ir.dtypes import BOOL, I48, SHAPE
from ..ir.graph import Graph, Operator, Tensor
from ..ir.uses import Uses, nested_operators, producers, used_tensors
from ..support.diagnostics import flag_with


class Remedies(NamedTuple):
    """What a hint must know of the model as the user gave it."""

    plain_names: Container[str]  # of its tensors, before any rewriting
    input_shapes: str  # the advice on dynamic sizes, if there is any
    outline: Outline | None = None


class Outline:
    """How the plain graph's tensors hang together. Rewriting loses many of their names."""

    def __init__(self, graph: Graph) -> None:
        constants = ConstantValues(producers(graph))

        def names(tensors: Iterable[Tensor]) -> list[str]:
            return [t.name for t in tensors if t.name and not constants.is_known(t)]

        self._outputs = names(graph.outputs)
        self._operators = [
            (op.origin, names(used_tensors(op)), names(op.outputs)) for op in graph.operators
        ]

    def cut_before(self, origins: Container[int], plain_names: Container[str]) -> str | None:
        """The flag that leaves out the operators from these places, and all that follows them."""
        sources, left_out = dict[str, list[str]](), set[str]()
        for origin, inputs, outputs in self._operators:
            sources |= dict.fromkeys(outputs, inputs)
            left_out.update(outputs if origin in origins or left_out & set(inputs) else ())
        pending, seen, found = self._outputs[::-1], set(), []
        while pending:
            if (name := pending.pop()) in sources and name not in seen:
                seen.add(name)
                if name in plain_names and name not in left_out:
                    found.append(name)
                else:
                    pending += reversed(sources[name])
        return flag_with("--outputs", ",".join(found)) if found and left_out else None


class Cuts:
    """Finds the flags that leave an operator out of the graph."""

    def __init__(
        self, graph: Graph, uses: Uses, plain_names: Container[str], refused: Iterable[Operator]
    ) -> None:
        """A cut comes before any rewrite, so it knows only the names of a plain translation."""
        self.uses, self.plain_names = uses, plain_names
        self.constants = ConstantValues(uses.producer)
        self.outermost = {inner: op for op in graph.operators for inner in nested_operators(op)}
        self.after_refused = downstream(graph, {self.outermost.get(op, op) for op in refused})

    def advice(self, op: Operator) -> str:
        op = self.outermost.get(op, op)
        nearest = self._cut_before(op, ())
        before = self._cut_before(op, self.after_refused) or nearest
        if before:
            where = "just before it" if before == nearest else "before it and the others"
            return f"{_flag('--outputs', before)} cuts the graph {where}"
        after = [t for t in op.outputs if self._can_be_cut(t) and self._is_used(t)]
        if after:
            return f"nothing comes before it; {_flag('--inputs', after)} starts the graph after it"
        return "nothing comes before it; compute it in the application, or replace it in the model"

    def _can_be_cut(self, tensor: Tensor) -> bool:
        return tensor.name in self.plain_names and tensor.dtype not in (BOOL, I48, SHAPE)

    def _is_used(self, tensor: Tensor) -> bool:
        return bool(self.uses.operators_using(tensor))

    def _cut_before(self, op: Operator, passed: Container[Tensor]) -> list[Tensor]:
        """The nearest named tensors that it needs, but for constants and the graph's inputs."""
        pending, seen, found = list(op.inputs), set(), []
        for tensor in pending:
            producer = self.uses.producer.get(tensor)
            if producer and tensor not in seen and not self.constants.is_known(tensor):
                seen.add(tensor)
                if self._can_be_cut(tensor) and tensor not in passed:
                    found.append(tensor)
                else:
                    pending += producer.inputs
        return found


def downstream(graph: Graph, operators: Container[Operator]) -> set[Tensor]:
    """The results of these outermost operators, and all that is computed from them."""
    found: set[Tensor] = set()
    for op in graph.operators:
        if op in operators or not found.isdisjoint(used_tensors(op)):
            found.update(op.outputs)
    return found


def _flag(flag: str, tensors: list[Tensor]) -> str:
    return flag_with(flag, ",".join(tensor.name or "" for tensor in tensors))
