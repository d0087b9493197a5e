"""Finds the tensors that follow from constants alone, and computes one when it is asked for.

numpy is imported only for a tensor that must be computed, or that is large.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from ..ir import elements
from ..ir.graph import Graph, Operator, Tensor
from ..ir.ordering import topological_order
from ..ops.context import OpContext
from ..support.data import Data
from ..support.diagnostics import Refusal

_MOST_COMPUTED = 1 << 22
"""Elements of an operand or a result. A translation is not to take as long as running the model."""

_MOST_WITHOUT_NUMPY = 1 << 16


class ConstantValues:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._computed: dict[Tensor, Tensor | None] = {}

    @cached_property
    def _producers(self) -> dict[Tensor, Operator]:
        """Of the tensors that follow from constants."""
        found: dict[Tensor, Operator] = {}
        for op in self._graph.walk():
            if op.kind.traits.constant:
                found.update((tensor, op) for tensor in op.outputs if tensor.is_constant)
            elif op.kind.opcode and op.kind.traits.pure and not op.regions:
                for tensor in op.inputs:
                    if tensor not in found:
                        break
                else:
                    found.update(dict.fromkeys(op.outputs, op))
        return found

    def of(self, tensor: Tensor) -> Tensor | None:
        """A constant that equals the tensor."""
        if tensor.is_constant:
            return tensor
        if tensor not in self._producers:
            return None
        for needed in topological_order([tensor], self._missing_operands):
            if needed not in self._computed:
                self._compute(self._producers[needed])
        return self._computed[tensor]

    def with_values_of(self, tensor: Tensor) -> Tensor | None:
        """A constant that has each of the tensor's values and no other, in any shape."""
        while not tensor.is_constant and (op := self._producers.get(tensor)):
            if not op.kind.traits.repeats_input:
                break
            tensor = op.inputs[0]
        return self.of(tensor)

    def _missing_operands(self, tensor: Tensor) -> list[Tensor]:
        operands = [] if tensor in self._computed else self._producers[tensor].inputs
        return [operand for operand in operands if not operand.is_constant]

    def _compute(self, op: Operator) -> None:
        from ..interpreter import evaluate
        from ..ir.packing import pack

        self._computed.update(dict.fromkeys(op.outputs))
        operands = [self._computed.get(tensor, tensor) for tensor in op.inputs]
        if not all(tensor and _is_small(tensor) for tensor in (*operands, *op.outputs)):
            return
        try:
            OpContext(op, {}).combination()
            results = evaluate(op, [tensor.numpy() for tensor in operands if tensor])
        except (Refusal, ValueError, TypeError):
            return  # the graph has not been validated yet
        for tensor, array in zip(op.outputs, results, strict=True):
            if array.shape == tensor.shape:
                self._computed[tensor] = Tensor(tensor.type, Data.of(pack(tensor.dtype, array)))


def _is_small(tensor: Tensor) -> bool:
    is_plain = bool(tensor.dtype.bits) and tensor.dtype.category != "scaled"
    return is_plain and tensor.type.is_static and tensor.type.size <= _MOST_COMPUTED


def distinct_values(constant: Tensor) -> Iterator[Sequence[float]]:
    """Its values, a piece at a time. A splat's are given once."""
    data, dtype, count = constant.data, constant.dtype, constant.type.size
    if data is None or dtype.bits < 8 or constant.scale_data or not count:
        return
    if data.pattern:
        yield elements.unpack(dtype, data.pattern, len(data.pattern) // dtype.width)
    elif count <= _MOST_WITHOUT_NUMPY:
        yield elements.unpack(dtype, data.read(), count)
    else:
        import numpy as np

        from ..ir.packing import unpack

        yield from (np.unique(unpack(dtype, piece)).tolist() for piece in data.pieces())
