"""Restores the `resize` that an exporter took apart into gathers of single elements.

The match is by numbers, not by the operators' arrangement: the indices and the weights that blend
the gathers are computed, and must be those of a resize in one of the frameworks' conventions.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...ir.graph import Shape, Tensor
from ...ir.packing import Array
from ...ir.profiles import LEVELS
from ...support.diagnostics import Refusal
from .chains import rearranged
from .gathers import Blend, Read
from .optimizer import Optimizer
from .rearrangements import Step, inverse, shortened, transposed

_GREATEST_NUMERATOR = 16  # of a scale factor that does not show in the sizes


class _Grid(NamedTuple):
    """Along one axis, output `i` lies at `(i * denominator + offset) / numerator` in the input."""

    numerator: int
    denominator: int
    offset: int

    def border(self, before: int, after: int) -> int:
        return (after - 1) * self.denominator - (before - 1) * self.numerator + self.offset

    def positions(self, before: int, after: int, *, nearest: bool) -> Array:
        exact = (np.arange(after) * self.denominator + self.offset) / self.numerator
        clipped: Array = np.clip(np.floor(exact + 0.5) if nearest else exact, 0, before - 1)
        return clipped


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
    grids: dict[int, _Grid] = {}
    for axis, sizes in enumerate(zip(before, after, strict=True)):
        measured = _positions(reads, axis)
        if sizes[0] == sizes[1] and np.allclose(measured, np.arange(sizes[0]), 0, tolerance):
            continue
        for grid in _grids(*sizes, nearest=nearest):
            expected = grid.positions(*sizes, nearest=nearest)
            if np.allclose(measured, expected, 0, tolerance * (1 if nearest else sizes[0] ** 0.5)):
                grids[axis] = grid
                break
        else:
            return None
    if not (1 <= len(grids) <= 2 and _has_weights_of(reads, grids, before, tolerance)):
        return None
    try:
        return _resized(source, after, grids, mode, optimizer)
    except Refusal:
        return None  # past the limits of TOSA's resize


def _positions(reads: list[Read], axis: int) -> Array:
    """Where along this axis of the input each output lies: the weighted mean of what it reads."""
    line = tuple(slice(None) if other == axis else 0 for other in range(reads[0].weight.ndim))
    weights = np.array([read.weight[line] * np.ones_like(read.indices[axis]) for read in reads])
    mean: Array = (weights * [read.indices[axis] for read in reads]).sum(0) / weights.sum(0)
    return mean


def _grids(before: int, after: int, *, nearest: bool) -> Iterator[_Grid]:
    """Half-pixel centres come first, since NPUs take only that form of a nearest resize."""
    factors = (
        Fraction(numerator, denominator)
        for numerator in range(1, _GREATEST_NUMERATOR + 1)
        for denominator in range(
            numerator * before // (after + 1) + 1, numerator * before // after + 1
        )
    )
    for factor in dict.fromkeys([Fraction(after, before), *factors]):
        n, d = factor.numerator, factor.denominator
        if n <= d * LEVELS["8K"]["MAX_SCALE"]:
            yield _Grid(2 * n, 2 * d, d - n)
            yield _Grid(n, d, 0)
            if nearest:  # rounding down
                yield _Grid(2 * n, 2 * d, -n)
    if min(before, after) > 1 and after - 1 <= (before - 1) * LEVELS["8K"]["MAX_SCALE"]:
        aligned_corners = Fraction(after - 1, before - 1)
        yield _Grid(aligned_corners.numerator, aligned_corners.denominator, 0)


def _has_weights_of(
    reads: list[Read], grids: dict[int, _Grid], before: Shape, tolerance: float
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


def _resized(
    source: Tensor, after: Shape, grids: dict[int, _Grid], mode: str, optimizer: Optimizer
) -> Tensor:
    before = source.sizes
    if len(before) == 4 and len(grids) == 1:  # its partner is the one that NCHW or NHWC has
        partner = (1, 2, 3, 2)[next(iter(grids))]
        grids = dict(sorted({**grids, partner: _Grid(1, 1, 0)}.items()))
    others = [axis for axis in range(len(before)) if axis not in grids]
    batch, channels = others[:-1], others[-1:]

    def to_nhwc(shape: Shape) -> tuple[Step, ...]:
        step = transposed(shape, [*batch, *grids, *channels])
        sizes = [math.prod(shape[axis] for axis in axes) for axes in (batch, channels)]
        window = [1, *(shape[axis] for axis in grids)][-2:]
        return shortened((step, Step(step.after, (sizes[0], *window, sizes[1]))))

    pair = [_Grid(1, 1, 0), *grids.values()][-2:]
    borders = [0, *(grid.border(before[axis], after[axis]) for axis, grid in grids.items())][-2:]
    operands = [
        rearranged(source, to_nhwc(before), optimizer),
        optimizer.shape(number for grid in pair for number in grid[:2]),
        optimizer.shape(grid.offset for grid in pair),
        optimizer.shape(borders),
    ]
    resized = optimizer.create("resize", *operands, mode=mode)
    return rearranged(resized, inverse(to_nhwc(after)), optimizer)
