"""Resize, along one axis and then along the other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....ir.packing import Array
from ...kernel import Call, Function, kernel
from ...storage import array_dtype, converted, working_dtype


class _Samples(NamedTuple):
    """Each output of an axis lies `remainder / unit` of the way from input `low` to `high`."""

    axis: int
    low: Array
    high: Array
    remainder: Array
    unit: int


def _samples(call: Call, axis: int) -> _Samples:
    unit, step = call.numbers("scale")[2 * axis - 2 : 2 * axis]
    positions = np.arange(call.shape[axis]) * step + call.numbers("offset")[axis - 1]
    index, remainder = np.divmod(positions, unit)
    last = call.shapes[0][axis] - 1
    return _Samples(axis, index.clip(0, last), (index + 1).clip(0, last), remainder, unit)


@kernel("resize")
def resize(call: Call) -> Function:
    # The axis that grows less goes first, so that nothing between is larger than both ends.
    order = sorted((2, 1), key=lambda axis: call.shape[axis] / call.shapes[0][axis])
    axes = [_samples(call, axis) for axis in order]
    if call.op.attributes["mode"] == "NEAREST_NEIGHBOR":
        first, second = (np.where(2 * s.remainder >= s.unit, s.high, s.low) for s in axes)
        return lambda x, *_: x.take(first, order[0]).take(second, order[1])
    working, target = working_dtype(call.dtype), array_dtype(call.dtype)

    def weights(samples: _Samples, share: Array) -> Array:
        share = share if call.dtype.is_integer else share / samples.unit
        return share.astype(working).reshape(-1, *[1] * (3 - samples.axis))

    shares = [(weights(s, s.unit - s.remainder), weights(s, s.remainder)) for s in axes]

    def bilinear(x: Array, *_: Array) -> Array:
        x = converted(x, working)
        for samples, (of_low, of_high) in zip(axes, shares, strict=True):
            x, high = x.take(samples.low, samples.axis), x.take(samples.high, samples.axis)
            x *= of_low
            high *= of_high
            x += high
        return converted(x, target)

    return bilinear
