"""Branches and loops. What is known of their course is followed now, and the rest gets regions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...ir.graph import Block, Operator, Tensor, TensorType
from ...ir.opkind import OpKind
from ...ir.uses import has_effects
from ...lowerings.control_flow import MOST_OPERATORS, MOST_TRIPS
from ...ops.context import need, spell
from ...ops.table import COND_IF, WHILE_LOOP
from ...support.diagnostics import Refusal
from .held_types import held_type
from .indexing import scatter
from .layout import stack
from .tracer import Tracer, tracer
from .value import Value, alike, joint_bounds

Values = list[Value]
Step = Callable[[Value, Values], tuple[Values, Values]]
"""From the number of a trip and the state, to the next state and what the trip gives."""


class DataDependent(Refusal):
    """Sizes, or something else that TOSA must have beforehand, depend on data."""


def _region() -> tuple[Block, Tracer]:
    block = Block(tracer().origin)
    return block, Tracer(block, tracer())


def _insert(kind: OpKind, inputs: list[Tensor], regions: Sequence[Block]) -> list[Tensor]:
    results = [Tensor(tensor.type) for tensor in regions[-1].outputs]
    tracer().insert(Operator(kind, inputs, results, origin=tracer().origin, regions=regions))
    return results


def _need_same_shapes(these: Values, those: Values, what: str) -> None:
    need(len(these) == len(those), f"{what} differ in number")
    for x, y in zip(these, those, strict=True):
        alike(x, y)
        if x.shape != y.shape:
            shapes = f"{spell(x.shape)} and {spell(y.shape)}"
            raise DataDependent(f"{what} have the shapes {shapes}, so its sizes depend on data")


def branch(condition: Value, *sides: Callable[[], Values]) -> Values:
    """The first side if the condition holds, and else the second."""
    condition = condition.reshape().astype(bool)
    if condition.is_known:
        return sides[not condition.number]()
    regions, results = [_region() for _ in sides], []
    for side, (_, b) in zip(sides, regions, strict=True):
        with b.current():
            results.append(side())
    _need_same_shapes(results[0], results[1], "the results of its branches")
    bounds = [joint_bounds(pair) for pair in zip(*results, strict=True)]
    for values, (block, b) in zip(results, regions, strict=True):
        with b.current():
            pairs = zip(values, bounds, strict=True)
            block.outputs = [x.tensor_in(held_type(x.dtype, each)) for x, each in pairs]
    tensors = _insert(COND_IF, [condition.tensor], [block for block, _ in regions])
    return [Value(t, x.dtype, each) for t, x, each in zip(tensors, results[0], bounds, strict=True)]


def foreseen(condition: Callable[[], Value]) -> bool | None:
    """Whether it holds, if that is known and it does nothing else. It adds no operator."""
    block, b = _region()
    with b.current():
        holds = condition().number
    return None if holds is None or any(map(has_effects, block.operators)) else bool(holds)


def repeat_while(
    goes_on: Callable[[Values], Value], body: Callable[[Values], Values], state: Values
) -> Values:
    """As a `while_loop`."""
    types = [held_type(x.dtype) for x in state]

    def values_of(tensors: list[Tensor]) -> Values:
        return [Value(tensor, x.dtype, None) for tensor, x in zip(tensors, state, strict=True)]

    def tensors_of(values: Values) -> list[Tensor]:
        _need_same_shapes(state, values, "the values that one trip takes and gives")
        return [x.tensor_in(held) for x, held in zip(values, types, strict=True)]

    (test, test_builder), (trip, trip_builder) = _region(), _region()
    for block in test, trip:
        block.inputs = [
            Tensor(TensorType(held, x.shape)) for x, held in zip(state, types, strict=True)
        ]
    with test_builder.current():
        test.outputs = [goes_on(values_of(test.inputs)).reshape().tensor]
    with trip_builder.current():
        trip.outputs = tensors_of(body(values_of(trip.inputs)))
    return values_of(_insert(WHILE_LOOP, tensors_of(state), [test, trip]))


def is_worth_unrolling(trips: int, work: int) -> bool:
    """`work` is that of one trip, in operators."""
    return trips <= MOST_TRIPS and trips * work <= MOST_OPERATORS


def scan(step: Step, state: Values, count: int) -> tuple[Values, Values]:
    """The last state, and what the trips gave, stacked. Few trips are unrolled, as NPUs need."""
    need(count, "it must have a step")
    start = tracer().work
    state, first = step(Value.of(0, np.int32), state)
    if count > 1 and not is_worth_unrolling(count, tracer().work - start):
        return _rolled(step, state, first, count)
    given = [first]
    for trip in range(1, count):
        state, results = step(Value.of(trip, np.int32), state)
        given.append(results)
    return state, [stack(column, 0) for column in zip(*given, strict=True)]


def _rolled(step: Step, state: Values, first: Values, count: int) -> tuple[Values, Values]:
    def body(carried: Values) -> Values:
        trip, rows = carried[0].within(0, count - 1), carried[1 + len(state) :]
        new_state, results = step(trip, carried[1 : 1 + len(state)])
        for index, x in enumerate(results):
            rows[index] = scatter(rows[index], trip.reshape(1, 1), x.reshape(1, 1, -1), None)
        return [trip + 1, *new_state, *rows]

    rows = [x.reshape(1, 1, -1).broadcast_to((1, count, x.size)) for x in first]
    start = [Value.of(1, np.int32), *state, *rows]
    _, *last = repeat_while(lambda carried: carried[0] < count, body, start)
    stacked = [y.reshape(count, *x.shape) for x, y in zip(first, last[len(state) :], strict=True)]
    return last[: len(state)], stacked
