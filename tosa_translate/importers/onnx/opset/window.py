"""Convolutions and pools. ONNX has the channels before the axes of the image, and TOSA after."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ....ops.context import need
from ....support.diagnostics import brief
from ...nodes import Ints
from ...tracing import window
from ...tracing.elementwise import power
from ...tracing.indexing import positions_in, scatter
from ...tracing.layout import arange, counted, dilate, pad
from ...tracing.reduction import mean, neutral, reduce
from ...tracing.value import Value, where
from ...tracing.window import Slide
from ..signatures import in_own_type


def channels_last(x: Value) -> Value:
    return x.moveaxis(1, -1)


def channels_first(x: Value) -> Value:
    return x.moveaxis(-1, 1)


def slides_of(
    sizes: Ints,
    kernel_shape: Ints,
    is_pool: bool = False,
    /,
    *,
    strides: Ints = (),
    dilations: Ints = (),
    pads: Ints = (),
    auto_pad: str = "NOTSET",
) -> list[Slide]:
    """Of the attributes that every window has. ONNX Runtime centres a pool that needs no pad."""
    rank, ones = len(sizes), [1] * len(sizes)
    is_explicit, is_same = auto_pad in ("", "NOTSET"), auto_pad in ("SAME_UPPER", "SAME_LOWER")
    need(is_explicit or is_same or auto_pad == "VALID", f"there is no auto_pad '{brief(auto_pad)}'")
    pads = pads if pads and is_explicit else [0] * 2 * rank
    columns = kernel_shape, strides or ones, dilations or ones, pads[:rank], pads[rank:]
    need(all(len(each) == rank for each in columns), f"its window must have {rank} axes")
    slides = list(map(Slide, *columns))
    if not is_same:
        return slides
    same = functools.partial(Slide.same, more_before=auto_pad == "SAME_LOWER", crops=is_pool)
    return list(map(same, slides, sizes))


@in_own_type
def Conv(
    X: Value,
    W: Value,
    B: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints = (),
    **sliding: Any,
) -> Value:
    slides = slides_of(X.shape[2:], W.shape[2:], **sliding)
    return channels_first(window.convolve(channels_last(X), channels_last(W), B, slides, group))


@in_own_type
def ConvTranspose(
    X: Value,
    W: Value,
    B: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    auto_pad: str = "NOTSET",
    **sliding: Any,
) -> Value:
    sizes, kernel = X.shape[2:], W.shape[2:]
    slides = slides_of(
        sizes, kernel, auto_pad="VALID" if auto_pad == "VALID" else "NOTSET", **sliding
    )
    for axis, (slide, size) in enumerate(zip(slides, sizes, strict=True)):
        extra = output_padding[axis] if output_padding else 0
        whole = (size - 1) * slide.stride + slide.span
        before, after = slide.before, slide.after - extra
        if output_shape or auto_pad.startswith("SAME"):
            wanted = (
                output_shape[axis - len(sizes)]
                if output_shape
                else min(size * slide.stride, whole + extra)
            )
            before = (max(whole + extra - wanted, 0) + (auto_pad != "SAME_UPPER")) // 2
            after = whole - before - wanted
        slides[axis] = slide._replace(before=before, after=after)
    by_group = W.reshape(group, -1, W.shape[1], math.prod(kernel)).transpose(0, 2, 3, 1)
    weights = by_group.reshape(group * W.shape[1], *kernel, -1)
    return channels_first(window.convolve_transposed(channels_last(X), weights, B, slides, group))


def _pool_slides(
    x: Value, kernel_shape: Ints, ceil_mode: int, sliding: Mapping[str, Any]
) -> list[Slide]:
    """With `ceil_mode` a last window overhangs, unless it would start in the trailing pad."""
    slides = slides_of(x.shape[2:], kernel_shape, True, **sliding)
    for axis, size in enumerate(x.shape[2:] if ceil_mode else ()):
        slide = slides[axis]
        count = slide._replace(after=slide.after + slide.stride - 1).windows(size)
        starts_in_pad = (count - 1) * slide.stride >= size + slide.before
        slides[axis] = slide.ending_with(size, count - starts_in_pad)
    return slides


def _pads_of(slides: Sequence[Slide]) -> dict[int, tuple[int, int]]:
    return {axis: (slide.before, slide.after) for axis, slide in enumerate(slides, 1)}


@in_own_type
def MaxPool(
    X: Value,
    *,
    kernel_shape: Ints,
    ceil_mode: int = 0,
    storage_order: int = 0,
    outputs: int,
    **sliding: Any,
) -> tuple[Value, ...]:
    slides = _pool_slides(X, kernel_shape, ceil_mode, sliding)
    result = channels_first(window.max_pool(channels_last(X), slides))
    return (result,) if outputs == 1 else (result, _positions_of(result, X, slides, storage_order))


def _positions_of(maxima: Value, x: Value, slides: Sequence[Slide], storage_order: int) -> Value:
    """In all of `x`, of the first element of each window that is its maximum."""
    image, by_axis = x.shape[2:], dict(enumerate(slides, 2))
    order: Literal["C", "F"] = "F" if storage_order else "C"
    places = Value.of(counted(math.prod(image)).reshape(image, order=order)).in_rank(x.ndim)
    elements = window.window_elements(x, by_axis, neutral("max", x))
    candidates = zip(elements, window.window_elements(places, by_axis, -1), strict=True)
    found = places.like(0)
    for element, place in reversed(list(candidates)):
        found = where(element.equals(maxima) & (place >= 0), place, found)
    planes = Value.of(counted(math.prod(x.shape[:2]))).reshape(*x.shape[:2], *[1] * len(image))
    return found + planes * places.size


def MaxUnpool(
    X: Value, indices: Value, output_shape: Ints = (), *, kernel_shape: Ints, **sliding: Any
) -> Value:
    slides = slides_of(X.shape[2:], kernel_shape, **sliding)
    sizes = [
        (n - 1) * s.stride + s.kernel - s.before - s.after
        for n, s in zip(X.shape[2:], slides, strict=True)
    ]
    shape, planes = output_shape or (*X.shape[:2], *sizes), math.prod(X.shape[:2])
    positions = positions_in(indices, math.prod(shape)).reshape(1, -1)
    overlaps = any(slide.kernel > slide.stride for slide in slides)
    if overlaps:  # one plane at a time, since every two positions are compared
        size = math.prod(shape[2:])
        starts = arange(planes).unsqueeze(1) * size
        positions = positions_in(positions.reshape(planes, -1) - starts, size)
    count = positions.shape[0]
    zeros = Value.full((count, math.prod(shape) // count, 1), 0, X.dtype)
    result = scatter(zeros, positions, X.reshape(count, -1, 1), "last" if overlaps else None)
    return result.reshape(*shape)


def AveragePool(
    X: Value, *, kernel_shape: Ints, ceil_mode: int = 0, count_include_pad: int = 0, **sliding: Any
) -> Value:
    """What a last window overhangs never counts."""
    declared = _pool_slides(X, kernel_shape, 0, sliding)
    x, slides = channels_last(X), _pool_slides(X, kernel_shape, ceil_mode, sliding)
    if count_include_pad:
        x = pad(x, _pads_of(declared))
        slides = [
            s._replace(before=0, after=s.after - own.after)
            for s, own in zip(slides, declared, strict=True)
        ]
    return channels_first(window.average_pool(x, slides))


def LpPool(
    X: Value, *, kernel_shape: Ints, p: int = 2, ceil_mode: int = 0, exact: bool, **sliding: Any
) -> Value:
    slides = _pool_slides(X, kernel_shape, ceil_mode, sliding)
    powers = channels_last(power(abs(X), X.like(p), exact=exact))
    padded = pad(powers, _pads_of(slides))
    means = window.average_pool(padded, [slide._replace(before=0, after=0) for slide in slides])
    return power(channels_first(means) * math.prod(kernel_shape), X.like(1 / p), exact=exact)


def GlobalAveragePool(X: Value) -> Value:
    return mean(X, range(2, X.ndim))


@in_own_type
def GlobalMaxPool(X: Value) -> Value:
    return reduce("max", X, range(2, X.ndim))


def GlobalLpPool(X: Value, *, p: int = 2, exact: bool) -> Value:
    total = reduce("sum", power(abs(X), X.like(p), exact=exact), range(2, X.ndim))
    return power(total, X.like(1 / p), exact=exact)


def Col2Im(input: Value, image_shape: Ints, block_shape: Ints, **sliding: Any) -> Value:
    slides = slides_of(image_shape, block_shape, **sliding)
    counts = [slide.windows(size) for slide, size in zip(slides, image_shape, strict=True)]
    blocks = input.reshape(input.shape[0], -1, math.prod(block_shape), input.shape[2])
    terms = []
    for index, place in enumerate(itertools.product(*map(range, block_shape))):
        x = blocks.at(2, index).reshape(-1, *counts)
        for axis, (slide, offset) in enumerate(zip(slides, place, strict=True), 1):
            x, before = dilate(x, axis, slide.stride), offset * slide.dilation - slide.before
            x = pad(x, {axis: (before, image_shape[axis - 1] - before - x.shape[axis])})
        terms.append(x)
    return functools.reduce(Value.__add__, terms).reshape(input.shape[0], -1, *image_shape)
