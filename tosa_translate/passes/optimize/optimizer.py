"""`Optimizer`: a rewriter that also knows what the optimizer's patterns may do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from ...ir.graph import NO_ATTRIBUTES, Block, Graph, Operator, Tensor, TensorType
from ...ir.targets import Needs
from ...ops.table import OPS
from ..rewriter import Pattern as RewriterPattern
from ..rewriter import Rewriter

Pattern = Callable[[Operator, "Optimizer"], None]


class Optimizer(Rewriter):
    def __init__(self, graph: Graph, needs: Needs, *, fast_math: bool) -> None:
        """`needs` are those of the graph as it is now. No rewrite may add to them."""
        super().__init__(graph)
        self.fast_math = fast_math
        self.unpredictable: set[Operator] = set()  # of constants, but without a defined result
        self._needs = needs
        self._supported: dict[tuple[str, ...], bool] = {}

    def at(self, place: Operator | Block) -> Optimizer:
        super().at(place)
        return self

    def supports(self, kind: str, *types: str) -> bool:
        """Whether every target that runs the graph has this operator, for these type columns."""
        if (key := (kind, *types)) not in self._supported:
            needs = self._needs
            self._supported[key] = any(
                way.version <= needs.version
                and not way.tolerated
                and way.extensions.issubset(needs.extensions)
                and any(profile in needs.profiles for profile in way.profiles)
                for way in OPS[kind].support(types)
            )
        return self._supported[key]

    def run(self, patterns: Mapping[str, Sequence[Pattern]]) -> None:
        self.apply(cast(Mapping[str, Sequence[RewriterPattern]], patterns))

    def variant(
        self,
        op: Operator,
        inputs: Sequence[Tensor],
        result: Tensor | None = None,
        **attributes: Any,
    ) -> Tensor:
        """Inserts an operator like `op`, with its origin. By default the result has `op`'s type."""
        result = result or Tensor(op.outputs[0].type)
        merged = {**op.attributes, **attributes} if attributes else op.attributes
        self.insert(Operator(op.kind, list(inputs), [result], merged, op.origin))
        return result

    def emit(
        self, kind: str, inputs: Sequence[Tensor], type: TensorType, **attributes: Any
    ) -> Tensor:
        """As `create`, for a caller that knows the type and all attributes. It checks nothing."""
        result = Tensor(type)
        given = attributes or NO_ATTRIBUTES
        self.insert(Operator(OPS[kind], list(inputs), [result], given, self.origin))
        return result

    def bypass(self, op: Operator, tensor: Tensor) -> None:
        """Replaces `op` by a tensor with the same values, unless that would change the type."""
        if tensor.type == op.outputs[0].type:
            self.replace(op, tensor)


def data_operands(op: Operator) -> list[Tensor]:
    """Its operands without the parameters: shapes, zero points, shifts and tables."""
    return op.inputs[: len(op.inputs) - len(op.kind.constant_inputs)]


def with_constant(op: Operator) -> tuple[Tensor, Tensor] | None:
    """The variable and the constant operand of a binary operator that has one of each."""
    first, second = op.inputs[:2]
    if first.is_constant == second.is_constant:
        return None
    return (second, first) if first.is_constant else (first, second)


def nbytes(tensor: Tensor) -> int:
    """A dynamic size counts as 1."""
    return tensor.dtype.nbytes(abs(tensor.type.size))
