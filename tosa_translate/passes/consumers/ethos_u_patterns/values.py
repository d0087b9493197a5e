"""What is known of a tensor's values before the graph runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....interpreter import evaluate
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array, numpy_dtype
from ....support.diagnostics import Refusal
from ...rewriter import Rewriter

_DEPTH = 12
"""How many operators back these functions look."""

ALL_I8 = np.arange(-128, 128, dtype=np.int8)


def constant_value(tensor: Tensor, rewriter: Rewriter, depth: int = _DEPTH) -> Array | None:
    """Of a constant, or of a tensor that a few operators compute from constants."""
    if tensor.is_constant:
        return tensor.numpy()
    op = rewriter.producer(tensor)
    if not (depth and op and op.kind.traits.pure and not op.regions and len(op.outputs) == 1):
        return None
    operands = []
    for operand in op.inputs:
        if (value := constant_value(operand, rewriter, depth - 1)) is None:
            return None
        operands.append(value)
    try:
        return evaluate(op, operands)[0]
    except Refusal:
        return None


def uniform_value(tensor: Tensor, rewriter: Rewriter, depth: int = _DEPTH) -> int | None:
    """The one value that a constant has throughout."""
    value = constant_value(tensor, rewriter, depth)
    return None if value is None or value.min() != value.max() else int(value.flat[0])


def data_operands(op: Operator) -> list[Tensor]:
    """Those of an elementwise operator that are no parameters, such as a shift or a table."""
    return [t for t, row in zip(op.inputs, op.kind.inputs, strict=True) if not row.constant]


def function_values(
    tensor: Tensor, rewriter: Rewriter, arguments: Mapping[Tensor, Array], *, reshaped: bool = False
) -> Array | None:
    """What elementwise operators make of `arguments`, which have one rank and broadcast.

    None if the tensor depends on more than those and uniform constants, or may be unpredictable.
    With `reshaped`, reshapes may lie on the way, and each argument must be used only once.
    """
    known: dict[Tensor, Array | None] = dict(arguments)
    rank = next(iter(arguments.values())).ndim

    def values(tensor: Tensor, depth: int) -> Array | None:
        if tensor not in known:
            known[tensor] = computed(tensor, depth) if depth else None
        return known[tensor]

    def computed(tensor: Tensor, depth: int) -> Array | None:
        op = rewriter.producer(tensor)
        if op and op.kind == "reshape" and reshaped:
            return values(op.inputs[0], depth - 1)
        if not (op and is_uniformly_elementwise(op)):
            if tensor.dtype.floating or (number := uniform_value(tensor, rewriter)) is None:
                return None
            return np.full((1,) * rank, number, numpy_dtype(tensor.dtype))
        data, operands = data_operands(op), []
        for operand in op.inputs:
            is_data = operand in data
            value = values(operand, depth - 1) if is_data else constant_value(operand, rewriter)
            if value is None:
                return None
            operands.append(value)
        return evaluate(op, operands)[0]

    try:
        return values(tensor, 100)
    except Refusal:
        return None


def is_uniformly_elementwise(op: Operator) -> bool:
    """It does the same at every position, and to integers or bools alone."""
    has_floats = any(tensor.dtype.floating for tensor in op.inputs + op.outputs)
    return op.kind.traits.elementwise and not (has_floats or op.attributes.get("per_channel"))


class Scaling(NamedTuple):
    """The numbers of a rescale of signed tensors that is not per channel."""

    multiplier: int = 1 << 30
    shift: int = 30
    input_zp: int = 0
    output_zp: int = 0

    @property
    def scale(self) -> float:
        return float(self.multiplier / 2**self.shift)


def scaling_of(op: Operator | None) -> Scaling | None:
    if not op or op.kind != "rescale" or any(tensor.type.size != 1 for tensor in op.inputs[1:]):
        return None
    if op.attributes["input_unsigned"] or op.attributes["output_unsigned"]:
        return None
    given = [value for tensor in op.inputs[1:] for value in numbers(tensor) or ()]
    return Scaling(*given) if len(given) == len(Scaling._fields) and given[0] > 0 else None
