"""Generators for convolutions, pools and resize."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..ir.attributes import ACC_TYPE
from ..ir.graph import Shape, Tensor
from ..ops.window import MAX_RESIZE_SIZE, reach, resize_reach, transposed_size
from .computing import nan_domain, nan_mode, product_domain
from .sampler import PLAIN, Call, Domain, Generator, Results, Sampler

_TRIES = 50
_MOST_GROWTH = 3  # of a resized axis


class _Window(NamedTuple):
    """Along one axis."""

    kernel: int
    before: int = 0
    after: int = 0
    stride: int = 1
    dilation: int = 1


def _any_window(sampler: Sampler, call: Call) -> _Window:
    variant = call.variant
    if variant == "mixed":
        dilation = sampler.between(1, 2) if call.kind.endswith(("conv2d", "conv3d")) else 1
        pads = sampler.between(0, 2), sampler.between(0, 2)
        return _Window(sampler.between(1, 4), *pads, sampler.between(1, 3), dilation)
    before, after = sampler.random.sample(range(3), 2) if variant == "padded" else (0, 0)
    return _Window(
        sampler.between(1 if variant == "strided" else 2, 4 if variant == "strided" else 3),
        before,
        after,
        sampler.between(2, 3) if variant == "strided" else 1,
        sampler.between(2, 3) if variant == "dilated" else 1,
    )


def _fits(call: Call, size: int, window: _Window) -> bool:
    kernel, before, after, stride, dilation = window
    if "pool" in call.kind and max(before, after) >= kernel:
        return False
    distance = reach(size, kernel, before, after, dilation)
    return distance >= 0 and distance % stride == 0


def _window(sampler: Sampler, call: Call, size: int) -> _Window:
    for _ in range(_TRIES):
        if _fits(call, size, window := _any_window(sampler, call)):
            return window
    return _Window(1, dilation=window.dilation)  # the axis is too short for more


def _transposed_window(sampler: Sampler, call: Call, size: int) -> _Window:
    window = _any_window(sampler, call)
    if call.variant in ("cropped", "mixed") and window.kernel > 1:
        before, after = (
            -sampler.between(1, window.kernel - 1),
            sampler.between(1 - window.kernel, 1),
        )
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


def _pool(sampler: Sampler, call: Call) -> Results:
    attributes = _attributes(call, [_window(sampler, call, size) for size in call.shape[1:3]])
    attributes |= {o.name: sampler.zero_point(call.dtype) for o in call.kind.inputs if o.zero_point}
    operand = sampler.operand(call.dtype, call.shape, nan_domain(call))
    return sampler.apply(call, operand, **attributes, **nan_mode(call))


def _bias(sampler: Sampler, call: Call, channels: int) -> Tensor:
    dtype = call.types[2]
    shape = (1 if call.variant == "mixed" and sampler.coin() else channels,)
    return sampler.constant(dtype, shape, None if dtype.floating else Domain(-(2**16), 2**16))


def _convolution(sampler: Sampler, call: Call) -> Results:
    (input_type, weight_type, *_), (_, *sizes, depth) = call.types, call.shape
    choose = _transposed_window if call.kind == "transpose_conv2d" else _window
    windows = [choose(sampler, call, size) for size in sizes]
    kernel = [window.kernel for window in windows]
    shape: Shape
    if call.kind == "depthwise_conv2d":
        shape = (*kernel, depth, sampler.between(1, 3))
        channels, terms = depth * shape[-1], math.prod(kernel)
    else:
        shape = (sampler.size(call), *kernel, depth)
        channels, terms = shape[0], math.prod(shape[1:])
    input_zp, weight_zp = sampler.zero_point(input_type), sampler.zero_point(weight_type)
    domain = product_domain(weight_type, weight_zp, input_type, terms)
    return sampler.apply(
        call,
        sampler.operand(input_type, call.shape),
        sampler.constant(weight_type, shape, domain),
        _bias(sampler, call, channels),
        **_attributes(call, windows),
        input_zp=input_zp,
        weight_zp=weight_zp,
        local_bound=sampler.coin(),
    )


def _sampling(sampler: Sampler, variant: str, size: int) -> tuple[int, int, int, int]:
    """The scale's numerator and denominator, the offset and the border, along one axis."""
    small = sampler.between(1, 4)
    large = sampler.between(small + 1, _MOST_GROWTH * small)
    shrinks = variant == "down" or (variant == "shifted" and sampler.coin())
    n, d = (small, large) if shrinks else (large, small)
    offset = border = 0
    if variant == "shifted":
        offset, border = sampler.between(-n, min(n, (size - 1) * n)), sampler.between(0, n - 1)
    return n, d, offset, border - resize_reach(size, n, offset, border) % d


def _resize(sampler: Sampler, call: Call) -> Results:
    y, x = (_sampling(sampler, call.variant, size) for size in call.shape[1:3])
    return sampler.apply(
        call,
        sampler.operand(call.dtype, call.shape),
        (*y[:2], *x[:2]),
        offset=(y[2], x[2]),
        border=(y[3], x[3]),
        mode=call.types[-1],
    )


def _accepts_resize(call: Call) -> bool:
    return (max(call.shape[1:3]) + 1) * _MOST_GROWTH < MAX_RESIZE_SIZE


POOL = Generator(_pool, (PLAIN, "padded", "strided", "mixed"))
CONVOLUTION = Generator(_convolution, (*POOL.variants, "dilated"))
TRANSPOSED_CONVOLUTION = Generator(_convolution, (*POOL.variants, "cropped"))
RESIZE = Generator(_resize, ("up", "down", "shifted"), _accepts_resize)
