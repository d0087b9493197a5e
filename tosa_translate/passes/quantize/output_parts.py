"""Divides an output that joins values of unlike size, since the small ones would hide in it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...ir.graph import Operator, Tensor
from ...ir.packing import Array
from .encoding import HUGE
from .fills import fills_among
from .layers.base import Layer, is_float
from .layers.elementwise import Binary
from .layers.layout import Clamp, Join, Scaling, Selection
from .layers.tabulated import Table
from .layers.weighted import Convolution, is_affine
from .network import Network
from .tracking import moved
from .trial import Example

_UNLIKE = 8
"""A part's greatest magnitude is at least so many times that of the next."""


class Part(NamedTuple):
    """The elements of an output that are judged together."""

    output: int
    tensor: Tensor
    signal: float  # the mean over the samples of the sum of squares
    fill: float | None = None  # the size of a mask's fills, which do not count
    has_fills: bool = False  # in the samples
    elements: Array | None = None  # None for all
    peak: float = 0.0
    joins: Sequence[Operator] = ()  # that put it beside larger values

    def counted(self, expected: Array) -> Array:
        counts = np.ones(expected.shape, bool) if self.elements is None else self.elements
        fills = fills_among(expected, self.fill) if self.fill else None
        return counts if fills is None else counts & ~fills


def find_parts(network: Network, examples: Sequence[Example]) -> list[Part]:
    """In the order of the outputs, and within one, from the largest values to the smallest."""
    parts, labeller = [], _Labeller(network)
    for index, tensor in enumerate(network.graph.outputs):
        whole = Part(index, tensor, 0.0, network.fills.get(tensor))
        peaks, squares = np.zeros(tensor.sizes), np.zeros(tensor.sizes)
        for example in examples if is_float(tensor) else ():
            expected = example.outputs[index]
            counts = whole.counted(expected)
            whole = whole._replace(has_fills=whole.has_fills or not counts.all())
            magnitudes = np.abs(expected.astype(np.float64)).clip(0, HUGE) * counts
            peaks, squares = np.maximum(peaks, magnitudes), squares + magnitudes**2 / len(examples)
        labels, joined = labeller.labels(tensor)
        ranks = _ranks(labels, peaks, labeller.count) if labels is not None else np.zeros(1, int)
        if labels is None or not ranks.any():
            parts.append(whole._replace(signal=float(squares.sum())))
            continue
        for rank in range(ranks.max() + 1):
            elements = ranks[labels] == rank
            joins = [op for op, each in joined.items() if ranks[each].min() < rank in ranks[each]]
            signal, peak = float(squares[elements].sum()), float(peaks[elements].max())
            parts.append(whole._replace(signal=signal, elements=elements, peak=peak, joins=joins))
    return parts


def _ranks(labels: Array, peaks: Array, count: int) -> Array:
    """The part of each label. Constants, and values that are always 0, go with the largest."""
    sizes = np.zeros(count + 1)
    np.maximum.at(sizes, labels.ravel(), peaks.ravel())
    sizes[0] = 0
    ranks, rank, top = np.zeros(len(sizes), int), 0, sizes.max()
    for label in np.argsort(-sizes, kind="stable"):
        if 0 < sizes[label] <= top / _UNLIKE:
            rank, top = rank + 1, sizes[label]
        ranks[label] = rank if sizes[label] else 0
    return ranks


class _Labeller:
    """Gives each element of an output the number of the tensor from which it was joined in."""

    def __init__(self, network: Network) -> None:
        self.network, self.count = network, 0

    def labels(self, output: Tensor) -> tuple[Array | None, dict[Operator, Array]]:
        """None if nothing was joined. Also gives the labels that meet in each join."""
        reached, tail = {output}, []
        for layer in reversed(self.network.layers):
            if is_float(output) and not reached.isdisjoint(layer.op.outputs) and _keeps(layer):
                tail.append(layer)
                reached.update(layer.inputs)
        joins = [layer for layer in tail if isinstance(layer, Join) and len(layer.inputs) > 1]
        if not joins:
            return None, {}
        known: dict[Tensor, Array] = {}
        for layer in reversed(tail):
            for tensor in layer.inputs:
                if tensor not in known:
                    self.count += 1
                    known[tensor] = np.full(tensor.sizes, self.count, np.int32)
            if isinstance(layer, Join | Selection):
                known[layer.output] = moved(layer.op, known, {})
            else:
                known[layer.output] = np.broadcast_to(known[layer.inputs[0]], layer.output.sizes)
        return known[output], {j.op: np.setdiff1d(known[j.output], 0) for j in joins}


def _keeps(layer: Layer) -> bool:
    """Whether each element of its result follows from one of an input, and always the same one."""
    if not layer.inputs or not all(map(is_float, layer.inputs)):
        return False
    if isinstance(layer, Join | Selection):
        return layer.op.kind.traits.moves_data or layer.op.kind in ("select", "resize")
    if isinstance(layer, Convolution):
        return is_affine(layer.op)
    return isinstance(layer, Binary | Clamp | Scaling | Table) and len(layer.inputs) == 1
