"""Builds the integer graph, and holds the fixed-point arithmetic that the layers share."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...ir.dtypes import I8, I16, I32, I48, DType
from ...ir.graph import Graph, Operator, Tensor
from ...ir.packing import Array
from ..rewriter import Rewriter
from .encoding import Accumulator, Encoding, Value, zero_point_for
from .weights import Weights

Function = Callable[[Array], Array]

TABLE_STEP = 128
"""An i16 table has an entry for every 128th input, and gives 128 times the interpolated entry."""
TABLE_KNOTS = np.arange(-32768, 32769, TABLE_STEP)

SAFE_I32 = 2**29
"""`rescale` requires its scaled input to stay below this, whatever the result's type."""

_MOST_SHIFT = 62


def fixed_point(ratio: Array, bits: int) -> tuple[Array, Array]:
    """Multipliers of that many bits and shifts, such that ratio = multiplier / 2**shift."""
    fraction, exponent = np.frexp(ratio)
    rounds_up = np.rint(fraction * 2**bits) == 2**bits
    shift = np.minimum(bits - exponent - rounds_up, _MOST_SHIFT)
    return np.rint(np.ldexp(ratio, shift)), shift


class Emitter(Rewriter):
    """Appends to an empty graph. It knows what stands there for each tensor of the float graph."""

    def __init__(self, graph: Graph, steps: Mapping[Tensor, Array]) -> None:
        """`steps` has the scales of the constants that the model itself quantized."""
        super().__init__(graph)
        self.steps = steps
        self.values: dict[Tensor, Value] = {}  # for the float tensors
        self.twins: dict[Tensor, Tensor] = {}  # for the others
        self.weights: dict[Hashable, tuple[Weights, Tensor]] = {}  # as last rounded, for reuse

    # Operands

    def twin(self, tensor: Tensor) -> Tensor:
        """Of a tensor that is no float, and so stays as it is."""
        if tensor not in self.twins:
            assert tensor.data
            self.twins[tensor] = self.constant_of(tensor.type, tensor.data)
        return self.twins[tensor]

    def operand(self, tensor: Tensor, dtype: DType, reach: float = math.inf) -> Value:
        """A constant is quantized to `dtype`, after it is clipped to `reach`."""
        if not tensor.is_constant:
            return self.values[tensor]
        values = np.clip(tensor.numpy().astype(np.float64), -reach, reach)
        encoding = self.given_encoding(tensor, values) or Encoding.covering(
            dtype, values.min(), values.max()
        )
        if encoding.dtype is not dtype:
            encoding = Encoding(dtype, encoding.scale / TABLE_STEP)
        return self.encoded(values, encoding)

    def given_encoding(self, constant: Tensor, values: Array) -> Encoding | None:
        """The model's own, if it has one scale for the whole constant."""
        steps = self.steps.get(constant)
        if steps is None or not 0 < steps.min() == (step := float(steps.max())):
            return None
        zero_point = zero_point_for(values.min() / step, values.max() / step)
        return None if zero_point is None else Encoding(I8, step, zero_point)

    def encoded(self, values: ArrayLike, encoding: Encoding) -> Value:
        return Value(self.array(encoding.dtype, encoding.quantize(values)), encoding)

    def operand_in(self, tensor: Tensor, encoding: Encoding) -> Tensor:
        """The integers for a float tensor, in that encoding."""
        if tensor.is_constant:
            return self.encoded(tensor.numpy(), encoding).tensor
        return self.convert(self.values[tensor], encoding).tensor

    def zero_point(self, encoding: Encoding) -> Tensor:
        return self.constant(encoding.dtype, [encoding.zero_point])

    def repeat(
        self, op: Operator, inputs: Sequence[Tensor], dtype: DType, **attributes: Any
    ) -> Tensor:
        """The float operator once more, on integers."""
        kept = {**op.attributes, **attributes}
        kept.pop("nan_mode", None)
        return self.create(op.kind, inputs, dtype, **kept)

    def reshape(self, tensor: Tensor, shape: Iterable[int]) -> Tensor:
        """Of a reshape, this reshapes the operand."""
        sizes = tuple(shape)
        if sizes != tensor.shape and (earlier := self.producer(tensor, "reshape")):
            tensor = earlier.inputs[0]
        return super().reshape(tensor, sizes)

    # Changes of scale

    def convert(self, value: Value, encoding: Encoding) -> Value:
        """The same numbers in another encoding. They saturate."""
        old = value.encoding
        if old.equals(encoding):
            return Value(value.tensor, encoding)
        ratio = old.scale / encoding.scale
        return Value(
            self.rescale(value.tensor, ratio, old.span, encoding, old.zero_point), encoding
        )

    def to_i16(self, value: Value) -> Value:
        """Exactly."""
        return self.convert(value, _as_i16(value.encoding))

    def widen(self, value: Value, scale: float | None = None) -> Accumulator:
        """To i32, without the zero point; by default at the same scale."""
        old = value.encoding
        wide = Encoding(I32, scale or old.scale)
        bound = min(old.span * old.scale / wide.scale + 1, SAFE_I32)
        return Accumulator(self.convert(value, wide).tensor, wide.scale, bound)

    def narrow(self, total: Accumulator, encoding: Encoding) -> Value:
        ratio = total.scale / encoding.scale
        return Value(self.rescale(total.tensor, ratio, total.bound, encoding), encoding)

    def rescale(
        self,
        tensor: Tensor,
        ratio: Array | float,
        bound: Array | float,
        to: Encoding,
        zero_point: int = 0,
    ) -> Tensor:
        """(tensor - zero_point) * ratio + to.zero_point, saturated to `to.dtype`.

        `tensor - zero_point` lies in `[-bound, bound)`. Both that and `ratio` may be per channel.
        """
        ratios = np.atleast_1d(np.asarray(ratio, np.float64))
        if tensor.dtype is I48:
            is_safe = np.all(bound * ratios < SAFE_I32) and ratios.max() < 2**12
        else:
            is_safe = np.all(bound <= np.ldexp(0.5, fixed_point(ratios, 31)[1]))
        if is_safe and ratios.max() < SAFE_I32 / 2:
            return self._rescale(tensor, ratios, to, zero_point)
        if tensor.dtype is not I32:
            first = np.minimum(1, np.exp2(np.floor(np.log2(SAFE_I32 / np.atleast_1d(bound)))))
            tensor = self._rescale(tensor, first, Encoding(I32, 1), zero_point)
            ratios = ratios / first
        # Whatever lies beyond the limits would saturate anyway.
        saturated = min(2**to.dtype.bits, SAFE_I32 // 4)
        ratios = np.minimum(ratios, saturated)
        shape = (1,) * (len(tensor.shape or ()) - 1) + ratios.shape if tensor.shape else ()
        limits = np.minimum(np.ceil(saturated / ratios), I32.range[1]).reshape(shape)
        tensor = self.create("minimum", [tensor, self.array(I32, limits)])
        tensor = self.create("maximum", [tensor, self.array(I32, -limits)])
        return self._rescale(tensor, ratios, to, 0)

    def _rescale(self, tensor: Tensor, ratios: Array, to: Encoding, zero_point: int) -> Tensor:
        if ratios.min() == ratios.max():
            ratios = ratios[:1]
        width = I16 if tensor.dtype is I48 else I32
        multipliers, shifts = fixed_point(ratios, width.bits - 1)
        scaling = self.array(width, multipliers), self.array(I8, shifts)
        zero_points = self.constant(tensor.dtype, [zero_point]), self.zero_point(to)
        return self.create(
            "rescale",
            [tensor, *scaling, *zero_points],
            to.dtype,
            scale32=width is I32,
            rounding_mode="SINGLE_ROUND",
            per_channel=ratios.size > 1,
            input_unsigned=False,
            output_unsigned=False,
        )

    # Arithmetic

    def clamp(self, tensor: Tensor, low: int, high: int) -> Tensor:
        if (low, high) == tensor.dtype.range:
            return tensor
        if tensor.dtype is not I32:
            return self.create("clamp", [tensor], min_val=low, max_val=high)
        tensor = self.create("maximum", [tensor, self.scalar(low, tensor)])
        return self.create("minimum", [tensor, self.scalar(high, tensor)])

    def multiply(self, a: Tensor, b: Tensor, shift: int = 0) -> Tensor:
        return self.create("mul", [a, b, self.constant(I8, [shift])], I32)

    def sum(self, terms: Accumulator, axes: Sequence[int]) -> Accumulator:
        """Drops low bits before an axis whose sum could overflow."""
        for axis in sorted(axes, reverse=True):
            length = (terms.tensor.shape or ())[axis]
            terms = self.shrink(terms, 2**30 / length)
            total = self.create("reduce_sum", [terms.tensor], axis=axis)
            terms = Accumulator(total, terms.scale, terms.bound * length)
        return terms

    def shrink(self, total: Accumulator, bound: float) -> Accumulator:
        """At a scale that is coarse enough for the integers to stay below `bound`."""
        if total.bound <= bound:
            return total
        factor = 2 ** math.ceil(math.log2(total.bound / bound))
        coarse = self.narrow(total, Encoding(I32, total.scale * factor))
        return Accumulator(coarse.tensor, total.scale * factor, total.bound / factor + 1)

    def lookup(self, value: Value, function: Function, to: Encoding) -> Value:
        """Any function of one real number, by a `table`."""
        source = value.encoding
        if source.dtype is I8 and to.dtype is I8:
            entries = self.encoded(function(source.dequantize(np.arange(-128, 128))), to)
            return Value(self.create("table", [value.tensor, entries.tensor], I8), to)
        value = self.to_i16(value)
        wide = _as_i16(to)
        knots = value.encoding.dequantize(TABLE_KNOTS)
        table = self.array(I16, _without_steep_steps(wide.quantize(function(knots))))
        fine = self.create("table", [value.tensor, table], I32)
        total = Accumulator(fine, wide.scale / TABLE_STEP, wide.span * TABLE_STEP)
        # Ethos-U does the table and this rescale to i16 in one step.
        return self.convert(self.narrow(total, wide), to)


def _as_i16(encoding: Encoding) -> Encoding:
    """Each value of an i8 encoding is then exactly on a table's entry."""
    return encoding if encoding.dtype is I16 else Encoding(I16, encoding.scale / TABLE_STEP)


def _without_steep_steps(entries: Array) -> Array:
    """The difference of two neighbours must fit i16."""
    table = entries.astype(np.int64)
    if np.abs(np.diff(table)).max() > I16.range[1]:
        for index in range(1, len(table)):
            table[index] = table[index - 1] + np.clip(table[index] - table[index - 1], *I16.range)
    return table
