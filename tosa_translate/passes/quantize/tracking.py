"""Follows single elements through the operators that move them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...interpreter import evaluate
from ...ir.dtypes import I32
from ...ir.graph import Operator, Tensor
from ...ir.packing import Array
from .layers.base import is_float


def moved(op: Operator, labels: Mapping[Tensor, Array], values: Mapping[Tensor, Array]) -> Array:
    """The operator applied to i32 labels in place of its floats. An operand without any has 0.

    `values` has the other operands that vary, such as indices. A resize takes the nearest label.
    """

    def labelled(tensor: Tensor) -> Tensor:
        return Tensor(tensor.type._replace(dtype=I32)) if is_float(tensor) else tensor

    def operand(tensor: Tensor) -> Array:
        if is_float(tensor):
            return labels[tensor] if tensor in labels else np.zeros(tensor.sizes, np.int32)
        return tensor.numpy() if tensor.is_constant else values[tensor]

    attributes = dict(op.attributes, mode="NEAREST_NEIGHBOR") if op.kind == "resize" else None
    inputs, outputs = (list(map(labelled, side)) for side in (op.inputs, op.outputs))
    twin = Operator(op.kind, inputs, outputs, attributes or op.attributes)
    return evaluate(twin, list(map(operand, op.inputs)))[0]
