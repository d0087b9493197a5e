"""Restores the `resize` that an exporter took apart into gathers of single elements.

The match is by numbers, not by the operators' arrangement: the indices and the weights that blend
the gathers are computed, and must be those of a resize in one of the frameworks' conventions.
"""

from __future__ import annotations

import math

import numpy as np

from ...ir.graph import Shape, Tensor
from ...ir.packing import Array
from ...lowerings.resize_grids import Grid, resize_along, usual_grids
from ...support.diagnostics import Refusal
from .gathers import Blend, Read
from .optimizer import Optimizer


def as_resize(blend: Blend, optimizer: Optimizer) -> Tensor | None:
    """sum of weight[k] * gather(flat x, indices[k]) = resize(x)"""
    source, result, reads = blend
    before, after, nearest = source.sizes, result.shape or (), len(reads) == 1
    mode = "NEAREST_NEIGHBOR" if nearest else "BILINEAR"
    if not 2 <= len(before) <= 4 or not optimizer.supports("resize", *[source.dtype] * 2, mode):
        return None
    # The exporter's coordinates are float32, and its weights have the tensor's type.
    precision = source.dtype.floating.mantissa_bits if source.dtype.floating else 23
    tolerance = max(before) * 2.0**-21 + 2.0 ** (1 - precision)
    grids: dict[int, Grid] = {}
    for axis, sizes in enumerate(zip(before, after, strict=True)):
        measured = _positions(reads, axis)
        if sizes[0] == sizes[1] and np.allclose(measured, np.arange(sizes[0]), 0, tolerance):
            continue
        for grid in usual_grids(*sizes, nearest=nearest):
            expected = grid.positions(*sizes, nearest=nearest)
            if np.allclose(measured, expected, 0, tolerance * (1 if nearest else sizes[0] ** 0.5)):
                grids[axis] = grid
                break
        else:
            return None
    if not (1 <= len(grids) <= 2 and _has_weights_of(reads, grids, before, tolerance)):
        return None
    try:
        return resize_along(optimizer, source, after, grids, mode)
    except Refusal:
        return None  # past the limits of TOSA's resize


def _positions(reads: list[Read], axis: int) -> Array:
    """Where along this axis of the input each output lies: the weighted mean of what it reads."""
    line = tuple(slice(None) if other == axis else 0 for other in range(reads[0].weight.ndim))
    weights = np.array([read.weight[line] * np.ones_like(read.indices[axis]) for read in reads])
    mean: Array = (weights * [read.indices[axis] for read in reads]).sum(0) / weights.sum(0)
    return mean


def _has_weights_of(
    reads: list[Read], grids: dict[int, Grid], before: Shape, tolerance: float
) -> bool:
    """Whether each output takes from every element that it reads just what the resize would."""
    if not np.allclose(sum(read.weight for read in reads), 1, 0, tolerance):
        return False
    rank, nearest = len(before), len(reads) == 1

    def along(axis: int, values: Array) -> Array:
        return values.reshape([-1 if other == axis else 1 for other in range(rank)])

    for read in reads:
        expected, taken = np.ones((1,) * rank), np.zeros((1,) * rank)
        for axis, indices in enumerate(read.indices):
            if axis in grids:
                positions = grids[axis].positions(before[axis], len(indices), nearest=nearest)
                expected = expected * along(axis, np.maximum(0, 1 - abs(positions - indices)))
        for other in reads:
            same = (along(axis, read.indices[axis] == other.indices[axis]) for axis in grids)
            taken = taken + other.weight * math.prod(same)
        # On an axis that keeps its size, a read of the next element must have no weight.
        strays = [
            along(axis, indices != np.arange(len(indices)))
            for axis, indices in enumerate(read.indices)
            if axis not in grids
        ]
        if any((stray * abs(read.weight) > tolerance).any() for stray in strays if stray.any()):
            return False
        if not np.allclose(taken, expected, 0, tolerance):
            return False
    return True
