"""Bilinear resizing."""

from __future__ import annotations

import math

import numpy as np

from ....ir.dtypes import I48
from ....ir.graph import Shape
from ....lowerings.fixed_point import sum_dtype
from ....lowerings.resize_grids import Grid
from ....ops.context import need
from ....support.diagnostics import Refusal
from ...tracing.layout import counted
from ...tracing.resampling import Taps, resample
from ...tracing.tracer import tracer
from ...tracing.value import Value, where
from ..builtins import image_resizing
from .rescaling import ONE, Multiplier, divided, rescale

_WHOLE = 1 << 10  # the distance between two pixels, in a signed type's kernel
_UNCHANGED = Grid(1, 1, 0)

MORE = {"RESIZE_NEAREST_NEIGHBOR": image_resizing.RESIZE_NEAREST_NEIGHBOR}


def _grid(x: Value, size: int, count: int, align_corners: int, half_pixel_centers: int) -> Grid:
    """The kernel for uint8 computes in f32, and the others round the step."""
    step, whole = image_resizing.step_of(size, count, align_corners)
    if x.offset:
        step, whole = 2 * step, 2 * whole
    else:
        step, whole = (_WHOLE * step + whole // 2) // whole, _WHOLE
    offset = step // 2 - whole // 2 if half_pixel_centers else 0
    common = math.gcd(whole, step, offset)
    return Grid(whole // common, step // common, offset // common)


def RESIZE_BILINEAR(
    x: Value,
    sizes: Value,
    *,
    align_corners: int = 0,
    half_pixel_centers: int = 0,
    declared: Shape | None,
) -> Value:
    counts = image_resizing.changed_axes(x, sizes, declared)
    shape = tuple(counts.get(axis, size) for axis, size in enumerate(x.shape))
    counts = {axis: count for axis, count in counts.items() if x.shape[axis] > 1}
    grids = {
        axis: _grid(x, x.shape[axis], count, align_corners, half_pixel_centers)
        for axis, count in counts.items()
    }
    return (_interpolated(x, grids, counts) if counts else x).broadcast_to(shape)


def _interpolated(x: Value, grids: dict[int, Grid], counts: dict[int, int]) -> Value:
    """A tie is rounded away from the integer 0."""
    total = math.prod(grid.numerator for grid in grids.values())
    sums = _weighted_sums(x, grids, counts)
    if x.offset:
        return rescale(sums, Multiplier.of(1 / total), x.dtype, 0, x.offset, rounds_once=True)
    if sums.held is not I48:
        return divided(
            sums.within(-total << x.held.bits - 1, total << x.held.bits - 1), total, x.dtype
        )
    mean = Multiplier.of(1 / total).short()
    up = rescale(sums, mean, x.dtype)
    return where(up > 0, up, ~rescale(_weighted_sums(~x, grids, counts), mean, x.dtype))


def _weighted_sums(x: Value, grids: dict[int, Grid], counts: dict[int, int]) -> Value:
    """Of the numbers as they are held. Past the limits of TOSA's `resize`, axis by axis."""
    pair = [grids.get(axis, _UNCHANGED) for axis in (1, 2)]
    scale = [number for grid in pair for number in (grid.numerator, grid.denominator)]
    borders = [
        grid.border(x.shape[axis], counts.get(axis, x.shape[axis]))
        for axis, grid in enumerate(pair, 1)
    ]
    operands = x.tensor, scale, [grid.offset for grid in pair], borders
    try:
        sums = tracer().create("resize", *operands, mode="BILINEAR", dtype=sum_dtype(x.held))
        return Value(sums, np.dtype(np.int32), None)
    except Refusal:
        taps = {axis: _taps(grid, x.shape[axis], counts[axis]) for axis, grid in grids.items()}
        total = math.prod(grid.numerator for grid in pair)
        need(total << x.held.bits <= 1 << 30, "TOSA cannot resize integers by these factors")
        return resample(rescale(x, ONE, np.int32, x.offset), taps)


def _taps(grid: Grid, size: int, count: int) -> Taps:
    before, weight = np.divmod(counted(count) * grid.denominator + grid.offset, grid.numerator)
    positions = np.stack([before, before + 1], 1).clip(0, size - 1)
    return Taps(positions, np.stack([grid.numerator - weight, weight], 1))
