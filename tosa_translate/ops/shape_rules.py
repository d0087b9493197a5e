"""The rules of the operators that compute shapes. Each also gives the value, where it is known."""

from __future__ import annotations

from collections.abc import Callable

from ..errors import Refusal
from ..graph import DYNAMIC, Shape
from .facts import Facts, need
from .kinds import Rule
from .layout_rules import axis_of


def dim(facts: Facts) -> None:
    axis = axis_of(facts, shape := facts.shapes[0])
    if shape and shape[axis] != DYNAMIC:
        facts.value = (shape[axis],)


def elementwise(function: Callable[..., int], *defined: tuple[int, int | None]) -> Rule:
    """`defined` has for each operand the least and greatest value for which there is a result."""

    def rule(facts: Facts) -> None:
        known = [facts.values(i) for i in range(len(facts.operands))]
        operands = [values for values in known if values is not None]
        if len(operands) < len(known):
            return
        for values, (low, high) in zip(operands, defined, strict=False):
            if not all(low <= value <= (high or value) for value in values):
                facts.doubts.append(Refusal("the result is unpredictable for these operands"))
                return
        result = tuple(map(function, *operands))
        facts.value = result if all(abs(value) < 2**63 for value in result) else None

    return rule


def concat(facts: Facts) -> Shape:
    lengths = [tensor.type.size for tensor in facts.op.inputs]
    need(lengths and min(lengths) >= 1, "there must be an input, and none may be empty")
    facts.demand("MAX_TENSOR_LIST_SIZE", len(lengths))
    parts = [facts.values(i) for i in range(len(lengths))]
    if None not in parts:
        facts.value = tuple(value for part in parts for value in part or ())
    return (sum(lengths),)


def slice_(facts: Facts) -> Shape | None:
    values, starts, sizes = (facts.values(i) for i in range(3))
    if starts is None or sizes is None:
        return None
    (start,), (size,), length = starts, sizes, facts.sizes["L"]
    need(start >= 0, "start must not be negative", f"it is {start}")
    need(size >= 1, "size must be 1 or more", f"it is {size}")
    need(start + size <= length, "the slice must lie in the input", f"{start} + {size} > {length}")
    facts.value = values and values[start : start + size]
    return (size,)


def assert_equal(facts: Facts) -> None:
    if (a := facts.values(0)) and (b := facts.values(1)):
        loose = facts.attributes["allow_broadcast"]
        equal = all(x == y or (loose and 1 in (x, y)) for x, y in zip(a, b, strict=True))
        need(equal, "the shapes must be equal", f"they are {list(a)} and {list(b)}")
