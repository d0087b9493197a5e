"""Any elementwise function of one tensor with at most 256 values is a lookup in tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ....ir.dtypes import I8, I16, I32
from ....ir.graph import Operator, Tensor
from ....ir.packing import Array
from ...rewriter import Rewriter
from ..value_ranges import value_range
from .building import binary, cast, rescale
from .values import (
    ALL_I8,
    Scaling,
    data_operands,
    function_values,
    is_uniformly_elementwise,
    uniform_value,
)

_MOST_OPERATORS = 64
_MOST_FOR_SMALL_TABLES = 1024
"""Elements. For fewer, loading an i16 table takes longer than looking up twice as often."""


class _Function(NamedTuple):
    argument: Tensor
    operators: list[Operator]


def _function_ending_with(
    op: Operator, rewriter: Rewriter, is_argument: Callable[[Tensor], bool]
) -> _Function | None:
    """The longest. It goes on past a possible argument only if nothing else uses that."""
    operators: list[Operator] = []
    frontier, found, producer = [op.outputs[0]], None, op

    def inner_producer(tensor: Tensor) -> Operator | None:
        is_shared = rewriter.is_output(tensor) or not set(rewriter.users(tensor)) <= set(operators)
        inner = rewriter.producer(tensor)
        fits = inner and is_uniformly_elementwise(inner)
        return inner if fits and not (is_shared and is_argument(tensor)) else None

    while is_uniformly_elementwise(producer) and len(operators) < _MOST_OPERATORS:
        frontier.remove(producer.outputs[0])
        operators.append(producer)
        for tensor in data_operands(producer):
            is_new = tensor not in frontier and rewriter.producer(tensor) not in operators
            if is_new and uniform_value(tensor, rewriter, 3) is None:
                frontier.append(tensor)
        if (
            len(frontier) == 1
            and is_argument(frontier[0])
            and frontier[0].shape == op.outputs[0].shape
        ):
            found = _Function(frontier[0], list(operators))
        inner = filter(None, map(inner_producer, sorted(frontier, key=is_argument)))
        if not (following := next(inner, None)):
            break
        producer = following
    return found


def _is_i8(tensor: Tensor) -> bool:
    return tensor.dtype is I8


def _table(x: Tensor, values: Array, rewriter: Rewriter) -> Tensor:
    return rewriter.create("table", [x, rewriter.array(I8, values)], I8)


def tabulate(
    is_worthwhile: Callable[[list[Operator], Tensor, Rewriter], bool],
    op: Operator,
    rewriter: Rewriter,
) -> None:
    """f(x) = table(x, [f(-128), ..., f(127)]), from i8 to i8"""
    function = _is_i8(op.outputs[0]) and _function_ending_with(op, rewriter, _is_i8)
    if not function or not is_worthwhile(function.operators, function.argument, rewriter):
        return
    x = function.argument
    if (values := function_values(op.outputs[0], rewriter, {x: ALL_I8})) is None:
        return
    low, high = int(values.min()), int(values.max())
    if (values == ALL_I8).all():
        scales = [rewriter.graph.quantization.get(tensor) for tensor in (x, op.outputs[0])]
        is_new_scale = rewriter.is_output(op.outputs[0]) and scales[0] != scales[1]
        rewriter.replace(op, rewriter.create("identity", [x]) if is_new_scale else x)
    elif (values == ALL_I8.clip(low, high)).all():
        rewriter.replace(op, rewriter.create("clamp", [x], min_val=low, max_val=high))
    else:
        rewriter.replace(op, _table(x, values, rewriter))


def is_slower_than_a_table(operators: list[Operator], x: Tensor, rewriter: Rewriter) -> bool:
    """After another operator a table costs only its loading, and a second rescale a pass."""
    if x.type.size < len(ALL_I8) and all(op.kind != "table" for op in operators):
        return False
    follows_another = bool(rewriter.producer(x, "rescale") and rewriter.sole_user(x))
    return len(operators) > 1 or (follows_another and operators[0].kind in ("rescale", "negate"))


def _follows_a_table(op: Operator, rewriter: Rewriter, depth: int) -> bool:
    earlier = filter(None, map(rewriter.producer, op.inputs if depth else ()))
    return any(o.kind == "table" or _follows_a_table(o, rewriter, depth - 1) for o in earlier)


def tabulate_wide(op: Operator, rewriter: Rewriter) -> None:
    """f(x) = (table(x, high bits of f) << 16) + table(x, low bits of f), from 256 values to i32

    TFLite's softmax gets its exponential from four i16 tables with i32 results, each of which is
    six operators on the U55.
    """

    def is_argument(tensor: Tensor) -> bool:
        low, high = value_range(tensor, rewriter.uses) if tensor.dtype is I32 else (0, 256)
        return high - low < len(ALL_I8) and -255 <= low <= 0

    def function_of(last: Operator | None) -> _Function | None:
        is_wide = last and last.outputs and last.outputs[0].dtype is I32
        return _function_ending_with(last, rewriter, is_argument) if last and is_wide else None

    function = function_of(op) if _follows_a_table(op, rewriter, 3) else None
    if (
        not function
        or sum(
            inner.kind == "table" and inner.outputs[0].dtype is I32 for inner in function.operators
        )
        <= 2
    ):
        return
    if function_of(rewriter.sole_user(op.outputs[0], "add")):
        return  # the function goes on
    low, high = value_range(x := function.argument, rewriter.uses)
    arguments = np.minimum(np.arange(low, low + len(ALL_I8), dtype=np.int32), high)
    if (values := function_values(op.outputs[0], rewriter, {x: arguments})) is None:
        return
    look_up = _by_bytes if x.type.size <= _MOST_FOR_SMALL_TABLES else _by_i16_table
    halves = look_up(x, low, [values >> 16, (values & 0xFFFF) - (1 << 15)], rewriter)
    upper, lower = (cast(half, I32, rewriter) for half in halves)
    upper = binary("logical_left_shift", upper, 16, rewriter)
    rewriter.replace(op, binary("add", binary("add", upper, 1 << 15, rewriter), lower, rewriter))


def _by_bytes(x: Tensor, low: int, tables: list[Array], rewriter: Rewriter) -> Iterator[Tensor]:
    """table[x - low] in i16, for each table, from an i8 table for each byte."""
    index = rescale(x, I8, Scaling(output_zp=-128 - low), rewriter)
    for values in tables:
        upper, lower = (_table(index, byte, rewriter) for byte in (values >> 8, values % 256 - 128))
        # The factors 256 and 1, times 2^11: the U55 fuses unequal ones only beside 2^19.
        upper = rescale(upper, I32, Scaling(shift=11), rewriter)
        lower = rescale(lower, I32, Scaling(shift=19, input_zp=-128), rewriter)
        yield rescale(binary("add", upper, lower, rewriter), I16, Scaling(shift=41), rewriter)


def _by_i16_table(x: Tensor, low: int, tables: list[Array], rewriter: Rewriter) -> Iterator[Tensor]:
    """The same from i16 tables. Each entry stands twice, so that no slope in use overflows."""
    centered = binary("sub", x, low + 128, rewriter)
    index = rescale(centered, I16, Scaling(shift=22), rewriter)
    for values in tables:
        entries = np.append(np.repeat(values, 2), values[-1])
        yield _narrowed(
            rewriter.create("table", [index, rewriter.array(I16, entries)], I32), rewriter
        )


def _narrowed(interpolated: Tensor, rewriter: Rewriter) -> Tensor:
    """An i16 table's result without its 7 bits of fraction, which is what the NPU computes."""
    return rescale(interpolated, I16, Scaling(shift=37), rewriter)


def narrow_table_result(op: Operator, rewriter: Rewriter) -> None:
    """table(x) >> 7, rounded = cast(rescale(table(x), by 2^-7, i16), i32)"""
    table = rewriter.producer(op.inputs[0], "table")
    fits = table and op.inputs[0].dtype is I32 and op.inputs[0].type == op.outputs[0].type
    if fits and op.attributes["round"] and uniform_value(op.inputs[1], rewriter) == 7:
        rewriter.replace(op, cast(_narrowed(op.inputs[0], rewriter), I32, rewriter))
