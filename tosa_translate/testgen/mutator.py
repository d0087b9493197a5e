"""`Mutator`: edits the operator of a valid test, to make a negative test of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..build.walk import set_attributes
from ..ir import packing
from ..ir.dtypes import DType
from ..ir.graph import Block, Graph, Shape, Tensor, TensorType, numbers
from ..ir.packing import Array
from ..ops.shape_functions import replaced
from ..ops.table import constant_operator
from ..support.data import Data


class Mutator:
    def __init__(self, graph: Graph, arrays: list[Array]) -> None:
        """`arrays` has the data of the graph's inputs, and is kept in step with their types."""
        self._graph, self._arrays = graph, arrays
        self.op = next(op for op in graph.operators if graph.outputs[0] in op.outputs)
        self.inputs, self.output = self.op.inputs, self.op.outputs[0]
        self.shape = self.inputs[0].sizes

    def operand(self, name: str) -> Tensor:
        return self.inputs[[operand.name for operand in self.op.kind.inputs].index(name)]

    def set(self, **attributes: Any) -> None:
        set_attributes(self.op, **attributes)

    def set_first(self, name: str, *values: int) -> None:
        """The first values of an attribute or a constant operand."""
        if name in self.op.attributes:
            self.set(**{name: (*values, *self.op.attributes[name][len(values) :])})
        else:
            tensor = self.operand(name)
            self.fill(tensor, (*values, *(numbers(tensor) or ())[len(values) :]))

    def fill(self, tensor: Tensor, values: Sequence[float] | Array) -> None:
        """Repeats or cuts `values` to the tensor's shape."""
        array = np.resize(values, tensor.sizes).astype(packing.numpy_dtype(tensor.dtype))
        if tensor.is_constant:
            tensor.data = Data.of(packing.pack(tensor.dtype, array))
        elif tensor in self._graph.inputs:
            self._arrays[self._graph.inputs.index(tensor)] = array

    def retype(self, tensor: Tensor, dtype: DType) -> None:
        """Its values become 0, which is a valid zero point, multiplier and table entry."""
        tensor.type = TensorType(dtype, tensor.shape)
        self.fill(tensor, [0])

    def reshape(self, tensor: Tensor, shape: Shape) -> None:
        values: Array = tensor.numpy() if tensor.is_constant else np.zeros(1)
        if tensor in self._graph.inputs:
            values = self._arrays[self._graph.inputs.index(tensor)]
        tensor.type = TensorType(tensor.dtype, shape)
        self.fill(tensor, values)

    def resize(self, tensor: Tensor, axis: int, size: int) -> None:
        shape = tensor.sizes
        self.reshape(tensor, replaced(shape, axis % len(shape), size))

    def grow(self, tensor: Tensor, axis: int, amount: int = 1) -> None:
        self.resize(tensor, axis, tensor.sizes[axis] + amount)

    def yield_zeros(self, region: Block, dtype: DType, shape: Shape) -> None:
        """In place of the region's last result."""
        size = dtype.nbytes(TensorType(dtype, shape).size)
        region.outputs[-1] = zeros = Tensor(TensorType(dtype, shape), Data.splat(b"\0", size))
        region.operators.append(constant_operator(zeros, region.origin))
