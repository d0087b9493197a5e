"""Layers that move, choose or average values, and so need no new scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....ir.dtypes import I32
from ....ir.graph import Operator, Tensor, numbers
from ....ir.packing import Array
from ....lowerings.fixed_point import sum_dtype
from ....ops.layout import keeps_channels
from ..emitter import Emitter
from ..encoding import HUGE, Encoding, Value, constant_encoding, given_encoding
from .base import Chooser, Encodings, Layer, Range, Role, around_zero, has_same_channels, is_float


class Selection(Layer):
    """Each element of the result is one of the first operand's."""

    role = Role.SELECTS

    def __init__(self, op: Operator, operands: Sequence[Tensor]) -> None:
        super().__init__(op, operands)
        keeps_all = op.kind.traits.repeats_input or op.kind in ("transpose", "reverse")
        self.drops_values = not keeps_all

    def channel_inputs(self) -> Sequence[Tensor]:
        return self.op.inputs[:1] if keeps_channels(self.op) else ()

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        return known[self.op.inputs[0]]

    def lower(self, emit: Emitter) -> Value:
        return self.select_from(emit.values[self.op.inputs[0]], emit)

    def select_from(self, value: Value, emit: Emitter) -> Value:
        if self.op.kind == "reshape":
            return Value(emit.reshape(value.tensor, self.output.sizes), value.encoding)
        operands = value.tensor, *map(emit.twin, self.op.inputs[1:])
        return Value(emit.on_integers(self.op, *operands, dtype=value.tensor.dtype), value.encoding)


class Embedding(Selection):
    """Selects from a constant table. Its scale covers the rows that no sample asked for, too."""

    needs_range = True

    def __init__(self, op: Operator, steps: Array | None) -> None:
        super().__init__(op, op.inputs)
        self.table, self.steps = op.inputs[0], steps

    def channel_inputs(self) -> Sequence[Tensor]:
        return ()

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        values = self.table.numpy()
        if given := given_encoding(values, self.steps):
            return given
        reach = float(max(-values.min(), values.max()))
        suggested = chooser.suggested(self.output, around_zero(reach))
        return constant_encoding(values, suggested.dtype, None)

    def lower(self, emit: Emitter) -> Value:
        return self.select_from(emit.encoded(self.table.numpy(), emit.planned(self.output)), emit)


class Clamp(Layer):
    """It costs no operator where the encoding's own limits do the clamping."""

    role = Role.SELECTS
    drops_values = True

    @property
    def bounds(self) -> Range:
        return self.op.attributes["min_val"], self.op.attributes["max_val"]

    @property
    def is_bounded(self) -> bool:
        """Whether it does more than a ReLU does, which no gain can change."""
        return any(0 < abs(bound) < HUGE for bound in self.bounds)

    def channel_inputs(self) -> Sequence[Tensor]:
        low, high = self.bounds
        return self.inputs if low <= 0 <= high and self.output.shape else ()

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        return known[self.inputs[0]]

    def lower(self, emit: Emitter) -> Value:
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

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        return known[self.inputs[0]].times(self.factor)

    def lower(self, emit: Emitter) -> Value:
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

    def worst_case(self, known: Encodings) -> Range:
        reaches = [known[t].reach for t in self.sources if not t.is_constant]
        return around_zero(max(reaches + [float(np.abs(c).max()) for c in self.constants]))

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        """That of the operands, if they agree and it holds the constants."""
        found = {known[t] for t in self.sources if not t.is_constant}
        if len(found) == 1:
            low, high = (encoding := found.pop()).limits
            if all(low <= values.min() and values.max() <= high for values in self.constants):
                return encoding
        return super().choose(known, chooser)

    def lower(self, emit: Emitter) -> Value:
        encoding = emit.planned(self.output)
        operands = [
            emit.operand_in(tensor, encoding) if is_float(tensor) else emit.twin(tensor)
            for tensor in self.op.inputs
        ]
        return Value(emit.copy(self.op, *operands), encoding)


class Fill(Join):
    """`select` between a tensor and a constant, by a constant mask. Not every NPU has bools.

    select(mask, c, x) = max(min(x, mask ? c : greatest), mask ? c : least)
    """

    def lower(self, emit: Emitter) -> Value:
        encoding = emit.planned(self.output)
        filled = self.op.inputs[0].numpy() == self.op.inputs[1].is_constant
        fill = encoding.quantize(self.constants[0]).astype(np.int64) - encoding.zero_point
        least, most = (limit - encoding.zero_point for limit in encoding.dtype.range)
        total = emit.widen(emit.convert(emit.values[self.inputs[0]], encoding))
        result = emit.minimum(total.tensor, np.where(filled, fill, most))
        if fill.max() > least:
            result = emit.maximum(result, np.where(filled, fill, least))
        return emit.narrow(total._replace(tensor=result), encoding)


class Average(Layer):
    """Its result is rounded just once: to the model's own encoding, or else to its input's."""

    role = Role.AVERAGES

    def channel_inputs(self) -> Sequence[Tensor]:
        return self.inputs

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        return chooser.given(self.output) or known[self.inputs[0]]


class AveragePool(Average):
    def lower(self, emit: Emitter) -> Value:
        value = emit.values[self.inputs[0]]
        keeps_encoding = emit.planned(self.output).equals(value.encoding)
        return average_pool(emit, self.op, value if keeps_encoding else emit.to_i16(value))


def average_pool(emit: Emitter, op: Operator, value: Value) -> Value:
    zero_point = value.encoding.zero_point
    window = map(emit.twin, op.inputs[3:])
    pooled = emit.copy(op, value.tensor, zero_point, zero_point, *window, acc_type=I32)
    return Value(pooled, value.encoding)


class BilinearResize(Average):
    """The integer `resize` leaves its result multiplied by the numerators of the two scales.

    It knows no zero point, and the weights add up to one, so the zero point stays in the result.
    """

    def lower(self, emit: Emitter) -> Value:
        (x, source), result = emit.values[self.inputs[0]], emit.planned(self.output)
        height, _, width, _ = numbers(self.op.inputs[1]) or ()
        parameters = map(emit.twin, self.op.inputs[1:])
        total, gain = emit.copy(self.op, x, *parameters, dtype=sum_dtype(x.dtype)), height * width
        if result.equals(source):
            plain = Encoding(source.dtype, 1.0)
            return Value(emit.scaled(total, 1 / gain, plain.span * gain, plain).tensor, source)
        centered = emit.sub(total, source.zero_point * gain) if source.zero_point else total
        return emit.scaled(centered, source.scale / gain, source.span * gain, result)


class Position(Layer):
    """`argmax` and `argmin`, which need only the order of the values."""

    role = Role.LEAVES
    multiplies = True

    def lower(self, emit: Emitter) -> None:
        source = emit.factor(self.inputs[0]).tensor
        emit.twins[self.output] = emit.on_integers(self.op, source)
