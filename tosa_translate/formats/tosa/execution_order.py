"""Puts a file's operators in the order of execution, and refuses those that have none."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.dtypes import SHAPE
from ...ir.graph import Operator, Tensor
from ...ir.ordering import CycleError, topological_order
from ...ops.table import CONST, CONST_SHAPE
from ...support.data import Data
from ...support.diagnostics import Origins, TranslationError, brief, failure
from .binary_reader import DAMAGED


def in_order(inputs: list[Tensor], operators: list[Operator], origins: Origins) -> list[Operator]:
    """The file's order, but with each producer before its first use.

    A tensor that has data and no producer gets a constant operator.
    """
    producer: dict[Tensor, Operator | None] = dict.fromkeys(inputs)

    def fail(op: Operator, tensor: Tensor, problem: str) -> TranslationError:
        message = f"the tensor '{brief(tensor.name)}' {problem}"
        return failure(origins.place(op.origin), message, DAMAGED)

    def dependencies(op: Operator) -> Iterator[Operator]:
        for tensor in op.inputs:
            if tensor not in producer:
                if not tensor.data:
                    raise fail(op, tensor, "is used, but nothing produces it")
                kind = CONST_SHAPE if tensor.dtype is SHAPE else CONST
                producer[tensor] = Operator(kind, [], [tensor], origin=op.origin)
            if needed := producer[tensor]:
                yield needed

    is_ordered = True
    for op in operators:
        is_ordered = is_ordered and all(map(producer.__contains__, op.inputs))
        for tensor in op.outputs:
            if tensor in producer:
                raise fail(op, tensor, "is produced twice")
            producer[tensor] = op
            if not op.kind.traits.constant:
                tensor.data = tensor.scale_data = None
            elif tensor.data is None:
                if tensor.type.size or not tensor.type.is_static:
                    raise fail(op, tensor, "is a constant without data")
                tensor.data = Data.of(b"")
    try:
        return operators if is_ordered else topological_order(operators, dependencies)
    except CycleError as cycle:
        user = next(op for op in operators if op is cycle.user)
        tensor = next(t for t in user.inputs if producer.get(t) is cycle.node)
        raise fail(user, tensor, "depends on itself: the graph has a cycle") from None
