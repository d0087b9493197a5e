"""Elementwise operators of two tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ....ir.dtypes import I8, I16, I32, DType
from ....ir.graph import Operator, Tensor
from ....targets.preferences import Preferences
from ..emitter import Emitter
from ..encoding import Accumulator, Encoding, Value
from .base import Encodings, Layer, Range, Role, around_zero, has_same_channels


class Binary(Layer):
    def __init__(self, op: Operator) -> None:
        self.operands = op.inputs[:2]
        super().__init__(op, self.operands)

    def channel_inputs(self) -> Sequence[Tensor]:
        fit = (not t.is_constant and has_same_channels(t, self.output) for t in self.operands)
        return self.inputs if all(fit) else ()

    def reaches(self, known: Encodings) -> list[float]:
        return [
            float(abs(t.numpy()).max()) if t.is_constant else known[t].reach for t in self.operands
        ]

    def widest(self, emit: Emitter, dtype: DType) -> DType:
        """The type in which a constant operand is held."""
        return I16 if I16 in (dtype, *(emit.values[t].encoding.dtype for t in self.inputs)) else I8


def common_scale(values: Sequence[Value], preferences: Preferences) -> float:
    """One at which all fit i32 with room for their sum."""
    encodings = [value.encoding for value in values]
    if len({encoding.scale for encoding in encodings}) == 1:
        return encodings[0].scale
    return max(each.scale / 2.0 ** preferences.addend_shift[each.dtype] for each in encodings)


class Addition(Binary):
    """`add` and `sub`."""

    def worst_case(self, known: Encodings) -> Range:
        return around_zero(sum(self.reaches(known)))

    def lower(self, emit: Emitter) -> Value:
        # An operand far beyond the other and the result, such as an attention mask, only has to
        # saturate the result. At its true size it would leave no bits for the other.
        result = emit.planned(self.output)
        limit = min(self.reaches(emit.plan.encodings)) + 2 * result.reach
        values = [emit.operand(t, self.widest(emit, result.dtype), limit) for t in self.operands]
        values = [Value(t, e._replace(scale=min(e.scale, limit))) for t, e in values]
        a, b = (emit.widen(value, common_scale(values, emit.preferences)) for value in values)
        total = emit.create(self.op.kind, a.tensor, b.tensor)
        return emit.narrow(Accumulator(total, a.scale, a.bound + b.bound), result)


class Multiplication(Binary):
    def __init__(self, op: Operator) -> None:
        super().__init__(op)
        self.gives_wide = any(tensor.is_constant for tensor in self.operands)

    def channel_inputs(self) -> Sequence[Tensor]:
        a, b = self.operands
        full = [t for t in self.inputs if t.shape == self.output.shape and t.shape]
        return full[:1] if a is not b else ()

    def worst_case(self, known: Encodings) -> Range:
        return around_zero(math.prod(self.reaches(known)))

    def lower(self, emit: Emitter) -> Value:
        result = emit.planned(self.output)
        values = [emit.operand(t, self.widest(emit, result.dtype)) for t in self.operands]
        a, b = (value.encoding for value in values)
        is_plain = a.dtype is b.dtype and not (a.zero_point or b.zero_point)
        factors = [value.tensor if is_plain else emit.widen(value).tensor for value in values]
        product = emit.mul(factors[0], factors[1])
        return emit.narrow(Accumulator(product, a.scale * b.scale, a.span * b.span + 1), result)


class Extremum(Binary):
    """`maximum` and `minimum`. Rounding keeps the order, so it is done first."""

    def worst_case(self, known: Encodings) -> Range:
        return around_zero(max(self.reaches(known)))

    def lower(self, emit: Emitter) -> Value:
        result = emit.planned(self.output)
        operands = [emit.widen(Value(emit.operand_in(t, result), result)) for t in self.operands]
        chosen = emit.on_integers(self.op, *(operand.tensor for operand in operands))
        return emit.narrow(operands[0]._replace(tensor=chosen), result)


class Comparison(Binary):
    role = Role.LEAVES

    def channel_inputs(self) -> Sequence[Tensor]:
        return ()

    def lower(self, emit: Emitter) -> None:
        values = [emit.values[tensor] for tensor in self.inputs]
        scale = common_scale(values, emit.preferences)
        if len(values) == 1 and self.op.kind != "equal":  # a threshold between two steps stays so
            scale /= 256
        operands = [emit.operand_in(tensor, Encoding(I32, scale)) for tensor in self.operands]
        emit.twins[self.output] = emit.create(self.op.kind, *operands)
