"""Generators for control flow, variables, constants and custom operators."""

from __future__ import annotations

from collections.abc import Callable

from ..builder import Builder
from ..ir.dtypes import BOOL, F32, I8, I16, I32, DType
from ..ir.graph import Shape, Tensor
from .sampler import Call, Domain, Generator, Results, Sampler

IDENTITY_PLUGIN = "tosa_testgen", "identity"
"""The domain and the name of the custom operator in the tests. It returns its input."""

_TRIPS = {"zero_trips": (0, 0), "one_trip": (1, 1), "several_trips": (2, 6)}


def _addend(sampler: Sampler, call: Call) -> Tensor:
    """A few of them can be summed."""
    domain = Domain(-(2**27), 2**27) if call.dtype is I32 else None
    return sampler.operand(call.dtype, call.shape, domain)


def _combiners(builder: Builder, dtype: DType) -> tuple[Callable[[Tensor, Tensor], Tensor], ...]:
    """Two different operators that the type has."""
    if dtype is BOOL:
        return builder.logical_xor, builder.logical_and
    if dtype in (I8, I16):
        return builder.bitwise_xor, builder.bitwise_and
    return builder.add, builder.sub


def _cond_if(sampler: Sampler, call: Call) -> Results:
    holds = call.variant.endswith("_then")
    condition = sampler.operand(BOOL, (1,) * sampler.between(0, 1), Domain(holds, holds))
    if call.variant.startswith("constant"):

        def branch() -> Tensor:
            return sampler.constant(call.dtype, call.shape)

        return sampler.builder.cond_if(condition, branch, branch)
    first, second = _combiners(sampler.builder, call.dtype)
    inputs = [_addend(sampler, call), _addend(sampler, call)]
    return sampler.builder.cond_if(condition, first, second, inputs)


def counted_loop(
    sampler: Sampler,
    counter_type: DType,
    trips: int,
    start: Tensor,
    step: Callable[[Tensor], Tensor],
) -> Results:
    """The counter, and what `trips` steps make of `start`. The count is an input of the graph."""
    builder = sampler.builder
    shape: Shape = (1,) * sampler.between(0, 1)
    limit = sampler.input(counter_type, sampler.values(counter_type, shape, Domain(trips, trips)))
    return builder.while_loop(
        lambda counter, _: builder.greater(limit, counter),
        lambda counter, value: (builder.add(counter, 1), step(value)),
        [sampler.constant(counter_type, shape, Domain(0, 0)), start],
    )


def _while_loop(sampler: Sampler, call: Call) -> Results:
    start, addend = _addend(sampler, call), _addend(sampler, call)
    combine = _combiners(sampler.builder, call.dtype)[0]
    counter_type = F32 if call.dtype.floating else I32  # it stays in the data's profile
    trips = sampler.between(*_TRIPS[call.variant])
    return counted_loop(sampler, counter_type, trips, start, lambda value: combine(value, addend))


def _variable(sampler: Sampler, call: Call) -> Results:
    builder, results = sampler.builder, []
    if call.variant == "uninitialised":
        builder.variable("state", dtype=call.dtype, shape=call.shape)
    else:
        builder.variable("state", sampler.values(call.dtype, call.shape))
        results.append(builder.variable_read("state"))
    if call.variant != "initialised":
        builder.variable_write("state", sampler.operand(call.dtype, call.shape))
        results.append(builder.variable_read("state"))
    return tuple(results)


def _const(sampler: Sampler, call: Call) -> Results:
    return (sampler.constant(call.dtype, call.shape),)


def _custom(sampler: Sampler, call: Call) -> Results:
    return sampler.builder.custom(
        [sampler.operand(call.dtype, call.shape)],
        [(call.dtype, call.shape)],
        operator_name=IDENTITY_PLUGIN[1],
        domain_name=IDENTITY_PLUGIN[0],
        implementation_attrs=sampler.random.randbytes(sampler.between(0, 8)),
    )


COND_IF = Generator(
    _cond_if, ("computing_then", "computing_else", "constant_then", "constant_else")
)
WHILE_LOOP = Generator(_while_loop, tuple(_TRIPS))
VARIABLE = Generator(_variable, ("initialised", "uninitialised"))
VARIABLE_READ = Generator(_variable, ("initialised", "overwritten"))
VARIABLE_WRITE = Generator(_variable, ("uninitialised", "overwritten"))
CONST, CUSTOM = Generator(_const), Generator(_custom)
