"""The operators that read an image at computed points."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ....ops.context import need
from ....support.diagnostics import brief
from ...nodes import Ints
from ...tracing.control import DataDependent
from ...tracing.elementwise import clip, divide
from ...tracing.indexing import take
from ...tracing.layout import arange, concat, counted
from ...tracing.matmul import matmul
from ...tracing.reduction import mean, reduce
from ...tracing.resampling import sample
from ...tracing.value import Value, where
from .window import channels_first, channels_last, slides_of


def GridSample(
    X: Value,
    grid: Value,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    margin = 0.0 if align_corners else 0.5

    def reflected(x: Value, size: int) -> Value:
        period = 2 * (size - 1 + 2 * margin) or 1
        within = x + margin - ((x + margin) / period).apply("floor") * period
        return clip(within.minimum(period - within) - margin, 0, size - 1)

    paddings = {
        "zeros": None,
        "border": lambda x, size: clip(x, 0, size - 1),
        "reflection": reflected,
    }
    inside, mode = paddings[padding_mode], mode.removeprefix("bi")
    need(mode in ("nearest", "linear", "cubic"), f"there is no mode '{brief(mode)}'")
    flat, points = grid.reshape(grid.shape[0], -1, X.ndim - 2).astype(X.dtype), []
    for axis, size in enumerate(X.shape[2:]):
        point = (flat.at(2, X.ndim - 3 - axis) + 1) * ((size - 1) / 2 + margin) - margin
        points.append(inside(point, size) if inside and mode == "nearest" else point)
    read = sample(channels_last(X), points, mode, inside)
    return channels_first(read.reshape(*grid.shape[:-1], -1))


def DeformConv(
    X: Value,
    W: Value,
    offset: Value,
    B: Value | None = None,
    mask: Value | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    kernel_shape: Ints = (),
    **sliding: Any,
) -> Value:
    batch, image, counts = X.shape[0], X.shape[2:], offset.shape[2:]
    slides = slides_of(image, W.shape[2:], **sliding)
    rank, taps = len(image), math.prod(W.shape[2:])
    offsets, points = offset.reshape(batch * offset_group, taps, rank, -1), []
    for axis, (slide, size) in enumerate(zip(slides, image, strict=True)):
        others = [each for each in range(2 * rank) if each % rank != axis]
        along_axis = np.expand_dims(slide.positions(size).T, others)
        plain = np.broadcast_to(along_axis, (*W.shape[2:], *counts)).reshape(taps, -1)
        points.append((offsets.at(2, axis) + plain).reshape(batch * offset_group, -1))
    read = sample(channels_last(X.reshape(batch * offset_group, -1, *image)), points, "linear")
    read = read if mask is None else read * mask.reshape(batch * offset_group, -1, 1)
    columns = read.mT.reshape(batch, group, -1, math.prod(counts))
    result = matmul(W.reshape(group, W.shape[0] // group, -1), columns).reshape(batch, -1, *counts)
    return result if B is None else result + B.along(1, X.ndim)


def RoiAlign(
    X: Value,
    rois: Value,
    batch_indices: Value,
    *,
    coordinate_transformation_mode: str | None = None,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    opset: int,
) -> Value:
    default = "half_pixel" if opset >= 16 else "output_half_pixel"
    is_centered = (coordinate_transformation_mode or default) == "half_pixel"
    corners = rois * spatial_scale - 0.5 * is_centered
    starts, sizes = corners.slice(1, 0, 2), corners.slice(1, 2, 2) - corners.slice(1, 0, 2)
    bins = divide(
        sizes if is_centered else sizes.maximum(1), np.array([output_width, output_height])
    )
    pool = partial(_aligned, X, (output_width, output_height), mode)
    if sampling_ratio > 0:
        return pool(starts, bins, batch_indices, [sampling_ratio] * 2)
    if bins.array is None:
        raise DataDependent("with a sampling_ratio of 0, the number of its samples depends on data")
    regions = []
    for index, ratios in enumerate(np.ceil(bins.array).clip(1).astype(int).tolist()):
        start, size, image = (x.slice(0, index, 1) for x in (starts, bins, batch_indices))
        regions.append(pool(start, size, image, ratios))
    return concat(regions, 0)


def _aligned(
    x: Value, counts: Ints, mode: str, starts: Value, bins: Value, batch: Value, ratios: Ints
) -> Value:
    """The pairs are for the width and the height. The images of the batch lie below each other."""
    (_, channels, height, width), points, is_near = x.shape, [], Value.of(True)
    for axis, size in enumerate((width, height)):
        steps = (counted(counts[axis] * ratios[axis]) + 0.5) / ratios[axis]
        point = (starts.slice(1, axis, 1) + bins.slice(1, axis, 1) * steps).unsqueeze(1 + axis)
        is_near = is_near & (point >= -1) & (point <= size)
        points.append(clip(point, 0, size - 1))
    rows = points[1] + batch.astype(x.dtype).reshape(-1, 1, 1) * height
    flat = [each.broadcast_to(is_near.shape).reshape(1, -1) for each in (rows, points[0])]
    image = channels_last(x).reshape(1, -1, width, channels)
    read = sample(image, flat, "linear", join=Value.__add__ if mode == "avg" else Value.maximum)
    read = where(is_near.reshape(1, -1, 1), read, 0)
    read = read.reshape(-1, counts[1], ratios[1], counts[0], ratios[0], channels)
    pooled = mean(read, [2, 4]) if mode == "avg" else reduce("max", read, [2, 4])
    return channels_first(pooled.reshape(-1, counts[1], counts[0], channels))


def MaxRoiPool(X: Value, rois: Value, *, pooled_shape: Ints, spatial_scale: float = 1.0) -> Value:
    scaled = rois.slice(1, 1, 4) * spatial_scale
    corners = where(scaled < 0, (scaled - 0.5).apply("ceil"), (scaled + 0.5).apply("floor"))
    x, is_filled = take(X, rois.at(1, 0).astype(np.int32), 0), Value.of(True)
    for axis, count in zip((2, 3), pooled_shape, strict=True):
        start, end = (corners.slice(1, 3 - axis + side, 1) for side in (0, 2))
        edges = divide((end - start + 1).maximum(1), count, exact=True) * counted(count + 1)
        first = edges.slice(1, 0, count).apply("floor") + start
        last = edges.slice(1, 1, count).apply("ceil") + start
        pixels = arange(x.shape[axis]).astype(X.dtype)
        is_inside = (first.unsqueeze(2) <= pixels) & (last.unsqueeze(2) > pixels)
        is_inside = is_inside.reshape(-1, *[1] * (axis - 1), count, pixels.size, *[1] * (3 - axis))
        candidates = where(is_inside, x.unsqueeze(axis), -math.inf)
        x = reduce("max", candidates, [axis + 1]).squeeze(axis + 1)
        is_filled = is_filled & reduce("max", is_inside, [axis + 1]).squeeze(axis + 1)
    return where(is_filled, x, 0)
