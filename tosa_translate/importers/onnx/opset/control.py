"""Branches, loops, and the sequences and optionals that they pass around."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....ir.dtypes import I32
from ....ir.packing import Array
from ....ops.context import need
from ...nodes import Ints
from ...tracing import layout
from ...tracing.control import DataDependent, Values, branch, is_worth_unrolling, repeat_while, scan
from ...tracing.indexing import take
from ...tracing.tracer import tracer
from ...tracing.value import Value, where
from ..signatures import Subgraph


def If(cond: Value, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Any, ...]:
    return tuple(branch(cond, then_branch, else_branch))


def Loop(
    M: Value | None = None, cond: Value | None = None, *v_initial: Any, body: Subgraph, outputs: int
) -> tuple[Any, ...]:
    loop = _Loop(body, M, cond, list(v_initial))
    gives_rows = outputs > len(v_initial)
    loop.unroll()
    if not loop.has_ended and gives_rows:
        loop.roll_counted()
    elif not loop.has_ended:
        loop.roll()
    stacked = [layout.concat(column, 0) for column in zip(*loop.rows, strict=True)]
    return *loop.state, *(stacked or [Value.of([], np.float32)] * (outputs - len(v_initial)))


class _Loop:
    """The trips that have been made so far, and what they left."""

    def __init__(
        self, body: Subgraph, limit: Value | None, goes_on: Value | None, state: list[Any]
    ) -> None:
        is_endless = limit is None or (limit.is_known and limit.number >= I32.range[1])
        self.limit = None if limit is None or is_endless else limit.reshape()
        self.count = None if self.limit is None else self.limit.number
        self.goes_on = Value.of(True) if goes_on is None else goes_on.reshape()
        self.body, self.state, self.trips = body, state, 0
        self.rows: list[Values] = []

    def _runs(self, trip: Value, goes_on: Value) -> Value:
        if self.limit is None:
            return goes_on
        return where(trip.astype(np.int64) < self.limit, goes_on, False)

    def _trip(
        self, trip: Value, goes_on: Value, state: list[Any]
    ) -> tuple[Value, list[Any], Values]:
        goes_on, *results = self.body(trip.astype(np.int64), goes_on, *state)
        return goes_on.reshape(), results[: len(state)], results[len(state) :]

    @property
    def _number(self) -> Value:
        return Value.of(self.trips, np.int32)

    @property
    def has_ended(self) -> bool:
        return (
            self.goes_on.number is False or self._runs(self._number, self.goes_on).number is False
        )

    def unroll(self) -> None:
        """For as long as each trip is known to be made, unless there are many alike."""
        while self._runs(self._number, self.goes_on).number:
            work, before = tracer().work, self.state
            self.goes_on, self.state, results = self._trip(self._number, self.goes_on, before)
            self.rows.append([x.unsqueeze(0) for x in results])
            self.trips += 1
            is_long = not is_worth_unrolling(self.count or self.trips, tracer().work - work)
            if is_long and _keeps_shapes(before, self.state):
                return

    def roll_counted(self) -> None:
        def step(later: Value, state: Values) -> tuple[Values, Values]:
            goes_on, state, results = self._trip(later + self.trips, self.goes_on, state)
            if not goes_on.number:
                raise _open_ended()
            return state, results

        if self.count is None or not self.goes_on.number:
            raise _open_ended()
        self.state, rest = scan(step, self.state, self.count - self.trips)
        self.rows.append(rest)

    def roll(self) -> None:
        def step(carried: Values) -> Values:
            trip, goes_on, *state = carried
            goes_on, state, _ = self._trip(trip.within(0, I32.range[1] - 1), goes_on, state)
            return [trip + 1, goes_on, *state]

        if not _keeps_shapes(self.state, self.state):
            raise _open_ended()
        first = [self._number, self.goes_on, *self.state]
        _, _, *self.state = repeat_while(lambda carried: self._runs(*carried[:2]), step, first)


def _open_ended() -> DataDependent:
    return DataDependent(
        "the size of its result depends on data, since the number of its trips does"
    )


def _keeps_shapes(before: list[Any], after: list[Any]) -> bool:
    pairs = zip(before, after, strict=True)
    return all(
        isinstance(x, Value) and isinstance(y, Value) and x.shape == y.shape for x, y in pairs
    )


def Scan(
    *inputs: Any,
    body: Subgraph,
    num_scan_inputs: int,
    directions: Ints = (),
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
    opset: int,
) -> tuple[Value, ...]:
    if opset < 9:  # all have a batch axis, and the first input is the sequences' lengths
        need(inputs[0] is None, "sequence_lens is not supported")
        rows = [
            Scan(
                *(x.at(0, row) for x in inputs[1:]),
                body=body,
                num_scan_inputs=num_scan_inputs,
                scan_input_directions=directions,
                opset=9,
            )
            for row in range(inputs[1].shape[0])
        ]
        return tuple(layout.stack(column, 0) for column in zip(*rows, strict=True))
    state, sequences = list(inputs[:-num_scan_inputs]), list(inputs[-num_scan_inputs:])
    for index, axis in enumerate(scan_input_axes):
        sequences[index] = sequences[index].moveaxis(axis, 0)
    sequences = _flipped(sequences, scan_input_directions)

    def step(trip: Value, state: Values) -> tuple[Values, Values]:
        results = body(*state, *(take(x, trip, 0) for x in sequences))
        return results[: len(state)], results[len(state) :]

    state, stacked = scan(step, state, sequences[0].shape[0])
    stacked = _flipped(stacked, scan_output_directions)
    for index, axis in enumerate(scan_output_axes):
        stacked[index] = stacked[index].moveaxis(0, axis)
    return *state, *stacked


def _flipped(sequences: Values, directions: Ints) -> Values:
    pairs = zip(sequences, directions or [0] * len(sequences), strict=True)
    return [layout.flip(x, 0) if is_reversed else x for x, is_reversed in pairs]


def SequenceEmpty(*, dtype: int = 1) -> Values:
    return []


def SequenceConstruct(*inputs: Value) -> Values:
    return list(inputs)


def SequenceLength(input_sequence: Values) -> Value:
    return Value.of(len(input_sequence), np.int64)


def SequenceAt(input_sequence: Values, position: int) -> Value:
    return input_sequence[position]


def SequenceInsert(input_sequence: Values, tensor: Value, position: int | None = None) -> Values:
    at = len(input_sequence) if position is None else position
    return [*input_sequence[:at], tensor, *input_sequence[at:]]


def SequenceErase(input_sequence: Values, position: int = -1) -> Values:
    rest = list(input_sequence)
    del rest[position]
    return rest


def SplitToSequence(
    input: Value, split: Array | None = None, *, axis: int = 0, keepdims: int = 1
) -> Values:
    size = input.shape[input.axis(axis)]
    if split is not None and split.ndim:
        return layout.split(input, axis, split.tolist())
    each = 1 if split is None else int(split)
    tracer().count_work(size // each)
    parts = [input.slice(axis, start, min(each, size - start)) for start in range(0, size, each)]
    return parts if keepdims or split is not None else [part.squeeze(axis) for part in parts]


def ConcatFromSequence(input_sequence: Values, *, axis: int, new_axis: int = 0) -> Value:
    return (layout.stack if new_axis else layout.concat)(input_sequence, axis)


def Optional(input: Any = None, *, type: Any = None) -> Any:
    return input


def OptionalGetElement(input: Any) -> Any:
    return input


def OptionalHasElement(input: Any = None) -> Value:
    return Value.of(input is not None)
