"""Recipes for control flow, variables, constants and custom operators."""

from __future__ import annotations

from collections.abc import Callable

from ..builder import Builder
from ..dtypes import BOOL, F32, I8, I16, I32, DType
from ..graph import Shape, Tensor
from .draw import Call, Domain, Draw, Recipe, Results

_TRIPS = {"zero_trips": (0, 0), "one_trip": (1, 1), "several_trips": (2, 6)}


def _addend(draw: Draw, call: Call) -> Tensor:
    """A few of them can be summed."""
    domain = Domain(-(2**27), 2**27) if call.dtype is I32 else None
    return draw.operand(call.dtype, call.shape, domain)


def _combiners(builder: Builder, dtype: DType) -> tuple[Callable[[Tensor, Tensor], Tensor], ...]:
    """Two different operators that the type has."""
    if dtype is BOOL:
        return builder.logical_xor, builder.logical_and
    if dtype in (I8, I16):
        return builder.bitwise_xor, builder.bitwise_and
    return builder.add, builder.sub


def _cond_if(draw: Draw, call: Call) -> Results:
    holds = call.variant.endswith("_then")
    condition = draw.operand(BOOL, (1,) * draw.between(0, 1), Domain(holds, holds))
    if call.variant.startswith("constant"):

        def branch() -> Tensor:
            return draw.constant(call.dtype, call.shape)

        return draw.builder.cond_if(condition, branch, branch)
    first, second = _combiners(draw.builder, call.dtype)
    inputs = [_addend(draw, call), _addend(draw, call)]
    return draw.builder.cond_if(condition, first, second, inputs)


def counted_loop(
    draw: Draw, counter_type: DType, trips: int, start: Tensor, step: Callable[[Tensor], Tensor]
) -> Results:
    """The counter, and what `trips` steps make of `start`. The count is an input of the graph."""
    builder = draw.builder
    shape: Shape = (1,) * draw.between(0, 1)
    limit = draw.input(counter_type, draw.values(counter_type, shape, Domain(trips, trips)))
    return builder.while_loop(
        lambda counter, _: builder.greater(limit, counter),
        lambda counter, value: (builder.add(counter, 1), step(value)),
        [draw.constant(counter_type, shape, Domain(0, 0)), start],
    )


def _while_loop(draw: Draw, call: Call) -> Results:
    start, addend = _addend(draw, call), _addend(draw, call)
    combine = _combiners(draw.builder, call.dtype)[0]
    counter_type = F32 if call.dtype.floating else I32  # it stays in the data's profile
    trips = draw.between(*_TRIPS[call.variant])
    return counted_loop(draw, counter_type, trips, start, lambda value: combine(value, addend))


def _variable(draw: Draw, call: Call) -> Results:
    builder, results = draw.builder, []
    if call.variant == "uninitialised":
        builder.variable("state", dtype=call.dtype, shape=call.shape)
    else:
        builder.variable("state", draw.values(call.dtype, call.shape))
        results.append(builder.variable_read("state"))
    if call.variant != "initialised":
        builder.variable_write("state", draw.operand(call.dtype, call.shape))
        results.append(builder.variable_read("state"))
    return tuple(results)


def _const(draw: Draw, call: Call) -> Results:
    return (draw.constant(call.dtype, call.shape),)


def _custom(draw: Draw, call: Call) -> Results:
    return draw.builder.custom(
        [draw.operand(call.dtype, call.shape)],
        [(call.dtype, call.shape)],
        operator_name="identity",
        domain_name="tosa_testgen",
        implementation_attrs=draw.random.randbytes(draw.between(0, 8)),
    )


COND_IF = Recipe(_cond_if, ("computing_then", "computing_else", "constant_then", "constant_else"))
WHILE_LOOP = Recipe(_while_loop, tuple(_TRIPS))
VARIABLE = Recipe(_variable, ("initialised", "uninitialised"))
VARIABLE_READ = Recipe(_variable, ("initialised", "overwritten"))
VARIABLE_WRITE = Recipe(_variable, ("uninitialised", "overwritten"))
CONST, CUSTOM = Recipe(_const), Recipe(_custom)
