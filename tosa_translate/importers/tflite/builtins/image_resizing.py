"""Resizing an image. Its points are computed in f32, as TFLite's are, since that decides ties."""

from __future__ import annotations

import numpy as np

from ....ir.graph import Shape
from ....ir.packing import Array
from ....ops.context import need
from ...tracing.layout import counted
from ...tracing.resampling import Taps, filter_taps, linear_kernel, resample
from ...tracing.value import Value
from ..encodings import rounded
from .shape import result_sizes


def changed_axes(x: Value, sizes: Value, declared: Shape | None) -> dict[int, int]:
    """With the new size of each."""
    new = result_sizes(sizes, declared and declared[1:3])
    need(x.ndim == 4 and len(new) == 2 and min(new) > 0, "it must give an image two new sizes")
    return {axis: count for axis, count in enumerate(new, 1) if count != x.shape[axis]}


def step_of(size: int, count: int, align_corners: int) -> tuple[int, int]:
    """From one output to the next in the input, as a fraction."""
    return (size - 1, count - 1) if align_corners and count > 1 else (size, count)


def _points(size: int, count: int, align_corners: int, half_pixel_centers: int) -> Array:
    numerator, denominator = map(np.float32, step_of(size, count, align_corners))
    centres = counted(count).astype(np.float32) + 0.5 * half_pixel_centers
    return np.asarray(centres * (numerator / denominator))


def RESIZE_NEAREST_NEIGHBOR(
    x: Value,
    sizes: Value,
    *,
    align_corners: int = 0,
    half_pixel_centers: int = 0,
    declared: Shape | None,
) -> Value:
    taps = {}
    for axis, count in changed_axes(x, sizes, declared).items():
        points = _points(x.shape[axis], count, align_corners, half_pixel_centers)
        nearest = (rounded(points) if align_corners else np.floor(points)).astype(np.int64)
        taps[axis] = Taps(np.minimum(nearest, x.shape[axis] - 1)[:, None])
    return resample(x, taps)


def RESIZE_BILINEAR(
    x: Value,
    sizes: Value,
    *,
    align_corners: int = 0,
    half_pixel_centers: int = 0,
    declared: Shape | None,
) -> Value:
    taps = {}
    for axis, count in changed_axes(x, sizes, declared).items():
        points = _points(x.shape[axis], count, align_corners, half_pixel_centers)
        points -= 0.5 * half_pixel_centers
        taps[axis] = filter_taps(points, x.shape[axis], linear_kernel, 1)
    return resample(x, taps)
