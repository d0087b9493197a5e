"""The operations of `tensor` and `ml_program` that exporters leave among the TOSA, as TOSA.

Their sizes become attributes, as the old operators had them, and the upgrade makes those operands.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...ir.graph import DYNAMIC, Graph, Operator, Shape, Tensor, TensorType
from ...ops.table import OPS, VARIABLE_READ, VARIABLE_WRITE, constant_operator
from ...support.diagnostics import Refusal, brief
from .converter import Values
from .symbols import Scope, declare_variable

_FIX_SIZES = "export the model with fixed sizes, or lower the operation to TOSA"
_GLOBAL_READS = "ml_program.global_load", "ml_program.global_load_const"
_GLOBAL_WRITE = "ml_program.global_store"


class _Chain:
    """Operators that each take the result of the one before. The last gives that of `op`."""

    def __init__(self, op: Operator) -> None:
        self.op, self.value = op, op.inputs[0]
        self._operators: list[Operator] = []

    def add(self, name: str, shape: Sequence[int], **attributes: Any) -> None:
        source, self.value = self.value, Tensor(TensorType(self.value.dtype, tuple(shape)))
        self._operators.append(
            Operator(OPS[name], [source], [self.value], attributes, self.op.origin)
        )

    def reshape(self, shape: Shape) -> None:
        self.add("reshape", shape, new_shape=shape)

    def slice(self, start: Shape, size: Shape) -> None:
        self.add("slice", size, start=start, size=size)

    def finish(self) -> list[Operator]:
        self._operators[-1].outputs = self.op.outputs
        return self._operators


def _reshape(op: Operator, attributes: dict[str, Any]) -> list[Operator]:
    """Each of these keeps the order of the elements, so the result's type says it all."""
    shape = op.outputs[0].shape
    if shape is None or shape.count(DYNAMIC) > 1:
        raise Refusal("more than one of its sizes is dynamic", _FIX_SIZES)
    (chain := _Chain(op)).reshape(shape)
    return chain.finish()


def _extract_slice(op: Operator, attributes: dict[str, Any]) -> list[Operator]:
    """It may step over elements, and its result may lack axes of size 1."""
    rank = len(op.inputs[0].sizes)
    starts, sizes, steps = (
        _bounds(attributes.get(f"static_{name}"), rank) for name in ("offsets", "sizes", "strides")
    )
    result = op.outputs[0].type
    if min(steps + sizes, default=1) < 1:
        raise Refusal("its sizes and strides must be 1 or more")
    if not result.is_static or _without_ones(result.shape or ()) != _without_ones(sizes):
        raise Refusal(f"its sizes are {list(sizes)}, and its result is a {brief(result)}")
    chain = _Chain(op)
    chain.slice(
        starts, tuple((size - 1) * step + 1 for size, step in zip(sizes, steps, strict=True))
    )
    for axis, (size, step) in enumerate(zip(sizes, steps, strict=True)):
        if size > 1 and step > 1:
            _take_every(chain, axis, size, step)
    if chain.value.shape != result.shape:
        chain.reshape(result.shape or ())
    return chain.finish()


def _bounds(value: object, rank: int) -> Shape:
    if (
        not isinstance(value, tuple)
        or len(value) != rank
        or not all(isinstance(number, int) and 0 <= number < 2**31 for number in value)
    ):
        raise Refusal(
            "its offsets, sizes and strides must be numbers, one for each axis", _FIX_SIZES
        )
    return value


def _without_ones(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def _take_every(chain: _Chain, axis: int, count: int, step: int) -> None:
    """Pads the axis to whole steps, splits it into `count` of them, and keeps the first of each."""
    shape = chain.value.shape or ()
    before, after = shape[:axis], shape[axis + 1 :]
    padding = (0, 0) * len(before) + (0, step - 1) + (0, 0) * len(after)
    chain.add("pad", (*before, count * step, *after), padding=padding)
    rows, columns = math.prod(before) * count, math.prod(after)
    chain.reshape((rows, step, columns))
    chain.slice((0, 0, 0), (rows, 1, columns))
    chain.reshape((*before, count, *after))


_TENSOR_OPERATIONS: dict[str, Callable[[Operator, dict[str, Any]], list[Operator]]] = {
    "tensor.collapse_shape": _reshape,
    "tensor.expand_shape": _reshape,
    "tensor.reshape": _reshape,
    "tensor.extract_slice": _extract_slice,
}


class OtherDialects:
    def __init__(self, graph: Graph, values: Values) -> None:
        self._graph, self._values = graph, values
        self._declared: set[str] = set()

    @staticmethod
    def has(name: str) -> bool:
        return name in _TENSOR_OPERATIONS or name in (*_GLOBAL_READS, _GLOBAL_WRITE)

    def lower(
        self, name: str, op: Operator, attributes: dict[str, Any], scope: Scope
    ) -> list[Operator]:
        """`op` has the operands and results of the operation."""
        if name not in _TENSOR_OPERATIONS:
            return [self._access_global(op, attributes.get("global"), scope, name == _GLOBAL_WRITE)]
        if not op.inputs or len(op.outputs) != 1 or op.inputs[0].dtype != op.outputs[0].dtype:
            raise Refusal("it must take a tensor, and give one of the same element type")
        return _TENSOR_OPERATIONS[name](op, attributes)

    def _access_global(self, op: Operator, symbol: Any, scope: Scope, writes: bool) -> Operator:
        """A mutable global is a variable, and another a constant. An unused one is nothing."""
        if (len(op.inputs), len(op.outputs)) != (writes, not writes):
            raise Refusal("it must have one operand" if writes else "it must have one result")
        if not isinstance(symbol, str) or symbol not in scope.globals:
            raise Refusal(f"there is no global '{brief(symbol)}'", "declare it in this module")
        attributes, origin = scope.globals[symbol]
        if "is_mutable" not in attributes:
            if writes or "value" not in attributes:
                raise Refusal(
                    f"'{brief(symbol)}' is not mutable" + ", and has no value" * (not writes)
                )
            self._values.constants.fill(op.outputs[0], attributes["value"])
            return constant_operator(op.outputs[0], op.origin)
        if symbol not in self._declared:
            self._declared.add(symbol)
            variable = {"sym_name": symbol, "type": attributes.get("type")}
            variable["initial_value"] = attributes.get("value")
            declare_variable(variable, origin, self._graph.variables, self._values)
        kind = VARIABLE_WRITE if writes else VARIABLE_READ
        return Operator(kind, op.inputs, op.outputs, {"name": symbol}, op.origin)
