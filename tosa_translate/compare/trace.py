"""`Trace`: the tensors of one run of a graph, and how they follow from each other."""

from __future__ import annotations

import math
from collections import ChainMap, defaultdict
from collections.abc import Sequence

import numpy as np

from ..formats.ports import dequantized
from ..interpreter import Interpreter, real_values
from ..ir.dtypes import SHAPE
from ..ir.graph import Operator, Tensor
from ..ir.packing import Array
from ..ir.uses import producers
from ..runtime.session import Session
from ..runtime.spool import Spool, Spooled

_BYTES_IN_MEMORY = 32 << 20
_BYTES_OF_AN_ARRAY = 200  # besides its values

Tensors = dict[Tensor, Array | Spooled]


class Trace:
    """Of a tensor in a loop it keeps the first value, which no later iteration has touched."""

    def __init__(self, session: Session) -> None:
        self.graph = session.graph
        self.is_compiled = not isinstance(session.engine, Interpreter)
        self.producer = producers(self.graph)
        self.tensors: Tensors = {}  # of the last sample, in the order of execution
        self._parents: dict[Tensor, list[Tensor]] = {}
        self._children: dict[Tensor, list[Tensor]] = defaultdict(list)
        passed_in: dict[Tensor, list[Tensor]] = {}
        for op in self.graph.walk():
            operands = [t for tensor in op.inputs for t in passed_in.get(tensor, [tensor])]
            for region in op.regions:
                passed = op.inputs[len(op.inputs) - len(region.inputs) :]
                for inner, outer in zip(region.inputs, passed, strict=False):
                    passed_in[inner] = passed_in.get(outer, [outer])
                operands += region.outputs
            for result in op.outputs:
                self._parents[result] = operands
                for operand in operands:
                    self._children[operand].append(result)
        self.scales = ChainMap(session.scales, self.graph.quantization)

    def begin_batch(self, spool: Spool) -> None:
        """Its samples are kept until the next. What does not fit memory goes to the `spool`."""
        self._spool, self._room = spool, _BYTES_IN_MEMORY

    @property
    def is_full(self) -> bool:
        return self._room < _BYTES_IN_MEMORY // 2

    def begin_sample(self) -> None:
        self.tensors = {}

    def observe(self, op: Operator | None, tensor: Tensor, array: Array) -> None:
        dtype = tensor.type.dtype
        if tensor not in self.tensors and (op is None or dtype is not SHAPE):
            values = real_values(array, dtype) if dtype.category == "scaled" else array
            self._room -= values.nbytes + _BYTES_OF_AN_ARRAY
            self.tensors[tensor] = values if self._room > 0 else self._spool.append(values)

    def parents(self, tensor: Tensor) -> Sequence[Tensor]:
        return self._parents.get(tensor, ())

    def children(self, tensor: Tensor) -> Sequence[Tensor]:
        return self._children.get(tensor, ())

    def size(self, tensor: Tensor) -> int:
        return math.prod(self.tensors[tensor].shape)

    def array(self, tensor: Tensor) -> Array:
        return self.read(self.tensors[tensor])

    def read(self, kept: Array | Spooled) -> Array:
        return self._spool.view(kept) if isinstance(kept, Spooled) else kept

    def numbers(self, tensor: Tensor, array: Array, like: Tensor) -> Array:
        """What its values stand for beside those of `like`: real numbers, unless both are alike."""
        if not tensor.dtype.is_integer:
            return array if array.dtype.kind in "bi" else array.astype(np.float64, copy=False)
        known = self.scales.get(tensor)
        is_alike = like.dtype.is_integer and like.dtype.bits == tensor.dtype.bits
        return dequantized(array, known) if known and not is_alike else array
