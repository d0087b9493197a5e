"""Where floats meet integers: the model's own quantize and dequantize, and integer operators."""

from __future__ import annotations

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator
from ...qdq import Chain
from ..emitter import Emitter
from ..encoding import Accumulator, Encoding, Value
from .base import Layer, Range, Role, Wanted


def encoding_of(chain: Chain) -> Encoding | None:
    """None if TOSA's integer operators cannot work on the chain's integers as they are."""
    dtype, (scale, zero_point, *_) = chain.integer.dtype, chain.quantization
    least, most = I8.range if dtype is I8 else (0, 0)
    if dtype in (I8, I16) and least <= zero_point <= most:
        return Encoding(dtype, scale, zero_point)
    return None


class Unchanged(Layer):
    """An operator without floats."""

    role = Role.LEAVES

    def __init__(self, op: Operator) -> None:
        super().__init__(op, op.inputs)

    def lower(self, emit: Emitter, wanted: Wanted) -> None:
        for tensor in self.op.inputs:
            emit.twin(tensor)
        emit.insert(self.op.clone(emit.twins))


class Quantize(Layer):
    role = Role.LEAVES

    def __init__(self, op: Operator, chain: Chain) -> None:
        super().__init__(op, [chain.real])
        self.chain, self.encoding = chain, encoding_of(chain)

    def lower(self, emit: Emitter, wanted: Wanted) -> None:
        chain = self.chain
        if self.encoding:
            result = emit.clamp(emit.operand_in(chain.real, self.encoding), *chain.bounds)
        else:
            result = emit.operand_in(chain.real, Encoding(I32, chain.quantization.scale))
            if zero_point := chain.quantization.zero_point:
                result = emit.create("add", [result, emit.scalar(zero_point, result)])
            result = emit.clamp(result, *chain.bounds)
            if chain.integer.dtype is not I32:
                result = emit.create("cast", [result], chain.integer.dtype)
        emit.twins[chain.integer] = result


class Dequantize(Layer):
    gives_wide = True

    def __init__(self, op: Operator, chain: Chain) -> None:
        super().__init__(op, [chain.integer])
        self.chain, self.encoding = chain, encoding_of(chain)

    def _bound(self) -> int:
        return abs(self.chain.quantization.zero_point) - self.chain.integer.dtype.range[0]

    def worst_case(self, emit: Emitter) -> Range | None:
        reach = self._bound() * self.chain.quantization.scale
        return None if self.chain.integer.dtype is I32 else (-reach, reach)

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        integer, (scale, zero_point, *_) = emit.twin(self.chain.integer), self.chain.quantization
        if self.encoding:
            return Value(integer, self.encoding)
        if integer.dtype is not I32:
            integer = emit.create("cast", [integer], I32)
        if zero_point:
            integer = emit.create("sub", [integer, emit.scalar(zero_point, integer)])
        return emit.narrow(Accumulator(integer, scale, self._bound()), wanted())


class Indicator(Layer):
    """A bool as the float 0 or 1."""

    def lower(self, emit: Emitter, wanted: Wanted) -> Value:
        mask = emit.twin(self.op.inputs[0])
        return Value(emit.create("cast", [mask], I8), Encoding(I8, 1.0))
