"""A function of one quantized tensor, as a table."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ....ir.dtypes import I8, I16
from ....ir.packing import Array
from ....lowerings.fixed_point import interpolate
from ....lowerings.table_lookups import look_up_wide, without_fraction
from ...tracing.tracer import tracer
from ...tracing.value import Value
from ..encodings import Encoded, Encoding, rounded

ENTRIES = 256
_SEGMENTS = 512  # of a table of 16 bits

RealFunction = Callable[[Value], Value]


def look_up(x: Value, entries: Value) -> Value:
    """`entries` are known, have 8 or 32 bits, and start at the lower bound of `x`."""
    assert entries.array is not None
    low = x.bounds[0]
    if x.array is not None:
        return Value.of(entries.array[x.array.astype(np.int64) - low])
    is_held_so = x.held is I8 and low == x.offset - 128
    index = x.tensor if is_held_so else (x.astype(np.int32) - (low + 128)).astype(np.int8).tensor
    held = entries.array.astype(np.int64) - entries.offset
    if entries.held is not I8:
        return Value(look_up_wide(tracer(), index, held), entries.dtype, entries.bounds)
    is_identity = np.array_equal(held, np.arange(ENTRIES) - 128)
    return Value(index if is_identity else tracer().table(index, held), entries.dtype, None)


def tabulated(x: Encoded, function: Callable[[Encoded], Value]) -> Value:
    """For 8 bits, the function is computed now, at every value."""
    if x.value.held is not I8:
        return function(x)
    low = x.value.bounds[0]
    arguments = np.minimum(np.arange(low, low + ENTRIES), x.encoding.range[1])
    return look_up(x.value, function(x.holding(x.value.like(arguments))))


def _in_f32(function: RealFunction, points: Array) -> Array:
    """Rounded correctly, as a C library does nearly always, and numpy does not."""
    return np.asarray(function(Value.of(points, np.float64)).array, np.float32)


def sampled(x: Encoded, function: RealFunction, result: Encoding) -> Value:
    """By a table that TFLite fills from a function of f32."""

    def at(x: Encoded) -> Value:
        real = _in_f32(function, np.asarray(x.real().array)) * (1 / result.scale)
        steps = rounded(np.nan_to_num(real)) + result.zero_point
        return Value.of(steps.clip(*result.range), result.dtype)

    if x.value.held is I8:
        return tabulated(x, at)
    return interpolated(x.value, segments_of(function, x.encoding, result))


def segments_of(function: RealFunction, argument: Encoding, result: Encoding) -> Array:
    """The 513 entries for 16 bits. Each is moved by half the error in the middle of its segment."""

    def extent(encoding: Encoding) -> Array:
        return encoding.scale * (np.array(I16.range, np.float32) - encoding.zero_point)

    def steps_at(points: Array) -> Array:
        values = _in_f32(function, points)
        return np.asarray(np.nan_to_num(values * (65536 / np.diff(extent(result)))))

    low, high = extent(argument)
    width = (high - low) / _SEGMENTS
    starts = low + np.arange(_SEGMENTS + 1, dtype=np.float32) * width
    exact, middles = steps_at(starts), rounded(steps_at(starts[:-1] + width / 2))
    entries = rounded(exact[:-1])
    errors = rounded((exact[1:] + entries.astype(np.float32)) / 2) - middles
    last = rounded(steps_at(np.array([high])))
    return np.asarray(np.append(entries - rounded(errors / 2), last).clip(*I16.range))


def interpolated(x: Value, entries: Array) -> Value:
    """From 16 bits to 16."""
    b = tracer()
    return Value(without_fraction(b, interpolate(b, x.tensor, entries)), x.dtype, None)
