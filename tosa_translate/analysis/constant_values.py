"""The values of constants, and of the tensors that follow from constants alone.

numpy is imported only for a tensor that must be computed, or that is large.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..ir import elements
from ..ir.dtypes import I4
from ..ir.graph import Graph, Operator, Tensor
from ..ir.ordering import topological_order
from ..ir.uses import Uses
from ..ops.context import OpContext
from ..support.diagnostics import Refusal

if TYPE_CHECKING:
    from ..ir.packing import Array

Producers = Mapping[Tensor, Operator]

_MOST_WITHOUT_NUMPY = 1 << 16
_WITHOUT_MINUS_8 = bytes(byte for byte in range(256) if 8 not in divmod(byte, 16))


def splat_value(tensor: Tensor) -> float | None:
    """The number that fills a constant; None for any other tensor."""
    data, dtype = tensor.data, tensor.dtype
    if data is None or dtype.bits < 8 or tensor.scale_data:
        return None
    first = data.pattern or bytes(next(iter(data.chunks()))[: dtype.width])
    if data.pattern is None and data.nbytes > len(first):
        repeats = (bytes(piece) == first * (len(piece) // len(first)) for piece in data.pieces())
        if not all(repeats):
            return None
    return elements.unpack(dtype, first, 1)[0]


def holds_minus_8(tensor: Tensor) -> bool:
    """Whether it is a constant of i4 with the one value that TOSA's i4 lacks."""
    if tensor.data is None or tensor.dtype is not I4:
        return False
    return any(bytes(chunk).translate(None, _WITHOUT_MINUS_8) for chunk in tensor.data.chunks())


def _is_computable(op: Operator) -> bool:
    return op.kind.traits.pure and not op.regions


class ConstantValues:
    """Computes a tensor when it is asked for, and remembers the result."""

    def __init__(
        self,
        producers: Producers,
        *,
        most_operators: float = 64,
        most_elements: float = math.inf,
        given: Mapping[Tensor, Array | None] | None = None,
    ) -> None:
        """It gives up on a tensor that takes more operators, or one with more elements on the way.

        `given` has values for tensors that are no constants, such as a loop's counter.
        """
        self._producers = producers
        self._most_operators, self._most_elements = most_operators, most_elements
        self._known = dict(given or {})

    def array(self, tensor: Tensor) -> Array | None:
        """None if it does not follow from constants, or if TOSA leaves it undefined."""
        if tensor.is_constant:
            return tensor.numpy() if self._is_small(tensor) else None
        for op in self._operators_behind(tensor) or ():
            self._compute(op)
        return self._known.get(tensor)

    def is_known(self, tensor: Tensor) -> bool:
        """Whether it follows from constants. This computes nothing."""
        return self._operators_behind(tensor) is not None

    def source(self, tensor: Tensor) -> Tensor:
        """The first tensor that has each of this one's values and no other, in any shape."""
        while (op := self._producers.get(tensor)) and op.kind.traits.repeats_input:
            tensor = op.inputs[0]
        return tensor

    def splat(self, tensor: Tensor) -> float | None:
        """The one value that it has throughout."""
        if (source := self.source(tensor)).is_constant:
            return splat_value(source)
        values = self.array(source)
        return (
            values.flat[0].item() if values is not None and values.min() == values.max() else None
        )

    def distinct(self, tensor: Tensor) -> Iterator[Sequence[float]]:
        """Its values, a piece at a time, or nothing if they are not known. Some may repeat."""
        source = self.source(tensor)
        data, dtype, count = source.data, source.dtype, source.type.size
        if dtype.bits < 8 or dtype.category == "scaled" or not count:
            return
        if data is None:
            values = self.array(source)
            yield from () if values is None else [_unique(values)]
        elif data.pattern:
            yield elements.unpack(dtype, data.pattern, len(data.pattern) // dtype.width)
        elif count <= _MOST_WITHOUT_NUMPY:
            yield elements.unpack(dtype, data.read(), count)
        else:
            from ..ir.packing import unpack

            yield from (_unique(unpack(dtype, piece)) for piece in data.pieces())

    def is_sum_without_negatives(self, tensor: Tensor) -> bool:
        """Whether it adds float constants that have no negative value. This needs no numpy."""
        op = self._producers.get(self.source(tensor))
        if not (op and op.kind == "add" and tensor.dtype.floating):
            return False
        terms = list(map(self.source, op.inputs))
        values = (value for term in terms for piece in self.distinct(term) for value in piece)
        return all(term.is_constant for term in terms) and all(value >= 0 for value in values)

    def _operators_behind(self, tensor: Tensor) -> list[Operator] | None:
        """Those that are still to be computed, in order. None if it depends on anything else."""
        needs: dict[Operator, list[Operator]] = {}
        pending = self._unknown([tensor])
        while pending:
            op = self._producers.get(pending.pop())
            if not (op and _is_computable(op)) or len(needs) >= self._most_operators:
                return None
            if op not in needs:
                pending += (operands := self._unknown(op.inputs))
                needs[op] = [self._producers[t] for t in operands if t in self._producers]
        return topological_order(needs, needs.__getitem__)

    def _unknown(self, tensors: list[Tensor]) -> list[Tensor]:
        return [t for t in tensors if not t.is_constant and t not in self._known]

    def _compute(self, op: Operator) -> None:
        self._known.update(dict.fromkeys(op.outputs))
        if not all(map(self._is_small, op.outputs)):
            return
        operands = [array for tensor in op.inputs if (array := self.array(tensor)) is not None]
        if len(operands) < len(op.inputs):
            return
        from ..interpreter import evaluate

        try:
            OpContext(op, {}).combination()
            results = evaluate(op, operands)
        except (Refusal, ValueError, TypeError):  # the graph may not have been validated yet
            return
        for tensor, array in zip(op.outputs, results, strict=True):
            self._known[tensor] = array if array.shape == tensor.shape else None

    def _is_small(self, tensor: Tensor) -> bool:
        is_plain = bool(tensor.dtype.bits) and tensor.dtype.category != "scaled"
        return is_plain and tensor.type.is_static and tensor.type.size <= self._most_elements


def _unique(values: Array) -> list[float]:
    import numpy as np

    found: list[float] = np.unique(values).tolist()
    return found


def constant_value(tensor: Tensor, uses: Uses) -> Array | None:
    """For a graph that is being rewritten, so that nothing may be remembered."""
    return ConstantValues(uses.producer).array(tensor)


def constant_integer(tensor: Tensor, uses: Uses) -> int | None:
    """The one value of an integer tensor that follows from constants."""
    value = ConstantValues(uses.producer).splat(tensor)
    return None if value is None else int(value)


def constants_of(graph: Graph) -> ConstantValues:
    """At any depth. But a plain translation is not to take as long as running the model."""
    found: dict[Tensor, Operator] = {}
    for op in graph.walk():
        for tensor in op.inputs:
            if tensor.data is None and tensor not in found:
                break
        else:
            if op.inputs and _is_computable(op):
                found.update(dict.fromkeys(op.outputs, op))
    return ConstantValues(found, most_operators=math.inf, most_elements=1 << 22)
