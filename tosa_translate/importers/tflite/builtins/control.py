"""Branches, loops and resource variables."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from ....ir.graph import Shape
from ...nodes import NodeRefusal
from ...tracing.control import (
    DataDependent,
    Values,
    branch,
    foreseen,
    is_worth_unrolling,
    repeat_while,
)
from ...tracing.tracer import tracer
from ...tracing.value import Value
from ..encodings import Encoded, Encoding
from ..model_state import Handle, Variables


class Callee(NamedTuple):
    """A subgraph. It takes and gives values, and handles of variables."""

    run: Callable[[Sequence[Any]], list[Any]]
    unchanged: Collection[int]  # the positions at which it gives what it takes


def IF(condition: Value, *inputs: Any, then_subgraph: Callee, else_subgraph: Callee) -> Values:
    return branch(condition, lambda: then_subgraph.run(inputs), lambda: else_subgraph.run(inputs))


def WHILE(*inputs: Any, cond_subgraph: Callee, body_subgraph: Callee) -> list[Any]:
    """Trips that are known to be made are unrolled: all if they are few, or if sizes change."""
    state, trips, may_roll = list(inputs), 0, True

    def condition() -> Value:
        verdict: Value = cond_subgraph.run(state)[0]
        return verdict

    while goes_on := foreseen(condition):
        work = tracer().work
        state, trips = body_subgraph.run(state), trips + 1
        if may_roll and not is_worth_unrolling(trips, tracer().work - work):
            with contextlib.suppress(DataDependent, NodeRefusal):
                return _rolled(state, cond_subgraph, body_subgraph)
            may_roll = False
    return _rolled(state, cond_subgraph, body_subgraph) if goes_on is None else state


def _rolled(state: list[Any], condition: Callee, body: Callee) -> list[Any]:
    """What no trip changes, such as a weight, is not carried."""
    changed = [i for i in range(len(state)) if i not in body.unchanged]
    last = repeat_while(
        lambda carried: condition.run(_with(state, changed, carried))[0],
        lambda carried: _varying(body.run(_with(state, changed, carried)), changed),
        _varying(state, changed),
    )
    return _with(state, changed, last)


def _varying(state: list[Any], changed: list[int]) -> Values:
    return [state[position] for position in changed]


def _with(state: list[Any], changed: list[int], values: Values) -> list[Any]:
    new = dict(zip(changed, values, strict=True))
    return [new.get(position, x) for position, x in enumerate(state)]


def STABLEHLO_COMPOSITE(*inputs: Any, decomposition_subgraph: Callee) -> list[Any]:
    return decomposition_subgraph.run(inputs)


def CALL_ONCE(*, init_subgraph: Callee, variables: Variables) -> Values:
    with variables.initializing():
        return init_subgraph.run([])


def VAR_HANDLE(*, container: str = "", shared_name: str = "") -> list[Handle]:
    return [Handle.of(container, shared_name)]


def READ_VARIABLE(
    handle: Handle, *, result: Encoding, declared: Shape | None, variables: Variables
) -> Value:
    return variables.read(handle.name, result, declared or ())


def ASSIGN_VARIABLE(handle: Handle, x: Encoded, *, variables: Variables) -> Values:
    variables.write(handle.name, *x)
    return []
