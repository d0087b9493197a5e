"""Measures how well a tensor agrees with others, in each layout that could relate them."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..ir.graph import Shape, Tensor
from ..ir.packing import Array
from .difference import channels_to_fit, float_errors, needs_fit
from .trace import Trace

_PROBED = 2048
"""The elements by which a candidate is judged."""

_MOST_AXES, _MOST_LAYOUTS = 6, 24
_MOST_REMEMBERED = 128
_EXACT = 300.0  # dB


class Layout(NamedTuple):
    """How the elements of one tensor come into the order of another.

    The arrays have a leading axis for the sample, which `shape` leaves out.
    """

    view: Shape  # what it is reshaped to first
    perms: tuple[int, ...]  # none for a plain reshape

    def applied(self, array: Array, shape: Shape) -> Array:
        if self.perms and array[0].size == math.prod(self.view):
            array = array.reshape(-1, *self.view).transpose(0, *(axis + 1 for axis in self.perms))
        return array.reshape(-1, *shape) if array[0].size == math.prod(shape) else array

    @property
    def inverse(self) -> Layout:
        view = tuple(self.view[axis] for axis in self.perms)
        return Layout(view, tuple(map(self.perms.index, range(len(self.perms)))))


class Match(NamedTuple):
    """A tensor of the original model, and the layout that brings the derived tensor to it."""

    tensor: Tensor
    layout: Layout
    snr: float


class Prober:
    """It judges all candidates for a tensor at once, since numpy costs most by the call."""

    def __init__(self, derived: Trace, original: Trace) -> None:
        self._derived, self._original = derived, original
        self._probed: dict[Hashable, Array] = {}

    def ratios(self, tensor: Tensor, others: Sequence[Tensor]) -> dict[Tensor, list[float]]:
        """For each of the `others`, which have its size, the ratio in each of their `layouts`."""
        ours = self._derived.array(tensor)
        picked = ours.reshape(-1)[_picked(ours.shape)]
        alike: dict[Hashable, dict[Tensor, Array]] = defaultdict(dict)
        for other in others:
            values = self._values(other, tensor, ours.shape)
            alike[other.dtype, values.dtype][other] = values
        found: dict[Tensor, list[float]] = {}
        for group in alike.values():
            got = self._derived.numbers(tensor, picked, like=next(iter(group)))
            expected = np.concatenate(list(group.values()))
            with np.errstate(all="ignore"):
                ratios = iter(_ratios(got, expected).tolist())
            found |= {t: list(itertools.islice(ratios, len(each))) for t, each in group.items()}
        return found

    def _values(self, other: Tensor, like: Tensor, shape: Shape) -> Array:
        """Those that meet the picked ones, as [layout, row, channel]."""
        if (key := (other, like.dtype, shape)) not in self._probed:
            if len(self._probed) == _MOST_REMEMBERED:
                del self._probed[next(iter(self._probed))]
            theirs = self._original.array(other)
            values = theirs.reshape(-1)[_positions(shape, theirs.shape)]
            self._probed[key] = self._original.numbers(other, values, like)
        return self._probed[key]


@functools.lru_cache(_MOST_REMEMBERED)
def _picked(shape: Shape) -> Array:
    """Flat positions, as [row, channel]."""
    size = math.prod(shape)
    channels = channels_to_fit(shape, min(size, _PROBED))
    rows = np.arange(min(size, _PROBED) // channels)
    if size > _PROBED:
        rows = rows * 2654435761 % (size // channels)  # a prime, so that they scatter
    return np.asarray(rows[:, None] * channels + np.arange(channels))


@functools.lru_cache(_MOST_REMEMBERED)
def _positions(shape: Shape, target: Shape) -> Array:
    """Where each layout puts the picked elements."""
    picked = _picked(shape)
    found = [picked]
    for view, perms in layouts(shape, target)[1:]:
        index = np.unravel_index(picked, view)
        sizes = [view[axis] for axis in perms]
        found.append(np.ravel_multi_index([index[axis] for axis in perms], sizes))
    return np.stack(found)


def _ratios(got: Array, expected: Array) -> Array:
    """In dB, of one [row, channel] against each of many."""
    is_fitted, got_is_integer = needs_fit(got, expected), got.dtype.kind != "f"
    got, expected = got[None].astype(np.float64), expected.astype(np.float64, copy=False)
    if is_fitted:
        return _explained(got, expected) if got_is_integer else _explained(expected, got)
    errors, signal = float_errors(got, expected), _finite(expected)
    noise = np.einsum("krc,krc->k", errors, errors)
    ratios = 10 * np.log10(np.einsum("krc,krc->k", signal, signal) / noise)
    return np.where(noise == 0, np.inf, np.where(np.isnan(ratios), -np.inf, ratios))


def _explained(integers: Array, reals: Array) -> Array:
    """What a line for each channel gains over its mean, which any two tensors would reach."""
    rows = reals.shape[1]
    x, y = integers - integers.sum(1, keepdims=True) / rows, _finite(reals)
    spread = np.einsum("krc,krc->k", y, y) - np.square(np.ones(rows) @ y).sum(1) / rows
    covariance = np.einsum("...rc,...rc->...c", x, y).clip(0)
    variance = np.einsum("krc,krc->kc", x, x).clip(1e-9)
    left = spread - (covariance**2 / variance).sum(1)
    ratios = 10 * np.log10(spread / left.clip(0))
    return np.where(covariance.any(1) & (spread > 0), np.fmin(ratios, _EXACT), 0.0)


def _finite(values: Array) -> Array:
    return values if np.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0)


@functools.lru_cache(_MOST_REMEMBERED)
def layouts(shape: Shape, target: Shape) -> list[Layout]:
    """A reshape, and then the transposes before or after one."""
    return [Layout((), ()), *itertools.islice(_transposes(shape, target), _MOST_LAYOUTS)]


def _transposes(shape: Shape, target: Shape) -> Iterator[Layout]:
    ours, theirs = (tuple(size for size in sizes if size != 1) for sizes in (shape, target))
    if (rank := max(len(ours), len(theirs))) > _MOST_AXES:
        return
    for perms in list(itertools.permutations(range(rank)))[1:]:
        if len(ours) < rank:
            yield Layout(tuple(theirs[perms.index(axis)] for axis in range(rank)), perms)
        elif sorted(ours) != sorted(theirs) or tuple(ours[axis] for axis in perms) == theirs:
            yield Layout(ours, perms)
