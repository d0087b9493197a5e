"""The parts of shape functions that several operator families share."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..ir.attributes import ENUMERATIONS
from ..ir.graph import DYNAMIC, Shape
from .context import OpContext, broken, merge, need, spell


def same(context: OpContext) -> Shape | None:
    return context.shapes[0]


def broadcast_shapes(shapes: list[Shape], condition: str, detail: str) -> Shape:
    result = []
    for sizes in zip(*shapes, strict=True):
        fixed = set(sizes) - {1, DYNAMIC}
        need(len(fixed) <= 1, condition, detail)
        result.append(fixed.pop() if fixed else min(sizes))
    return tuple(result)


def axis_of(context: OpContext, shape: Shape | None) -> int:
    axis: int = context.attributes["axis"]
    if axis < 0 or (shape is not None and axis >= len(shape)):
        raise broken("axis must be from 0 to below the rank", f"it is {axis}, for {spell(shape)}")
    return axis


def replaced(shape: Shape, axis: int, *sizes: int) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def around_axis(shape: Sequence[int], axis: int) -> Shape:
    """As rank 3, with that axis in the middle."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def in_rank(shape: Shape, rank: int) -> Shape:
    """With leading sizes of 1, as numpy broadcasts."""
    return (1,) * (rank - len(shape)) + shape


def long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size != 1]


def block_size(context: OpContext, with_scales: bool = True) -> int:
    size = ENUMERATIONS["BlockSize"].choices[context.attributes["block_size"]].code
    need((size > 1) == with_scales, "block_size must be 32 with scales, and 1 without")
    return size


def scales_shape(values: Shape | None, block: int) -> Shape | None:
    if values is None or values[-1:] == (DYNAMIC,):
        return values
    whole = values and values[-1] % block == 0
    need(whole, "the last size must be a multiple of block_size", f"the shape is {spell(values)}")
    return (*values[:-1], values[-1] // block)


def check_scales(values: Shape | None, scales: Shape | None, block: int) -> None:
    merge(scales, scales_shape(values, block), "there must be one scale for each block")
