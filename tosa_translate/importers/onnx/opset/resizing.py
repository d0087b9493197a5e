"""Resize and Upsample."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ....ir.packing import Array
from ....ops.context import need
from ....support.diagnostics import brief
from ....support.limits import MAX_FOLDED_ELEMENTS
from ...nodes import Ints
from ...tracing.resampling import Kernel, Taps, cubic_kernel, filter_taps, linear_kernel, resample
from ...tracing.value import Value, where
from ..signatures import in_own_type

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _points(mode: str, size: int, count: int, scale: np.float32, region: Array) -> Array:
    """Where each output lies in the input, rounded as in ONNX Runtime, since that decides ties."""
    x, last = np.arange(count, dtype=np.float32), np.float32(size - 1)
    half_pixel = (x + 0.5) / scale - 0.5
    to_centre = size / 2 * (1 - count / (scale * size))
    start, end = region
    if count > 1:
        cropped = start * last + x * (end - start) * last / (count - 1)
    else:
        cropped = x + (start + end) / 2 * last
    points = {
        "half_pixel": half_pixel,
        "half_pixel_symmetric": to_centre + (x.astype(np.float64) + 0.5) / scale - 0.5,
        "pytorch_half_pixel": half_pixel if count > 1 else x,
        "tf_half_pixel_for_nn": (x + 0.5) / scale,
        "asymmetric": x / scale,
        "align_corners": x * last / max(count - 1, 1),
        "tf_crop_and_resize": cropped,
    }
    need(mode in points, f"there is no coordinate_transformation_mode '{brief(mode)}'")
    return np.asarray(points[mode], np.float32)


def _sizes_and_scales(
    before: Ints, scales: Array | None, sizes: Ints, policy: str
) -> tuple[Ints, Array]:
    old = np.array(before, np.float32)
    if not sizes:
        need(
            scales is not None and scales.shape == old.shape,
            "it needs a scale or a size for each axis",
        )
        factors = np.asarray(scales, np.float32)
        return [int(size) for size in old * factors], factors
    factors = np.array(sizes, np.float32) / old
    if policy == "stretch":
        return sizes, factors
    factors[:] = {"not_larger": np.min, "not_smaller": np.max}[policy](factors)
    return [int(size + 0.5) for size in old * factors], factors


@in_own_type
def Resize(
    X: Value,
    roi: Array | None = None,
    scales: Array | None = None,
    sizes: Ints = (),
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    antialias: int = 0,
    axes: Ints = (),
    keep_aspect_ratio_policy: str = "stretch",
    opset: int,
) -> Value:
    transformation = coordinate_transformation_mode
    if opset < 11:
        scales, transformation = roi, "asymmetric"
    axes = [X.axis(axis) for axis in axes or range(X.ndim)]
    before = [X.shape[axis] for axis in axes]
    after, factors = _sizes_and_scales(before, scales, sizes, keep_aspect_ratio_policy)
    need(
        0 < min(after) <= max(*after, *before) <= MAX_FOLDED_ELEMENTS,
        f"it cannot resize {before} to {list(after)}",
    )
    crops = transformation == "tf_crop_and_resize"
    ends = roi if crops else [0] * len(axes) + [1] * len(axes)
    regions = np.array(ends, np.float32).reshape(2, -1).T
    if list(after) == before and not crops:
        return X
    taps, is_outside = {}, Value.of(False)
    rows = zip(axes, before, after, factors, regions, strict=True)
    for axis, size, count, scale, region in sorted(rows):
        if scale == 1 and region.tolist() == [0, 1]:
            continue
        points = _points(transformation, size, count, scale, region)
        if crops:
            is_beyond = Value.of((points < 0) | (points > size - 1))
            is_outside = is_outside | is_beyond.along(axis, X.ndim)
        if mode == "nearest":
            rounding = nearest_mode if opset >= 11 else "ceil" if scale < 1 else "floor"
            positions = _ROUNDINGS[rounding](points).clip(0, size - 1).astype(np.int64)
            taps[axis] = Taps(positions[:, None])
        else:
            kernel, reach = _kernel(mode, cubic_coeff_a)
            zoom = min(float(scale), 1) if antialias else 1
            taps[axis] = filter_taps(points, size, kernel, reach, zoom, exclude_outside)
    x = X if mode == "nearest" or X.dtype == np.float64 else X.astype(np.float32)
    return where(is_outside, extrapolation_value, resample(x, taps)).astype(X.dtype)


def _kernel(mode: str, cubic_coeff_a: float) -> tuple[Kernel, int]:
    need(mode in ("linear", "bilinear", "cubic"), f"there is no mode '{brief(mode)}'")
    return (partial(cubic_kernel, a=cubic_coeff_a), 2) if mode == "cubic" else (linear_kernel, 1)


@in_own_type
def Upsample(X: Value, scales: Array, *, mode: str = "nearest") -> Value:
    return Resize(X, np.asarray(scales), mode=mode, opset=10)
