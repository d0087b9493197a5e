"""TOSA's `resize` along any one or two axes, and the grids that frameworks resize on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..build.op_builder import OpBuilder
from ..ir.graph import Shape, Tensor
from ..ir.packing import Array
from ..ir.profiles import LEVELS
from ..ops.window import SHRINKING_LIMIT
from .rearranging import permute

_GREATEST_NUMERATOR = 16  # of a scale factor that does not show in the sizes


class Grid(NamedTuple):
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


def usual_grids(before: int, after: int, *, nearest: bool) -> Iterator[Grid]:
    """Half-pixel centres come first, since NPUs take only that form of a nearest resize."""
    if before >= SHRINKING_LIMIT * (after + 1):
        return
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
            yield Grid(2 * n, 2 * d, d - n)
            yield Grid(n, d, 0)
            if nearest:  # rounding down
                yield Grid(2 * n, 2 * d, -n)
    if min(before, after) > 1 and after - 1 <= (before - 1) * LEVELS["8K"]["MAX_SCALE"]:
        aligned_corners = Fraction(after - 1, before - 1)
        yield Grid(aligned_corners.numerator, aligned_corners.denominator, 0)


def resize_along(
    b: OpBuilder, x: Tensor, after: Shape, grids: Mapping[int, Grid], mode: str
) -> Tensor:
    """Raises a `Refusal` past the limits of TOSA's resize."""
    before, unchanged = x.sizes, Grid(1, 1, 0)
    if len(before) == 4 and len(grids) == 1:  # its partner is the one that NCHW or NHWC has
        partner = (1, 2, 3, 2)[next(iter(grids))]
        grids = dict(sorted({**grids, partner: unchanged}.items()))
    others = [axis for axis in range(len(before)) if axis not in grids]
    batch, channels = others[:-1], others[-1:]
    order = [*batch, *grids, *channels]
    window = [1, *(before[axis] for axis in grids)][-2:]
    images, depth = (math.prod(before[axis] for axis in axes) for axes in (batch, channels))
    pair = [unchanged, *grids.values()][-2:]
    borders = [0, *(grid.border(before[axis], after[axis]) for axis, grid in grids.items())][-2:]
    x = permute(b, x, before, order, (images, *window, depth))
    scale = [number for grid in pair for number in (grid.numerator, grid.denominator)]
    x = b.create("resize", x, scale, [grid.offset for grid in pair], borders, mode=mode)
    back = [order.index(axis) for axis in range(len(order))]
    return permute(b, x, tuple(after[axis] for axis in order), back, after)
