"""One walk that expands operators where they stand. It needs no use lists, so it is cheap.

The passes of a plain translation use it. Their graph is not validated yet, so they mostly give
`create` the result's type.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..ir.dtypes import DType
from ..ir.graph import Block, Graph, Operator, Tensor, TensorType
from ..ops.table import BROKEN, REINTERPRET, subject
from ..support import nesting
from ..support.diagnostics import Refusal, Report
from .op_builder import OpBuilder

_MOST_POOLED_BYTES = 256


class Edit(OpBuilder):
    """The block being rebuilt. New operators go ahead of `op`, which the patterns look at."""

    op: Operator

    def __init__(self, report: Report) -> None:
        super().__init__([])
        self.following: list[Operator] = []
        self._report = report
        self._searched = 0  # so many operators, for constants

    def warn(self, message: str, help: str = "") -> None:
        self._report.warning(self.origin, f"{subject(self.op.kind)}: {message}", help)

    def _pooled(self, type: TensorType, content: bytes) -> Tensor:
        """An equal constant that the block has already serves again."""
        results = (tensor for op in self.operators[self._searched :] for tensor in op.outputs)
        self._add_to_pool(results, _MOST_POOLED_BYTES)
        self._searched = len(self.operators)
        return super()._pooled(type, content)

    def reinterpreted(self, tensor: Tensor, dtype: DType) -> Tensor:
        """The same bits, with or without a sign."""
        result = Tensor(TensorType(dtype, tensor.shape))
        self.insert(Operator(REINTERPRET, [tensor], [result], origin=self.origin))
        return result

    def replace(self, result: Tensor) -> None:
        """`op` becomes the operator that was made last, which gives `result`.

        It keeps the attributes that it still has, so that unknown ones are reported.
        """
        last = self.operators.pop()
        assert last.outputs == [result]
        self.op.kind, self.op.inputs = last.kind, last.inputs
        self.op.attributes = {**last.attributes, **self.op.attributes}

    def after(self, between: TensorType, kind: str, *operands: Any, **attributes: Any) -> None:
        """`op` now gives a `between`. A new operator makes its result of that and `operands`."""
        (result,), self.op.outputs = self.op.outputs, [Tensor(between)]
        self.create(kind, *self.op.outputs, *operands, result=result, **attributes)
        self.following.insert(0, self.operators.pop())


Expansion = Callable[[Operator, Edit], None]


def set_attributes(op: Operator, *dropped: str, **added: Any) -> None:
    op.attributes = {k: v for k, v in op.attributes.items() if k not in dropped} | added


def expand(
    graph: Graph,
    report: Report,
    patterns: Mapping[str, Sequence[Expansion]],
    enter: Callable[[Operator], None] | None = None,
) -> None:
    """Visits operators in the order of execution. `enter` sees each before its regions."""

    def visit(block: Block) -> nesting.Task:
        edit = Edit(report)
        keep, following = edit.operators.append, edit.following
        for op in block.operators:
            if op.regions:
                if enter and op.kind is not BROKEN:
                    enter(op)
                yield from map(visit, op.regions)
            if applicable := patterns.get(op.kind):
                edit.op, edit.origin, kind = op, op.origin, op.kind
                try:
                    for pattern in applicable:
                        pattern(op, edit)
                except Refusal as refusal:
                    report.refuse(op.origin, subject(kind), refusal)
                    op.kind = BROKEN
            keep(op)
            if following:
                edit.operators += following
                following.clear()
        block.operators = edit.operators

    nesting.run(visit(graph.main))
