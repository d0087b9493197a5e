"""The refusals: of results that TOSA calls unpredictable, and of arrays past the size limit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..ir.dtypes import DType
from ..ir.graph import Block, Graph, Operator
from ..ir.packing import Array
from ..ops.context import UNDEFINED, spell, unpredictable
from ..support.diagnostics import Refusal, Report, TranslationError

MAX_TENSOR_BYTES = 4 << 30
"""Of one array: a tensor, or a padded or widened copy that a kernel works on."""

_FEW = 32  # elements, which Python goes through faster than numpy starts a reduction


def check_size(shape: Sequence[int], itemsize: int, what: str) -> None:
    if (size := math.prod(shape) * itemsize) > MAX_TENSOR_BYTES:
        raise Refusal(
            f"{what} of the shape {spell(shape)} would take {size:,} bytes,"
            f" and the limit is {MAX_TENSOR_BYTES >> 30} GiB",
            "run it on smaller inputs",
            "size limit",
        )


def is_unpredictable(error: TranslationError) -> bool:
    """Whether the graph is valid, and TOSA leaves its result undefined for these inputs."""
    return all(d.help == UNDEFINED for d in error.diagnostics if d.severity == "error")


def located(
    graph: Graph, where: Operator | Block, fault: Refusal | MemoryError
) -> TranslationError:
    if isinstance(fault, MemoryError):
        fault = Refusal("there is not enough memory for it", "run it on smaller inputs")
    report = Report()
    report.origins = graph.origins
    subject = f"tosa.{where.kind}: " if isinstance(where, Operator) else ""
    report.error(where.origin, subject + fault.message, fault.help)
    return TranslationError(report.diagnostics)


def require(holds: Array, problem: str, *operands: Any) -> None:
    """`problem` has a `{}` for each operand, which shows its value where `holds` first fails."""
    if not holds.all():
        index = np.unravel_index(np.argmin(holds), holds.shape)
        values = (np.broadcast_to(operand, holds.shape)[index] for operand in operands)
        where = f" at {list(map(int, index))}" if holds.size > 1 else ""
        raise unpredictable(problem.format(*map(str, values)) + where)


def extremes(array: Array) -> tuple[int, int]:
    """The least and the greatest of some integers."""
    if array.size == 1:
        value = array.item()
        return value, value
    if array.size <= _FEW:
        listed = array.ravel().tolist()
        return min(listed), max(listed)
    return int(array.min()), int(array.max())


def require_between(array: Array, low: int, high: int, what: str) -> None:
    least, greatest = extremes(array)
    if least < low or greatest > high:
        problem = f"{what} must be from {low} to {high}, and is {{}}"
        require((array >= low) & (array <= high), problem, array)


def require_fit(array: Array, dtype: DType, what: str) -> None:
    low, high = dtype.range
    least, greatest = extremes(array)
    if least < low or greatest > high:
        require((array >= low) & (array <= high), f"{what} {{}} overflows {dtype}", array)


def require_partial_sums(terms: Iterable[Array], dtype: DType, start: Array | int = 0) -> None:
    """Each array has the next terms of all sums, along its last axis. No step may overflow."""
    low, high = dtype.range
    total = np.asarray(start)
    for part in terms:
        sums = part.cumsum(-1, np.int64) + total[..., None]
        least, greatest = extremes(sums)
        if least < low or greatest > high:
            found = least if least < low else greatest
            raise unpredictable(f"the sum {found} overflows {dtype}, at its end or on the way")
        total = sums[..., -1]
