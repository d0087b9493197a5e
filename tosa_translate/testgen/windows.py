"""Recipes for convolutions, pools and resize."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..graph import Shape, Tensor
from ..ops.attributes import ACC_TYPE
from ..ops.window_rules import MAX_RESIZE_SIZE, reach, resize_reach, transposed_size
from .arithmetic import nan_domain, nan_mode, product_domain
from .draw import PLAIN, Call, Domain, Draw, Recipe, Results

_TRIES = 50
_MOST_GROWTH = 3  # of a resized axis


class _Window(NamedTuple):
    """Along one axis."""

    kernel: int
    before: int = 0
    after: int = 0
    stride: int = 1
    dilation: int = 1


def _any_window(draw: Draw, call: Call) -> _Window:
    variant = call.variant
    if variant == "mixed":
        dilation = draw.between(1, 2) if call.kind.endswith(("conv2d", "conv3d")) else 1
        pads = draw.between(0, 2), draw.between(0, 2)
        return _Window(draw.between(1, 4), *pads, draw.between(1, 3), dilation)
    before, after = draw.random.sample(range(3), 2) if variant == "padded" else (0, 0)
    return _Window(
        draw.between(1 if variant == "strided" else 2, 4 if variant == "strided" else 3),
        before,
        after,
        draw.between(2, 3) if variant == "strided" else 1,
        draw.between(2, 3) if variant == "dilated" else 1,
    )


def _fits(call: Call, size: int, window: _Window) -> bool:
    kernel, before, after, stride, dilation = window
    if "pool" in call.kind and max(before, after) >= kernel:
        return False
    distance = reach(size, kernel, before, after, dilation)
    return distance >= 0 and distance % stride == 0


def _window(draw: Draw, call: Call, size: int) -> _Window:
    for _ in range(_TRIES):
        if _fits(call, size, window := _any_window(draw, call)):
            return window
    return _Window(1, dilation=window.dilation)  # the axis is too short for more


def _transposed_window(draw: Draw, call: Call, size: int) -> _Window:
    window = _any_window(draw, call)
    if call.variant in ("cropped", "mixed") and window.kernel > 1:
        before, after = -draw.between(1, window.kernel - 1), draw.between(1 - window.kernel, 1)
        if transposed_size(size, window.kernel, before, after, window.stride) >= 1:
            return window._replace(before=before, after=after)
    return window


def _attributes(call: Call, windows: list[_Window]) -> dict[str, Any]:
    """Those that the operator has."""
    pad = [amount for window in windows for amount in (window.before, window.after)]
    known = {
        "kernel": [window.kernel for window in windows],
        "pad": pad,
        "out_pad": pad,
        "stride": [window.stride for window in windows],
        "dilation": [window.dilation for window in windows],
        ACC_TYPE.name: call.types[-1],
    }
    return {a.name: known[a.name] for a in call.kind.attributes if a.name in known}


def _pool(draw: Draw, call: Call) -> Results:
    attributes = _attributes(call, [_window(draw, call, size) for size in call.shape[1:3]])
    attributes |= {o.name: draw.zero_point(call.dtype) for o in call.kind.inputs if o.zero_point}
    operand = draw.operand(call.dtype, call.shape, nan_domain(call))
    return draw.apply(call, operand, **attributes, **nan_mode(call))


def _bias(draw: Draw, call: Call, channels: int) -> Tensor:
    dtype = call.types[2]
    shape = (1 if call.variant == "mixed" and draw.coin() else channels,)
    return draw.constant(dtype, shape, None if dtype.floating else Domain(-(2**16), 2**16))


def _convolution(draw: Draw, call: Call) -> Results:
    (input_type, weight_type, *_), (_, *sizes, depth) = call.types, call.shape
    choose = _transposed_window if call.kind == "transpose_conv2d" else _window
    windows = [choose(draw, call, size) for size in sizes]
    kernel = [window.kernel for window in windows]
    shape: Shape
    if call.kind == "depthwise_conv2d":
        shape = (*kernel, depth, draw.between(1, 3))
        channels, terms = depth * shape[-1], math.prod(kernel)
    else:
        shape = (draw.size(call), *kernel, depth)
        channels, terms = shape[0], math.prod(shape[1:])
    input_zp, weight_zp = draw.zero_point(input_type), draw.zero_point(weight_type)
    domain = product_domain(weight_type, weight_zp, input_type, terms)
    return draw.apply(
        call,
        draw.operand(input_type, call.shape),
        draw.constant(weight_type, shape, domain),
        _bias(draw, call, channels),
        **_attributes(call, windows),
        input_zp=input_zp,
        weight_zp=weight_zp,
        local_bound=draw.coin(),
    )


def _sampling(draw: Draw, variant: str, size: int) -> tuple[int, int, int, int]:
    """The scale's numerator and denominator, the offset and the border, along one axis."""
    small = draw.between(1, 4)
    large = draw.between(small + 1, _MOST_GROWTH * small)
    shrinks = variant == "down" or (variant == "shifted" and draw.coin())
    n, d = (small, large) if shrinks else (large, small)
    offset = border = 0
    if variant == "shifted":
        offset, border = draw.between(-n, min(n, (size - 1) * n)), draw.between(0, n - 1)
    return n, d, offset, border - resize_reach(size, n, offset, border) % d


def _resize(draw: Draw, call: Call) -> Results:
    y, x = (_sampling(draw, call.variant, size) for size in call.shape[1:3])
    return draw.apply(
        call,
        draw.operand(call.dtype, call.shape),
        (*y[:2], *x[:2]),
        offset=(y[2], x[2]),
        border=(y[3], x[3]),
        mode=call.types[-1],
    )


def _suits_resize(call: Call) -> bool:
    return (max(call.shape[1:3]) + 1) * _MOST_GROWTH < MAX_RESIZE_SIZE


POOL = Recipe(_pool, (PLAIN, "padded", "strided", "mixed"))
CONVOLUTION = Recipe(_convolution, (*POOL.variants, "dilated"))
TRANSPOSED_CONVOLUTION = Recipe(_convolution, (*POOL.variants, "cropped"))
RESIZE = Recipe(_resize, ("up", "down", "shifted"), _suits_resize)
