"""Random samples, for a model that comes with no data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..formats.ports import Port
from ..formats.samples import Samples
from ..interpreter import MAX_TENSOR_BYTES
from ..ir.dtypes import I4, SCALE, SHAPE
from ..ir.graph import Graph
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import failure

_WIDE_BOUND = 100
"""Integers of 32 bits and more stay this small, so that arithmetic on them does not overflow."""


def random_samples(graph: Graph, ports: Sequence[Port], seed: int, count: int | None) -> Samples:
    """With no `count`, one sample without an axis of its own."""
    place = graph.origins.place(graph.main.origin)
    for index, port in enumerate(ports):
        if not port.tensor.type.is_static:
            message = f"--random needs fixed sizes, and input {port} is {port.type_text}"
            raise failure(place, message, f"give them with --input-shape {index}=SIZES")
        if port.tensor.type.size * port.dtype.width > MAX_TENSOR_BYTES:
            raise failure(place, f"input {port} is past the limit of {MAX_TENSOR_BYTES >> 30} GiB")
    has_indices = any(o.name == "indices" for op in graph.walk() for o in op.kind.inputs)

    def start() -> Iterator[list[Array]]:
        generator = np.random.default_rng(seed)
        for _ in range(count or 1):
            yield [_random_array(generator, port, has_indices=has_indices) for port in ports]

    return Samples(start, count or 1, stacked=count is not None)


def _random_array(generator: np.random.Generator, port: Port, *, has_indices: bool) -> Array:
    dtype, shape = port.dtype, port.shape or ()
    if dtype in (SCALE, SHAPE):
        return np.ones(shape, numpy_dtype(dtype))
    if dtype.floating:
        return np.asarray(generator.standard_normal(shape, np.float32), numpy_dtype(dtype))
    low, high = (-7, 7) if dtype is I4 else dtype.range
    if dtype.bits >= 32:
        low, high = (0, 1) if has_indices else (-_WIDE_BOUND, _WIDE_BOUND)
    return np.asarray(generator.integers(low, high, shape, numpy_dtype(dtype), endpoint=True))
