"""What goes from one run to the next: the state that the user has declared, and variables."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..ir.graph import Graph
from ..ir.packing import Array, numpy_dtype


class Store(NamedTuple):
    input: int
    output: int
    initial: Array

    @property
    def initial_bytes(self) -> bytes:
        """One element's, if all are the same."""
        values = self.initial.reshape(-1)
        return (values[:1] if (values == values[0]).all() else values).tobytes()


def stores_of(graph: Graph) -> list[Store]:
    stores = []
    for pair in graph.feedback:
        tensor = graph.inputs[pair.input]
        initial = np.full(tensor.sizes, pair.initial).astype(numpy_dtype(tensor.dtype))
        stores.append(Store(pair.input, pair.output, initial))
    for from_end, state in enumerate(graph.state, -len(graph.state)):
        positions = len(graph.inputs) + from_end, len(graph.outputs) + from_end
        stores.append(Store(*positions, state.initial.numpy()))
    return stores
