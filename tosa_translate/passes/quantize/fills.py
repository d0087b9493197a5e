"""Finds the tensors that hold a mask's fill, such as -1e9, beside their real values.

A fill only has to stay beyond every real value. So it saturates, and takes no part in the range.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...ir.graph import Graph, Tensor
from ...ir.packing import Array
from ...support.diagnostics import Refusal
from ..composites.masks import MASKED
from .layers.base import Layer, Role, is_float
from .layers.composite import NEGLIGIBLE, Softmax
from .layers.elementwise import Addition, Comparison, Extremum
from .layers.layout import Join, Position
from .layers.tabulated import Table

_FROM_OUTSIDE = 1e8  # the least fill of an input, where -1e4 may well be a real value
_GAP = 32
"""A fill is at least so many times as large as any real value."""


def find_fills(graph: Graph, layers: Sequence[Layer]) -> dict[Tensor, float]:
    """For each tensor that may have any, and whose users let them saturate: their magnitude."""
    found = dict.fromkeys(filter(is_float, graph.inputs), _FROM_OUTSIDE)
    for layer in layers:
        sizes = [found[t] for t in layer.inputs if t in found and passes_fills(layer)]
        sizes += [min(size, _FROM_OUTSIDE) for size in _own_fills(layer) if size >= -MASKED]
        if sizes:
            found[layer.output] = min(sizes)
    needed_whole: set[Tensor] = set()
    for layer in reversed(layers):
        hands_on = passes_fills(layer) and layer.output not in needed_whole
        if not (hands_on or found.keys().isdisjoint(layer.inputs) or _ignores_fills(layer)):
            needed_whole.update(layer.inputs)
    return {tensor: size for tensor, size in found.items() if tensor not in needed_whole}


def passes_fills(layer: Layer) -> bool:
    return layer.role is Role.SELECTS or isinstance(layer, Join | Addition | Extremum)


def _own_fills(layer: Layer) -> list[float]:
    """Candidates: a large constant, or what a function or a factor makes of a mask's 0 and 1."""
    if isinstance(layer, Table):
        return [abs(float(value)) for value in _probed(layer, 0, 1)]
    if not passes_fills(layer):
        return []
    sizes = [layer.factor]
    for constant in layer.op.inputs if layer.role is not Role.SELECTS else ():
        if constant.is_constant and is_float(constant):
            magnitudes = np.abs(constant.numpy().astype(np.float32))
            large = magnitudes[magnitudes >= -MASKED]
            sizes += [float(large.min())] if large.size and large.max() <= 2 * large.min() else []
    return sizes


def _ignores_fills(layer: Layer) -> bool:
    if isinstance(layer, Table):
        far, near, inside = _probed(layer, MASKED, -NEGLIGIBLE, 0)
        return bool(abs(far - near) < abs(far - inside) / 1000)
    return isinstance(layer, Position | Comparison | Softmax)


def _probed(table: Table, *arguments: float) -> Array:
    try:
        return table.function(np.array(arguments, np.float64))
    except Refusal:  # lowering meets it again, and knows the place
        return np.full(len(arguments), np.nan)


def fills_among(values: Array, size: float = -MASKED) -> Array | None:
    """Where the fills are. None if there are none, or nothing else but zeros."""
    if -size / 2 < values.min() and values.max() < size / 2:
        return None
    magnitudes = np.abs(values.astype(np.float32))
    found = magnitudes >= size / 2  # a real value may have been added
    real = magnitudes.max(where=~found, initial=0)
    return found if 0 < _GAP * real <= magnitudes.min(where=found, initial=np.inf) else None
