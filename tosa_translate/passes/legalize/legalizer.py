"""`Legalizer`: makes only operators that the version has, by lowering those that it lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from ...build.op_builder import OpBuilder
from ...build.rewriter import Rewriter
from ...ir.dtypes import DRAFT
from ...ir.graph import Graph, Operator, Tensor
from ...ir.opkind import OpKind
from ...ir.type_rows import Combination
from ...ops.context import OpContext, merge, need, static_shape
from ...support.diagnostics import Refusal

Lowering = Callable[[Operator, OpBuilder], Tensor | None]
"""Computes an operator's result by other operators, and edits nothing.

It gives None or raises a `Refusal` if it does not apply. What it made until then is removed.
"""


@cache
def _since(kind: OpKind, combination: Combination) -> str | None:
    return min((way.version for way in kind.support(combination)), default=None)


def is_well_formed(op: Operator) -> bool:
    """Whether it breaks no rule of TOSA but those that list types and ranks."""
    context = OpContext(op, {})
    try:
        context.combination()
        context.check()
    except Refusal:
        return False
    return all(t.dtype.code and 0 not in t.sizes for t in op.inputs + op.outputs)


class Legalizer(Rewriter):
    """Each method raises a `Refusal` if `version` has no exact form for what is asked of it."""

    def __init__(
        self, graph: Graph, version: str, lowerings: Mapping[str, Sequence[Lowering]]
    ) -> None:
        super().__init__(graph)
        self.version, self._lowerings = version, lowerings

    def is_legal(self, op: Operator) -> bool:
        """Whether the version has the operator, with these types, attributes and ranks."""
        kind, version = op.kind, self.version
        if kind.since > version or any(t.dtype.since > version for t in op.inputs + op.outputs):
            return False
        drafted = (a for a in kind.attributes if a.draft and op.attributes[a.name] != a.default)
        context = OpContext(op, {})
        try:
            since = _since(kind, context.combination())
            if kind == "matmul":
                context.infer()
        except Refusal:
            return False
        needs_draft = context.draft_feature or any(drafted)
        return since is not None and max(since, DRAFT if needs_draft else since) <= version

    def lower(self, op: Operator) -> Tensor:
        """The operator's result, by the first lowering that ends in what the version has."""
        for lowering in self._lowerings.get(op.kind, ()):
            try:
                if result := lowering(op, self):
                    return result
            except Refusal:
                continue
        raise Refusal("it has no exact form")

    def replace(self, op: Operator, *results: Tensor) -> None:
        """The results get any sizes that only the operator's declared types give."""
        for old, new in zip(op.outputs, results, strict=True):
            new.shape = merge(new.shape, old.shape, "the result must keep its shape")
        super().replace(op, *results)

    def reshape(self, x: Tensor, shape: Iterable[int]) -> Tensor:
        static_shape(x)
        return super().reshape(x, shape)

    def _finish(self, op: Operator) -> Tensor:
        result = super()._finish(op)
        loses_sizes = not result.type.is_static and all(t.type.is_static for t in op.inputs)
        need(not loses_sizes, "the shape operands must be constants")
        return result if self.is_legal(op) else self.lower(op)
