"""Random samples, for a model that comes with no data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...interpreter import MAX_TENSOR_BYTES
from ...ir.dtypes import I4, SCALE, SHAPE
from ...ir.graph import Graph, shape_flag
from ...ir.packing import Array, numpy_dtype
from ...support.diagnostics import failure
from ..ports import Port
from .columns import IN_MEMORY, Stacking
from .sample_reader import Samples

_WIDE_BOUND = 100
"""Integers of 32 bits and more stay this small, so that arithmetic on them does not overflow."""


def random_samples(graph: Graph, ports: Sequence[Port], seed: int, count: int | None) -> Samples:
    """With no `count`, one sample without an axis of its own."""
    place = graph.origins.place(graph.main.origin)
    for index, port in enumerate(ports):
        if not port.tensor.type.is_static:
            message = f"--random needs fixed sizes, and input {port} is {port.type_text}"
            raise failure(place, message, f"fix them, as in {shape_flag(index, port.shape)}")
        if port.tensor.type.size * port.dtype.width > MAX_TENSOR_BYTES:
            raise failure(place, f"input {port} is past the limit of {MAX_TENSOR_BYTES >> 30} GiB")
    has_indices = any(o.name == "indices" for op in graph.walk() for o in op.kind.inputs)

    def start() -> Iterator[tuple[Sequence[str], list[Array]]]:
        generator = np.random.default_rng(seed)
        for _ in range(count or 1):
            arrays = [_random_array(generator, port, has_indices=has_indices) for port in ports]
            yield [IN_MEMORY] * len(ports), arrays

    return Samples(start, count or 1, Stacking.NONE if count is None else Stacking.OWN_AXIS)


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
