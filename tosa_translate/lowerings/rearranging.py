"""Choices and orders of elements that are known beforehand, by slices, reshapes and transposes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..build.op_builder import OpBuilder
from ..ir.graph import Shape, Tensor
from ..ir.profiles import MOST_AXES
from ..ops.shape_functions import long_axes, replaced

if TYPE_CHECKING:
    from ..ir.packing import Array


def runs_of(indices: Array) -> list[tuple[int, int]]:
    """The start and the length of each run of consecutive numbers."""
    breaks = (indices[1:] != indices[:-1] + 1).nonzero()[0] + 1
    bounds = [0, *breaks.tolist(), len(indices)]
    return [(int(indices[start]), end - start) for start, end in itertools.pairwise(bounds)]


def take(b: OpBuilder, x: Tensor, axis: int, indices: Array) -> Tensor:
    """As `numpy.take`: by one slice if the indices are evenly spaced, else by one for each run."""
    shape, count, steps = x.sizes, len(indices), indices[1:] - indices[:-1]
    if count > 2 and steps.min() == steps.max() > 1:
        step, inner = int(steps[0]), math.prod(shape[axis + 1 :])
        first = max(0, min(int(indices[0]), shape[axis] - count * step))
        whole = b.pad(x, {axis: (-first, first + count * step - shape[axis])})
        groups = b.reshape(whole, (1, math.prod(shape[:axis]), count, step * inner))
        chosen = b.slice(groups, {3: ((indices[0] - first) * inner, inner)})
        return b.reshape(chosen, replaced(shape, axis, count))
    return b.concat([b.slice(x, {axis: run}) for run in runs_of(indices)], axis)


def permute(b: OpBuilder, x: Tensor, shape: Shape, perms: Sequence[int], result: Shape) -> Tensor:
    """reshape(transpose(reshape(x, shape), perms), result), in the least rank"""
    long = long_axes(shape)
    runs: list[list[int]] = []  # of axes that stay neighbours, in their new order
    for axis in (axis for axis in perms if axis in long):
        if runs and long.index(axis) == long.index(runs[-1][-1]) + 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    if len(runs) > 1:
        needs_no_reshape = (x.shape, result) == (shape, tuple(shape[axis] for axis in perms))
        if needs_no_reshape and len(shape) <= MOST_AXES:
            return b.transpose(x, perms)
        before = sorted(runs)
        x = b.reshape(x, [math.prod(shape[axis] for axis in run) for run in before])
        x = b.transpose(x, map(before.index, runs))
    return b.reshape(x, result)
