"""Convolutions and pools, over [batch, the axes of the image, channels]."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ir.dtypes import F32, F64, I32, DType
from ...ir.packing import Array
from ...lowerings.fixed_point import sum_dtype
from ...ops.context import need, spell
from ...ops.window import reach
from .layout import concat, counted, dilate, flip, pad, split_evenly, strided, zero_biases
from .reduction import neutral
from .tracer import tracer
from .value import Operand, Value, alike

ZeroPoints = tuple[int, int] | None


class Slide(NamedTuple):
    """How a window moves along one axis."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def windows(self, size: int) -> int:
        need(
            min(self.kernel, self.stride, self.dilation) >= 1,
            "its window must have sizes from 1 on",
        )
        distance = reach(size, self.kernel, self.before, self.after, self.dilation)
        need(distance >= 0, "the window must fit the padded input")
        return distance // self.stride + 1

    def ending_with(self, size: int, count: int) -> Slide:
        """With just the trailing pad that so many windows need. A negative one crops."""
        return self._replace(after=(count - 1) * self.stride + self.span - size - self.before)

    def same(self, size: int, *, more_before: bool = False, crops: bool = False) -> Slide:
        """Padded for one window at every stride. With `crops`, the pads may be negative."""
        total = self._replace(before=0).ending_with(size, -(-size // self.stride)).after
        total = total if crops else max(total, 0)
        before = math.trunc((total + more_before) / 2)
        return self._replace(before=before, after=total - before)

    def positions(self, size: int) -> Array:
        """Of each element of each window. Those in the pad are outside the axis."""
        starts = counted(self.windows(size)) * self.stride - self.before
        positions: Array = starts[:, None] + counted(self.kernel) * self.dilation
        return positions


def _fitted(x: Value, slides: Sequence[Slide], fill: Operand) -> tuple[Value, list[Slide]]:
    """TOSA's strides must divide the padded input, and its pads are not negative."""
    fitted, amounts = [], {}
    for axis, given in enumerate(slides, 1):
        slide = given.ending_with(x.shape[axis], given.windows(x.shape[axis]))
        before, after = min(slide.before, 0), min(slide.after, 0)
        if x.shape[axis] + before + after < 1:  # only the pad is left
            before, after = slide.before, slide.after
        amounts[axis] = before, after
        fitted.append(slide._replace(before=slide.before - before, after=slide.after - after))
    return pad(x, amounts, fill), fitted


def _attributes(slides: Sequence[Slide]) -> dict[str, Any]:
    pads = tuple(amount for slide in slides for amount in (slide.before, slide.after))
    return {"pad": pads, "stride": tuple(slide.stride for slide in slides)}


def _sum_type(x: Value) -> DType:
    return sum_dtype(x.held) if x.is_integer else F64 if x.held is F64 else F32


def _check_filters(x: Value, weights: Value, groups: int) -> None:
    fits = x.ndim == weights.ndim and groups >= 1 and not weights.shape[0] % groups
    fits = fits and x.shape[-1] == weights.shape[-1] * groups
    need(fits, f"its weights do not fit an input of {x.shape[-1]} channels in {groups} groups")
    need(3 <= x.ndim <= 5, f"TOSA convolves along 1 to 3 axes, not over {spell(x.shape)}")


def _bias_for(x: Value, weights: Value, bias: Value | None, zero_points: ZeroPoints) -> Value:
    """It has the result's type."""
    dtype = np.dtype(np.int32) if zero_points else alike(x, weights)[0].dtype
    filters = weights.shape[0]
    return zero_biases((filters,), dtype) if bias is None else bias.reshape(filters)


def _operands(x: Value, weights: Value, bias: Value, zero_points: ZeroPoints) -> list[Any]:
    if zero_points:
        return [x.tensor, weights.tensor, bias.tensor_in(_sum_type(x)), *zero_points]
    return [each.tensor for each in alike(x, weights, bias)]


def convolve(
    x: Value,
    weights: Value,
    bias: Value | None,
    slides: Sequence[Slide],
    groups: int = 1,
    zero_points: ZeroPoints = None,
) -> Value:
    """The weights are [filters, the window, channels of a group]. `matmul` explains zero points."""
    _check_filters(x, weights, groups)
    if len(slides) == 1:
        planar = x.unsqueeze(1), weights.unsqueeze(1), bias, [Slide(), *slides]
        return convolve(*planar, groups, zero_points).squeeze(1)
    bias = _bias_for(x, weights, bias, zero_points)
    is_depthwise = len(slides) == 2 and groups > 1 and weights.shape[-1] == 1
    if groups > 1 and not is_depthwise:
        inputs = split_evenly(x, -1, groups)
        parts = zip(
            inputs, split_evenly(weights, 0, groups), split_evenly(bias, 0, groups), strict=True
        )
        return concat([convolve(*part, slides, 1, zero_points) for part in parts], -1)
    if is_depthwise:
        weights = weights.reshape(groups, -1, *weights.shape[1:3]).transpose(2, 3, 0, 1)
    x, slides = _fitted(x, slides, x.like(zero_points[0] + x.offset if zero_points else 0))
    result = tracer().create(
        "depthwise_conv2d" if is_depthwise else f"conv{len(slides)}d",
        *_operands(x, weights, bias, zero_points),
        dilation=tuple(slide.dilation for slide in slides),
        acc_type=_sum_type(x),
        **_attributes(slides),
    )
    return Value(result, bias.dtype, None)


def convolve_transposed(
    x: Value,
    weights: Value,
    bias: Value | None,
    slides: Sequence[Slide],
    groups: int = 1,
    zero_points: ZeroPoints = None,
) -> Value:
    """The weights are as for `convolve`. The slides' pads come off the result."""
    _check_filters(x, weights, groups)
    if len(slides) == 1:
        planar = x.unsqueeze(1), weights.unsqueeze(1), bias, [Slide(), *slides]
        return convolve_transposed(*planar, groups, zero_points).squeeze(1)
    if groups > 1 or len(slides) > 2 or any(slide.dilation > 1 for slide in slides):
        need(not zero_points, "of integers, it must have two axes, no groups and no dilation")
        for axis, slide in enumerate(slides, 1):
            x, weights = dilate(x, axis, slide.stride), flip(weights, axis)
        plain = [
            s._replace(stride=1, before=s.span - 1 - s.before, after=s.span - 1 - s.after)
            for s in slides
        ]
        return convolve(x, weights, bias, plain, groups)
    bias = _bias_for(x, weights, bias, zero_points)
    out_pad, cropped = [], {}
    for axis, slide in enumerate(slides, 1):  # TOSA crops less than a kernel
        inner = [-min(amount, slide.kernel - 1) for amount in (slide.before, slide.after)]
        out_pad += inner
        cropped[axis] = -slide.before - inner[0], -slide.after - inner[1]
    result = tracer().create(
        "transpose_conv2d",
        *_operands(x, weights, bias, zero_points),
        out_pad=tuple(out_pad),
        stride=tuple(slide.stride for slide in slides),
        acc_type=_sum_type(x),
    )
    return pad(Value(result, bias.dtype, None), cropped)


def window_elements(x: Value, slides: dict[int, Slide], fill: Operand) -> Iterator[Value]:
    """For each place in the window, in row-major order, the element that every window has there."""
    tracer().count_work(math.prod(slide.kernel for slide in slides.values()))
    counts = {axis: slide.windows(x.shape[axis]) for axis, slide in slides.items()}
    padded = pad(x, {axis: (slide.before, slide.after) for axis, slide in slides.items()}, fill)
    for place in itertools.product(*(range(slide.kernel) for slide in slides.values())):
        part = padded
        for (axis, slide), offset in zip(slides.items(), place, strict=True):
            start = offset * slide.dilation
            part = strided(
                part, axis, range(start, start + counts[axis] * slide.stride, slide.stride)
            )
        yield part


def max_pool(x: Value, slides: Sequence[Slide]) -> Value:
    fill = neutral("max", x)

    def along(x: Value, axis: int, slide: Slide) -> Value:
        return functools.reduce(Value.maximum, window_elements(x, {axis: slide}, fill))

    return _pool("max_pool2d", along, x, slides, {})


def average_pool(x: Value, slides: Sequence[Slide]) -> Value:
    """The pad does not count. Integers are rounded, with a tie away from 0."""

    def along(x: Value, axis: int, slide: Slide) -> Value:
        positions = slide.positions(x.shape[axis])
        counts = ((positions >= 0) & (positions < x.shape[axis])).sum(1)
        total = functools.reduce(Value.__add__, window_elements(x, {axis: slide}, 0))
        return total / x.like(np.maximum(counts, 1)).along(axis, x.ndim)

    return _pool(
        "avg_pool2d", along, x, slides, {"acc_type": I32 if x.is_integer else _sum_type(x)}
    )


def _pool(
    kind: str,
    along: Callable[[Value, int, Slide], Value],
    x: Value,
    slides: Sequence[Slide],
    attributes: dict[str, Any],
) -> Value:
    """Two axes at a time by TOSA's operator, and by `along` where that does not take the window."""
    slides = list(slides)
    for axis, slide in enumerate(slides, 1):
        last = slide.ending_with(x.shape[axis], slide.windows(x.shape[axis]))
        if slide.dilation > 1 or max(last.before, last.after) >= slide.kernel:
            x, slides[axis - 1] = along(x, axis, slide), Slide()
    for start in range(0, len(slides), 2):
        pair = slides[start : start + 2]
        if all(slide == Slide() for slide in pair):
            continue
        outer, inner = x.shape[: start + 1], x.shape[start + 1 + len(pair) :]
        image = (1, *x.shape[start + 1 :][: len(pair)])[-2:]
        planar, fitted = _fitted(x.reshape(math.prod(outer), *image, -1), [Slide(), *pair][-2:], 0)
        kernel = tuple(slide.kernel for slide in fitted)
        zero_points = [-x.offset] * 2 if kind == "avg_pool2d" else []
        pooled = tracer().create(
            kind, planar.tensor, *zero_points, kernel=kernel, **_attributes(fitted), **attributes
        )
        x = x.holding(pooled).reshape(*outer, *pooled.sizes[3 - len(pair) : 3], *inner)
    return x
