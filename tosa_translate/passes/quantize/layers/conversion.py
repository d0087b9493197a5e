"""Where floats meet integers: the model's own quantize and dequantize, and integer operators."""

from __future__ import annotations

from ....ir.dtypes import I8, I16, I32, DType
from ....ir.graph import Operator, Quantization
from ...composites.conversions import Conversion
from ..emitter import Emitter
from ..encoding import Encoding, Value
from .base import Chooser, Encodings, Layer, Range, Role, around_zero


def _encoding(quantization: Quantization, dtype: DType) -> Encoding | None:
    """None if TOSA's integer operators cannot work on such integers as they are."""
    least, most = I8.range if dtype is I8 else (0, 0)
    if dtype in (I8, I16) and least <= quantization.zero_point <= most:
        return Encoding(dtype, quantization.scale, quantization.zero_point)
    return None


class Unchanged(Layer):
    """An operator without floats."""

    role = Role.LEAVES

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs)

    def lower(self, emit: Emitter) -> None:
        for tensor in self.op.inputs:
            emit.twin(tensor)
        emit.insert(self.op.clone(emit.twins))


class Quantize(Layer):
    role = Role.LEAVES

    def __init__(self, op: Operator, conversion: Conversion) -> None:
        super().__init__(op, op.inputs[:1])
        self.conversion = conversion
        self.encoding = _encoding(conversion.quantization, self.output.dtype)

    def lower(self, emit: Emitter) -> None:
        (scale, zero_point, _), bounds = self.conversion
        result = emit.operand_in(self.op.inputs[0], self.encoding or Encoding(I32, scale))
        if zero_point and not self.encoding:
            result = emit.add(result, zero_point)
        emit.twins[self.output] = emit.cast(emit.clamp(result, *bounds), self.output.dtype)


class Dequantize(Layer):
    gives_wide = True

    def __init__(self, op: Operator, conversion: Conversion) -> None:
        super().__init__(op, op.inputs[:1])
        self.quantization, (least, _) = conversion
        self.encoding = _encoding(self.quantization, op.inputs[0].dtype)
        self.bound = abs(self.quantization.zero_point) - least

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        return self.encoding or super().choose(known, chooser)

    def worst_case(self, known: Encodings) -> Range | None:
        is_wide = self.op.inputs[0].dtype is I32
        return None if is_wide else around_zero(self.bound * self.quantization.scale)

    def lower(self, emit: Emitter) -> Value:
        integer, (scale, zero_point, _) = emit.twin(self.op.inputs[0]), self.quantization
        if self.encoding:
            return Value(integer, self.encoding)
        integer = emit.cast(integer, I32)
        centered = emit.sub(integer, zero_point) if zero_point else integer
        return emit.scaled(centered, scale, self.bound, emit.planned(self.output))


class Indicator(Layer):
    """A bool as the float 0 or 1."""

    _ENCODING = Encoding(I8, 1.0)

    def choose(self, known: Encodings, chooser: Chooser) -> Encoding:
        return self._ENCODING

    def lower(self, emit: Emitter) -> Value:
        return Value(emit.cast(emit.twin(self.op.inputs[0]), I8), self._ENCODING)
