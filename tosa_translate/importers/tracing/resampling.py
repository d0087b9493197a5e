"""Reading an image between its pixels: resizing, and sampling at computed points."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import FLOATS, I8, I16
from ...ir.packing import Array
from ...lowerings.resize_grids import Grid, resize_along, usual_grids
from ...support.diagnostics import Refusal
from .elementwise import clip, is_nan, round_half_to_even
from .indexing import gather, take
from .layout import need_room_for
from .tracer import tracer
from .value import Value, where

Kernel = Callable[[Value], Value]
"""The weight of a pixel, by its distance from the point that is read."""


def linear_kernel(distance: Value) -> Value:
    return clip(1 - distance, 0, None)


def cubic_kernel(distance: Value, a: float = -0.75) -> Value:
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a
    return where(distance <= 1, near, where(distance < 2, far, 0))


class Taps(NamedTuple):
    """Along one axis, output `i` is the sum of weights[i, t] * input[positions[i, t]]."""

    positions: Array
    weights: Array | None = None  # None for one position each

    def grid(self, size: int) -> Grid | None:
        """The one on which TOSA's resize takes the same."""
        count, nearest = len(self.positions), self.weights is None
        for grid in usual_grids(size, count, nearest=nearest):
            points = grid.positions(size, count, nearest=nearest)[:, None]
            if self.weights is None:
                if np.array_equal(points, self.positions):
                    return grid
            elif self.weights.min() >= 0 and self.weights.shape[1] == 2:
                centres = (self.weights * self.positions).sum(1, keepdims=True)
                if np.allclose(centres, points, 0, size * 2.0**-21):  # the source computes in f32
                    return grid
        return None


def filter_taps(
    points: Array, size: int, kernel: Kernel, reach: int, zoom: float = 1, exclude_outside: int = 0
) -> Taps:
    """The kernel is 0 from `reach` on. A `zoom` below 1 widens it."""
    reach = math.ceil(reach / zoom)
    need_room_for(len(points) * 2 * reach, "positions")
    positions = np.floor(points).astype(np.int64)[:, None] + np.arange(1 - reach, 1 + reach)
    weights = np.array(kernel(Value.of(abs(positions - points[:, None]) * zoom)).array)
    if exclude_outside and reach > 1:
        weights[(positions < 0) | (positions >= size)] = 0
    return Taps(positions.clip(0, size - 1), np.nan_to_num(weights / weights.sum(1, keepdims=True)))


def resample(x: Value, taps: Mapping[int, Taps]) -> Value:
    """By TOSA's `resize` where that takes the same pixels, and else axis by axis."""
    left = dict(taps)
    nearest = all(each.weights is None for each in taps.values())
    if not x.is_known and x.held in ((*FLOATS, I8, I16) if nearest else FLOATS):
        grids = [(axis, grid) for axis in taps if (grid := taps[axis].grid(x.shape[axis]))]
        for end in range(len(grids), 0, -2):
            pair = dict(grids[max(end - 2, 0) : end])
            after = tuple(len(taps[i].positions) if i in pair else n for i, n in enumerate(x.shape))
            mode = "NEAREST_NEIGHBOR" if nearest else "BILINEAR"
            try:
                x = x.holding(resize_along(tracer(), x.tensor, after, pair, mode))
            except Refusal:
                continue
            left = {axis: each for axis, each in left.items() if axis not in pair}
    for axis, (positions, weights) in left.items():
        terms = [take(x, positions[:, tap], axis) for tap in tracer().steps(positions.shape[1])]
        if weights is not None:
            factors = [x.like(column).along(axis, x.ndim) for column in weights.T]
            terms = [term * factor for term, factor in zip(terms, factors, strict=True)]
        x = functools.reduce(Value.__add__, terms)
    return x


def sample(
    image: Value,
    points: Sequence[Value],
    mode: str,
    inside: Callable[[Value, int], Value] | None = None,
    join: Callable[[Value, Value], Value] = Value.__add__,
) -> Value:
    """Of [batch, the axes of the image, channels], at [batch, points] for each axis, in pixels.

    `mode` is nearest, linear or cubic. `inside` brings a pixel's position into an axis of that
    size; without it, pixels outside are 0. The weighted pixels are added, unless `join` differs.
    """
    batch, *sizes, channels = image.shape
    rows = image.reshape(batch, math.prod(sizes), channels)
    axes = [_pixels(each, size, mode, inside) for each, size in zip(points, sizes, strict=True)]
    terms = []
    for corner in itertools.product(*axes):
        position, weight = corner[0]
        for (other, factor), size in zip(corner[1:], sizes[1:], strict=True):
            position, weight = position * size + other, weight * factor
        terms.append(gather(rows, position) * weight.unsqueeze(2))
    return functools.reduce(join, terms)


def _pixels(
    points: Value, size: int, mode: str, inside: Callable[[Value, int], Value] | None
) -> list[tuple[Value, Value]]:
    """Along one axis: the positions that are read, and their weights."""
    if mode == "nearest":
        pixels = [(round_half_to_even(points), Value.full(points.shape, 1, points.dtype))]
    else:
        floor = points.apply("floor")
        kernel: Kernel = linear_kernel if mode == "linear" else cubic_kernel
        offsets = (0, 1) if mode == "linear" else (-1, 0, 1, 2)
        pixels = [(floor + offset, kernel(abs(points - floor - offset))) for offset in offsets]
    found = []
    for pixel, weight in pixels:
        moved = inside(pixel, size) if inside else pixel
        nearest = clip(where(is_nan(moved), 0, moved), 0, size - 1)
        position = nearest.astype(np.int32).within(0, size - 1)
        found.append((position, where(nearest.equals(moved), weight, 0)))
    return found
