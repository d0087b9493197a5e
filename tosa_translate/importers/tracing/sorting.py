"""The greatest elements along an axis, in order. Of equal ones, the first comes first."""

from __future__ import annotations

import math

import numpy as np

from ...ops.context import need
from .control import Values, scan
from .elementwise import is_nan
from .indexing import take_along_axis
from .layout import arange
from .reduction import neutral, reduce
from .value import Value, where

_MOST_PAIRS = 1 << 22  # that are compared at once


def top_k(x: Value, k: int, axis: int, *, largest: bool = True) -> tuple[Value, Value]:
    """Their values, and their positions in int32. NaN counts as infinity."""
    rows = x.moveaxis(axis, -1)
    size = rows.shape[-1]
    need(0 <= k <= size, f"k must be from 0 to {size}, and is {k}")
    keys = rows.reshape(math.prod(rows.shape[:-1]), size)
    keys = where(is_nan(keys), math.inf, keys) if x.is_float else keys
    choose = _by_ranks if keys.size * size <= _MOST_PAIRS or not k else _one_by_one
    positions = choose(keys, k, largest).within(0, size - 1)
    positions = positions.reshape(*rows.shape[:-1], k).moveaxis(-1, axis)
    return take_along_axis(x, positions, axis), positions


def _by_ranks(keys: Value, k: int, largest: bool) -> Value:
    """An element's rank is the number of those that come before it."""
    order, own, other = arange(keys.shape[1]), keys.unsqueeze(2), keys.unsqueeze(1)
    better, worse = (other, own) if largest else (own, other)
    comes_before = where(order < order.unsqueeze(1), better >= worse, better > worse)
    ranks = reduce("sum", comes_before.astype(np.int32), [2])
    return reduce("sum", where(ranks.equals(arange(k)), order.unsqueeze(1), 0), [1])


def _one_by_one(keys: Value, k: int, largest: bool) -> Value:
    reduction, order = "max" if largest else "min", arange(keys.shape[1])

    def step(_: Value, state: Values) -> tuple[Values, Values]:
        (is_left,) = state
        best = reduce(reduction, where(is_left, keys, neutral(reduction, keys)), [1])
        position = reduce("min", where(is_left & keys.equals(best), order, order.size - 1), [1])
        return [is_left & ~order.equals(position)], [position]

    _, (positions,) = scan(step, [Value.full(keys.shape, True, bool)], k)
    return positions.squeeze(2).mT
