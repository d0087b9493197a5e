"""Vela encodes equal weights with equal scales once, and the bias and the zero point with them."""

from __future__ import annotations

from collections.abc import Hashable

from ....ir.graph import Operator, numbers
from ....ir.uses import Uses
from ....support.grouping import groups_of_equal
from .neighbours import root, sole_reader
from .rescales import scale_given


def with_borrowed_bias(uses: Uses) -> list[Operator]:
    """Weights are read only where all else is alike. Of each group, one with no bias stays."""

    def operand(op: Operator, index: int) -> tuple[int, ...]:
        return numbers(root(op.inputs[index], uses)) or ()

    def outline(op: Operator) -> Hashable:
        rescale = sole_reader(op.outputs[0], uses, "rescale")
        multiplier, shift = (operand(rescale, i) for i in (1, 2)) if rescale else ((), ())
        is_scaled = multiplier and shift and op.kind in ("conv2d", "depthwise_conv2d")
        scale = scale_given(multiplier[0], shift[0]) if is_scaled else 1
        return op.inputs[1].type.size, scale

    def content(op: Operator) -> Hashable:
        data = root(op.inputs[1], uses).data
        return data and data.digest()

    def records(op: Operator) -> tuple[tuple[int, ...], tuple[int, ...]]:
        bias = operand(op, 2)
        return bias if any(bias) else (), operand(op, 4)

    convolutions = (op for op in uses.block_of if op.kind.traits.convolution)
    stored = (op for op in convolutions if root(op.inputs[1], uses).is_constant)
    found = []
    for alike in groups_of_equal(stored, outline):
        for group in groups_of_equal(alike, content) if len(set(map(records, alike))) > 1 else ():
            kept = min(map(records, group))
            found += [op for op in group if records(op) != kept]
    return found
