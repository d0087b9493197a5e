"""Recognises the chains of operators that quantize a float tensor or dequantize an integer one.

TOSA has no operator for either, so each exporter spells them out:

    quantize     mul by 1/scale, round, add the zero point, clamp, cast
    dequantize   cast, sub the zero point, cast, mul by the scale

The rounding is the cast itself, a cast to i32 (TFLite's converter), or twelve float operators
(torch-mlir). Any step but the cast between float and integer may be missing.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..ir import elements
from ..ir.dtypes import I8, I16, I32
from ..ir.graph import Operator, Quantization, Tensor

Producers = Mapping[Tensor, Operator]
Expression = str | float | tuple["Expression", ...]
"""A variable's name, a constant, or an operator's name followed by its operands."""

_FLOOR: Expression = ("floor", "x")
_FRACTION: Expression = ("sub", "x", _FLOOR)
_IS_EVEN: Expression = ("equal", _FLOOR, ("mul", ("floor", ("mul", _FLOOR, 0.5)), 2.0))
_ROUNDS_DOWN: Expression = (
    "logical_or",
    ("greater", 0.5, _FRACTION),
    ("logical_and", ("equal", _FRACTION, 0.5), _IS_EVEN),
)
_ROUND_HALF_TO_EVEN: Expression = ("select", _ROUNDS_DOWN, _FLOOR, ("ceil", "x"))


class Chain(NamedTuple):
    """`real` and `integer` are its two ends. A quantize chain clamps the integers to `bounds`."""

    real: Tensor
    integer: Tensor
    quantization: Quantization
    bounds: tuple[int, int]


def splat_value(tensor: Tensor) -> float | None:
    """The number that fills a constant; None for any other tensor."""
    data, dtype = tensor.data, tensor.dtype
    if data is None or dtype.bits < 8 or tensor.scale_data:
        return None
    first = data.pattern or bytes(next(iter(data.chunks()))[: dtype.width])
    if data.pattern is None and data.nbytes > len(first):
        repeats = (bytes(piece) == first * (len(piece) // len(first)) for piece in data.pieces())
        if not all(repeats):
            return None
    return float(elements.unpack(dtype, first, 1)[0])


def quantize_chain(integer: Tensor, producers: Producers) -> Chain | None:
    """The chain that ends in this integer tensor."""
    walk = _Walk(integer, producers)
    if integer.dtype not in (I8, I16, I32) or not walk.cast():
        return None
    low, high = walk.clamp(*integer.dtype.range)
    zero_point = walk.offset()
    if walk.tensor.dtype is I32:
        if not walk.cast():
            return None
        low, high = walk.clamp(low, high, zero_point)
    else:
        walk.rounding()
    inverse = walk.constant_operand("mul", positive=True) or 1.0
    if walk.tensor.dtype.category != "float":
        return None
    return Chain(walk.tensor, integer, Quantization(1 / inverse, int(zero_point)), (low, high))


def dequantize_chain(real: Tensor, producers: Producers) -> Chain | None:
    """The chain that ends in this float tensor."""
    walk = _Walk(real, producers)
    if real.dtype.category != "float":
        return None
    scale = walk.constant_operand("mul", positive=True) or 1.0
    zero_point = -walk.offset()
    if not walk.cast() or walk.tensor.dtype not in (I8, I16, I32):
        return None
    integer, inner = walk.tensor, -walk.offset()
    if walk.cast() and walk.tensor.dtype in (I8, I16) and integer.dtype is I32:
        integer, zero_point = walk.tensor, zero_point + inner
    return Chain(real, integer, Quantization(scale, int(zero_point)), integer.dtype.range)


class _Walk:
    """Goes from a tensor towards the graph's inputs. A step that does not match stays put."""

    def __init__(self, tensor: Tensor, producers: Producers) -> None:
        self.tensor, self.producers = tensor, producers

    def _producer(self, *kinds: str) -> Operator | None:
        op = self.producers.get(self.tensor)
        return op if op and op.kind in kinds else None

    def cast(self) -> bool:
        if (op := self._producer("cast")) and not op.attributes["input_unsigned"]:
            self.tensor = op.inputs[0]
            return True
        return False

    def constant_operand(
        self, kind: str, *, whole: bool = False, positive: bool = False
    ) -> float | None:
        if not (op := self._producer(kind)):
            return None
        first, second = op.inputs[:2]
        for varying, constant in [(first, second), (second, first)][
            : 1 + op.kind.traits.commutative
        ]:
            value = splat_value(constant)
            if value is None or not math.isfinite(value) or varying.type != op.outputs[0].type:
                continue
            if (value > 0 or not positive) and (value.is_integer() or not whole):
                self.tensor = varying
                return value
        return None

    def offset(self) -> float:
        """The whole number that is added, by an `add` or a `sub`; or 0."""
        if (added := self.constant_operand("add", whole=True)) is not None:
            return added
        return -(self.constant_operand("sub", whole=True) or 0)

    def clamp(self, low: int, high: int, offset: float = 0) -> tuple[int, int]:
        """Narrows the bounds by those of any clamps, to which `offset` is added."""
        while op := self._producer("clamp", "maximum", "minimum"):
            if op.kind == "clamp":
                least, most = op.attributes["min_val"], op.attributes["max_val"]
                self.tensor = op.inputs[0]
            elif (bound := self.constant_operand(op.kind, whole=True)) is None:
                break
            else:
                least, most = (bound, math.inf) if op.kind == "maximum" else (-math.inf, bound)
            low, high = (round(min(max(n + offset, low), high)) for n in (least, most))
        return low, high

    def rounding(self) -> None:
        variables: dict[str, Tensor] = {}
        if self._matches(_ROUND_HALF_TO_EVEN, self.tensor, variables):
            self.tensor = variables["x"]

    def _matches(self, pattern: Expression, tensor: Tensor, variables: dict[str, Tensor]) -> bool:
        if isinstance(pattern, str):
            return variables.setdefault(pattern, tensor) is tensor
        if not isinstance(pattern, tuple):
            return splat_value(tensor) == pattern
        if not (op := self.producers.get(tensor)) or op.kind != pattern[0]:
            return False
        for operands in [op.inputs, op.inputs[1::-1]][: 1 + op.kind.traits.commutative]:
            trial, pairs = dict(variables), zip(pattern[1:], operands, strict=False)
            if all(self._matches(part, operand, trial) for part, operand in pairs):
                variables.update(trial)
                return True
        return False
