"""Pools. A window is reduced along one axis and then along the other."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....ir.dtypes import I32
from ....ir.packing import Array
from ...checks import require_partial_sums
from ...kernel import Call, Function, kernel
from ...storage import along, array_dtype, converted, padder, reduced, working_dtype
from ..elementwise import extremum


def _pool(call: Call, ufunc: np.ufunc, fill: Any, dtype: Any) -> Function:
    """Reduces each window of the input, which is padded with `fill`."""
    window, stride, pad = map(call.numbers, ("kernel", "stride", "pad"))
    padded = padder(call.shapes[0], (0, 0, *pad, 0, 0), dtype)

    def reduce_along(x: Array, axis: int) -> Any:
        windows = sliding_window_view(x, window[axis - 1], axis)
        return reduced(ufunc, windows[along(axis, np.s_[:: stride[axis - 1]])], -1)

    def pool(x: Array) -> Any:
        x = padded(x, fill) if any(pad) else converted(x, dtype)
        return reduce_along(reduce_along(x, 1), 2)

    return pool


@kernel("max_pool2d", "max_pool2d_adaptive")
def max_pool(call: Call) -> Function:
    ufunc, target = extremum(call, greatest=True), array_dtype(call.dtype)
    fill = call.dtype.range[0] if call.dtype.is_integer else np.nan if ufunc is np.fmax else -np.inf
    pool = _pool(call, ufunc, fill, working_dtype(call.dtype))
    return lambda x, *_: converted(pool(x), target)


def _counts(call: Call) -> Any:
    """How many elements of each window are no padding, as [OH, OW, 1]."""
    window, stride, pad = map(call.numbers, ("kernel", "stride", "pad"))
    counts = []
    for i in range(2):
        starts = np.arange(call.shape[i + 1]) * stride[i] - pad[2 * i]
        counts.append(np.minimum(starts + window[i], call.shapes[0][i + 1]) - starts.clip(0))
    return np.outer(*counts)[..., None]


def _check_partial_sums(call: Call, x: Array) -> None:
    window, stride, pad = map(call.numbers, ("kernel", "stride", "pad"))
    padded = padder(x.shape, (0, 0, *pad, 0, 0), np.int32)
    centered = padded(x.astype(np.int32) - call.zero_point("input_zp"), 0)
    windows = sliding_window_view(centered, window, (1, 2))[:, :: stride[0], :: stride[1]]
    require_partial_sums((windows[..., row, :] for row in range(window[0])), I32)


@kernel("avg_pool2d", "avg_pool2d_adaptive")
def average_pool(call: Call) -> Function:
    counts, dtype, target = _counts(call), call.dtype, array_dtype(call.dtype)
    if not dtype.is_integer:
        add_floats = _pool(call, np.add, 0, working_dtype(dtype))
        divisors = counts.astype(working_dtype(dtype))
        return lambda x, *_: converted(add_floats(x) / divisors, target)
    may_overflow = int(counts.max()) << dtype.bits > 2**31
    add = _pool(call, np.add, 0, np.int64 if may_overflow else np.int32)
    offsets, output_zp = counts * call.zero_point("input_zp"), call.zero_point("output_zp")
    # The specification divides by a multiplier and a shift, which is not always the nearest.
    bits = np.frexp(counts - 1)[1].astype(np.int64)
    multiplier, shift = ((2**30 + 1) << bits) // counts, 30 + bits
    half = 1 << shift - 1

    def average(x: Array, *_: Array) -> Any:
        if may_overflow:
            _check_partial_sums(call, x)
        sums = converted(add(x), np.int64)
        sums -= offsets
        sums *= multiplier
        sums += half
        sums >>= shift
        sums += output_zp
        return sums.clip(*dtype.range, out=sums).astype(target)

    return average
