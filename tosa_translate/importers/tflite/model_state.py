"""What a model keeps between runs: resource variables, and the state of recurrent layers."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...ir.graph import Shape
from ...ops.context import need, spell
from ...support.limits import MAX_FOLDED_ELEMENTS
from ..tracing.graph_ends import GraphEnds
from ..tracing.value import Value
from .encodings import Encoding


class Handle(NamedTuple):
    """What VAR_HANDLE gives."""

    name: str

    @staticmethod
    def of(container: str = "", shared_name: str = "") -> Handle:
        return Handle("/".join(filter(None, [container, shared_name])) or "variable")


def blank(encoding: Encoding, shape: Shape) -> Value:
    """How TFLite Micro starts a variable that nothing has assigned."""
    limit = f"a variable may have {MAX_FOLDED_ELEMENTS:,} elements"
    need(math.prod(shape) <= MAX_FOLDED_ELEMENTS, limit)
    return Value.full(shape, encoding.zero_point * (encoding.dtype == np.int8), encoding.dtype)


class Variables:
    def __init__(self, ends: GraphEnds) -> None:
        self._ends = ends
        self._initial: dict[str, Value] = {}
        self._is_initializing = False

    @contextlib.contextmanager
    def initializing(self) -> Iterator[None]:
        """What is written meanwhile is a variable's first value."""
        before, self._is_initializing = self._is_initializing, True
        try:
            yield
        finally:
            self._is_initializing = before

    def read(self, name: str, encoding: Encoding, shape: Shape) -> Value:
        if name not in self._initial:
            self._initial[name] = blank(encoding, shape)
        if self._is_initializing:
            return self._initial[name]
        return self._ends.read_variable(name, self._declared(name).dtype)

    def write(self, name: str, x: Value, encoding: Encoding) -> None:
        if self._is_initializing:
            need(x.is_known, "a variable's first value must be a constant")
            need(name not in self._ends.graph.variables, "it comes after a use of its variable")
            self._initial[name] = x
            return
        if name not in self._initial:
            self._initial[name] = blank(encoding, x.shape)
        first = self._declared(name)
        types = " to ".join(f"{each.dtype.name}{spell(each.shape)}" for each in (first, x))
        need((first.dtype, first.shape) == (x.dtype, x.shape), "a variable changes type", types)
        self._ends.write_variable(name, x)

    def _declared(self, name: str) -> Value:
        if name not in self._ends.graph.variables:
            need(self._initial[name].size, "a variable must have elements")
            self._ends.add_variable(name, self._initial[name])
        return self._initial[name]
