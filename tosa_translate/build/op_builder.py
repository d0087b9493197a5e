"""`OpBuilder`: the one way to make an operator outside the readers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..ir import elements
from ..ir.dtypes import BOOL, DTYPES, F32, I8, I16, I32, I48, I64, SHAPE, DType
from ..ir.graph import DYNAMIC, Attributes, Operator, Shape, Tensor, TensorType, numbers
from ..ir.opkind import Operand, OpKind
from ..ir.profiles import MOST_TENSORS
from ..ops.conformance import conformed
from ..ops.context import OpContext, need
from ..ops.shape_functions import in_rank
from ..ops.table import KINDS, constant_operator
from ..support.data import Data
from ..support.diagnostics import NOWHERE

if TYPE_CHECKING:
    from typing import TypeAlias

    from ..ir.packing import Array

Value: TypeAlias = "Tensor | float | Array"
"""A number or an array becomes a constant of the type and the rank that the operator needs."""

_MOST_CAST_ELEMENTS = 4096


class OpBuilder:
    """Appends operators to a list. Each gets the current `origin`, which is its source location.

    A method raises a `Refusal` if its operands do not fit together. One that would change nothing,
    such as a cast to the same type, gives its operand back.
    """

    def __init__(self, operators: list[Operator], origin: int = NOWHERE) -> None:
        self.operators, self.origin = operators, origin
        self.shape_values: dict[Tensor, Shape] = {}  # of the shapes that it has computed
        self._pool: dict[tuple[TensorType, bytes], Tensor] = {}
        self._attributes: dict[Hashable, Attributes] = {}  # shared, for `AttributeCache`

    def insert(self, op: Operator) -> None:
        """An operator that is complete: with its results, all attributes, and any regions."""
        self.operators.append(op)

    # Any operator

    def create(
        self,
        kind: str,
        *operands: Value | Iterable[int],
        dtype: DType | None = None,
        result: Tensor | TensorType | None = None,
        **attributes: Any,
    ) -> Tensor:
        """The result of a new operator. Attributes get their defaults.

        Integers make a shape operand. Zero points and a shift may be left out at the end, and are
        then 0. `dtype` is needed where the signature leaves the result's type open, and it is not
        the first operand's. With a `result`, nothing is inferred, broadcast or checked.
        """
        row = KINDS[kind]
        if isinstance(result, TensorType):
            result = Tensor(result)
        if result:
            dtype = result.dtype
        dtype = dtype or _result_dtype(row, operands) or _first_dtype(operands)
        inputs = self._inputs(row, operands, dtype, broadcast=result is None)
        op = Operator(row, inputs, [result or Tensor(TensorType(dtype, None))], attributes)
        self.conform(op)
        if result is None:
            self.infer(OpContext(op, self.shape_values))
        return self._finish(op)

    def copy(
        self,
        op: Operator,
        *operands: Value | Iterable[int],
        dtype: DType | None = None,
        result: Tensor | TensorType | None = None,
        **attributes: Any,
    ) -> Tensor:
        """As `op`, with its origin, but with these first operands and these attributes."""
        inputs = [*operands, *op.inputs[len(operands) :]]
        dtype = dtype or _result_dtype(op.kind, inputs) or op.outputs[0].dtype
        origin, self.origin = self.origin, op.origin
        try:
            merged = {**op.attributes, **attributes}
            return self.create(op.kind, *inputs, dtype=dtype, result=result, **merged)
        finally:
            self.origin = origin

    def conform(self, op: Operator) -> None:
        """Gives it the origin, and all of its attributes."""
        dtypes = [tensor.dtype for tensor in op.outputs]
        key = op.kind, len(op.inputs), *dtypes, repr(op.attributes)  # `repr` tells 0.0 from -0.0
        if key not in self._attributes:
            self._attributes[key] = conformed(op)
        op.attributes, op.origin = self._attributes[key], self.origin

    def infer(self, context: OpContext) -> None:
        """Checks an operator's operands, and completes the shapes of its results."""
        results = context.op.outputs
        for tensor, shape in zip(results, context.check(), strict=True):
            tensor.shape = shape
        if context.value is not None:
            self.shape_values[results[0]] = context.value

    def _finish(self, op: Operator) -> Tensor:
        self.insert(op)
        return op.outputs[0]

    def _inputs(
        self, row: OpKind, given: Sequence[Any], dtype: DType, *, broadcast: bool
    ) -> list[Tensor]:
        omitted = row.inputs[len(given) :]
        if omitted and all(operand.constant and operand.sizes == ("1",) for operand in omitted):
            given = [*given, *[0] * len(omitted)]
        broadcast = broadcast and row.traits.broadcasts
        if not broadcast and all(isinstance(value, Tensor) for value in given):
            return list(given)
        pairs = list(zip(row.match(row.inputs, len(given), "operand"), given, strict=True))
        dtypes = {row.outputs[0].element: dtype} | _column_dtypes(row, given)
        shapes = [getattr(value, "shape", ()) for operand, value in pairs if not operand.sizes]
        rank = max(len(shape or ()) for shape in shapes) if row.traits.broadcasts else 0
        inputs = []
        for operand, value in pairs:
            is_broadcast = broadcast and not operand.sizes
            if not isinstance(value, Tensor):
                need(not (is_broadcast and None in shapes), "the rank must be known")
                element = DTYPES.get(operand.element) or dtypes[operand.element]
                inputs.append(self._constant_for(operand, element, value, rank))
            elif is_broadcast and value.shape is not None:
                inputs.append(self.reshape(value, in_rank(value.shape, rank)))
            else:
                inputs.append(value)
        return inputs

    def _constant_for(self, operand: Operand, dtype: DType, value: Any, rank: int) -> Tensor:
        if dtype is SHAPE:
            return self.shape(value)
        rank = len(operand.sizes) if operand.sizes else rank
        if isinstance(value, int | float):
            return self.constant(dtype, [value], (1,) * rank)
        return self.array(dtype, value.reshape(in_rank(value.shape, rank)))

    # Constants

    def constant_of(self, type: TensorType, data: Data) -> Tensor:
        """A constant whose data is not read yet."""
        tensor = Tensor(type, data)
        self.insert(constant_operator(tensor, self.origin))
        return tensor

    def constant(self, dtype: DType, values: Sequence[float], shape: Shape | None = None) -> Tensor:
        """Of a few Python numbers; by default of rank 1. Equal ones are made once."""
        need(dtype.bits, f"TOSA has no type {dtype}")
        type = TensorType(dtype, (len(values),) if shape is None else shape)
        return self._pooled(type, elements.pack(dtype, values))

    def _add_to_pool(self, tensors: Iterable[Tensor], most_bytes: int) -> None:
        for tensor in tensors:
            if tensor.data and tensor.data.nbytes <= most_bytes and not tensor.scale_data:
                self._pool.setdefault((tensor.type, tensor.data.read()), tensor)

    def _pooled(self, type: TensorType, content: bytes) -> Tensor:
        if (type, content) not in self._pool:
            self._pool[type, content] = OpBuilder.constant_of(self, type, Data.of(content))
        return self._pool[type, content]

    def scalar(self, value: float, like: Tensor, dtype: DType | None = None) -> Tensor:
        """A constant that broadcasts against that tensor; by default of its element type."""
        return self.constant(dtype or like.dtype, [value], (1,) * len(like.sizes))

    def array(self, dtype: DType, values: Array) -> Tensor:
        """A constant of an array, converted as `astype` does: round and clip before."""
        from ..ir import packing

        packed = packing.pack(dtype, values.astype(packing.numpy_dtype(dtype), copy=False))
        return self.constant_of(TensorType(dtype, values.shape), Data.of(packed))

    def shape(self, sizes: Iterable[int]) -> Tensor:
        """A `!tosa.shape` constant."""
        return self.constant(SHAPE, [int(size) for size in sizes])

    # Arithmetic

    def add(self, a: Value, b: Value) -> Tensor:
        return self.create("add", a, b)

    def sub(self, a: Value, b: Value) -> Tensor:
        return self.create("sub", a, b)

    def mul(self, a: Value, b: Value, shift: int = 0) -> Tensor:
        """Of i8 or i16 operands, the product is an i32."""
        dtype = _first_dtype([a, b])
        return self.create("mul", a, b, shift, dtype=I32 if dtype in (I8, I16) else dtype)

    def maximum(self, a: Value, b: Value) -> Tensor:
        return self.create("maximum", a, b)

    def minimum(self, a: Value, b: Value) -> Tensor:
        return self.create("minimum", a, b)

    def shift_left(self, x: Value, amount: Value) -> Tensor:
        return self.create("logical_left_shift", x, amount)

    def shift_right(self, x: Value, amount: Value, *, round: bool = False) -> Tensor:
        """It keeps the sign."""
        return self.create("arithmetic_right_shift", x, amount, round=round)

    def select(self, condition: Tensor, if_true: Value, if_false: Value) -> Tensor:
        return self.create("select", condition, if_true, if_false)

    def clamp(self, x: Tensor, low: float, high: float) -> Tensor:
        """For i32 and i64, which TOSA's `clamp` does not take: minimum(maximum(x, low), high)"""
        if x.dtype not in (I32, I64):
            return self.create("clamp", x, min_val=low, max_val=high)
        need(x.shape is not None, "the rank must be known")
        least, most = self.scalar(low, x), self.scalar(high, x)
        return self.minimum(self.maximum(x, least), most)

    # Conversions

    def cast(self, x: Tensor, dtype: DType) -> Tensor:
        """A small constant stays a constant where nothing is rounded, as a zero point must."""
        if x.dtype is dtype:
            return x
        folded = self.cast_constant(x, dtype) if x.type.size <= _MOST_CAST_ELEMENTS else None
        return folded or self.create("cast", x, dtype=dtype)

    def cast_constant(self, x: Tensor, dtype: DType) -> Tensor | None:
        """None unless it is a constant, and nothing is rounded."""
        wraps = (x.dtype.is_plain_integer or x.dtype is BOOL) and dtype.is_plain_integer
        widens = x.dtype.floating and dtype is F32 and x.dtype.bits < F32.bits
        if not (wraps or widens) or (values := numbers(x)) is None:
            return None
        if wraps:
            least = dtype.range[0]
            values = tuple((value - least) % (1 << dtype.bits) + least for value in values)
        return self.constant(dtype, values, x.shape)

    def rescale(
        self,
        x: Tensor,
        dtype: DType,
        multiplier: int | Array,
        shift: int | Array,
        input_zp: int = 0,
        output_zp: int = 0,
        *,
        rounding_mode: str = "SINGLE_ROUND",
    ) -> Tensor:
        """Of signed integers. A multiplier has 15 bits for an i48, and else 31."""
        width = I16 if x.dtype is I48 else I32
        multipliers = self._constant_for(KINDS["rescale"].inputs[1], width, multiplier, 1)
        attributes = rescale_attributes(x.dtype, multipliers.type.size, rounding_mode)
        operands = x, multipliers, shift, input_zp, output_zp
        return self.create("rescale", *operands, dtype=dtype, **attributes)

    def table(self, x: Tensor, entries: Array) -> Tensor:
        """An i8 gives an i8, and an i16 an i32."""
        return self.create("table", x, entries, dtype=I8 if x.dtype is I8 else I32)

    # Layout

    def reshape(self, x: Tensor, shape: Iterable[int]) -> Tensor:
        """No operator is made for a constant."""
        type = TensorType(x.dtype, tuple(map(int, shape)))
        if type == x.type:
            return x
        if x.data is None or x.scale_data or not type.is_static:
            return self.create("reshape", x, type.shape or (), result=type)
        if type.size == 1:
            return self._pooled(type, x.data.read())
        return self.constant_of(type, x.data)

    def transpose(self, x: Tensor, perms: Iterable[int]) -> Tensor:
        axes = tuple(map(int, perms))
        return x if axes == tuple(range(len(axes))) else self.create("transpose", x, perms=axes)

    def slice(self, x: Tensor, ranges: Mapping[int, tuple[int, int]]) -> Tensor:
        """`ranges` has a start and a size for some axes."""
        pairs = [ranges.get(axis, (0, size)) for axis, size in enumerate(x.sizes)]
        sizes = tuple(int(size) for _, size in pairs)
        if sizes == x.shape and DYNAMIC not in sizes:
            return x
        return self.create("slice", x, [start for start, _ in pairs], sizes)

    def pad(self, x: Tensor, amounts: Mapping[int, Sequence[int]], value: Value = 0) -> Tensor:
        """`amounts` has what goes before and after, for some axes. A negative amount crops."""
        pairs = [amounts.get(axis, (0, 0)) for axis in range(len(x.sizes))]
        padding = [max(amount, 0) for pair in pairs for amount in pair]
        if any(padding):
            x = self.create("pad", x, padding, value)
        kept = {}
        for axis, (before, after) in amounts.items():
            if min(before, after) < 0:
                kept[axis] = -min(before, 0), x.sizes[axis] + min(before, 0) + min(after, 0)
        return self.slice(x, kept) if kept else x

    def write_variable(self, symbol: str, x: Tensor) -> None:
        self.insert(Operator(KINDS["variable_write"], [x], [], {"name": symbol}, self.origin))

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        """In groups, where there are more parts than one operator may have."""
        while len(parts) > MOST_TENSORS:
            starts = range(0, len(parts), MOST_TENSORS)
            parts = [self.concat(parts[i : i + MOST_TENSORS], axis) for i in starts]
        return parts[0] if len(parts) == 1 else self.create("concat", *parts, axis=axis)


def rescale_attributes(
    source: DType, multipliers: int = 1, rounding_mode: str = "SINGLE_ROUND"
) -> dict[str, Any]:
    """For signed integers."""
    return {
        "scale32": source is not I48,
        "rounding_mode": rounding_mode,
        "per_channel": multipliers > 1,
        "input_unsigned": False,
        "output_unsigned": False,
    }


def _column_dtypes(row: OpKind, operands: Sequence[Any]) -> dict[str, DType]:
    """For each type column of the signature, the type of the first tensor in it."""
    dtypes: dict[str, DType] = {}
    for operand, value in zip(row.inputs, operands, strict=False):
        if isinstance(value, Tensor):
            dtypes.setdefault(operand.element, value.dtype)
    return dtypes


def _result_dtype(row: OpKind, operands: Sequence[Any]) -> DType | None:
    """Where the signature says it."""
    column = row.outputs[0].element
    return DTYPES.get(column) or _column_dtypes(row, operands).get(column)


def _first_dtype(operands: Sequence[Any]) -> DType:
    return next(value.dtype for value in operands if isinstance(value, Tensor))
