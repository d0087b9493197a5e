"""Finds what a call refers to, and checks beforehand that inlining will come to an end."""

from __future__ import annotations

from typing import Any

from ...support import nesting
from ...support.diagnostics import Refusal, brief, failure
from ...support.limits import MAX_EXPANDED_OPERATORS
from .bindings import ir
from .converter import Values
from .generic import PREFIX, Generic
from .symbols import Function, attributes_of

CALL = f"{PREFIX}func.call"


def callee_of(call: Any, caller: Function, values: Values) -> Function:
    name = attributes_of(call, values).get("callee")
    callee = caller.scope.functions.get(name) if isinstance(name, str) else None
    if callee is None or not callee.has_body:
        raise Refusal(f"the function '{brief(name)}' is not defined in this module", "add its body")
    return callee


def check_calls(entry: Function, generic: Generic, values: Values) -> None:
    nesting.run(_measure(entry, {}, generic, values))


def _measure(
    function: Function, sizes: dict[Function, int | None], generic: Generic, values: Values
) -> nesting.Task:
    """Counts the operations of a function and of all that it calls. Meanwhile its size is None."""
    body = _descendants(function.operation)
    sizes[function], size = None, len(body)
    for call in [op for op in body if op.name == CALL]:
        try:
            callee = callee_of(call, function, values)
        except Refusal:
            continue  # the walker reports it, along with all else
        if callee not in sizes:
            yield _measure(callee, sizes, generic, values)
        if (more := sizes[callee]) is None:
            message = f"the call of '{brief(callee.name)}' is recursive, and TOSA has no calls"
        elif (size := size + more) > len(body) + MAX_EXPANDED_OPERATORS:
            message = f"inlining adds more than the limit of {MAX_EXPANDED_OPERATORS} operations"
        else:
            continue
        place = generic.origins.place(generic.origin_of(call))
        raise failure(place, message, "use a tosa.while_loop")
    sizes[function] = size


def _descendants(operation: Any) -> list[Any]:
    found: list[Any] = []
    keep, advance = found.append, ir.WalkResult.ADVANCE

    def visit(inner: Any) -> Any:
        keep(inner)
        return advance

    operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found[1:]
