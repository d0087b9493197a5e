"""Joining, padding and choosing elements by positions that are known."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from ...ir.graph import Shape, Tensor
from ...ir.packing import Array
from ...lowerings import rearranging
from ...ops.context import need
from ...ops.shape_functions import around_axis, replaced
from ...support.limits import MAX_FOLDED_ELEMENTS
from .tracer import tracer
from .value import Operand, Value, alike, move

_FOLDED_INTO: dict[str, Callable[[Array, int], Array]] = {
    "edge": lambda positions, size: positions.clip(0, size - 1),
    "reflect": lambda positions, size: size - 1 - abs(positions % max(2 * size - 2, 1) - size + 1),
    "symmetric": lambda positions, size: np.minimum(
        positions % (2 * size), ~positions % (2 * size)
    ),
    "wrap": lambda positions, size: positions % size,
}


def concat(parts: Sequence[Value], axis: int) -> Value:
    axis = parts[0].axis(axis)
    parts = [part for part in alike(*parts) if part.size] or parts
    others = {replaced(part.shape, part.axis(axis)) for part in parts}
    need(len(others) == 1, "its inputs must agree in all but the axis")
    shape = replaced(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
    return move(
        shape, lambda *x: np.concatenate(x, axis), lambda *x: tracer().concat(x, axis), *parts
    )


def squeeze(x: Value, axes: Sequence[int]) -> Value:
    """Without axes, all of size 1 go."""
    gone = {x.axis(axis) for axis in axes} or {i for i, size in enumerate(x.shape) if size == 1}
    need(all(x.shape[axis] == 1 for axis in gone), "only an axis of size 1 can be squeezed")
    return x.reshape(*(size for axis, size in enumerate(x.shape) if axis not in gone))


def stack(parts: Sequence[Value], axis: int) -> Value:
    return concat([part.unsqueeze(axis) for part in parts], axis)


def split(x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
    need(sum(sizes) == x.shape[x.axis(axis)], "the parts must add up to the axis")
    ends = np.cumsum(sizes).tolist()
    return [x.slice(axis, end - size, size) for end, size in zip(ends, sizes, strict=True)]


def split_evenly(x: Value, axis: int, count: int) -> list[Value]:
    tracer().expect_work(count)
    return split(x, axis, [x.shape[axis] // count] * count)


def flip(x: Value, axis: int) -> Value:
    def emit(x: Tensor) -> Tensor:
        return tracer().create("reverse", x, axis=axis)

    axis = x.axis(axis)
    if x.shape[axis] == 1:
        return x
    return move(x.shape, lambda x: np.flip(x, axis), emit, x, is_view=True)


def tile(x: Value, repeats: Sequence[int]) -> Value:
    need(min(repeats, default=0) >= 0, "repeats must not be negative")
    shape = tuple(size * count for size, count in zip(x.shape, repeats, strict=True))
    if all(size == 1 or count == 1 for size, count in zip(x.shape, repeats, strict=True)):
        return x.broadcast_to(shape)
    return move(
        shape, lambda x: np.tile(x, repeats), lambda x: tracer().create("tile", x, repeats), x
    )


def repeat(x: Value, axis: int, count: int) -> Value:
    """Each element so many times in a row."""
    before, size, after = around_axis(x.shape, axis := x.axis(axis))
    if count == 1:
        return x
    spread = x.reshape(before, size, 1, after).broadcast_to((before, size, count, after))
    return spread.reshape(*replaced(x.shape, axis, size * count))


def strided(x: Value, axis: int, positions: range) -> Value:
    if positions.step < 0 and len(positions) > 1:
        return flip(strided(x, axis, positions[::-1]), axis)
    if positions.step == 1 or len(positions) <= 1:
        return x.slice(axis, positions.start if positions else 0, len(positions))
    if len(positions) == 2:
        return concat([x.slice(axis, position, 1) for position in positions], axis)
    axis = x.axis(axis)
    index = (*[slice(None)] * axis, slice(positions.start, positions.stop, positions.step))

    def emit(x: Tensor) -> Tensor:
        indices = positions.start + positions.step * counted(len(positions))
        return rearranging.take(tracer(), x, axis, indices)

    return move(replaced(x.shape, axis, len(positions)), lambda x: x[index], emit, x, is_view=True)


def sliced(x: Value, axis: int, positions: Array, most_slices: float) -> Value | None:
    """As `numpy.take` of a list, without a gather. None if that takes too many slices."""
    steps = np.diff(positions)
    if len(positions) > 1 and steps.min() == steps.max():
        first, step = int(positions[0]), int(steps[0])
        if step:
            return strided(x, axis, range(first, first + step * len(positions), step))
        return repeat(x.slice(axis, first, 1), axis, len(positions))
    if (breaks := int(np.count_nonzero(steps != 1))) >= most_slices:
        return None
    tracer().expect_work(breaks)
    return concat([x.slice(axis, *run) for run in rearranging.runs_of(positions)], axis)


def pad(x: Value, amounts: dict[int, tuple[int, int]], value: Operand = 0) -> Value:
    """`amounts` has what goes before and after, for some axes. A negative amount crops."""
    fill, pairs = x.like(value).reshape(1), [(0, 0)] * x.ndim
    for axis, (before, after) in amounts.items():
        pairs[x.axis(axis)] = max(before, 0), max(after, 0)
    shape = tuple(size + sum(pair) for size, pair in zip(x.shape, pairs, strict=True))
    if shape == x.shape:
        pass
    elif not x.size:
        x = fill.broadcast_to(shape)
    elif fill.is_known:
        x = move(
            shape,
            lambda x, fill: np.pad(x, pairs, constant_values=fill[0]),
            lambda x, fill: tracer().pad(x, dict(enumerate(pairs)), fill),
            x,
            fill,
        )
    else:
        for axis, pair in enumerate(pairs):
            first, last = (fill.broadcast_to(replaced(x.shape, axis, size)) for size in pair)
            x = concat([first, x, last], axis)
    for axis, (before, after) in amounts.items():
        if min(before, after) < 0:
            x = x.slice(axis, -min(before, 0), x.shape[axis] + min(before, 0) + min(after, 0))
    return x


def pad_with_elements(x: Value, amounts: dict[int, tuple[int, int]], mode: str) -> Value:
    """`mode` is numpy's: edge, reflect, symmetric or wrap. Cropping comes first."""
    x = pad(x, {axis: (min(before, 0), min(after, 0)) for axis, (before, after) in amounts.items()})
    for axis, pair in amounts.items():
        size, (before, after) = x.shape[axis], (max(amount, 0) for amount in pair)
        positions = _FOLDED_INTO[mode](counted(before + size + after) - before, size)
        parts = positions[:before], positions[before : before + size], positions[before + size :]
        slices = [sliced(x, x.axis(axis), part, np.inf) for part in parts if len(part)]
        x = concat([part for part in slices if part is not None] or [x], axis)
    return x


def dilate(x: Value, axis: int, step: int) -> Value:
    """Zeros go between its elements, which then lie `step` apart."""
    before, size, after = around_axis(x.shape, axis)
    if step == 1 or size == 1:
        return x
    spread = pad(x.reshape(1, before, size, after), {3: (0, (step - 1) * after)})
    spread = spread.reshape(*replaced(x.shape, axis, size * step))
    return spread.slice(axis, 0, (size - 1) * step + 1)


def need_room_for(count: int, noun: str) -> None:
    """Before an array is made. A count from a model may be absurd."""
    need(count <= MAX_FOLDED_ELEMENTS, f"it takes over {MAX_FOLDED_ELEMENTS:,} {noun}")


def zero_biases(shape: Shape, dtype: DTypeLike) -> Value:
    """Stored as a model's own would be, where `Value.full` gives one number and a broadcast."""
    need_room_for(math.prod(shape), "biases")
    return Value.of(np.zeros(shape, dtype))


def counted(count: int) -> Array:
    """0, 1, 2, ..."""
    need_room_for(count, "positions")
    return np.arange(count)


def arange(count: int) -> Value:
    return Value.of(counted(count), np.int32)
