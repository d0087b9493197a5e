"""Finds the constants for which TOSA leaves an operator's result undefined.

Consumers refuse such a graph, crash on it, or give numbers of their own.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...analysis.constant_values import constants_of
from ...ir.dtypes import I32, I64
from ...ir.graph import DYNAMIC, Graph, Operator, numbers
from ...ops.context import unpredictable
from ...support.diagnostics import Refusal

if TYPE_CHECKING:
    from ...ir.packing import Array


class _Range(NamedTuple):
    """The values that an operand may have."""

    what: str
    operand: int
    low: int
    high: float = math.inf


def _mul(op: Operator) -> list[_Range]:
    """Types that TOSA lacks are left to validation, since legalizing gives them a shift."""
    source, target = op.inputs[0].dtype, op.outputs[0].dtype
    takes_none = source.floating or source is I64 or (source is not I32 and target is I32)
    return [_Range("the shift", 2, 0, 0 if takes_none else 63)]


def _shift(op: Operator) -> list[_Range]:
    return [_Range("the shift", 1, 0, op.inputs[0].dtype.bits - 1)]


def _indices(op: Operator) -> list[_Range]:
    shape = op.inputs[0].sizes
    length = shape[1] if len(shape) == 3 and shape[1] != DYNAMIC else math.inf
    counts = numbers(op.inputs[-1]) if op.kind.startswith("row_gather") else None
    count = counts[0] if counts else 1
    return [_Range("an index", len(op.outputs), 0, length - count)]


_SHIFTS = "arithmetic_right_shift", "logical_left_shift", "logical_right_shift"
_RANGES: dict[str, Callable[[Operator], list[_Range]]] = {
    "mul": _mul,
    "rescale": lambda op: [_Range("a multiplier", 1, 0), _Range("a shift", 2, 2, 62)],
    "intdiv": lambda op: [],
    "pow": lambda op: [_Range("the base", 0, 0)],
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys(["gather", "row_gather", "row_gather_block_scaled", "scatter"], _indices),
}


def undefined_results(graph: Graph) -> Iterator[tuple[Operator, Refusal]]:
    restricted = [op for op in graph.walk() if op.kind in _RANGES]
    if not restricted:
        return
    constants = constants_of(graph)
    known: dict[Hashable, str | None] = {}
    for op in restricted:
        if op.kind == "pow" and constants.is_sum_without_negatives(op.inputs[0]):
            continue  # as a batch norm's variance and epsilon. Computing it would import numpy
        problems = []
        for allowed in _RANGES[op.kind](op):
            operand = op.inputs[allowed.operand]
            if (operand, allowed) not in known:
                known[operand, allowed] = _outside(constants.distinct(operand), allowed)
            problems.append(known[operand, allowed])
        if op.kind == "intdiv" and any(0 in some for some in constants.distinct(op.inputs[1])):
            problems.append("a divisor is 0")
        elif op.kind == "scatter":
            problems.append(_repeated_index(constants.array(op.inputs[1])))
        for problem in problems:
            if problem:
                yield op, unpredictable(problem)


def _outside(pieces: Iterable[Sequence[float]], allowed: _Range) -> str | None:
    what, _, low, high = allowed
    for values in pieces:
        if (least := min(values)) < low or max(values) > high:
            wanted = f"from {low} to {high}" if high < math.inf else f"{low} or more"
            found = least if least < low else max(values)
            return f"{what} must be {low if low == high else wanted}, and is {found}"
    return None


def _repeated_index(indices: "Array | None") -> str | None:
    if indices is None or indices.ndim != 2 or indices.dtype.kind != "i":
        return None
    ordered = indices.copy()
    ordered.sort()
    repeated = ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]]
    return f"the index {repeated[0]} occurs twice in one batch" if repeated.size else None
