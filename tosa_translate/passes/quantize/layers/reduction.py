"""Sums and means over any axes."""

from __future__ import annotations

from collections.abc import Sequence

from ....analysis.sums import Sum
from ....ir.dtypes import I16
from ....ir.graph import Operator, Tensor
from ....lowerings.fixed_point import window_sums
from ..emitter import Emitter
from ..encoding import Encoding, Value
from .base import Chooser, Encodings, Layer, Range, around_zero, has_same_channels
from .layout import average_pool


class Summation(Layer):
    gives_wide = True

    def __init__(self, op: Operator, total: Sum) -> None:
        super().__init__(op, [total.source])
        self.total = total

    def channel_inputs(self) -> Sequence[Tensor]:
        source, axes, _ = self.total
        keeps_last = len(source.sizes) - 1 not in axes
        return [source] if keeps_last and has_same_channels(source, self.output) else ()

    def worst_case(self, known: Encodings) -> Range:
        source, _, factor = self.total
        return around_zero(known[source].reach * self.total.length * factor)

    def lower(self, emit: Emitter) -> Value:
        source, axes, factor = self.total
        total = emit.sum(emit.widen(emit.values[source]), axes)
        result = emit.narrow(total._replace(scale=total.scale * factor), emit.planned(self.output))
        return result._replace(tensor=emit.reshape(result.tensor, self.output.sizes))


class GlobalPool(Summation):
    """The mean of a whole image.

    `avg_pool2d` is fastest, but it rounds to the input's step, and a mean often has a far smaller
    range than its input. A depthwise kernel of ones gives the sum before any rounding.
    """

    def __init__(self, op: Operator, total: Sum, *, is_side_branch: bool) -> None:
        """A side branch, such as the gate of squeeze-and-excitation, needs less precision."""
        super().__init__(op, total)
        self.gives_wide, self.is_side_branch = False, is_side_branch

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        source, result = known[self.inputs[0]], super().choose(known, chooser)
        if chooser.given(self.output):
            is_precise = source.equals(result)
        else:
            is_precise = self.is_side_branch or source.scale <= 2 * result.scale
        keeps_encoding = (is_precise or source.dtype is I16) and source.dtype is result.dtype
        return source if keeps_encoding else result

    def lower(self, emit: Emitter) -> Value:
        value, result = emit.values[self.inputs[0]], emit.planned(self.output)
        (x, source), kernel = value, self.op.attributes["kernel"]
        if source.equals(result) or source.dtype is I16:
            return average_pool(emit, self.op, value)
        if min(kernel) == 1:
            return super().lower(emit)
        if max(kernel) > emit.preferences.most_kernel_side:
            return average_pool(emit, self.op, emit.to_i16(value))
        sums, area = window_sums(emit, x, kernel, source.zero_point), self.total.length
        return emit.scaled(sums, source.scale / area, source.span * area, result)
