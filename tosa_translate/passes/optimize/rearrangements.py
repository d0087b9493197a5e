"""The algebra of reshapes and transposes, on shapes alone. A chain of them is a tuple of steps."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...ir.graph import DYNAMIC, Shape
from ...ops.shape_functions import long_axes


class Step(NamedTuple):
    """A transpose, or a reshape if it has no `perms`. A reshape has static shapes."""

    before: Shape
    after: Shape
    perms: tuple[int, ...] | None = None

    def inverse(self) -> Step:
        return Step(self.after, self.before, self.perms and _order(self.perms))

    def fitted(self, shape: Shape) -> Step | None:
        """The step that does to the axes of `shape` what this one does to its own, if any does."""
        if shape == self.before:
            return self
        if self.perms:
            return transposed(shape, self.perms)
        if DYNAMIC in shape or any(n == 1 != m for n, m in zip(self.before, shape, strict=True)):
            return None
        after = [1] * len(self.after)
        for old, new in _groups(self.before, self.after):
            if len(old) == len(new) == 1:
                after[new[0]] = shape[old[0]]
            elif all(shape[axis] == self.before[axis] for axis in old):
                for axis in new:
                    after[axis] = self.after[axis]
            elif any(shape[axis] != 1 for axis in old):
                return None
        return Step(shape, tuple(after))

    def moved_axis(self, axis: int) -> int | None:
        """Where an axis goes. None if a reshape splits it, merges it or drops it."""
        if self.perms:
            return self.perms.index(axis)
        groups = _groups(self.before, self.after)
        return next((new[0] for old, new in groups if old == [axis] and len(new) == 1), None)


Chain = tuple[Step, ...]


def transposed(shape: Shape, perms: Iterable[int]) -> Step:
    axes = tuple(perms)
    return Step(shape, tuple([shape[axis] for axis in axes]), axes)


def inverse(chain: Chain) -> Chain:
    return tuple([step.inverse() for step in reversed(chain)])


def fitted(chain: Chain, shape: Shape) -> Chain | None:
    steps = []
    for step in chain:
        if (similar := step.fitted(shape)) is None:
            return None
        steps.append(similar)
        shape = similar.after
    return tuple(steps)


def moved_axis(chain: Chain, axis: int) -> int | None:
    for step in chain:
        if (moved := step.moved_axis(axis)) is None:
            return None
        axis = moved
    return axis


def count_transposes(chain: Chain) -> int:
    return sum(step.perms is not None for step in chain)


def _order(keys: Sequence[int]) -> tuple[int, ...]:
    """The indices that sort `keys`. Of a permutation, that is its inverse."""
    return tuple(sorted(range(len(keys)), key=keys.__getitem__))


def _groups(before: Shape, after: Shape) -> list[tuple[list[int], list[int]]]:
    """The runs of axes that a reshape turns into one another. Axes of size 1 are in none."""
    groups = []
    remaining, targets = iter(long_axes(before)), iter(long_axes(after))
    for first in remaining:
        old, new = [first], [next(targets)]
        while excess := math.prod(before[a] for a in old) - math.prod(after[a] for a in new):
            if excess > 0:
                new.append(next(targets))
            else:
                old.append(next(remaining))
        groups.append((old, new))
    return groups


class _Loop(NamedTuple):
    """A chain reads its input by nested loops, outermost first. Adjacent ones are kept merged."""

    size: int
    stride: int


@lru_cache(maxsize=4096)
def shortened(chain: Chain) -> Chain:
    """An equal chain with as few steps and transposes as can be found; else the chain itself."""
    if not chain:
        return chain
    source = chain[0].before
    if DYNAMIC in source:
        perms = identity = tuple(range(len(source)))
        for step in chain:
            perms = tuple([perms[axis] for axis in step.perms or ()])
        return () if perms == identity else (transposed(source, perms),)
    loops, taken = _merged([_Loop(math.prod(source), 1)]), 0
    for step in chain:
        if step.perms:
            if (per_axis := _split(loops, step.before)) is None:
                break
            loops = _merged(loop for axis in step.perms for loop in per_axis[axis])
        taken += 1
    found = _steps(source, chain[taken - 1].after, loops, max(len(s.after) for s in chain))
    found = (chain[:taken] if found is None else found) + shortened(chain[taken:])
    return min(chain, found, key=lambda steps: (len(steps), count_transposes(steps)))


def _merged(loops: Iterable[_Loop]) -> list[_Loop]:
    merged: list[_Loop] = []
    for loop in loops:
        if merged and merged[-1].stride == loop.size * loop.stride:
            merged[-1] = _Loop(merged[-1].size * loop.size, loop.stride)
        elif loop.size != 1:
            merged.append(loop)
    return merged


def _split(loops: list[_Loop], shape: Shape) -> list[list[_Loop]] | None:
    """The loops of each axis. None if an axis ends in the middle of a loop's turn."""
    pending, per_axis = loops[::-1], []
    for whole in shape:
        own, size = [], whole
        while size > 1:
            loop = pending.pop()
            if max(loop.size, size) % min(loop.size, size):
                return None
            if loop.size > size:
                pending.append(inner := _Loop(loop.size // size, loop.stride))
                loop = _Loop(size, inner.size * inner.stride)
            own.append(loop)
            size //= loop.size
        per_axis.append(own)
    return per_axis


def _steps(source: Shape, result: Shape, loops: list[_Loop], greatest_rank: int) -> Chain | None:
    """At most one transpose, with a reshape on either side only where it is needed."""
    if len(loops) <= 1:
        return () if source == result else (Step(source, result),)
    if order := _source_axes(source, loops):
        sizes = [source[axis] for axis in order]
        if len(source) == len(result) and sizes == [size for size in result if size != 1]:
            return (transposed(source, _perms(order, result, source)),)
        step = transposed(source, _perms(order, source, source))
        return step, Step(step.after, result)
    per_axis = _split(loops, result)
    if per_axis and all(len(own) <= 1 for own in per_axis):
        strides = [-own[0].stride for own in per_axis if own]
        order = [long_axes(result)[index] for index in _order(strides)]
        step = transposed(result, _perms(order, result, result)).inverse()
        return Step(source, step.before), step
    if len(loops) > greatest_rank:
        return None
    step = transposed(tuple(n for n, _ in loops), _order([-s for _, s in loops])).inverse()
    return Step(source, step.before), step, Step(step.after, result)


def _source_axes(source: Shape, loops: list[_Loop]) -> list[int] | None:
    """The source's long axes in the order of the loops, if each loop is made of whole axes."""
    strides = {axis: math.prod(source[axis + 1 :]) for axis in long_axes(source)}
    if not all(loop.stride in strides.values() for loop in loops):
        return None
    return [a for n, stride in loops for a in strides if stride <= strides[a] < n * stride]


def _perms(order: list[int], like: Shape, source: Shape) -> list[int]:
    """The source's long axes in this order, with its axes of size 1 where `like` has them."""
    long, short = iter(order), (axis for axis, size in enumerate(source) if size == 1)
    return [next(short if size == 1 else long) for size in like]
