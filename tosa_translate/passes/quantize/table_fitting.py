"""Makes the most of an i16 `table`, whose 512 segments are straight and whose entries are whole.

`likely` are arguments that were drawn by how much an error there would harm the outputs.
"""

from __future__ import annotations

import numpy as np

from ...ir.dtypes import I8, I16
from ...ir.packing import Array
from .emitter import TABLE_KNOTS, Function
from .encoding import Encoding

_PER_SEGMENT = 8
_EVEN_SHARE = 0.1
"""Arguments all over the range count this much beside the likely ones."""
_FOR_CORNERS = np.exp2(np.arange(32) / 160)
_FOR_ENTRIES = {I8: np.exp2(np.arange(64) / 128), I16: np.exp2(np.arange(32) / 640)}


def _probes(knots: Array, likely: Array) -> tuple[Array, Array]:
    """Arguments, and their weights."""
    even = np.linspace(knots[0], knots[-1], 2 * _PER_SEGMENT * (len(knots) - 1) + 1)[1::2]
    weights = np.repeat(
        [_EVEN_SHARE / len(even), 1 / max(len(likely), 1)], [len(even), len(likely)]
    )
    return np.concatenate([even, likely.clip(knots[0], knots[-1])]), weights


def fitted_entries(function: Function, likely: Array, knots: Array) -> Array:
    """By least squares. The function's own values would err to one side all along a bend."""
    arguments, weights = _probes(knots, likely)
    entries = function(knots)
    errors = function(arguments) - np.interp(arguments, knots, entries)
    positions = (arguments - knots[0]) / (knots[1] - knots[0])
    left = positions.astype(int).clip(0, len(knots) - 2)
    share, count = positions - left, len(knots)

    def by_knot(on_the_left: Array, on_the_right: Array) -> Array:
        sums = np.bincount(left, weights * on_the_left, count)
        return np.asarray(sums + np.bincount(left + 1, weights * on_the_right, count))

    diagonal = by_knot((1 - share) ** 2, share**2)
    beside = np.bincount(left, weights * share * (1 - share), count)
    vector = by_knot((1 - share) * errors, share * errors)
    return np.asarray(entries + _solved(diagonal.tolist(), beside.tolist(), vector.tolist()))


def _solved(diagonal: list[float], beside: list[float], vector: list[float]) -> list[float]:
    """For a symmetric tridiagonal matrix, in place. `beside[i]` couples `i` and `i + 1`."""
    for row in range(1, len(vector)):
        factor = beside[row - 1] / diagonal[row - 1]
        diagonal[row] -= factor * beside[row - 1]
        vector[row] -= factor * vector[row - 1]
    later = 0.0
    for row in reversed(range(len(vector))):
        vector[row] = later = (vector[row] - beside[row] * later) / diagonal[row]
    return vector


def best_argument(function: Function, likely: Array, least: Encoding) -> Encoding:
    """A little wider, so that knots fall on the function's corners, as hard swish has."""
    knots = least.dequantize(TABLE_KNOTS)
    arguments, weights = _probes(knots, likely)
    stretched = _FOR_CORNERS[:, None] * knots
    tables = zip(stretched, function(stretched.ravel()).reshape(stretched.shape), strict=True)
    errors = np.array([np.interp(arguments, *table) for table in tables]) - function(arguments)
    return least.times(float(_FOR_CORNERS[np.argmin(np.nan_to_num(errors**2 @ weights))]))


def best_result(function: Function, likely: Array, argument: Encoding, least: Encoding) -> Encoding:
    """A little wider, so that the entries that matter are nearly whole. Both have one type."""
    if argument.dtype is I8:
        knots = argument.dequantize(np.arange(-128, 128))
        entries, likely = function(knots), argument.dequantize(argument.quantize(likely))
    else:
        knots = argument.dequantize(TABLE_KNOTS)
        entries = fitted_entries(function, likely, knots)
    steps = least.scale * _FOR_ENTRIES[argument.dtype][:, None]
    roundings = np.rint(entries / steps) * steps - entries
    errors = [np.square(np.interp(likely, knots, each)).sum() for each in roundings]
    return least._replace(scale=float(steps[np.argmin(np.nan_to_num(errors)), 0]))
