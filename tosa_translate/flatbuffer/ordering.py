"""Puts a file's operators in the order of execution, and refuses those that have none."""

from __future__ import annotations

from .. import nesting
from ..data import Data
from ..dtypes import SHAPE
from ..errors import Origins, TranslationError, brief, failure
from ..graph import Operator, Tensor
from ..ops.table import CONST, CONST_SHAPE
from .binary_reader import DAMAGED


def in_order(inputs: list[Tensor], operators: list[Operator], origins: Origins) -> list[Operator]:
    """The file's order, but with each producer before its first use."""
    makers: dict[Tensor, Operator] = {}
    ready, ordered = set(inputs), []
    entered: set[Operator] = set()

    def fail(op: Operator, tensor: Tensor, problem: str) -> TranslationError:
        message = f"the tensor '{brief(tensor.name)}' {problem}"
        return failure(origins.place(op.origin), message, DAMAGED)

    def place(op: Operator) -> nesting.Task:
        entered.add(op)
        for tensor in op.inputs:
            if tensor in ready:
                continue
            if tensor not in makers and not tensor.data:
                raise fail(op, tensor, "is used, but nothing produces it")
            kind = CONST_SHAPE if tensor.dtype is SHAPE else CONST
            maker = makers.get(tensor) or Operator(kind, [], [tensor], origin=op.origin)
            if maker in entered:
                raise fail(op, tensor, "depends on itself: the graph has a cycle")
            yield place(maker)
        ordered.append(op)
        ready.update(op.outputs)

    for op in operators:
        for tensor in op.outputs:
            if tensor in makers or tensor in ready:
                raise fail(op, tensor, "is produced twice")
            makers[tensor] = op
            if op.kind not in (CONST, CONST_SHAPE):
                tensor.data = tensor.scale_data = None
            elif tensor.data is None:
                if tensor.type.size or not tensor.type.is_static:
                    raise fail(op, tensor, "is a constant without data")
                tensor.data = Data.of(b"")
    for op in operators:
        if ready.issuperset(op.inputs) and op not in entered:
            ordered.append(op)
            ready.update(op.outputs)
        elif op not in entered:
            nesting.run(place(op))
    return ordered
