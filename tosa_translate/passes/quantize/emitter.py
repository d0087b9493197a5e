"""Builds the integer graph, and holds the fixed-point arithmetic that the layers share."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...build.op_builder import OpBuilder
from ...build.rewriter import Rewriter
from ...ir.dtypes import I8, I16, I32, I48, DType
from ...ir.graph import Graph, Operator, Tensor, TensorType
from ...ir.packing import Array, numpy_dtype, pack
from ...lowerings.fixed_point import SAFE_I32, interpolate, rescale_saturating
from ...ops.window import PLAIN_WINDOW
from ...support.data import Data
from ...targets.preferences import Preferences
from .encoding import TABLE_STEP, Accumulator, Encoding, Value, constant_encoding
from .patches import PatchStatistics
from .plan import Copy, Plan
from .weights import Source, Weights

Function = Callable[[Array], Array]

TABLE_KNOTS = np.arange(-32768, 32769, TABLE_STEP)


_GREATEST_FACTOR = 2**14 - 1

MOST_DRIFT = 1 / 16
"""Of its span: by so much the mean of a convolution's input may be off, and be made up for."""

Rounded = dict[Hashable, tuple[Hashable, Weights]]
"""Weights as they were last rounded, without the gains of their result, and for which input."""


class Reading(NamedTuple):
    """What the input of an integer convolution stands for."""

    tensor: Tensor
    encoding: Encoding
    source: Source


class Emitter(Rewriter):
    """Appends to an empty graph. It knows what stands there for each tensor of the float graph."""

    def __init__(
        self,
        graph: Graph,
        plan: Plan,
        steps: Mapping[Tensor, Array],
        patches: Mapping[Operator, PatchStatistics],
        adjustable: Container[Operator],
        rounded: Rounded,
        preferences: Preferences,
    ) -> None:
        super().__init__(graph)
        self.plan, self.steps, self.patches, self.preferences = plan, steps, patches, preferences
        self.adjustable, self.rounded = adjustable, rounded
        self.values: dict[Tensor, Value] = {}  # for the float tensors
        self.twins: dict[Tensor, Tensor] = {}  # for the others
        self.readings: dict[Tensor, Reading] = {}  # by the sums of a convolution
        self.rounded_again: list[Operator] = []
        self._copies: dict[Tensor, Value] = {}
        self._weights: dict[int, tuple[Array, Tensor]] = {}

    def planned(self, tensor: Tensor) -> Encoding:
        return self.plan.encodings[tensor]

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
        return self.encoded(values, constant_encoding(values, dtype, self.steps.get(tensor)))

    def weights(self, integers: Array, owner: Array, shape: Iterable[int]) -> Tensor:
        """One constant for all views of `owner`, as a recurrent network's steps need."""
        if id(owner) not in self._weights:
            self._weights[id(owner)] = owner, self.array(I8, integers.reshape(tuple(shape)))
        return self._weights[id(owner)][1]

    def unshared(self, dtype: DType, values: Array) -> Tensor:
        """A constant that no equal one is pooled with."""
        data = Data.of(pack(dtype, values.astype(numpy_dtype(dtype))))
        return OpBuilder.constant_of(self, TensorType(dtype, values.shape), data)

    def factor(self, tensor: Tensor) -> Value:
        """What a layer that multiplies reads: the narrow copy, if the plan has one."""
        if tensor in self.plan.copies and tensor not in self._copies:
            self._copies[tensor] = self._narrow_copy(tensor, self.plan.copies[tensor])
        return self._copies.get(tensor) or self.values[tensor]

    def _narrow_copy(self, tensor: Tensor, copy: Copy) -> Value:
        x, encoding = self.values[tensor]
        steps = (copy.gains / self.plan.gains.get(tensor, 1)).astype(np.float64).ravel()
        steps *= encoding.scale
        offsets = (copy.shifts * copy.gains).ravel()
        scaled = self._by_kernel if self.preferences.speeds.scales_by_kernel else self._by_mul
        return scaled(x, steps, offsets, copy.encoding)

    def _by_mul(self, x: Tensor, steps: Array, offsets: Array, to: Encoding) -> Value:
        """`x * steps - offsets`, for each channel. A `rescale` of each would be slower."""
        unit, shape = steps.max() / _GREATEST_FACTOR, (1,) * len(x.sizes[:-1]) + x.sizes[-1:]
        factors = self.array(I16, np.rint(steps / unit).reshape(shape))
        total = Accumulator(self.mul(x, factors), unit, _GREATEST_FACTOR << 15)
        if offsets.any():
            integers = np.rint(offsets / unit).reshape(shape).clip(-total.bound, total.bound)
            total = Accumulator(self.sub(total.tensor, integers), unit, 2 * total.bound)
        return self.narrow(total, to)

    def _by_kernel(self, x: Tensor, steps: Array, offsets: Array, to: Encoding) -> Value:
        """The same. Weights of 1 would do, but Vela mixes up the biases of equal ones."""
        weights = np.ceil(I8.range[1] * (steps / steps.max()))
        bound, units = weights * 2**15, steps / weights
        bias = np.rint(-offsets / units).clip(-bound, bound)
        image = (
            x
            if len(x.sizes) == 4
            else self.reshape(x, (1, 1, x.type.size // len(steps), len(steps)))
        )
        kernel = self.array(I8, weights.reshape(1, 1, -1, 1))
        total = self.create(
            "depthwise_conv2d", image, kernel, bias, dtype=I48, acc_type=I48, **PLAIN_WINDOW
        )
        return Value(self.reshape(self.scaled(total, units, 2 * bound, to).tensor, x.sizes), to)

    def encoded(self, values: ArrayLike, encoding: Encoding) -> Value:
        return Value(self.array(encoding.dtype, encoding.quantize(values)), encoding)

    def operand_in(self, tensor: Tensor, encoding: Encoding) -> Tensor:
        """The integers for a float tensor, in that encoding."""
        if tensor.is_constant:
            return self.encoded(tensor.numpy(), encoding).tensor
        return self.convert(self.values[tensor], encoding).tensor

    def on_integers(self, op: Operator, *operands: Tensor, dtype: DType | None = None) -> Tensor:
        """A `copy` of the float operator. No integer is NaN."""
        nan_mode: dict[str, Any] = {"nan_mode": "PROPAGATE"} if "nan_mode" in op.attributes else {}
        return self.copy(op, *operands, dtype=dtype, **nan_mode)

    def reshape(self, x: Tensor, shape: Iterable[int]) -> Tensor:
        """Of a reshape, this reshapes the operand."""
        sizes = tuple(shape)
        earlier = self.producer(x, "reshape") if sizes != x.shape else None
        return super().reshape(earlier.inputs[0] if earlier else x, sizes)

    # Changes of scale

    def convert(self, value: Value, encoding: Encoding) -> Value:
        """The same numbers in another encoding. They saturate."""
        old = value.encoding
        if old.equals(encoding):
            return Value(value.tensor, encoding)
        return self.scaled(value.tensor, old.scale, old.span, encoding, old.zero_point)

    def to_i16(self, value: Value) -> Value:
        """Exactly."""
        return self.convert(value, value.encoding.as_i16())

    def widen(self, value: Value, scale: float | None = None) -> Accumulator:
        """To i32, without the zero point; by default at the same scale."""
        old = value.encoding
        wide = Encoding(I32, scale or old.scale)
        bound = min(old.span * old.scale / wide.scale + 1, SAFE_I32)
        return Accumulator(self.convert(value, wide).tensor, wide.scale, bound)

    def narrow(self, total: Accumulator, encoding: Encoding) -> Value:
        return self.scaled(*total, encoding)

    def scaled(
        self,
        x: Tensor,
        step: Array | float,
        bound: Array | float,
        to: Encoding,
        zero_point: int = 0,
    ) -> Value:
        """`x - zero_point` counts steps, and lies in `[-bound, bound)`. Both may be per channel."""
        ratio = step / to.scale
        result = rescale_saturating(self, x, to.dtype, ratio, bound, zero_point, to.zero_point)
        return Value(result, to)

    # Arithmetic

    def clamp(self, x: Tensor, low: float, high: float) -> Tensor:
        return x if (low, high) == x.dtype.range else super().clamp(x, low, high)

    def sum(self, terms: Accumulator, axes: Sequence[int]) -> Accumulator:
        """Drops low bits before an axis whose sum could overflow."""
        for axis in sorted(axes, reverse=True):
            length = terms.tensor.sizes[axis]
            terms = self.shrink(terms, 2**30 / length)
            total = self.create("reduce_sum", terms.tensor, axis=axis)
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
            entries = to.quantize(function(source.dequantize(np.arange(-128, 128))))
            return Value(self.table(value.tensor, entries), to)
        value, wide = self.to_i16(value), to.as_i16()
        entries = wide.quantize(function(value.encoding.dequantize(TABLE_KNOTS)))
        fine = interpolate(self, value.tensor, entries)
        total = Accumulator(fine, wide.scale / TABLE_STEP, wide.span * TABLE_STEP)
        # A table and a rescale of it to i16 are one step for a consumer that fuses.
        return self.convert(self.narrow(total, wide), to)
