"""Reads a run of sums, means and reshapes as one sum over several axes."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..ir.graph import Operator, Shape, Tensor, either_order
from ..ops.shape_functions import long_axes
from .constant_values import Producers, splat_value


class Sum(NamedTuple):
    """`factor` times the sum of `source` over `axes`."""

    source: Tensor
    axes: tuple[int, ...]
    factor: float = 1.0

    @property
    def length(self) -> int:
        return math.prod(self.source.sizes[axis] for axis in self.axes)

    @property
    def shape(self) -> Shape:
        """Of the result, with an axis of size 1 for each that is summed."""
        return tuple(1 if i in self.axes else n for i, n in enumerate(self.source.sizes))


def single_sum(op: Operator | None) -> Sum | None:
    """What a `reduce_sum` or the average of a whole image computes."""
    if op and op.kind == "reduce_sum":
        return Sum(op.inputs[0], (op.attributes["axis"],))
    if op and op.kind == "avg_pool2d" and not any(op.attributes["pad"]):
        kernel = tuple(op.attributes["kernel"])
        if kernel == op.inputs[0].sizes[1:3]:
            return Sum(op.inputs[0], (1, 2), 1 / math.prod(kernel))
    return None


def sum_behind(tensor: Tensor, producers: Producers) -> Sum | None:
    """The longest run of sums whose result this is, in some shape."""
    found = None
    while True:
        tensor, factor = _without_scaling(found.source if found else tensor, producers)
        if not (earlier := single_sum(producers.get(tensor))):
            return found
        axes = set(earlier.axes)
        if found:  # between the two, only axes of size 1 may have come or gone
            before, after = earlier.shape, found.source.sizes
            if [before[a] for a in long_axes(before)] != [after[a] for a in long_axes(after)]:
                return found
            pairs = zip(long_axes(before), long_axes(after), strict=True)
            axes |= {old for old, new in pairs if new in found.axes}
            factor *= found.factor
        found = Sum(earlier.source, tuple(sorted(axes)), earlier.factor * factor)


def _without_scaling(tensor: Tensor, producers: Producers) -> tuple[Tensor, float]:
    """Goes back over reshapes and products with a positive number."""
    factor = 1.0
    while (op := producers.get(tensor)) and (step := _scaling(op)):
        tensor, factor = step[0], factor * step[1]
    return tensor, factor


def _scaling(op: Operator) -> tuple[Tensor, float] | None:
    if op.kind == "reshape":
        return op.inputs[0], 1.0
    for operand, constant in either_order(op) if op.kind == "mul" else ():
        number = splat_value(constant)
        if number and 0 < number < math.inf and operand.type == op.outputs[0].type:
            return operand, number
    return None
