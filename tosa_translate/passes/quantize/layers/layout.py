"""Layers that move, choose or average values, and so need no new scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....ir.dtypes import I8, I32, I48
from ....ir.graph import Operator, Tensor, numbers
from ..emitter import Emitter
from ..encoding import Accumulator, Encoding, Value
from .base import Layer, Range, Role, Wanted, around_zero, has_same_channels, is_float, shape_of


def _keeps_last_axis(op: Operator) -> bool:
    source, result = op.inputs[0], op.outputs[0]
    last = len(shape_of(result)) - 1
    moved = op.attributes.get("perms", (last,))[-1] != last or op.attributes.get("axis") == last
    return has_same_channels(source, result) and not moved


class Selection(Layer):
    """Each element of the result is one of the first operand's."""

    role = Role.SELECTS

    def __init__(self, op: Operator, operands: Sequence[Tensor]) -> None:
        super().__init__(op, operands)
        self.drops_values = not (
            op.kind.traits.repeats_input or op.kind in ("transpose", "reverse")
        )

    @property
    def chooses_encoding(self) -> bool:
        return self.op.inputs[0].is_constant

    def channel_inputs(self) -> Sequence[Tensor]:
        source = self.op.inputs[0]
        return [source] if _keeps_last_axis(self.op) and not source.is_constant else ()

    def worst_case(self, emit: Emitter) -> Range:
        return around_zero(float(np.abs(self.op.inputs[0].numpy()).max()))

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        source, *parameters = self.op.inputs
        value = emit.values.get(source) or self._constant(emit, wanted)
        if self.op.kind == "reshape":
            return Value(emit.reshape(value.tensor, shape_of(self.output)), value.encoding)
        operands = [value.tensor, *map(emit.twin, parameters)]
        return Value(emit.repeat(self.op, operands, value.tensor.dtype), value.encoding)

    def _constant(self, emit: Emitter, wanted: Wanted) -> Value:
        """An embedding table. Its scale covers the rows that no sample asked for, too."""
        table = self.op.inputs[0]
        is_given = emit.given_encoding(table, table.numpy())
        return emit.operand(table, I8 if is_given else wanted().dtype)


class Clamp(Layer):
    """It costs no operator where the encoding's own limits do the clamping."""

    role = Role.SELECTS
    drops_values = True

    @property
    def bounds(self) -> Range:
        return self.op.attributes["min_val"], self.op.attributes["max_val"]

    def channel_inputs(self) -> Sequence[Tensor]:
        low, high = self.bounds
        return self.inputs if low <= 0 <= high and self.output.shape else ()

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        tensor, encoding = emit.values[self.inputs[0]]
        return Value(emit.clamp(tensor, *encoding.quantize(self.bounds).tolist()), encoding)


class Scaling(Layer):
    """A product with a positive number changes the scale, and leaves the integers."""

    role = Role.SELECTS

    def __init__(self, op: Operator, source: Tensor, factor: float) -> None:
        super().__init__(op, [source])
        self.factor = factor

    def channel_inputs(self) -> Sequence[Tensor]:
        return self.inputs if self.output.shape else ()

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        tensor, encoding = emit.values[self.inputs[0]]
        return Value(tensor, encoding.times(self.factor))


class Join(Layer):
    """`concat`, `pad`, `scatter` and `select`: the result has elements of several operands."""

    role = Role.JOINS

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs)
        self.drops_values = op.kind in ("select", "scatter")
        self.sources = [tensor for tensor in op.inputs if is_float(tensor)]
        self.constants = [t.numpy().astype(np.float64) for t in self.sources if t.is_constant]

    def channel_inputs(self) -> Sequence[Tensor]:
        varying = [tensor for tensor in self.inputs if is_float(tensor)]
        aligned = all(has_same_channels(tensor, self.output) for tensor in varying)
        return varying if aligned and not any(map(np.any, self.constants)) else ()

    def worst_case(self, emit: Emitter) -> Range:
        reaches = [emit.values[t].encoding.reach for t in self.sources if not t.is_constant]
        return around_zero(max(reaches + [float(np.abs(c).max()) for c in self.constants]))

    def encoding(self, emit: Emitter, wanted: Wanted) -> Encoding:
        """That of the operands, if they agree and it holds the constants."""
        found = {emit.values[t].encoding for t in self.sources if not t.is_constant}
        if len(found) == 1:
            low, high = (encoding := found.pop()).limits
            if all(low <= values.min() and values.max() <= high for values in self.constants):
                return encoding
        return wanted()

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        encoding = self.encoding(emit, wanted)
        operands = [
            emit.operand_in(tensor, encoding) if is_float(tensor) else emit.twin(tensor)
            for tensor in self.op.inputs
        ]
        return Value(emit.repeat(self.op, operands, encoding.dtype), encoding)


class Fill(Join):
    """`select` between a tensor and a constant, by a constant mask. Not every NPU has bools.

    select(mask, c, x) = max(min(x, mask ? c : greatest), mask ? c : least)
    """

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        encoding = self.encoding(emit, wanted)
        filled = self.op.inputs[0].numpy() == self.op.inputs[1].is_constant
        fill = encoding.quantize(self.constants[0]).astype(np.int64) - encoding.zero_point
        least, most = (limit - encoding.zero_point for limit in encoding.dtype.range)
        total = emit.widen(emit.convert(emit.values[self.inputs[0]], encoding))
        result = emit.create(
            "minimum", [total.tensor, emit.array(I32, np.where(filled, fill, most))]
        )
        if fill.max() > least:
            floor = emit.array(I32, np.where(filled, fill, least))
            result = emit.create("maximum", [result, floor])
        return emit.narrow(total._replace(tensor=result), encoding)


class AveragePool(Layer):
    role = Role.AVERAGES

    def channel_inputs(self) -> Sequence[Tensor]:
        return self.inputs

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        value = emit.values[self.inputs[0]]
        if wanted.given and not wanted.given.equals(value.encoding):
            value = emit.to_i16(value)
            return emit.convert(average_pool(emit, self.op, value), wanted.given)
        return average_pool(emit, self.op, value)


def average_pool(emit: Emitter, op: Operator, value: Value) -> Value:
    zero_point = emit.zero_point(value.encoding)
    operands = [value.tensor, zero_point, zero_point, *map(emit.twin, op.inputs[3:])]
    return Value(emit.repeat(op, operands, value.tensor.dtype, acc_type=I32), value.encoding)


class BilinearResize(Layer):
    """The integer `resize` leaves its result multiplied by the numerators of the two scales.

    It knows no zero point, and the weights add up to one, so the zero point stays in the result.
    """

    role = Role.AVERAGES

    def channel_inputs(self) -> Sequence[Tensor]:
        return self.inputs

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        tensor, encoding = emit.values[self.inputs[0]]
        height, _, width, _ = numbers(self.op.inputs[1]) or ()
        operands = [tensor, *map(emit.twin, self.op.inputs[1:])]
        total = emit.repeat(self.op, operands, I32 if encoding.dtype is I8 else I48)
        plain = encoding._replace(zero_point=0)
        gain = height * width
        if wanted.given and not wanted.given.equals(encoding):
            if encoding.zero_point:
                total = emit.create("sub", [total, emit.scalar(encoding.zero_point * gain, total)])
            centred = Accumulator(total, encoding.scale / gain, encoding.span * gain)
            return emit.narrow(centred, wanted.given)
        return Value(emit.rescale(total, 1 / gain, plain.span * gain, plain), encoding)


class Position(Layer):
    """`argmax` and `argmin`, which need only the order of the values."""

    role = Role.LEAVES
    needs_narrow = True

    def lower(self, emit: Emitter, wanted: Wanted) -> None:
        source = emit.values[self.inputs[0]].tensor
        emit.twins[self.output] = emit.repeat(self.op, [source], self.output.dtype)
