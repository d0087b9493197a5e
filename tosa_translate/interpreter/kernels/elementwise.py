"""Elementwise arithmetic, logic, comparisons and activation functions."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...ir.dtypes import I8, I16, I32
from ...ir.packing import Array
from ...ops.context import unpredictable
from ..checks import extremes, require, require_between, require_fit
from ..kernel import Call, Function, kernel
from ..storage import array_dtype, converted, lookup, unsigned, working_dtype
from . import special_functions

# These cannot fail, and take `out` as a ufunc does.
_FUNCTIONS: dict[str, Function] = {
    "bitwise_and": np.bitwise_and,
    "bitwise_not": np.invert,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "ceil": np.ceil,
    "cos": np.cos,
    "equal": np.equal,
    "erf": special_functions.erf,
    "exp": np.exp,
    "floor": np.floor,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "log": np.log,
    "logical_and": np.logical_and,
    "logical_not": np.logical_not,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "reciprocal": special_functions.reciprocal,
    "rsqrt": special_functions.rsqrt,
    "sigmoid": special_functions.sigmoid,
    "sin": np.sin,
    "tanh": np.tanh,
}


def _applied(call: Call, function: Function, arity: int | None = None) -> Function:
    """`function` of the first operands. Narrow floats are widened, and the result rounded back."""
    source, spare = call.op.inputs[0].dtype, call.spare
    working, target = working_dtype(source), array_dtype(call.dtype)
    if working != array_dtype(source):
        return lambda *xs: converted(function(*[converted(x, working) for x in xs[:arity]]), target)
    if spare is not None:
        return lambda *xs: function(*xs[:arity], out=xs[spare])
    return function if arity is None else lambda *xs: function(*xs[:arity])


def extremum(call: Call, greatest: bool) -> np.ufunc:
    """The ufunc for a maximum or a minimum, under the operator's `nan_mode`."""
    if call.op.attributes["nan_mode"] == "IGNORE":
        return np.fmax if greatest else np.fmin
    return np.maximum if greatest else np.minimum


@kernel(*_FUNCTIONS)
def simple(call: Call) -> Function:
    return _applied(call, _FUNCTIONS[call.op.kind])


@kernel("maximum", "minimum")
def maximum_or_minimum(call: Call) -> Function:
    return _applied(call, extremum(call, call.op.kind == "maximum"))


@kernel("clamp")
def clamp(call: Call) -> Function:
    attributes, dtype = call.op.attributes, array_dtype(call.dtype)
    bounds = np.array([attributes["min_val"], attributes["max_val"]], dtype)
    low, high = map(np.asarray, bounds.astype(working_dtype(call.dtype)))  # faster than scalars
    if attributes["nan_mode"] == "IGNORE":
        return _applied(call, lambda x, out=None: np.fmin(np.fmax(x, low, out=out), high, out=out))
    return _applied(call, lambda x, out=None: x.clip(low, high, out=out))


@kernel("add", "sub")
def add_or_subtract(call: Call) -> Function:
    adds, dtype = call.op.kind == "add", call.dtype
    function = _applied(call, np.add if adds else np.subtract)
    if not dtype.is_integer:
        return function
    low, high = dtype.range
    problem = f"{{}} {'+' if adds else '-'} {{}} overflows {dtype}"

    def checked(a: Array, b: Array) -> Any:
        (a_low, a_high), (b_low, b_high) = extremes(a), extremes(b)
        down, up = (b_low, b_high) if adds else (-b_high, -b_low)
        if a_low + down < low or a_high + up > high:
            undo = operator.sub if adds else operator.add
            rising, falling = np.maximum(b, 0), np.minimum(b, 0)
            if not adds:
                rising, falling = falling, rising
            require((a <= undo(high, rising)) & (a >= undo(low, falling)), problem, a, b)
        return function(a, b)

    return checked


@kernel("mul")
def multiply(call: Call) -> Function:
    (shift,), target = call.numbers("shift"), array_dtype(call.dtype)
    if shift and (call.op.inputs[0].dtype is not I32 or not 0 <= shift <= 63):
        raise unpredictable(f"shift must be 0, or for i32 from 0 to 63, and is {shift}")
    if call.op.inputs[0].dtype != call.dtype:
        return lambda a, b, _: np.multiply(a, b, dtype=target)
    if not shift:
        return _applied(call, np.multiply, 2)  # an integer product keeps its low bits

    def shifted(a: Array, b: Array, _: Array) -> Array:
        product: Array = np.multiply(a, b, dtype=np.int64)
        product >>= shift - 1  # adding the half first could overflow
        product += 1
        product >>= 1
        require_fit(product, I32, "the shifted product")
        return product.astype(target)

    return shifted


@kernel("intdiv")
def divide(call: Call) -> Function:
    dtype = call.dtype

    def truncated(a: Array, b: Array) -> Any:
        require(b != 0, "the divisor is {}", b)
        require((a != dtype.range[0]) | (b != -1), f"{{}} / {{}} overflows {dtype}", a, b)
        return (a - np.fmod(a, b)) // b

    return truncated


@kernel("pow")
def power(call: Call) -> Function:
    def checked(base: Array, exponent: Array, out: Array | None = None) -> Any:
        if not (base.min() > 0 and base.max() < np.inf and np.isfinite(exponent).all()):
            defined = (base > 0) | ((base == 0) & (exponent > 0))
            problem = "TOSA does not define {} to the power {}"
            require(defined & np.isfinite(base) & np.isfinite(exponent), problem, base, exponent)
        return np.power(base, exponent, out=out)

    return _applied(call, checked)


@kernel("abs")
def absolute(call: Call) -> Function:
    function, dtype = _applied(call, np.abs), call.dtype

    def checked(x: Array) -> Any:
        require(x != dtype.range[0], f"the magnitude of {{}} overflows {dtype}", x)
        return function(x)

    return checked if dtype.category == "int" else function


@kernel("negate")
def negate(call: Call) -> Function:
    function, dtype = _applied(call, np.negative, 1), call.dtype
    if not dtype.is_integer:
        return function
    offset = call.zero_point("input1_zp") + call.zero_point("output_zp")

    def saturated(x: Array, *_: Array) -> Array:
        return np.subtract(offset, x, dtype=np.int32).clip(*dtype.range).astype(x.dtype)

    def checked(x: Array, *_: Array) -> Any:
        require(x != dtype.range[0], f"the negation of {{}} overflows {dtype}", x)
        return function(x)

    return saturated if dtype.bits < 32 else checked


@kernel("arithmetic_right_shift", "logical_left_shift", "logical_right_shift")
def shift(call: Call) -> Function:
    kind, bits = call.op.kind, call.dtype.bits
    rounds = call.op.attributes.get("round")

    def shifted(x: Array, amount: Array) -> Any:
        require_between(amount, 0, bits - 1, "the shift")
        if kind == "logical_left_shift":
            return x << amount
        if kind == "logical_right_shift":
            return (unsigned(x) >> unsigned(amount)).view(x.dtype)
        if rounds:
            return (x >> amount) + ((x >> np.maximum(amount - 1, 0)) & (amount > 0))
        return x >> amount

    return shifted


@kernel("clz")
def count_leading_zeros(call: Call) -> Function:
    bits = call.dtype.bits

    def count(x: Array) -> Any:
        smeared = unsigned(x)
        for step in range(bits.bit_length() - 1):
            smeared = smeared | smeared >> (1 << step)
        return (bits - np.bitwise_count(smeared)).astype(x.dtype)

    return count


@kernel("select")
def select(call: Call) -> Function:
    return np.where


@kernel("table")
def table(call: Call) -> Function:
    if call.op.inputs[0].dtype is I8:
        by_code = np.roll(call.array("table"), 128)
        return lambda x, _: lookup(by_code, x)
    entries = call.array("table").astype(np.int32)
    slopes = np.diff(entries)
    too_steep = bool((slopes != slopes.astype(np.int16)).any())

    def interpolated(x: Array, _: Array) -> Any:
        index = (x >> 7) + 256
        slope = slopes.take(index)
        if too_steep:
            require_fit(slope, I16, "the step between two entries,")
        return (entries.take(index) << 7) + slope * (x & 127)

    return interpolated
