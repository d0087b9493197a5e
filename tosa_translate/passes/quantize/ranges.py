"""Gathers the extreme values of a tensor, and chooses the range that loses least."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...ir.dtypes import I8, DType
from ...ir.graph import Shape
from ...ir.packing import Array
from .encoding import HUGE

_MOST_CHANNELS = 8192
_COUNTED = 16  # samples, in which the zeros are counted
_CANDIDATES = np.exp2(np.arange(-64, 49) / 32)
"""Ends of a range, relative to the most extreme value seen."""
_TAIL = 8
_MARGIN = 2.0
_MOST_HIDDEN = 4


def channels_of(shape: Shape) -> int:
    """Those that are told apart."""
    return shape[-1] if shape and shape[-1] <= _MOST_CHANNELS else 1


def channel_means(values: Array) -> Array:
    rows = values.reshape(-1, values.shape[-1]).astype(np.float32, copy=False)
    return np.asarray(np.full(len(rows), 1 / len(rows), np.float32) @ rows)


class Extremes:
    """The greatest and least values of each channel, in memory that no number of samples raises."""

    def __init__(self, shape: Shape) -> None:
        self.channels = channels_of(shape)
        rows = math.prod(shape) // self.channels
        # Each sample gives the extremes of this many interleaved groups of its rows.
        most = min(rows, max(16, 1024 // self.channels))
        self._groups = max(n for n in range(1, most + 1) if rows % n == 0)
        self.hidden = min(rows / self._groups, _MOST_HIDDEN)  # values near each group's extreme
        self._kept = max(32, 4096 // self.channels)
        self._sides: tuple[list[Array], list[Array]] = [], []  # the least, negated; the greatest
        self._samples = self._nonzero = 0
        self.is_whole = True  # only whole numbers were seen, as in a mask
        self.has_fills = np.zeros(2, bool)  # that were left out, on each side

    def add(self, values: Array) -> bool:
        """False if there is a NaN."""
        rows = values.reshape(-1, self._groups * self.channels)
        self._sides[0].append(-rows.min(0))
        self._sides[1].append(highs := rows.max(0))
        self._samples += 1
        self.is_whole = self.is_whole and all(np.array_equal(a, np.rint(a)) for a in (highs, rows))
        if self._samples <= _COUNTED:
            self._nonzero += int(np.count_nonzero(rows != 0))
        if len(self._sides[0]) * self._groups > 2 * self._kept:
            self.tails()
        return not np.isnan(highs).any()

    @property
    def rounded(self) -> float:
        """About how many values were seen that are not 0, which is exact in any encoding."""
        return self._nonzero * max(1, self._samples / _COUNTED)

    def tails(self) -> list[Array]:
        """The negative extremes, negated, and the positive ones, as [value, channel]."""
        for side in self._sides:
            if len(side) > 1 or side[0].ndim == 1:
                merged = np.concatenate([part.reshape(-1, self.channels) for part in side])
                if (surplus := len(merged) - self._kept) > 0:
                    merged = np.partition(merged, surplus, axis=0)[surplus:]
                side[:] = [merged.astype(np.float32).clip(-HUGE, HUGE)]
        return [side[0] for side in self._sides]

    def peaks(self) -> tuple[Array, Array]:
        """The greatest of each tail, and how far other inputs will go, as [side, channel]."""
        tails = np.array(self.tails(), np.float64)
        peaks = tails.max(1)
        # A channel that was hardly ever on has not shown its size. It may be like the others.
        unknown = (tails == 0).mean(1) * np.quantile(peaks, 0.75, axis=1, keepdims=True)
        expected = peaks + _MARGIN * (peaks - tails.mean(1))
        return peaks, np.where(unknown > 0, np.maximum(expected, unknown), expected)


def best_range(
    tails: Sequence[Array], rounded: float, dtype: DType, weights: Array
) -> tuple[float, float]:
    """Weighs the rounding error of `rounded` values against the error of clipping the tails.

    `weights` says how much an error counts in each channel.
    """
    (lows, below), (highs, above) = (_clipping_errors(tail, weights) for tail in tails)
    widths = lows[:, None] + highs if dtype is I8 else 2 * np.maximum(lows[:, None], highs)
    rounding = rounded * (widths / 2**dtype.bits) ** 2 / 12
    errors = rounding + below[:, None] + above
    low, high = np.unravel_index(np.argmin(errors), errors.shape)
    return -float(lows[low]), float(highs[high])


def _clipping_errors(tail: Array, weights: Array) -> tuple[Array, Array]:
    """Candidates for one end of the range, and the sum of squared errors for each.

    Other inputs will exceed the samples' maximum. The gaps between the greatest values tell by how
    much, if the tail is exponential; they are 0 where something saturates.
    """
    weights = np.broadcast_to(weights / weights.mean(), tail.shape)
    order = np.argsort(-tail.ravel(), kind="stable")
    values, each = tail.ravel()[order].astype(np.float64).clip(0), weights.ravel()[order]
    ends = values[0] * _CANDIDATES
    beyond = np.searchsorted(-values, -ends)
    moments = (np.concatenate([[0], np.cumsum(each * values**n)]) for n in (0, 1, 2))
    counts, sums, squares = (moment[beyond] for moment in moments)
    seen = np.maximum(squares - 2 * ends * sums + counts * ends**2, 0)
    top = values[: _TAIL + 1]
    decay = max(float(np.mean(top[:-1] - top[-1])) if len(top) > 1 else values[0], 1 / HUGE)
    unseen = 2 * decay**2 * np.exp(np.minimum(values[0] - ends, 0) / decay)
    return ends, seen + unseen * each[: _TAIL + 1].mean()
