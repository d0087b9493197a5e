"""`Value`: a tensor of the source model, with numpy's operators and methods."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...analysis.value_ranges import Range, difference_range, lies_within, product_range, sum_range
from ...ir.dtypes import BOOL, F32, I32, I64, DType
from ...ir.graph import Shape, Tensor
from ...ir.packing import Array
from ...lowerings.rearranging import permute
from ...ops.context import need, spell
from ...ops.shape_functions import in_rank, replaced
from ...ops.table import KINDS
from ...support.diagnostics import Refusal
from ...support.limits import MAX_FOLDED_ELEMENTS, MAX_SIZE
from .folds import converted, evaluated
from .held_types import (
    SourceType,
    held_type,
    integer_range,
    is_float,
    offset_of,
    wide_type,
    widened,
    wrapped,
)
from .tracer import compact, tracer

Operand: TypeAlias = "Value | float | Array"
"""A number or an array takes the type of the value beside it."""

_ALWAYS_STORED = 1 << 16  # bytes of a constant that is worth any operator
_MOST_REPLAYED = 32  # operators in a row


class Value:
    """It is *known*, and has an array; or the graph computes it. One with no elements is known.

    What follows from known values is known. Where its array would be much larger than theirs, the
    graph gets the operators that make it, and not the array.
    """

    __array_ufunc__ = None  # so that `array * value` is a value

    def __init__(self, content: Tensor | Array, dtype: SourceType, bounds: Range | None) -> None:
        self.array = None if isinstance(content, Tensor) else content
        self._tensor = content if isinstance(content, Tensor) else None
        self.dtype, self._bounds = dtype, bounds
        self.shape: Shape = content.shape or ()
        if max(self.shape, default=0) > MAX_SIZE:
            raise Refusal(f"a size is above {MAX_SIZE}, the most that a file can hold")
        self._unshaped: Value | None = None  # what it is a reshape of
        self._replay: Callable[[], Value] | None = None
        self._cost = 0 if self.array is None else compact(self.array).nbytes  # in a file
        self._depth = 0
        if self._cost > _ALWAYS_STORED and self.array is not None and self.array.flags.owndata:
            tracer().count_folded(self._cost)

    @staticmethod
    def of(content: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        array = np.asarray(content)
        array = array if dtype is None else array.astype(dtype, copy=False)
        return Value(array, array.dtype, None)

    @staticmethod
    def full(shape: Sequence[int], content: ArrayLike, dtype: DTypeLike) -> Value:
        return Value.of(content, dtype).broadcast_to(shape)

    def like(self, other: Operand) -> Value:
        return other if isinstance(other, Value) else Value.of(other, self.dtype)

    def holding(self, tensor: Tensor) -> Value:
        """A computed value of this one's type and bounds."""
        return Value(tensor, self.dtype, self.bounds)

    def within(self, low: int, high: int) -> Value:
        """The same integers, of which the caller knows closer bounds."""
        if self.is_known:
            return self
        held = held_type(self.dtype, (low, high))
        return Value(tracer().cast(self.tensor, held), self.dtype, (low, high))

    # What it is

    @property
    def is_known(self) -> bool:
        return self.array is not None

    @property
    def is_float(self) -> bool:
        return is_float(self.dtype)

    @property
    def is_integer(self) -> bool:
        return integer_range(self.dtype) is not None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bounds(self) -> Range:
        """Of integers, and of bools as 0 and 1."""
        if self._bounds is None:
            self._bounds = integer_range(self.dtype) or BOOL.range
            if self.array is not None and self.is_integer:
                stored = compact(self.array) if self.size else np.zeros(1)
                self._bounds = int(stored.min()), int(stored.max())
        return self._bounds

    @property
    def number(self) -> Any:
        """The one that it is known to hold throughout, or None."""
        if self.array is None or not self.size:
            return None
        stored = compact(self.array)
        first = stored.flat[0]
        return first.item() if stored.size == 1 or (stored == first).all() else None

    def axis(self, axis: int) -> int:
        """A negative one counts from the end."""
        if not -self.ndim <= axis < self.ndim:
            raise Refusal(f"there is no axis {axis} in {spell(self.shape)}")
        return axis % self.ndim

    # In the graph

    @property
    def held(self) -> DType:
        if self._tensor:
            return self._tensor.dtype
        return held_type(self.dtype, self.bounds if self.dtype.itemsize > 2 else None)

    @property
    def offset(self) -> int:
        return offset_of(self.dtype)

    @property
    def tensor(self) -> Tensor:
        """As `held_types` describes."""
        return self._tensor or self.tensor_in(self.held)

    def tensor_in(self, held: DType) -> Tensor:
        """For integers that may be held in i32 or in i64."""
        b = tracer()
        if self._replay:
            if self not in b.replayed:
                b.replayed[self] = self._replay().tensor
            return b.cast(b.replayed[self], held)
        if self.array is None:
            return b.cast(self.tensor, held)
        need(self.size, "TOSA has no tensors with a size of 0")
        return b.known(self.array, held)

    def integers(self, wide: DType) -> Tensor:
        """The numbers themselves, in i32 or i64."""
        if self.array is not None and not self._replay:
            return Value.of(self.array, np.int64 if self.offset else None).tensor_in(wide)
        return widened(tracer(), self.tensor, self.dtype, wide)

    @staticmethod
    def of_integers(wide: Tensor, bounds: Range, dtype: SourceType) -> Value:
        """From `integers`. Those that the type lacks wrap around."""
        if wide.dtype is I32 and dtype == np.int64:
            bounds = max(bounds[0], I32.range[0]), min(bounds[1], I32.range[1])
        tensor, bounds = wrapped(tracer(), wide, bounds, dtype)
        return Value(tensor, dtype, bounds)

    # Conversion

    def astype(self, dtype: DTypeLike) -> Value:
        """A float is rounded toward zero to become an integer, and an integer wraps around."""
        target = np.dtype(dtype)
        if target == self.dtype:
            return self
        return elementwise(lambda x: converted(x, target), lambda x: x._cast(target), self)

    def _cast(self, target: SourceType) -> Value:
        b, limits = tracer(), integer_range(target)
        if limits and not self.is_float:
            wide = self.integers(wide_type(self.bounds))
            return Value.of_integers(wide, self.bounds, target)
        if limits:
            need(target != np.uint64, "TOSA has no cast from a float to uint64")
            x = self if self.dtype.itemsize > 1 else self.astype(np.float32)
            whole = where(x < 0, x.apply("ceil"), x.apply("floor"))
            held = I32 if b.makes_indices else wide_type(limits)
            return Value.of_integers(b.cast(whole.tensor, held), held.range, target)
        held, offset = held_type(target), self.offset
        if offset and held is F32:  # as a dequantize is spelt
            return Value(b.add(b.cast(self.tensor, F32), offset), target, None)
        if held is not BOOL:
            need_signed(self)
        source = self.integers(I32) if offset else self.tensor
        return Value(b.create("cast", source, dtype=held), target, None)

    # Layout

    def reshape(self, *sizes: int) -> Value:
        """One size may be -1."""
        rest = -math.prod(sizes)
        shape = tuple(self.size // rest if n == -1 and rest > 0 else int(n) for n in sizes)
        if min(shape, default=0) < 0 or math.prod(shape) != self.size:
            raise Refusal(f"{spell(self.shape)} does not fill {list(sizes)}")
        source = self if self._unshaped is None or self.tensor.name else self._unshaped
        if shape == source.shape:
            return source
        result = move(
            shape, lambda x: x.reshape(shape), lambda x: tracer().reshape(x, shape), source
        )
        result._unshaped = None if source.is_known else source
        return result

    def in_rank(self, rank: int) -> Value:
        return self.reshape(*in_rank(self.shape, rank)) if self.ndim < rank else self

    def unsqueeze(self, axis: int) -> Value:
        at = axis % (self.ndim + 1)
        return self.reshape(*self.shape[:at], 1, *self.shape[at:])

    def squeeze(self, axis: int) -> Value:
        return self.reshape(*replaced(self.shape, self.axis(axis)))

    def along(self, axis: int, rank: int) -> Value:
        """Its elements along one axis, to broadcast against a tensor of that rank."""
        return self.reshape(*replaced((1,) * rank, axis % rank, self.size))

    def transpose(self, *perms: int) -> Value:
        need(sorted(perms) == list(range(self.ndim)), "a permutation must name each axis once")
        shape = tuple(self.shape[axis] for axis in perms)

        def emit(x: Tensor) -> Tensor:
            return permute(tracer(), x, self.shape, perms, shape)

        return move(shape, lambda x: x.transpose(perms), emit, self, is_view=True)

    def moveaxis(self, source: int, destination: int) -> Value:
        order = [axis for axis in range(self.ndim) if axis != self.axis(source)]
        order.insert(self.axis(destination), self.axis(source))
        return self.transpose(*order)

    @property
    def mT(self) -> Value:
        return self.moveaxis(-1, -2)

    def slice(self, axis: int, start: int, size: int) -> Value:
        axis = self.axis(axis)
        if not 0 <= start <= start + size <= self.shape[axis]:
            raise Refusal(f"{spell(self.shape)} has no {size} from {start} on along axis {axis}")
        index = (*[slice(None)] * axis, slice(start, start + size))

        def emit(x: Tensor) -> Tensor:
            return tracer().slice(x, {axis: (start, size)})

        return move(replaced(self.shape, axis, size), lambda x: x[index], emit, self, is_view=True)

    def at(self, axis: int, index: int) -> Value:
        return self.slice(axis, index, 1).squeeze(axis)

    def broadcast_to(self, sizes: Iterable[int]) -> Value:
        shape = tuple(map(int, sizes))
        if shape == self.shape:
            return self
        if broadcast_shape(self.shape, shape) != shape:
            raise Refusal(f"{spell(self.shape)} does not broadcast to {spell(shape)}")

        def emit(x: Tensor) -> Tensor:
            return tracer().broadcast(x, shape)

        source = self.in_rank(len(shape))
        return move(shape, lambda x: np.broadcast_to(x, shape), emit, source, is_view=True)

    def unbroadcast(self) -> Value:
        """With size 1 along the axes on which it is known to be broadcast."""
        result = self
        if self.array is not None and 0 in self.array.strides:
            for axis, size in enumerate(compact(self.array).shape):
                result = result.slice(axis, 0, size)
        return result

    # Arithmetic

    def apply(self, kind: str, **attributes: Any) -> Value:
        """An operator of one float operand whose result has that operand's type and shape."""
        if not self.is_float:
            raise Refusal(f"its operand must be a float, and is {self.dtype.name}")

        def emit() -> Value:
            return self.holding(tracer().create(kind, self.tensor, **attributes))

        return derive([self], self.shape, lambda x: evaluated(kind, x, attributes), emit)

    def __add__(self, other: Operand) -> Value:
        return _arithmetic("add", np.add, sum_range, self, other)

    def __sub__(self, other: Operand) -> Value:
        return _arithmetic("sub", np.subtract, difference_range, self, other)

    def __mul__(self, other: Operand) -> Value:
        return _arithmetic("mul", np.multiply, product_range, self, other)

    def __truediv__(self, other: Operand) -> Value:
        """Of floats, to within a rounding error or two."""
        return elementwise(np.divide, lambda x, y: x * y.apply("reciprocal"), *alike(self, other))

    def __neg__(self) -> Value:
        return self.apply("negate") if self.is_float else self.like(0) - self

    def __abs__(self) -> Value:
        return self.apply("abs") if self.is_float else where(self < 0, -self, self)

    def __rsub__(self, other: Operand) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> Value:
        return self.like(other) / self

    __radd__, __rmul__ = __add__, __mul__

    def maximum(self, other: Operand) -> Value:
        return _extreme("maximum", np.maximum, max, self, other)

    def minimum(self, other: Operand) -> Value:
        return _extreme("minimum", np.minimum, min, self, other)

    # Comparisons and logic

    def equals(self, other: Operand) -> Value:
        return _comparison("equal", np.equal, *alike(self, other))

    def __gt__(self, other: Operand) -> Value:  # type: ignore[misc]
        return _comparison("greater", np.greater, *alike(self, other))

    def __ge__(self, other: Operand) -> Value:  # type: ignore[misc]
        return _comparison("greater_equal", np.greater_equal, *alike(self, other))

    def __lt__(self, other: Operand) -> Value:  # type: ignore[misc]
        return self.like(other) > self

    def __le__(self, other: Operand) -> Value:  # type: ignore[misc]
        return self.like(other) >= self

    def __and__(self, other: Operand) -> Value:
        return _bitwise("and", operator.and_, self, other)

    def __or__(self, other: Operand) -> Value:
        return _bitwise("or", operator.or_, self, other)

    def __xor__(self, other: Operand) -> Value:
        return _bitwise("xor", operator.xor, self, other)

    def __invert__(self) -> Value:
        if self.dtype != bool:
            return self ^ -1
        return elementwise(
            np.invert, lambda x: x.holding(tracer().create("logical_not", x.tensor)), self
        )

    def __bool__(self) -> bool:
        raise TypeError("a value has no truth of its own")


def derive(
    operands: Sequence[Value],
    shape: Shape,
    fold: Callable[..., ArrayLike],
    emit: Callable[[], Value],
    *,
    is_view: bool = False,
) -> Value:
    """By `fold` of the operands' arrays if all are known, and else by `emit`."""
    arrays = [operand.array for operand in operands if operand.array is not None]
    size = math.prod(shape)
    if not size:  # then no element is read, but numpy may still go along the other axes
        most = MAX_SIZE if is_view else MAX_FOLDED_ELEMENTS
        if math.prod(filter(None, shape)) > most:
            raise Refusal(f"in {spell(shape)}, the sizes beside the 0 multiply to over {most:,}")
        stand_ins = [np.broadcast_to(np.zeros((), x.dtype), x.shape) for x in operands]
        return Value.of(fold(*stand_ins))
    if len(arrays) < len(operands):
        return emit()
    largest, stored = max(size, *(x.size for x in arrays)), sum(compact(x).size for x in arrays)
    if not is_view and largest > max(MAX_FOLDED_ELEMENTS, stored):
        return emit()
    if not is_view and size > MAX_FOLDED_ELEMENTS:  # a concatenation may repeat one array
        tracer().expect_folded(size * min(x.itemsize for x in arrays))
    result = Value.of(fold(*arrays))
    cost, depth = sum(x._cost for x in operands), 1 + max(x._depth for x in operands)
    is_costly = result._cost > max(_ALWAYS_STORED, 1.5 * cost)
    if is_costly and depth <= _MOST_REPLAYED and all(map(_can_be_held, operands)):
        result._replay, result._cost, result._depth = emit, cost, depth
    return result


def _can_be_held(x: Value) -> bool:
    try:
        return bool(x.size and x.held)
    except Refusal:
        return False


def move(
    shape: Shape,
    fold: Callable[..., ArrayLike],
    emit: Callable[..., Tensor],
    *operands: Value,
    is_view: bool = False,
) -> Value:
    """A result whose every element is one of the operands'. `emit` gets their tensors."""

    def emitted() -> Value:
        dtype, bounds = operands[0].dtype, joint_bounds(operands)
        held = held_type(dtype, bounds)
        return Value(emit(*(x.tensor_in(held) for x in operands)), dtype, bounds)

    return derive(alike(*operands), shape, fold, emitted, is_view=is_view)


def joint_bounds(values: Iterable[Value]) -> Range:
    lows, highs = zip(*(x.bounds for x in values), strict=True)
    return min(lows), max(highs)


def alike(*operands: Operand) -> list[Value]:
    """As values of one type."""
    first = next(x for x in operands if isinstance(x, Value))
    values = [first.like(x) for x in operands]
    for other in values:
        if other.dtype != first.dtype:
            types = f"{first.dtype.name} and {other.dtype.name}"
            raise Refusal(f"its operands must have one type, and are {types}")
    return values


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes) if len(set(shapes)) > 1 else shapes[0]
    except ValueError:
        raise Refusal(f"the shapes {' and '.join(map(spell, shapes))} do not broadcast") from None


def elementwise(
    fold: Callable[..., ArrayLike], emit: Callable[..., Value], *operands: Value
) -> Value:
    """Both functions get operands of one rank. What is only broadcast is computed once."""
    shape = broadcast_shape(*(x.shape for x in operands))
    small = [x.unbroadcast().in_rank(len(shape)) for x in operands]
    least = broadcast_shape(*(x.shape for x in small))
    return derive(small, least, fold, lambda: emit(*small)).broadcast_to(shape)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    need(condition.dtype == bool, "the condition must be a bool")
    choices = alike(if_true, if_false)
    if (always := condition.number) is not None:
        shape = broadcast_shape(condition.shape, *(x.shape for x in choices))
        return choices[not always].broadcast_to(shape)

    def emit(condition: Value, *choices: Value) -> Value:
        bounds = joint_bounds(choices)
        tensors = [x.tensor_in(held_type(x.dtype, bounds)) for x in choices]
        return Value(tracer().select(condition.tensor, *tensors), choices[0].dtype, bounds)

    return elementwise(np.where, emit, condition, *choices)


def need_signed(*values: Value) -> None:
    for x in values:
        need(x.bounds[1] <= I64.range[1], "TOSA would take a large uint64 for a negative number")


def integer_operator(kind: str, bounds: Range, *operands: Value, **attributes: Any) -> Value:
    """`bounds` are those of the true result, which then wraps around to the operands' type."""
    b, dtype = tracer(), operands[0].dtype
    if not (KINDS[kind].traits.sign_blind or kind == "mul"):
        need_signed(*operands)
    wide = wide_type(*(x.bounds for x in operands))
    if not (lies_within(integer_range(dtype) or bounds, I32.range) or _is_index(dtype)):
        wide = wide_type(bounds, wide.range)
    result = b.create(kind, *(x.integers(wide) for x in operands), **attributes)
    return Value.of_integers(result, bounds, dtype)


def _is_index(dtype: SourceType) -> bool:
    return tracer().makes_indices and dtype == np.int64


def _arithmetic(
    kind: str,
    fold: Callable[[Array, Array], Array],
    bounds: Callable[[Range, Range], Range],
    *operands: Operand,
) -> Value:
    def emit(x: Value, y: Value) -> Value:
        if x.is_integer:
            return integer_operator(kind, bounds(x.bounds, y.bounds), x, y)
        return x.holding(tracer().create(kind, x.tensor, y.tensor))

    return elementwise(fold, emit, *alike(*operands))


def _extreme(
    kind: str,
    fold: Callable[[Array, Array], Array],
    choose: Callable[[int, int], int],
    x: Value,
    other: Operand,
) -> Value:
    x, y = alike(x, other)
    if x.dtype == np.uint64:
        return where(x > y if choose is max else x < y, x, y)
    for varying, bound in (x, y), (y, x):
        if x.dtype == np.int64 and bound.is_known and bound.size == 1:
            is_open = all(choose(end, bound.number) == end for end in varying.held.range)
            if is_open:  # exporters write "no bound" as the end of int64
                return varying.in_rank(bound.ndim)
    return _arithmetic(kind, fold, lambda a, b: (choose(a[0], b[0]), choose(a[1], b[1])), x, y)


def _comparison(kind: str, fold: Callable[[Array, Array], Array], *operands: Value) -> Value:
    def emit(x: Value, y: Value) -> Value:
        if x.dtype == np.uint64 and kind != "equal":
            # With the top bit flipped, the order is signed.
            x, y = (each.astype(np.int64) ^ I64.range[0] for each in (x, y))
        wide = wide_type(x.bounds, y.bounds)
        tensors = [each.tensor if x.is_float else each.integers(wide) for each in (x, y)]
        return Value(tracer().create(kind, *tensors), np.dtype(bool), None)

    return elementwise(fold, emit, *operands)


def _bitwise(name: str, fold: Callable[[Array, Array], Array], x: Value, other: Operand) -> Value:
    def bounds(x: Range, y: Range) -> Range:
        count = 1 << max(abs(end + (end < 0)).bit_length() for end in x + y)
        return -count if min(x + y) < 0 else 0, count - 1

    need(not x.is_float, "its operands must be integers or bools")
    return _arithmetic(f"{'bitwise' if x.is_integer else 'logical'}_{name}", fold, bounds, x, other)
